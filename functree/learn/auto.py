"""The default learner, which picks a learner, its pruning and its smoothing by validation."""

from __future__ import annotations

import math
from itertools import count

import numpy as np
from attrs import evolve, frozen

from functree.data.dataset import Dataset
from functree.errors import FunctreeError, Option
from functree.history import Recipe
from functree.learn.choosing import METRICS, Candidate, best_by_auc, best_for_size, candidates_of
from functree.learn.folds import fold_numbers
from functree.learn.forest import Progress
from functree.learn.learners import (
    C45,
    CART,
    ClassWeight,
    Monotone,
    TreeLearner,
    class_weight_option,
    monotone_option,
)
from functree.learn.options import Options, option, recipe, whole_option
from functree.learn.problem import factors_of, problem
from functree.learn.rows import Rows
from functree.learn.train import trained_tree
from functree.learn.trials import Attempt, attempted, settings_for
from functree.model import Model, trusted_model
from functree.runtime.threads import thread_map

FOLDS = 5
# Trials stop once they have held out this many rows, or trained on this many cells.
ENOUGH_HELD_OUT = 3_000
ENOUGH_CELLS = 400_000
ENOUGH_UNUSUAL = 100  # rows outside the commonest class, for which trials may go on longer
# With fewer distinct rows than this, holding any out says more about luck than about learners.
FEW_ROWS = 20
JITTER = 0.3
# Looking ahead is tried for a budget of up to this many leaves, if greedy trees use most of it.
LOOKAHEAD_LEAVES, MOST_OF_BUDGET = 64, 0.6


@frozen(repr=False, kw_only=True)
class Auto(Options):
    """Tries several ways to grow, prune and smooth inside the training rows, and keeps the best.

    It weighs each tree's score on `metric` against its size. `model.learner` says what it chose.
    """

    metric: str | None = option(
        None, f"one of {', '.join(METRICS)}", lambda v: isinstance(v, str) and v in METRICS
    )
    class_weight: ClassWeight | None = class_weight_option()
    max_leaves: int | None = whole_option(None, 1)
    monotone: Monotone | None = monotone_option()
    seed: int = whole_option(0, 0)


def auto_model(
    data: Dataset, rows: Rows, auto: Auto, threads: int, progress: Progress | None
) -> Model:
    metric = auto.metric or ("accuracy" if data.schema.classes else "rmse")
    if (metric == "rmse") == bool(data.schema.classes):
        raise FunctreeError(Option("metric", metric), f" cannot be used for {data.schema.task}")
    balanced = "balanced" if metric == "balanced_accuracy" else None
    base = CART(
        class_weight=auto.class_weight or balanced,
        max_leaves=auto.max_leaves,
        monotone=auto.monotone,
    )
    rows = rows.averaging_one()
    trials = _trials(data, rows, auto.seed)
    resubstitutes = trials[0][0] is rows
    growers = [base] if resubstitutes else _growers(data, rows, base)
    large = len(rows.entries) * len(data.columns) > ENOUGH_CELLS
    settings = settings_for(problem(data, rows, base), not resubstitutes, not large)
    if base.class_weight is not None:
        factors = factors_of(data, rows, balanced or base.class_weight)
        trials = [(a, b.weighing(b.weights * factors[b.entries["label"]])) for a, b in trials]
    may_look = 2 < (auto.max_leaves or 0) <= LOOKAHEAD_LEAVES and metric.endswith(
        ("accuracy", "rmse")
    )
    total, finished = (len(growers) + may_look) * len(trials) + 1, count(1)
    report = progress or (lambda done, total: None)
    held_out = math.inf if resubstitutes else len(rows.entries)

    def scored(growers: list[TreeLearner]) -> list[Candidate]:
        work = [(grower, *trial) for grower in growers for trial in trials]

        def attempt(one: tuple[TreeLearner, Rows, Rows]) -> Attempt:
            found = attempted(data, *one, settings, max(1, threads // len(work)))
            report(next(finished), total)
            return found

        # On a small table the time goes to Python, where threads would only queue.
        done = thread_map(attempt, work, threads if len(rows.entries) >= 2000 else 1)
        each = (done[at : at + len(trials)] for at in range(0, len(done), len(trials)))
        return [
            one for attempts in each for one in candidates_of(attempts, settings, metric, held_out)
        ]

    candidates = scored(growers)
    if may_look and best_for_size(candidates).leaves >= MOST_OF_BUDGET * (auto.max_leaves or 0):
        candidates += scored([evolve(base, lookahead=True)])
    chosen = (best_by_auc if metric == "auc" else best_for_size)(candidates).learner()
    tree = trained_tree(data, rows, chosen, threads)
    report(total, total)
    said = Recipe("Auto", (*recipe(auto).options, ("chosen", recipe(chosen))))
    return trusted_model(data.schema, (tree,), learner=said)


def _growers(data: Dataset, rows: Rows, base: CART) -> list[TreeLearner]:
    cells, categorical = len(rows.entries) * len(data.columns), data.columns["categorical"]
    if not data.schema.classes:
        sizes = (0, 5, 20) if cells <= ENOUGH_CELLS else (5,)
        return [evolve(base, min_samples_leaf=least) for least in sizes]
    by_entropy = evolve(base, criterion="entropy")
    if cells > ENOUGH_CELLS:
        return [by_entropy]
    if base.monotone:
        return [base, by_entropy]
    growers: list[TreeLearner] = [base, by_entropy]
    if not categorical.all():
        plain = by_entropy if len(data.schema.classes) > 2 else base
        growers = [plain, evolve(by_entropy, jitter=JITTER)]
    # Only C4.5 is wary of columns with many categories, and shares out rows with missing values.
    if categorical.any() or data.columns["missing"].any():
        limits = {"class_weight": base.class_weight, "max_leaves": base.max_leaves}
        growers.append(evolve(C45(min_samples_leaf=1), **limits))
    return growers


def _trials(data: Dataset, rows: Rows, seed: int) -> list[tuple[Rows, Rows]]:
    """The training and held-out rows of each trial."""
    size, cells = len(rows.entries), len(rows.entries) * len(data.columns)
    if _has_few_distinct(data, rows):
        return [(rows, rows)]
    folds = max(FOLDS, size // 100_000)
    wanted = min(ENOUGH_HELD_OUT * folds / size, ENOUGH_CELLS / cells)
    # A small table needs each of its rows held out once, however wide it is.
    wanted = max(wanted, 1500 / size)
    if data.schema.classes:  # most of what is learned may be about a few rows
        unusual = max(size - np.bincount(rows.entries["label"]).max(), 1)
        wanted = max(wanted, min(ENOUGH_UNUSUAL * folds / unusual, folds * ENOUGH_CELLS / cells))
    numbers = fold_numbers(data, rows, folds, seed)
    used = np.flatnonzero(np.bincount(numbers))[: math.ceil(wanted)]
    return [(rows.where(numbers != fold), rows.where(numbers == fold)) for fold in used]


def _has_few_distinct(data: Dataset, rows: Rows) -> bool:
    seen: set[tuple[bytes, float]] = set()
    for start in range(0, len(rows.entries), 1000):
        own = rows.indices[start : start + 1000]
        seen |= set(zip(map(bytes, data.keys[own]), data.targets[own].tolist(), strict=True))
        if len(seen) >= FEW_ROWS:
            return False
    return True
