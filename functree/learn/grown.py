"""What a kernel has grown, and that as a tree's arrays."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from functree.arrays import flat
from functree.arrays.flat import Floats
from functree.learn.class_weights import rows_behind
from functree.learn.kernels.midpoints import midpoints
from functree.learn.learners import C45
from functree.learn.problem import Problem


class Grown(NamedTuple):
    """A kernel's job as it ended, and the parts of its buffers that it filled."""

    job: Any
    frames: NDArray[Any]
    nodes: NDArray[Any]
    shares: NDArray[Any]
    operands: NDArray[Any]
    arena: NDArray[Any]


def nodes_of(problem: Problem, grown: Grown) -> flat.Nodes:
    """The kernel's records as a tree's arrays, with values in place of ranks."""
    nodes = grown.nodes
    kind, feature = nodes["kind"].copy(), nodes["feature"].copy()
    threshold, (cuts,) = np.zeros(len(nodes)), (kind == flat.THRESHOLD).nonzero()
    threshold[cuts] = _thresholds(
        problem, feature[cuts], nodes["below"][cuts], nodes["above"][cuts]
    )
    operand, operand_count = grown.operands["value"].copy(), nodes["operand_count"].copy()
    if problem.cuts and (ranges := kind == flat.RANGES).any():
        operand[ranges.repeat(operand_count)] = np.concatenate(
            [problem.cuts[f] for f in feature[ranges].tolist()]
        )
    impurity, answer = nodes["impurity"].copy(), nodes["answer"].copy()
    monotone, classes = grown.job["monotone"], grown.job["classes"]
    if monotone and not classes:
        answer = nodes["held"].copy()
    if problem.scale != 1:
        with np.errstate(over="ignore"):
            impurity = np.nan_to_num(impurity / problem.scale / problem.scale)
        answer /= problem.scale
    found = flat.Nodes(
        kind,
        nodes["arity"].copy(),
        feature,
        nodes["default"].copy(),
        threshold,
        weight := nodes["weight"].copy(),
        impurity,
        answer,
        nodes["share_count"].copy(),
        operand_count,
        weight,
        np.zeros(len(nodes), np.int32),
        grown.shares["index"].copy(),
        grown.shares["value"].copy(),
        operand,
        grown.operands["index"].copy(),
    )
    found = with_rows(problem, found)
    return voting(found, nodes["held"]) if monotone and classes else found


def with_rows(problem: Problem, nodes: flat.Nodes) -> flat.Nodes:
    """The nodes with the rows behind their weights, which class weights set apart."""
    if problem.learner.class_weight is None:
        return nodes._replace(rows=nodes.weight)
    return nodes._replace(rows=rows_behind(nodes, 1 / problem.source.unscale))


def voting(nodes: flat.Nodes, second: Floats) -> flat.Nodes:
    """The nodes with these shares for the second of two classes."""
    both = np.column_stack([1 - second, second])  # so that the first's are in order too
    owner, label = both.nonzero()
    return nodes._replace(
        answer=(second > 0.5).astype(np.float64),
        share_count=np.bincount(owner).astype(np.int32),
        share_class=label.astype(np.int32),
        share=both[owner, label],
    )


def _thresholds(problem: Problem, features: Any, below: Any, above: Any) -> Floats:
    values, thresholds = problem.data.values, np.empty(len(features))
    lows, highs = (values[rows, features].astype(np.float64) for rows in (below, above))
    midpoints(lows, highs, problem.data.schema.precision == "float32", thresholds)
    if isinstance(problem.learner, C45):  # its thresholds are values that occur in training
        for feature in set(features.tolist()):
            own, seen = features == feature, problem.sorted_values(feature)
            thresholds[own] = seen[seen.searchsorted(thresholds[own], "right") - 1]
    return thresholds
