"""Choosing tests on blurred copies of the rows.

Among tests that part a few rows equally well, only one with a wide margin still does so when the
numbers are blurred. So the tests come from the copies, and the statistics from the rows themselves.
"""

from __future__ import annotations

import numpy as np
from attrs import evolve

from functree.arrays import flat
from functree.arrays.flat import Floats
from functree.data.dataset import Dataset, read_only
from functree.data.encoding import encode
from functree.errors import FunctreeError, Option
from functree.learn.kernels.midpoints import midpoints
from functree.learn.learners import CART
from functree.learn.problem import Problem, problem
from functree.learn.pruning.error_based import error_pruned
from functree.learn.rows import all_rows

# Each row gets pairs of copies, blurred in opposite directions: more pairs in a smaller table.
MOST_PAIRS, ENOUGH_ROWS = 4, 1000


def blurred(posed: Problem, threads: int) -> Problem:
    """The same problem over the rows and their copies, which share each row's weight."""
    data, rows, learner = posed.data, posed.rows, posed.learner
    assert isinstance(learner, CART)
    if not data.schema.classes or learner.monotone:
        raise FunctreeError(
            Option("jitter"), " is for classification, without ", Option("monotone")
        )
    values, labels = data.values[rows.indices].astype(np.float64), rows.entries["label"]
    pairs = min(max(ENOUGH_ROWS // len(labels), 1), MOST_PAIRS)
    numbers = values[:, ordered := ~data.columns["categorical"]]
    noise = np.random.default_rng(rows.seed).standard_normal((pairs, *numbers.shape), np.float32)
    copies = 2 * pairs + 1
    values = np.tile(values, (copies, 1))
    with np.errstate(all="ignore"):
        spreads = np.nan_to_num(learner.jitter * _spreads(numbers, labels), posinf=0)
        values[len(labels) :, ordered] += np.vstack([*noise, *-noise]) * spreads
    keys, columns, _ = encode(values, data.schema.features, data.schema.precision, threads)
    targets, weights = np.tile(labels.astype(np.float64), copies), np.tile(rows.weights, copies)
    wider = Dataset(data.schema, read_only(values), keys, columns, read_only(targets), weights)
    own = problem(wider, all_rows(wider), learner)
    # Whole weights are quicker to score than fractions, so the limits are multiplied instead.
    job = posed.job.copy()
    job["min_split"] *= copies
    job["min_leaf"] = max(job["min_leaf"][0], rows.weights.mean() / 2) * copies
    source = own.source._replace(unscale=posed.source.unscale)
    return evolve(own, rows=all_rows(wider)._replace(seed=rows.seed), source=source, job=job)


def _spreads(values: Floats, labels: flat.Ints) -> Floats:
    """Each column's spread within the classes. If it is normal, that is its standard deviation."""
    order = np.argsort(labels.astype(np.uint16), kind="stable")
    starts = np.flatnonzero(np.diff(labels[order], prepend=-1.0))
    known = np.isfinite(values := values[order])
    values = np.where(known, values, 0)
    means = np.add.reduceat(values, starts) / np.add.reduceat(known, starts, dtype=np.intp).clip(1)
    residuals = (values - means.repeat(np.diff(starts, append=len(order)), axis=0)) * known
    return 1.25 * abs(residuals).sum(axis=0) / known.sum(axis=0)  # type: ignore[no-any-return]


def sharpened(posed: Problem, nodes: flat.Nodes) -> flat.Nodes:
    """A tree of blurred rows, fitted to the real ones: less the splits that put none right."""
    return error_pruned(posed, nodes._replace(threshold=_between_values(posed, nodes)), 0.5)


def _between_values(posed: Problem, nodes: flat.Nodes) -> Floats:
    """Each threshold midway between the values on either side of it, where there are both."""
    thresholds, is_cut = nodes.threshold.copy(), nodes.kind == flat.THRESHOLD
    lows, highs = np.full((2, len(thresholds)), np.nan)
    for feature in np.unique(nodes.feature[is_cut]).tolist():
        own = np.flatnonzero(is_cut & (nodes.feature == feature))
        seen = np.concatenate([[np.nan], posed.sorted_values(feature), [np.nan]])
        above = seen[1:].searchsorted(thresholds[own], "right")
        lows[own], highs[own] = seen[above], seen[above + 1]
    inside = lows < highs
    found = np.empty(np.count_nonzero(inside))
    midpoints(lows[inside], highs[inside], posed.data.schema.precision == "float32", found)
    thresholds[inside] = found
    return thresholds
