"""A learner and a table, put in the kernels' terms once for a whole tree."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from attrs import Factory, field, frozen
from numpy.typing import NDArray

from functree.arrays.flat import Floats
from functree.data.dataset import Dataset, read_only
from functree.errors import FunctreeError, suggestion
from functree.learn.criteria import criterion_code
from functree.learn.kernels import records
from functree.learn.kernels.records import Source
from functree.learn.learners import C45, CART, ID3, TreeLearner
from functree.learn.rows import Rows

_METHODS = {CART: records.CART, ID3: records.ID3, C45: records.C45}


@frozen(eq=False)
class Problem:
    data: Dataset
    rows: Rows  # the root's, with class weights applied
    source: Source
    job: NDArray[Any]  # copied for each call of a kernel
    scale: float  # a power of two by which the kernels' targets are multiplied
    cuts: dict[int, Floats]  # ID3's, for each numeric feature
    criterion: Any  # keeps a custom criterion's code alive
    learner: TreeLearner
    most_branches: int
    all_categories: int
    _sorted: dict[int, Floats] = field(init=False, default=Factory(dict))

    def sorted_values(self, feature: int) -> Floats:
        if feature not in self._sorted:
            self._sorted[feature] = np.unique(_column(self.data, feature, self.rows.indices))
        return self._sorted[feature]


def problem(
    data: Dataset, rows: Rows, learner: TreeLearner, max_features: int | None = None
) -> Problem:
    classes, width = len(data.schema.classes), len(data.columns)
    if not classes and (type(learner) is not CART or learner.class_weight is not None):
        what = "class_weight" if type(learner) is CART else type(learner).__name__
        raise FunctreeError(f"{what} is for classification, and this is a regression")
    code, criterion = criterion_code(learner.criterion, classes)
    keys, columns, cuts = data.keys, data.columns, dict[int, Floats]()
    if isinstance(learner, ID3):
        keys, columns, cuts = _binned(data, rows, learner.bins)
    many_values = _many_values(data, rows) if isinstance(learner, C45) else np.inf
    unscale = np.ones(classes)
    if learner.class_weight is not None:
        factors = _class_factors(data, rows, learner.class_weight)
        rows, unscale = rows.weighing(rows.weights * factors[rows.entries["label"]]), 1 / factors
    scale = 1.0 if classes else _scale(data.targets)
    targets = data.targets if scale == 1 else data.targets * scale
    asked = (
        _METHODS[type(learner)],
        code,
        criterion.address if criterion else 0,
        classes,
        2**62 if learner.max_depth is None else learner.max_depth,
        learner.min_samples_split,
        learner.min_samples_leaf,
        learner.min_gain * scale * scale,
        learner.min_impurity * scale * scale,
        max_features or width,
        many_values,
    )
    job = np.array([asked + (0,) * (len(records.JOB.names or ()) - len(asked))], records.JOB)
    source = Source(*map(read_only, (keys, columns, targets, unscale)))
    codes = [feature.code_count for feature in data.schema.features if feature.categories]
    most_branches = max(2, *codes, getattr(learner, "bins", 2))
    return Problem(
        data, rows, source, job, scale, cuts, criterion, learner, most_branches, sum(codes)
    )


def _scale(targets: Floats) -> float:
    """What keeps the squares of very large or very small targets within float64."""
    exponent = math.frexp(max(targets.max(), -targets.min()))[1]
    return (
        1.0
        if abs(exponent) < 200
        else 2.0 ** min(int(math.copysign(199, exponent)) - exponent, 1000)
    )


def _class_factors(data: Dataset, rows: Rows, class_weight: Any) -> Floats:
    classes = data.schema.classes
    if class_weight == "balanced":
        totals = np.bincount(rows.entries["label"], rows.weights, len(classes))
        fair = float(totals.sum()) / np.count_nonzero(totals)
        return np.asarray(fair / np.where(totals > 0, totals, fair))
    for label, _ in class_weight:
        if label not in classes:
            raise FunctreeError(
                f"class_weight names {label!r}, which is not a class: {suggestion(label, classes)}"
            )
    given = dict(class_weight)
    return np.array([given.get(label, 1) for label in classes], np.float64)


def _many_values(data: Dataset, rows: Rows) -> float:
    """From how many categories C4.5 leaves a column out of its average, unless that is all."""
    many = 0.3 * float(rows.weights.sum()) - records.J48_TIE
    return np.inf if (data.columns["categorical"] & (data.columns["top"] >= many)).all() else many


def _column(data: Dataset, feature: int, rows: Any) -> Floats:
    with np.errstate(over="ignore"):
        rounded = data.values[rows, feature].astype(data.schema.precision)
    return np.asarray(rounded + 0.0, np.float64)  # adding zero makes -0.0 into 0.0


def _binned(data: Dataset, rows: Rows, bins: int) -> tuple[Any, Any, dict[int, Floats]]:
    """The keys and columns with each number cut at its weighted quantiles, and those cuts."""
    keys, columns, cuts = data.keys.copy(), data.columns.copy(), {}
    for feature in np.flatnonzero(~columns["categorical"]).tolist():
        ranks = data.keys[rows.indices, feature]
        weights = np.bincount(ranks, rows.weights, 2)[1:]
        present = tops = np.flatnonzero(weights) + 1
        if len(present) > bins:
            below = np.cumsum(weights)
            quantiles = below[-1] * np.arange(1, bins) / bins * (1 - records.TIE)
            # A quantile that falls on the largest value cuts just under it.
            tops = np.unique(np.minimum(below.searchsorted(quantiles) + 1, present[-2]))
        else:
            tops = present[:-1]
        holder = np.zeros(columns["top"][feature] + 1, np.intp)
        holder[ranks] = rows.indices
        cuts[feature] = _column(data, feature, holder[tops])
        bin_of = tops.searchsorted(np.arange(len(holder))) + 1
        bin_of[0] = 0
        keys[:, feature], columns["top"][feature] = bin_of[keys[:, feature]], len(tops) + 1
    return keys, columns, cuts
