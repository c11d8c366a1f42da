"""`functree compare`."""

from __future__ import annotations

import time
import tracemalloc
from argparse import Namespace
from collections.abc import Callable
from functools import partial
from typing import Any

import functree as ft
from functree.analysis.wording import label_text
from functree.cli.console import Report, aligned, progress, score_name, score_text
from functree.cli.tables import fit_options, read, target_name
from functree.data.notices import notice


def run(arguments: Namespace) -> Report:
    table = read(arguments.data, arguments)
    target, options = target_name(table, arguments), fit_options(table, arguments)
    stump = ft.fit(table, target, ft.CART(max_depth=0), **options)
    learners: dict[str, Any] = {"CART": ft.CART(), "CART, pruned": ft.CART(prune="cost-complexity")}
    if stump.schema.classes:
        learners = {"ID3": ft.ID3(), "C4.5": ft.C45()} | learners
    else:
        notice("left out ID3 and C4.5, which only classify")
    results: list[dict[str, Any]] = []
    with progress("Comparing") as advance:
        for name, learner in learners.items():
            # This comes first, so that the timed fit finds its kernels loaded.
            scores = ft.cross_validate(
                table, target, learner, folds=arguments.folds, seed=arguments.seed, **options
            ).pooled
            recall = {stump.schema.classes[at]: share for at, share in scores.rare_recall()}
            cost = _cost(partial(ft.fit, table, target, learner, **options))
            results.append({"learner": name, "score": scores.score, "recall": recall, **cost})
            advance(len(results), len(learners))
    titles = (
        "learner",
        f"{arguments.folds}-fold {score_name(stump)}",
        *(f"recall of {label_text(label)}" for label in recall),
        "fit time",
        "peak memory",
        "leaves",
        "depth",
    )
    rows = [
        (
            result["learner"],
            score_text(stump, result["score"]),
            *(f"{share:.1%}" for share in result["recall"].values()),
            f"{result['seconds'] * 1000:,.1f} ms",
            f"{result['peak_bytes'] / 1000:,.0f} kB",
            f"{result['leaves']:,}",
            f"{result['depth']:,}",
        )
        for result in results
    ]
    baseline = scores.baseline[scores.metric]
    facts = {
        "metric": score_name(stump),
        "folds": arguments.folds,
        "baseline": baseline,
        "learners": results,
    }
    constant = f"A constant answer gets {score_text(stump, baseline)}"
    return Report(f"{aligned([titles, *rows])}\n{constant}", facts)


def _cost(fit: Callable[[], ft.Model]) -> dict[str, Any]:
    """Time and memory are taken in separate fits, since tracing memory is slow."""
    tracemalloc.start()
    try:
        fit()
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    start = time.perf_counter()
    model = fit()
    seconds = time.perf_counter() - start
    return {
        "seconds": seconds,
        "peak_bytes": peak,
        "leaves": model.leaf_count,
        "depth": ft.depth(model.tree),
    }
