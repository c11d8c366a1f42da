"""A learner and a table, put in the kernels' terms once for a whole tree."""

from __future__ import annotations

import math
from functools import lru_cache
from typing import Any

import numpy as np
from attrs import Factory, field, frozen
from numpy.typing import NDArray

from functree.arrays.flat import Floats
from functree.data.dataset import Dataset, read_only
from functree.errors import FunctreeError, Option, suggestion
from functree.learn.class_weights import class_factors
from functree.learn.criteria import criterion_code
from functree.learn.kernels import records
from functree.learn.kernels.few_values import FEW_VALUES, FEWEST_COLUMNS
from functree.learn.kernels.records import Source
from functree.learn.learners import C45, CART, DIRECTIONS, ID3, TreeLearner
from functree.learn.policies import POLICIES, Policies
from functree.learn.rows import Rows
from functree.runtime.simd import FLOAT_LANES
from functree.schema import Schema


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
        what = Option("class_weight") if type(learner) is CART else type(learner).__name__
        raise FunctreeError(what, " is for classification, and this is a regression")
    code, criterion = criterion_code(learner.criterion, classes)
    directions = directions_of(data.schema, getattr(learner, "monotone", None))
    if (monotone := bool(np.count_nonzero(directions))) and criterion:
        raise FunctreeError(Option("monotone"), " needs a built-in criterion")
    minimums = learner.min_samples_split, learner.min_samples_leaf
    if isinstance(learner, C45) or max(minimums) >= 1:
        rows = rows.averaging_one()
    min_split, min_leaf = (m * rows.weights.sum() if 0 < m < 1 else m for m in minimums)
    keys, columns, cuts = data.keys, data.columns, dict[int, Floats]()
    if isinstance(learner, ID3):
        keys, columns, cuts = _binned(data, rows, learner.bins)
    many_values = _many_values(data, rows) if isinstance(learner, C45) else np.inf
    unscale = np.ones(classes)
    if learner.class_weight is not None:
        factors = factors_of(data, rows, learner.class_weight)
        rows, unscale = rows.weighing(rows.weights * factors[rows.entries["label"]]), 1 / factors
    scale = 1.0 if classes else _scale(data.targets)
    targets = data.targets if scale == 1 else data.targets * scale
    policies = POLICIES[type(learner)]
    job = _job(
        policies,
        bounded=not (policies.multiway or criterion),
        monotone=monotone,
        any_binary=np.count_nonzero(columns["top"] <= 2) >= FLOAT_LANES,
        any_few=classes
        and np.count_nonzero(columns["top"] <= FEW_VALUES) >= FEWEST_COLUMNS
        and not (policies.shares_missing and columns["missing"].any()),
        any_groups=policies.binned or data.schema.has_categories,
        criterion=code,
        last_criterion=code,
        custom=criterion.address if criterion else 0,
        classes=classes,
        max_depth=2**62 if learner.max_depth is None else learner.max_depth,
        min_split=min_split,
        min_leaf=min_leaf,
        min_gain=learner.min_gain * scale * scale,
        min_impurity=learner.min_impurity * scale * scale,
        max_features=max_features or width,
        many_values=many_values,
        leaves=1,
    )
    source = Source(*map(read_only, (keys, columns, targets, unscale, directions)))
    codes = [feature.code_count for feature in data.schema.features if feature.categories]
    most_branches = max(2, *codes, getattr(learner, "bins", 2))
    return Problem(
        data, rows, source, job, scale, cuts, criterion, learner, most_branches, sum(codes)
    )


@lru_cache(maxsize=256)  # filling a record by name is a tenth of a tiny table's fit
def _job(policies: Policies, **asked: Any) -> NDArray[Any]:
    return read_only(records.filled(records.JOB, **policies._asdict(), **asked))


def _scale(targets: Floats) -> float:
    """What keeps the squares of very large or very small targets within float64."""
    exponent = math.frexp(max(targets.max(), -targets.min()))[1]
    return (
        1.0
        if abs(exponent) < 200
        else 2.0 ** min(int(math.copysign(199, exponent)) - exponent, 1000)
    )


def factors_of(data: Dataset, rows: Rows, class_weight: Any) -> Floats:
    """What `class_weight` multiplies each class by, among these rows."""
    classes = data.schema.classes
    totals = np.bincount(rows.entries["label"], rows.weights, len(classes))
    return class_factors(classes, np.asarray(totals, np.float64), class_weight)


def directions_of(schema: Schema, monotone: Any) -> NDArray[np.int32]:
    """For each feature, 1 or -1 if the answer may only rise or only fall with it, and else 0."""
    directions, option = np.zeros(len(schema.features), np.int32), Option("monotone")
    if monotone and len(schema.classes) > 2:
        raise FunctreeError(
            option, f" is for regression or two classes, and there are {len(schema.classes)}"
        )
    for label, direction in monotone or ():
        if (name := str(label)) not in schema.names:
            hint = suggestion(name, schema.names)
            raise FunctreeError(option, f" names {label!r}, which is not a feature: {hint}")
        if schema.features[index := schema.names.index(name)].categories:
            raise FunctreeError(option, f" names {label!r}, whose categories have no order")
        directions[index] = DIRECTIONS[direction] * (len(schema.classes) != 1)
    return directions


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
