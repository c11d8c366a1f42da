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
ENOUGH_HELD_OUT = 2_500
ENOUGH_CELLS = 400_000
ENOUGH_UNUSUAL = 100  # rows outside the commonest class, for which trials may go on longer
# With fewer distinct rows than this, holding any out says more about luck than about learners.
FEW_ROWS = 20
SMALL_ROWS = 2000
JITTER, JITTER_IF_SMALL = 0.2, 0.3
# The most severe comes first, so that it wins a tie. It is too severe for a small table.
CONFIDENCES = (0.003, 0.03, 0.15)
MANY_CATEGORIES = 50
FEW_CLASSES = 20  # beyond these, the time to grow a tree rises with the classes
# Looking ahead is tried for a budget of up to this many leaves, if greedy trees use most of it.
LOOKAHEAD_LEAVES, MOST_OF_BUDGET = 64, 0.6
_LOOKAHEAD_METRICS = ("accuracy", "balanced_accuracy", "rmse")  # those that its search serves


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
    weighing = auto.class_weight or balanced
    base = CART(class_weight=weighing, max_leaves=auto.max_leaves, monotone=auto.monotone)
    rows = rows.averaging_one()
    trials = _trials(data, rows, auto.seed)
    holds_out = trials[0][0] is not rows
    growers: list[TreeLearner] = _growers(data, rows, base) if holds_out else [base]
    settings = settings_for(problem(data, rows, base), holds_out, _confidences(data, rows))
    if weighing is not None:
        factors = factors_of(data, rows, balanced or weighing)
        trials = [(a, b.weighing(b.weights * factors[b.entries["label"]])) for a, b in trials]
    budget, size = auto.max_leaves or 0, len(rows.entries) if holds_out else math.inf
    may_look = 2 < budget <= LOOKAHEAD_LEAVES and metric in _LOOKAHEAD_METRICS
    total, finished = (len(growers) + may_look) * len(trials) + 1, count(1)
    report = progress or (lambda done, total: None)

    def scored(growers: list[TreeLearner]) -> list[Candidate]:
        work = [(grower, *trial) for grower in growers for trial in trials]

        def attempt(one: tuple[TreeLearner, Rows, Rows]) -> Attempt:
            found = attempted(data, *one, settings, max(1, threads // len(work)))
            report(next(finished), total)
            return found

        # On a small table the time goes to Python, where threads would only queue.
        done = thread_map(attempt, work, threads if len(rows.entries) >= SMALL_ROWS else 1)
        each = (done[at : at + len(trials)] for at in range(0, len(done), len(trials)))
        return [one for own in each for one in candidates_of(own, settings, metric, size)]

    candidates = scored(growers)
    if may_look and best_for_size(candidates).leaves >= MOST_OF_BUDGET * budget:
        candidates += scored([evolve(base, lookahead=True)])
    chosen = (best_by_auc if metric == "auc" else best_for_size)(candidates).learner()
    tree = trained_tree(data, rows, chosen, threads)
    report(total, total)
    said = Recipe("Auto", (*recipe(auto).options, ("chosen", recipe(chosen))))
    return trusted_model(data.schema, (tree,), learner=said)


def _confidences(data: Dataset, rows: Rows) -> tuple[float, ...]:
    """For error-based pruning. Each costs about as much as growing a tree."""
    size = len(rows.entries)
    if not data.schema.classes or size * len(data.columns) > ENOUGH_CELLS:
        return ()
    return CONFIDENCES[1:] if size < SMALL_ROWS else CONFIDENCES


def _work(data: Dataset, rows: Rows) -> float:
    """Roughly what a tree costs to grow, in cells."""
    return len(rows.entries) * len(data.columns) * max(1, len(data.schema.classes) / FEW_CLASSES)


def _growers(data: Dataset, rows: Rows, base: CART) -> list[TreeLearner]:
    """Few, since the best of many on a few held-out rows is mostly the luckiest."""
    is_large, categorical = _work(data, rows) > ENOUGH_CELLS, data.columns["categorical"]
    if not data.schema.classes:
        return [evolve(base, min_samples_leaf=size) for size in ((5,) if is_large else (0, 5, 20))]
    by_entropy = evolve(base, criterion="entropy")
    if is_large or base.monotone:
        return [by_entropy] if is_large else [base, by_entropy]
    c45 = C45(min_samples_leaf=1, class_weight=base.class_weight, max_leaves=base.max_leaves)
    if categorical.all():
        return [by_entropy, c45]
    # Only C4.5 is wary of a column with many categories, whose subsets can fit anything.
    is_wary = (data.columns["top"][categorical] > MANY_CATEGORIES).any()
    jitter = JITTER_IF_SMALL if len(rows.entries) < SMALL_ROWS else JITTER
    return [by_entropy, evolve(by_entropy, jitter=jitter), *[c45] * bool(is_wary)]


def _trials(data: Dataset, rows: Rows, seed: int) -> list[tuple[Rows, Rows]]:
    """The training and held-out rows of each trial."""
    size, affordable = len(rows.entries), ENOUGH_CELLS / _work(data, rows)
    if _has_few_distinct(data, rows):
        return [(rows, rows)]
    folds = max(FOLDS, size // 100_000)
    wanted = min(ENOUGH_HELD_OUT * folds / size, affordable)
    if data.schema.classes:
        wanted *= 3 if affordable < 1 else 1  # a lone grower has the time of three
        # Most of what there is to learn may be about a few rows.
        unusual = max(size - np.bincount(rows.entries["label"]).max(), 1)
        wanted = max(wanted, min(ENOUGH_UNUSUAL / unusual, affordable) * folds)
    # A small table needs each of its rows held out once, however wide it is.
    wanted = max(wanted, 1500 / size)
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
