"""Quinlan's prediction, in which a missing value takes every branch."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from functree.arrays.flat import Floats
from functree.combine import Sum
from functree.errors import FunctreeError, Option
from functree.model import Model
from functree.tree import Leaf, Missing, Split, Threshold, Vote, branch


def blended(model: Model, matrix: NDArray[Any]) -> Floats:
    """Each row's mixture of leaves: its class proportions, or its value in a single column."""
    if isinstance(model.combine, Sum):
        raise FunctreeError(Option("missing", "blend"), " is for trees and forests, not for a sum")
    with np.errstate(over="ignore"):
        matrix = matrix.astype(model.schema.precision)
    mixed = np.zeros((len(matrix), len(model.schema.classes) or 1))
    pending = [(tree, np.arange(len(matrix)), np.ones(len(matrix))) for tree in model.trees[::-1]]
    while pending:
        node, rows, parts = pending.pop()
        if isinstance(node, Leaf):
            answer: Any = node.stats.answer
            mixed[rows] += np.outer(
                parts, answer.proportions if isinstance(answer, Vote) else answer
            )
            continue
        taken = _children_taken(node, matrix[rows, node.test.feature])
        for index, (child, share) in enumerate(zip(node.children, _shares(node), strict=True)):
            scale = np.where(taken < 0, share, taken == index)
            if (reached := scale > 0).any():
                pending.append((child, rows[reached], (parts * scale)[reached]))
    return mixed / len(model.trees)


def _children_taken(split: Split, values: NDArray[Any]) -> NDArray[Any]:
    """Each value's child, or -1 if it is missing."""
    if isinstance(split.test, Threshold):
        return np.where(np.isnan(values), -1, values > split.test.value)
    distinct, inverse = np.unique(values, return_inverse=True)
    return np.array([-1 if x != x else branch(split, x) for x in distinct.tolist()])[inverse]


def _shares(split: Split) -> list[float]:
    """How a missing value divides among the children. A test for it has no need to guess."""
    weights = [child.stats.weight for child in split.children]
    if isinstance(split.test, Missing) or not (total := sum(weights)):
        return [float(index == split.default) for index in range(len(weights))]
    return [weight / total for weight in weights]
