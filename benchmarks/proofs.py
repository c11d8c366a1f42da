"""Exact questions about boosted models: bounds beside Veritas, and the others on their own."""

import os
import time

import numpy as np
import veritas

import functree as ft
from benchmarks.boosted import fitted
from benchmarks.budget_tables import BUDGET_TABLES, budget_table
from benchmarks.timing import duration

SECONDS = 2


def timed(work, *arguments, **options):
    start = time.perf_counter()
    return work(*arguments, **options), time.perf_counter() - start


def veritas_bounds(trees, box, seconds):
    """The least and greatest score, or None if either search ran out of time."""
    ends = []
    for own in (trees.negate_leaf_values(), trees):
        config = veritas.Config(veritas.HeuristicType.MAX_OUTPUT)
        config.stop_when_optimal, config.max_memory = True, 2**32
        search = config.get_search(own, box)
        while search.time_since_start() < seconds / 2:
            if search.steps(100) != veritas.StopReason.NONE:
                break
        ends.append(
            search.get_solution(0).output
            if search.num_solutions() and search.is_optimal()
            else None
        )
    return None if None in ends else (-ends[0], ends[1])


def regional(name, source, X, boxes):
    """Each side's time for boxes of a quarter of a standard deviation about a row."""
    model, trees = ft.from_xgboost(source), veritas.get_addtree(source, silent=True)
    label = model.schema.classes[-1] if model.width else None
    trees = trees.make_singleclass(len(model.schema.classes) - 1) if model.width else trees
    times, settled = [], np.zeros(2, int)
    ft.bounds(model, label=label, seconds=0.01)
    for row in X[np.random.default_rng(0).integers(len(X), size=boxes)]:
        edges = np.c_[row - X.std(axis=0) / 4, row + X.std(axis=0) / 4 + 1e-3].tolist()
        where = {
            n: f">= {a!r}, < {b!r}" for n, (a, b) in zip(model.schema.names, edges, strict=True)
        }
        ours, our_time = timed(ft.bounds, model, where, label=label, seconds=SECONDS)
        theirs, their_time = timed(
            veritas_bounds, trees, [veritas.Interval(*e) for e in edges], SECONDS
        )
        if theirs and ours.proved:
            assert np.isclose(ours.high - ours.low, theirs[1] - theirs[0], 1e-3, 1e-3), (
                ours,
                theirs,
            )
        times.append((our_time, their_time))
        settled += ours.proved, bool(theirs)
    means = np.exp(np.log(times).mean(axis=0))
    cells = [f"{n} of {boxes}, {duration(t)}" for n, t in zip(settled, means, strict=True)]
    print(f"| {name} | {' | '.join(cells)} | {means[1] / means[0]:.2f}x |", flush=True)
    return means[1] / means[0], model, trees, label


def run(quick):
    if not os.environ.get("FUNCTREE_REFERENCE_DATA"):
        return print("Proofs: skipped, as FUNCTREE_REFERENCE_DATA is not set")
    print(
        "\n### Bounds\n\n| Table | functree: settled, time | Veritas | Ratio |\n|---|---|---|---|"
    )
    found = {}
    for name in ["spambase"] if quick else BUDGET_TABLES:
        X, y = budget_table(name)
        found[name] = regional(name, fitted("XGBoost", X, y), X, 2 if quick else 8)
    print(
        f"| Geometric mean | | | {np.exp(np.log([own[0] for own in found.values()]).mean()):.2f}x |"
    )
    print("\n| Question | Result | Time |\n|---|---|---|")
    for name, (_, model, trees, label) in () if quick else found.items():
        ours, seconds = timed(ft.bounds, model, label=label, seconds=5)
        theirs = "settles it" if veritas_bounds(trees, [], 5) else "does not settle it"
        print(
            f"| {name}, whole space | {ours}; Veritas {theirs} | {duration(seconds)} |", flush=True
        )
    X, y = budget_table("calhousing")
    signs = [int(column == 7) for column in range(X.shape[1])]
    bound, free = (
        ft.from_lightgbm(fitted("LightGBM", X, y, **o))
        for o in ({"monotone_constraints": signs}, {})
    )
    small, name = ft.quantize(free), free.schema.names[7]
    for question, work in {
        "LightGBM with a monotone constraint": lambda: (
            ft.is_monotone(bound, name, "increasing").status
        ),
        "LightGBM without one": lambda: ft.is_monotone(free, name, "increasing").status,
        "LightGBM less its 8-bit form": lambda: ft.bounds(free, minus=small, seconds=9),
        "The nearest row worth 50% more": lambda: (
            ft.counterfactual(free, X[99], f"> {1.5 * ft.predict_one(free, X[99])}").proved
        ),
    }.items():
        result, seconds = timed(work)
        print(f"| {question} | {result} | {duration(seconds)} |", flush=True)
    return None
