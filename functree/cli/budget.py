"""`functree budget`."""

from __future__ import annotations

from argparse import Namespace
from typing import Any

from attrs import evolve

import functree as ft
from functree.analysis.wording import label_text
from functree.cli.console import Report, aligned, progress, score_name, score_text
from functree.cli.learners import class_weights
from functree.cli.tables import fit_options, read, target_name
from functree.data.dataset import encoded
from functree.exporters.c.sizes import export_bytes
from functree.learn.cross_validation import dealt_folds, group_count, validated
from functree.learn.fit import examples_for
from functree.learn.rows import all_rows
from functree.runtime.threads import thread_count

TABLE_BUDGETS = (128, 256, 512, 1024, 2048, 4096)
FLASH_BUDGETS = (512, 768, 1024, 2048, 4096)
# A larger table is scored on one fold alone.
CROSS_VALIDATED_ROWS = 1_000
# A model with less than this share of its budget has stopped short.
_FULL = 0.5


def run(arguments: Namespace) -> Report:
    table = read(arguments.data, arguments)
    target, options = target_name(table, arguments), fit_options(table, arguments)
    budgets = arguments.bytes or (FLASH_BUDGETS if arguments.cc else TABLE_BUDGETS)
    learner = ft.Compact(
        budgets[0],
        inputs=arguments.inputs,
        cc=arguments.cc,
        class_weight=arguments.class_weight
        and class_weights(arguments.class_weight, table.columns[target]),
        seed=arguments.seed,
    )
    precision, threads = options.pop("precision"), thread_count(options.pop("threads"))
    data = encoded(examples_for(learner, table, target, **options), precision, threads)
    rows = all_rows(data)
    masks = dealt_folds(data, rows, min(arguments.folds, group_count(data, rows)), arguments.seed)
    masks = masks[: 1 if len(rows.entries) > CROSS_VALIDATED_ROWS else None]
    results: list[dict[str, Any]] = []
    with progress("Fitting") as advance:
        for budget in budgets:
            found = validated(data, rows, evolve(learner, bytes=budget), masks, threads, None)
            taken = max(
                export_bytes(one, arguments.cc, inputs=arguments.inputs) for one in found.models
            )
            recall = {data.schema.classes[at]: share for at, share in found.pooled.rare_recall()}
            results.append(
                {"budget": budget, "bytes": taken, "score": found.score, "recall": recall}
            )
            advance(len(results), len(budgets))
            if stopped := not arguments.bytes and taken < _FULL * budget:
                break
    model, scores = found.models[0], found.pooled
    method = (
        f"{len(masks)}-fold cross-validation" if masks[1:] else f"{scores.rows:,} held-out rows"
    )
    facts: dict[str, Any] = {
        "metric": score_name(model),
        "measure": "flash" if arguments.cc else "tables",
        "method": method,
        "baseline": scores.baseline[scores.metric],
        "budgets": results,
    }
    lines = [
        _table(model, facts),
        f"Scored by {method}. A constant answer gets {score_text(model, facts['baseline'])}.",
        *["The last model stopped short of its budget, so more bytes would not help."] * stopped,
    ]
    return Report("\n".join(lines), facts)


def _table(model: ft.Model, facts: dict[str, Any]) -> str:
    recalls = (f"recall of {label_text(label)}" for label in facts["budgets"][0]["recall"])
    rows = [
        (
            f"{result['budget']:,}",
            f"{result['bytes']:,}",
            score_text(model, result["score"]),
            *(f"{share:.1%}" for share in result["recall"].values()),
        )
        for result in facts["budgets"]
    ]
    return aligned([("budget", f"bytes of {facts['measure']}", facts["metric"], *recalls), *rows])
