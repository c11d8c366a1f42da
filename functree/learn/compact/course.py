"""A table as the rule learner takes it: scores to aim for, weights, folds and grids."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import numpy as np
from attrs import frozen
from numpy.typing import NDArray

from functree.arrays import flat
from functree.arrays.flat import Floats
from functree.data.dataset import Dataset
from functree.learn.class_weights import class_factors
from functree.learn.compact.fitting import Lesson
from functree.learn.compact.grid import Grid, grid_of
from functree.learn.compact.pricing import Format
from functree.learn.compact.trees import Units
from functree.learn.folds import fold_numbers
from functree.learn.forest import Forest, forest_model
from functree.learn.learners import CART
from functree.learn.pruning.complexity import costs, critical_alphas
from functree.learn.rows import Rows
from functree.model import Model
from functree.schema import Schema

FOLDS = 5
# Folds are tried until they have held out this many rows: more with one output, which is quicker.
_HELD_OUT, _HELD_OUT_FOR_ONE = 2_800, 4_400
# Past these, rules are learned from a sample of the rows, and from the features that a forest uses.
MOST_ROWS, MOST_SCORES, MOST_FEATURES = 200_000, 2**23, 96
# The thresholds of this many of a tree's splits are sure of a place on the grid.
_HINTS = 8


@frozen(eq=False)
class Course:
    """The rows to learn from, as `Lesson` has them, and those that each fold holds out."""

    schema: Schema
    grids: Callable[[int], Grid]  # by the marks on a ruler
    wanted: Floats
    units: Units
    weights: Floats  # with class weights, and averaging 1
    counts: Floats  # the weights that the model's nodes report
    folds: Sequence[NDArray[np.bool_]]
    seed: int

    def lesson(self, form: Format, fold: int | None = None) -> Lesson:
        held_out = self.weights * (0 if fold is None else self.folds[fold])
        grid, squared = self.grids(form.marks), not self.schema.classes
        return Lesson(grid, self.wanted, squared, self.weights - held_out, held_out)


def sampled(data: Dataset, rows: Rows, seed: int) -> Rows:
    """A sample of a very large table. Rare classes and heavy rows are the last to be thinned."""
    most = min(MOST_ROWS, MOST_SCORES // max(len(data.schema.classes), 1))
    if len(rows.entries) <= most:
        return rows
    labels = rows.entries["label"]
    chances = rows.weights / np.sqrt(np.bincount(labels, rows.weights))[labels]
    chances = np.minimum(chances * (most / chances.sum()), 1)
    kept = np.random.default_rng(seed).random(len(chances)) < chances
    return rows.weighing(np.where(kept, rows.weights / chances, 0))


def course_for(
    data: Dataset, rows: Rows, class_weight: Any, tree: Model, seed: int, threads: int
) -> Course:
    """`tree` is one grown from these rows."""
    schema, targets, weights = data.schema, data.targets[rows.indices], rows.weights
    classes, units = len(schema.classes), Units()
    if classes:
        wanted = (targets == np.arange(classes == 2, classes)[:, None]).astype(np.float64)
    else:
        units = _units(targets, weights)
        wanted = (targets / units.size - units.centre / units.size)[None]
    if class_weight is not None:
        labels = rows.entries["label"]
        totals = np.bincount(labels, weights, classes).astype(np.float64)
        weights = weights * class_factors(schema.classes, totals, class_weight)[labels]
    features, hints = _screened(data, rows.weighing(weights), seed, threads), _hints(tree)
    values = data.values[np.ix_(rows.indices, features)]
    grids = cache(lambda marks: grid_of(schema, features.tolist(), values, marks, hints))
    numbers = fold_numbers(data, rows, FOLDS, seed)
    enough = _HELD_OUT if len(wanted) > 1 else _HELD_OUT_FOR_ONE
    used = np.unique(numbers)[: math.ceil(enough * FOLDS / len(targets))]
    folds = [numbers == fold for fold in used]
    return Course(
        schema, grids, wanted, units, weights / weights.mean(), rows.weights.copy(), folds, seed
    )


def _units(targets: Floats, weights: Floats) -> Units:
    largest = float(abs(targets).max())
    scaled = targets / largest  # so that no square overflows
    centre = float(np.average(scaled, weights=weights))
    spread = max(math.sqrt(np.average((scaled - centre) ** 2, weights=weights)), 2**-30)
    return Units(centre * largest, 2.0 ** min(max(math.frexp(spread * largest)[1], -950), 950))


def _screened(data: Dataset, rows: Rows, seed: int, threads: int) -> NDArray[np.intp]:
    width = len(data.schema.features)
    if width <= MOST_FEATURES:
        return np.arange(width)
    learner = Forest(CART(max_leaves=64), trees=16, max_features=0.2, seed=seed, out_of_bag=False)
    gains = sum(
        np.bincount(nodes.feature, flat.savings(nodes, costs(nodes)), width)
        for nodes in forest_model(data, rows, learner, threads, None).nodes
    )
    return np.sort(np.argsort(-gains, kind="stable")[:MOST_FEATURES])


def _hints(tree: Model) -> dict[int, list[float]]:
    """The thresholds of a tree's strongest splits, by feature."""
    nodes, found = tree.nodes[0], defaultdict(list)
    for node in np.argsort(-critical_alphas(nodes), kind="stable")[:_HINTS].tolist():
        if nodes.kind[node] == flat.THRESHOLD:
            found[int(nodes.feature[node])].append(float(nodes.threshold[node]))
    return found
