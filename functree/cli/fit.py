"""`functree fit`."""

from __future__ import annotations

import warnings
from argparse import Namespace
from typing import Any

import numpy as np

import functree as ft
from functree.analysis.scores import remarks
from functree.analysis.wording import label_text, listing
from functree.cli.console import Report, in_colour, model_facts, progress, score_name, score_text
from functree.cli.learners import chosen_learner
from functree.cli.paths import check_model_path, check_outputs
from functree.cli.tables import fit_options, read, target_name
from functree.data.dataset import encoded
from functree.data.notices import notice, plural
from functree.errors import FunctreeError, FunctreeNotice
from functree.learn.cross_validation import dealt_folds, group_count, validated
from functree.learn.fit import examples_for
from functree.learn.rows import all_rows
from functree.runtime.threads import thread_count

# A larger table is scored by one more fit on a sample, which costs little beside the real fit.
CROSS_VALIDATED_ROWS = 10_000
SAMPLE_ROWS = 100_000
# A larger tree is shown to this depth.
SHOWN_LEAVES, SHOWN_DEPTH = 30, 3


def run(arguments: Namespace) -> Report:
    check_model_path(arguments.output)
    check_outputs([arguments.output], [arguments.data])
    if arguments.folds < 2:
        raise FunctreeError("--folds must be 2 or more: --no-score skips the score")
    table = read(arguments.data, arguments)
    target, options = target_name(table, arguments), fit_options(table, arguments)
    learner = chosen_learner(arguments, table, target)
    with progress("Fitting") as advance:
        model = ft.fit(table, target, learner, progress=advance, **options)
    _note_gap_categories(model.schema)
    if arguments.output:
        ft.save(model, arguments.output)
    held_out = model.validation
    if held_out is None and not arguments.no_score:
        held_out = _held_out(table, model, learner, options, arguments)

    size = {} if arguments.max_bytes is None else _size(model, learner)
    facts = {}
    if arguments.json:
        found = held_out and {
            "metric": score_name(model),
            "score": held_out.score,
            "baseline": held_out.baseline,
            "recall": {model.schema.classes[at]: share for at, share in held_out.recall},
            "method": held_out.method,
        }
        facts = {
            "rows": len(table),
            **model_facts(model),
            **{f"{measure}_bytes": taken for measure, taken in size.items()},
            "held_out": found,
            "output": arguments.output,
        }
    lines = [*_what_was_read(table, model.schema, arguments), "", _tree_text(model), ""]
    lines += [
        f"Size: {taken:,} {measure} bytes, of {learner.bytes:,}" for measure, taken in size.items()
    ]
    if held_out:
        score = score_text(model, held_out.score)
        lines.append(f"Held-out {score_name(model)}: {score} ({held_out.method})")
        lines += [f"  {remark}" for remark in remarks(model.schema, held_out)]
    lines.append(
        f"Saved {arguments.output}" if arguments.output else "Not saved: add -o model.json"
    )
    return Report("\n".join(lines), facts)


def _size(model: ft.Model, learner: ft.Compact) -> dict[str, int]:
    """The bytes that the model's C takes, under the name of the budget's measure."""
    from functree.exporters.c.sizes import export_bytes

    taken = export_bytes(model, learner.cc, inputs=learner.inputs, missing=learner.missing)
    return {"flash" if learner.cc else "table": taken}


def _note_gap_categories(schema: ft.Schema) -> None:
    columns = {schema.target: schema.classes} | {f.name: f.categories for f in schema.features}
    for gap in ("NA", "N/A", "NaN", "NULL", "?"):
        if names := [repr(name) for name, labels in columns.items() if gap in labels]:
            notice(
                f"read {gap} as a category in {listing(names, 3)}: "
                f"add --missing '{gap}' if it means missing"
            )


def _held_out(
    table: ft.Table, model: ft.Model, learner: Any, options: dict[str, Any], arguments: Namespace
) -> ft.Validation | None:
    """The learner's score on rows that had no part in growing, pruning or choosing."""
    once = len(table) > CROSS_VALIDATED_ROWS or arguments.max_bytes is not None
    if len(table) > SAMPLE_ROWS:
        random = np.random.default_rng(arguments.seed)
        table = table.take(random.choice(len(table), SAMPLE_ROWS, replace=False))
    options, threads = {**options, "task": model.schema.task}, thread_count(arguments.threads)
    del options["precision"], options["threads"]
    try:
        with warnings.catch_warnings(), progress("Scoring") as advance:
            warnings.simplefilter("ignore", FunctreeNotice)  # The real fit has given them.
            given = examples_for(learner, table, model.schema.target, **options)
            rows = all_rows(data := encoded(given, arguments.precision, threads))
            folds = min(5 if once else arguments.folds, group_count(data, rows))
            masks = dealt_folds(data, rows, folds, arguments.seed)[: 1 if once else None]
            scores = validated(data, rows, learner, masks, threads, advance).pooled
    except FunctreeError as error:
        notice("there is no held-out score: ", error)
        return None
    method = f"{len(masks)}-fold cross-validation"
    if once:
        method = (
            f"a second fit to {masks[0][0].sum():,} of the rows, scored on {scores.rows:,} others"
        )
    return ft.Validation(method, scores.score, scores.baseline[scores.metric], scores.rare_recall())


def _what_was_read(table: ft.Table, schema: ft.Schema, arguments: Namespace) -> list[str]:
    labels = listing(map(label_text, schema.classes), 8)
    holds = f"classes {labels}" if schema.classes else "a number"
    rows = [("target", f"{label_text(schema.target)}: {holds}")]
    for kind, title in (("number", "numbers"), ("category", "categories"), ("date", "dates")):
        if names := [label_text(f.name) for f in schema.features if f.kind == kind]:
            rows.append((title, listing(names, 8)))
    used = {*schema.names, schema.target}
    for role in ("weights", "groups"):
        if (given := getattr(arguments, role)) is not None:
            used.add(name := table.find(given))
            rows.append((role, label_text(name)))
    if unused := [label_text(name) for name in table.names if name not in used]:
        rows.append(("not used", listing(unused, 8)))
    size = f"Read {plural(len(table), 'row')} of {plural(len(table.names), 'column')}"
    return [size, *(f"  {title:<10}  {text}" for title, text in rows)]


def _tree_text(model: ft.Model) -> str:
    if len(model.trees) > 1:
        return ft.to_text(model, max_depth=0, max_trees=1, color=in_colour()).partition("\n")[0]
    depth = None if model.leaf_count <= SHOWN_LEAVES else SHOWN_DEPTH
    lines = ft.to_text(model, max_depth=depth, color=in_colour()).splitlines()
    if len(lines) > 2 * SHOWN_LEAVES:  # Splits with a branch for each of many categories.
        lines[2 * SHOWN_LEAVES :] = ["…"]
    return "\n".join(lines)
