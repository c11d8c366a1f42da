"""Arithmetic over all the subtrees of a tree at once. In preorder, each is a range of nodes."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from functree.arrays import flat
from functree.arrays.flat import Floats


def _range_sums(amounts: Floats, starts: Any, ends: Any) -> Floats:
    running = np.concatenate([[0.0], np.cumsum(amounts)])
    return running[ends] - running[starts]  # type: ignore[no-any-return]


def leaf_totals(nodes: flat.Nodes, amounts: Floats) -> Floats:
    """For each node, the sum of `amounts` over the leaves under it."""
    return _range_sums(np.where(nodes.arity, 0, amounts), slice(-1), flat.ends(nodes))


def spared(nodes: flat.Nodes) -> NDArray[np.bool_]:
    """The nodes made by hand, and all above them, which pruning leaves alone."""
    made = nodes.by_hand > 0
    if not nodes.weight.all():  # no learner gives an empty branch an answer of its own
        made |= (nodes.weight == 0) & (nodes.answer != nodes.answer[flat.parents(nodes)])
    return (
        _range_sums(made.astype(np.float64), slice(-1), flat.ends(nodes)) > 0
        if made.any()
        else made
    )


def cut(nodes: flat.Nodes, to_leaf: NDArray[np.bool_]) -> flat.Nodes:
    """The tree with a leaf in place of each marked subtree."""
    to_leaf = to_leaf & (nodes.arity > 0)
    if not to_leaf.any():
        return nodes
    hidden_until = np.maximum.accumulate(np.where(to_leaf, flat.ends(nodes), 0))
    keep = np.append(True, hidden_until[:-1] <= np.arange(1, len(to_leaf)))
    return flat.select(nodes, keep, ~to_leaf)


def losses_as_leaves(
    nodes: flat.Nodes, reached: NDArray[np.intp], targets: Floats, weights: Floats
) -> Floats:
    """What each node would lose as a leaf, on rows that end at the leaves in `reached`.

    The loss is the weight misclassified, or the weighted squared error.
    """
    size, ends = len(nodes.kind), flat.ends(nodes)

    def through(amounts: Floats) -> Floats:
        return _range_sums(np.bincount(reached, amounts, size).astype(np.float64), slice(-1), ends)

    if len(nodes.share):
        places = targets.astype(np.int64) * size + reached
        order = np.argsort(places)
        own = nodes.answer.astype(np.int64) * size
        ranges = places[order].searchsorted([own + np.arange(size), own + ends])
        return through(weights) - _range_sums(weights[order], *ranges)
    residuals, answers = targets - nodes.answer[0], nodes.answer - nodes.answer[0]
    squares = through(weights * residuals**2) - 2 * answers * through(weights * residuals)
    losses: Floats = squares + answers**2 * through(weights)
    return losses.clip(0)
