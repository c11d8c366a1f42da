"""Moving each node's answer toward its ancestors', the more so the fewer rows it has."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from functree.arrays import flat
from functree.arrays.flat import Floats
from functree.data.dataset import read_only
from functree.learn.grown import voting
from functree.learn.held_out import leaves_reached
from functree.learn.problem import Problem
from functree.learn.rows import Rows
from functree.learn.smoothing_kernels import HeldOut, Lineage, mix_shares, tally_losses

# Every class gets some of every node, unless that makes more proportions than this. Then those
# up to the first floor that is high enough are left out.
MOST_SHARES = 2**21
_FLOORS = (0.0, 1e-7, 1e-6, 1e-5, 1e-4)


def smoothed(posed: Problem, nodes: flat.Nodes, amount: float) -> flat.Nodes:
    if not amount or not nodes.arity[0]:
        return nodes
    size, classes = len(nodes.kind), len(posed.data.schema.classes)
    tree, paths = _lineage(posed, nodes, flat.ends(nodes), 1)
    counts = np.empty(size, np.int32)

    def mixed(floor: float, room: int) -> tuple[int, flat.Ints, Floats]:
        labels, shares = np.empty(room, np.int32), np.empty(room)
        return mix_shares(tree, float(amount), floor, paths, counts, labels, shares), labels, shares

    if not classes:
        means = mixed(-np.inf, size)[2] / posed.scale + nodes.answer[0]
        return nodes._replace(answer=_kept_monotone(posed, nodes, means))
    for floor in _FLOORS:
        if (needed := mixed(floor, 0)[0]) <= MOST_SHARES:
            break
    _, labels, shares = mixed(floor, needed)
    owner, starts = flat.owners(counts), flat.offsets(counts)[:-1]
    shares /= np.add.reduceat(shares, starts)[owner]
    if posed.job["monotone"][0]:
        return voting(nodes, _kept_monotone(posed, nodes, np.add.reduceat(shares * labels, starts)))
    heaviest = np.flatnonzero(shares == np.maximum.reduceat(shares, starts)[owner])
    answer = labels[heaviest[heaviest.searchsorted(starts)]].astype(np.float64)
    return nodes._replace(answer=answer, share_count=counts, share_class=labels, share=shares)


def smoothed_losses(
    posed: Problem,
    nodes: flat.Nodes,
    rows: Rows,
    amounts: Floats,
    steps: NDArray[np.int64],
    size: int,
) -> Floats:
    """Totals on held-out rows: by kind of loss, then amount, then each of `size` steps of pruning.

    A node is a leaf from its entry in `steps` on, unless it is gone with its parent.
    """
    ends, reached = flat.ends(nodes), leaves_reached(posed.data, nodes, rows)
    tree, paths = _lineage(posed, nodes, ends, len(amounts))
    order, is_regression = np.argsort(reached, kind="stable"), not posed.data.schema.classes
    targets = posed.source.targets[rows.indices[order]]
    targets -= nodes.answer[0] * posed.scale * is_regression
    firsts = flat.offsets(np.bincount(reached, minlength=len(ends)).astype(np.int32))
    held_out = HeldOut(*map(read_only, (firsts, firsts[ends], targets, rows.weights[order])))
    arrived, changes = np.empty(paths.shape[2]), np.zeros((4, len(amounts), size + 1))
    tally_losses(tree, held_out, steps, amounts, is_regression, paths, arrived, changes)
    return changes[..., :-1].cumsum(axis=2).clip(0)


def _lineage(
    posed: Problem, nodes: flat.Nodes, ends: NDArray[np.int64], amounts: int
) -> tuple[Lineage, Floats]:
    """The tree as the kernels take it, and their scratch. Means are taken from the root's."""
    size, classes = len(ends), len(posed.data.schema.classes)
    depths = np.arange(size) - np.bincount(ends, minlength=size)[:size].cumsum()
    if classes:
        answers = flat.offsets(nodes.share_count), nodes.share_class, nodes.share
    else:
        means = nodes.answer * posed.scale
        answers = np.arange(size + 1), np.zeros(size, np.int32), means - means[0]
    tree = Lineage(*map(read_only, (flat.parents(nodes), depths, nodes.rows, *answers)))
    return tree, np.zeros((amounts, depths.max() + 2, classes or 1))


def _kept_monotone(posed: Problem, nodes: flat.Nodes, answers: Floats) -> Floats:
    """The answers held within bounds that each constrained cut parts midway, as in growing."""
    if not posed.job["monotone"][0]:
        return answers
    directions = posed.source.directions[nodes.feature] * (nodes.kind == flat.THRESHOLD)
    (low, high), ends = np.full((len(answers), 2), [-np.inf, np.inf]).T, flat.ends(nodes)
    for level in flat.levels(nodes):
        splits = level[nodes.arity[level] > 0]
        children = np.array([splits + 1, ends[splits + 1]])
        low[children], high[children] = low[splits], high[splits]
        middle = (answers[children].clip(low[splits], high[splits]) / 2).sum(axis=0)
        lower, upper = np.where(directions[splits] > 0, children, children[::-1])
        own = directions[splits] != 0
        high[lower[own]] = low[upper[own]] = middle[own]
    return answers.clip(low, high)
