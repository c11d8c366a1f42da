"""`Compact`: the most accurate model whose C fits in a number of bytes."""

from __future__ import annotations

import math
from collections import defaultdict
from functools import cache
from threading import Lock
from typing import cast

import numpy as np
from attrs import NOTHING, evolve, field, fields, frozen

from functree.arrays import flat
from functree.arrays.flat import Floats
from functree.data.dataset import Dataset
from functree.exporters.c.inputs import TYPES
from functree.learn.class_weights import class_factors
from functree.learn.compact.budget import Budget, pruned_to_fit
from functree.learn.compact.fitting import fit_of
from functree.learn.compact.grid import grid_of
from functree.learn.compact.summing import Course, Trial, finished, room_for_tables, tried
from functree.learn.compact.trees import Units
from functree.learn.compact.tuning import T
from functree.learn.folds import fold_numbers
from functree.learn.forest import Progress
from functree.learn.learners import CART, ClassWeight, CostComplexity
from functree.learn.options import Options, as_pairs, is_whole, option, recipe, whole_option
from functree.learn.pruning.complexity import critical_alphas
from functree.learn.rows import Rows
from functree.learn.train import trained_tree
from functree.model import Model, trusted_model
from functree.prediction.batch import answers
from functree.runtime.threads import thread_map

FOLDS = 5
# Folds are tried until they have held out this many rows.
ENOUGH_HELD_OUT = 2_800
# With fewer rows, more classes or fewer bytes of tables than these, there is only a tree.
FEW_ROWS, MOST_CLASSES, FEW_BYTES = 20, 512, 16
# Past these, rules are learned from a sample.
MOST_ROWS, MOST_SCORES = 200_000, 2**23
MOST_BYTES = 16_384
_HINTS = 12
_STEPS = 1000


@frozen(repr=False)
class Compact(Options):
    """The most accurate model whose C export fits in `bytes`: a sum of short rules, or one tree.

    The measure is the export's tables or, given a compiler command `cc`, all the flash that
    `predict` takes. Export it with the same `inputs` and `missing`.
    """

    bytes: int = whole_option(cast(int, NOTHING), 1)
    inputs: str | None = option(
        None, f"one of {', '.join(TYPES)}", TYPES.__contains__, kw_only=True
    )
    missing: int | None = option(None, "a whole number", is_whole, kw_only=True)
    cc: str | None = option(None, "a compiler command", lambda v: isinstance(v, str), kw_only=True)
    class_weight: ClassWeight | None = field(
        default=None,
        kw_only=True,
        converter=as_pairs,
        validator=fields(CART).class_weight.validator,
    )
    seed: int = whole_option(0, 0, kw_only=True)


def compact_model(
    data: Dataset, rows: Rows, learner: Compact, threads: int, progress: Progress | None
) -> Model:
    given = {"inputs": learner.inputs, "missing": learner.missing}
    budget = Budget(learner.bytes, learner.cc, {k: v for k, v in given.items() if v is not None})
    if learner.inputs == "double":  # which would otherwise be rounded to float before each test
        data = evolve(data, schema=evolve(data.schema, precision="float64"))
    model = best_within(data, rows, budget, learner, threads, progress)
    return trusted_model(model.schema, model.trees, model.combine, learner=recipe(learner))


def best_within(
    data: Dataset,
    rows: Rows,
    budget: Budget,
    learner: Compact,
    threads: int,
    progress: Progress | None,
) -> Model:
    """A tree or a sum, whichever does better on held-out rows."""
    bar, rows = _Bar(progress), _sampled(data, rows, learner.seed)
    tree = _tree(data, rows, budget, learner, threads)
    if not budget.fits(tree):
        raise budget.refusal(tree, "as a single leaf")
    bar.advance(0.05)
    classes, found = len(data.schema.classes), None
    if (
        len(rows.entries) >= FEW_ROWS
        and classes <= MOST_CLASSES
        and np.ptp(data.targets[rows.indices])
    ):
        course = _course(data, rows, learner, tree, threads, bar)
        if (
            course.grids(8).columns
            and (room := min(room_for_tables(course, budget), MOST_BYTES)) >= FEW_BYTES
        ):
            trial = tried(course, room)
            trees = thread_map(
                lambda held: _tree(data, rows.where(~held), budget, learner, 1),
                course.folds,
                threads,
            )
            if not _tree_wins(data, rows, course, trial, trees):
                found = finished(course, trial, budget, room)
    bar.advance(1)
    return found or tree


class _Bar:
    """Progress in shares of the whole, from any thread."""

    def __init__(self, progress: Progress | None) -> None:
        self.progress, self.done, self.lock = progress, 0.0, Lock()

    def advance(self, share: float) -> None:
        with self.lock:
            self.done += share
            if self.progress:
                self.progress(min(int(self.done * _STEPS), _STEPS), _STEPS)


def _sampled(data: Dataset, rows: Rows, seed: int) -> Rows:
    """A sample of a very large table. Rare classes and heavy rows are the last to be thinned."""
    most = min(MOST_ROWS, MOST_SCORES // max(len(data.schema.classes), 1))
    if len(rows.entries) <= most or len(data.schema.classes) > MOST_CLASSES:
        return rows
    labels = rows.entries["label"]
    chances = rows.weights / np.sqrt(np.bincount(labels, rows.weights))[labels]
    chances = np.minimum(chances * (most / chances.sum()), 1)
    kept = np.random.default_rng(seed).random(len(chances)) < chances
    return rows.weighing(np.where(kept, rows.weights / chances, 0))


def _tree(data: Dataset, rows: Rows, budget: Budget, learner: Compact, threads: int) -> Model:
    grower = CART(
        criterion="entropy" if data.schema.classes else None,
        class_weight=learner.class_weight,
        max_leaves=budget.bytes + 8,
        prune=CostComplexity(folds=3, seed=learner.seed),
    )
    return pruned_to_fit(
        trusted_model(data.schema, (trained_tree(data, rows, grower, threads),)), budget
    )


def _course(
    data: Dataset, rows: Rows, learner: Compact, tree: Model, threads: int, bar: _Bar
) -> Course:
    schema, targets, weights = data.schema, data.targets[rows.indices], rows.weights
    classes, units = len(schema.classes), Units()
    if classes:
        wanted = (targets == np.arange(classes == 2, classes)[:, None]).astype(np.float64)
    else:
        units = _units(targets, weights)
        wanted = (targets / units.size - units.centre / units.size)[None]
    if learner.class_weight is not None:
        labels = rows.entries["label"]
        totals = np.bincount(labels, weights, classes)
        weights = weights * class_factors(schema.classes, totals, learner.class_weight)[labels]
    numbers, values, hints = (
        fold_numbers(data, rows, FOLDS, learner.seed),
        data.values[rows.indices],
        _hints(tree),
    )
    count = min(math.ceil(ENOUGH_HELD_OUT * FOLDS / len(targets)), T.folds)
    return Course(
        schema,
        cache(lambda marks: grid_of(schema, values, marks, hints)),
        wanted,
        units,
        weights / weights.mean(),
        rows.weights.copy(),
        [numbers == fold for fold in np.unique(numbers)[:count]],
        learner.seed,
        threads,
        bar.advance,
    )


def _units(targets: Floats, weights: Floats) -> Units:
    largest = float(abs(targets).max())
    scaled = targets / largest  # so that no square overflows
    centre = float(np.average(scaled, weights=weights))
    spread = max(math.sqrt(np.average((scaled - centre) ** 2, weights=weights)), 2**-30)
    return Units(centre * largest, 2.0 ** min(max(math.frexp(spread * largest)[1], -950), 950))


def _hints(tree: Model) -> dict[int, list[float]]:
    """The thresholds of a tree's strongest splits, by feature."""
    nodes, found = tree.nodes[0], defaultdict(list)
    for node in np.argsort(-critical_alphas(nodes), kind="stable")[: T.hints].tolist():
        if nodes.kind[node] == flat.THRESHOLD:
            found[int(nodes.feature[node])].append(float(nodes.threshold[node]))
    return found


def _tree_wins(data: Dataset, rows: Rows, course: Course, trial: Trial, trees: list[Model]) -> bool:
    """Whether the folds' trees erred less than their sums by a standard error, or not at all."""
    margins, errors = [], 0.0
    for held, stage, tree in zip(course.folds, trial.folds, trees, strict=True):
        scores = fit_of(course.lesson(trial.form), stage.rules, stage.ridge).scores[:, held]
        targets, said = (
            data.targets[rows.indices[held]],
            answers(tree, data.values[rows.indices[held]], 1),
        )
        if data.schema.classes:
            labels = scores[0] > 0 if len(scores) == 1 else scores.argmax(axis=0)
            of_sum, of_tree = (labels != targets) * 1.0, (said != targets) * 1.0
        else:
            of_sum = np.square(scores[0] - course.wanted[0, held])
            of_tree = np.square(said / course.units.size - targets / course.units.size)
        margins.append((of_sum - of_tree) * course.weights[held])
        errors += of_tree.sum()
    margin = np.concatenate(margins)
    return not errors or bool(margin.mean() > margin.std() / math.sqrt(len(margin)))
