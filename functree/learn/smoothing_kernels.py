"""Mixing each node's answer with its ancestors', in one pass down a tree.

A node of `n` rows *trusts* its own answer by `n / (n + amount)`, and the root trusts itself wholly.
Each ancestor counts for the trust that it has beyond the next node on the path, so the parts add up
to one. A regression's mean is treated as the share of a single class.
"""

from __future__ import annotations

from typing import Annotated, Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from functree.runtime.compiled import (
    ConstFloats,
    ConstInts,
    ConstLongs,
    Floats,
    Ints,
    array_of,
    inner,
    kernel,
)

Cube: TypeAlias = Annotated[NDArray[np.float64], array_of(np.float64, 3)]

ERROR, LOG_LOSS, SQUARES, LEAVES = range(4)  # the lines of `tally_losses`'s totals
_LEAST = float(np.finfo(np.float64).eps)


class Lineage(NamedTuple):
    """A tree in preorder. `starts` says where each node's `classes` and `shares` are."""

    parents: ConstLongs
    depths: ConstLongs
    rows: ConstFloats
    starts: ConstLongs
    classes: ConstInts
    shares: ConstFloats


class HeldOut(NamedTuple):
    """Rows in the order of the leaves that they reach. A node has those from `firsts` to `ends`."""

    firsts: ConstLongs
    ends: ConstLongs
    targets: ConstFloats
    weights: ConstFloats


@inner
def _trust(tree: Lineage, node: int, amount: float) -> float:
    return tree.rows[node] / (tree.rows[node] + amount) if node and amount else 1.0


@inner
def _add(tree: Lineage, node: int, part: float, inherited: Any, out: Any) -> None:
    for label in range(len(out)):
        out[label] = inherited[label]
    for entry in range(tree.starts[node], tree.starts[node + 1]):
        out[tree.classes[entry]] += part * tree.shares[entry]


@inner
def _descend(tree: Lineage, node: int, amount: float, path: Any) -> None:
    """Note what a node inherits at its depth in `path`, and its whole answer in the last line."""
    depth, parent, trust = tree.depths[node], tree.parents[node], _trust(tree, node, amount)
    if node:
        part = max(0.0, _trust(tree, parent, amount) - trust)
        _add(tree, parent, part, path[depth - 1], path[depth])
    _add(tree, node, trust, path[depth], path[-1])


@kernel
def mix_shares(
    tree: Lineage,
    amount: float,
    floor: float,
    paths: Cube,
    counts: Ints,
    classes: Ints,
    out: Floats,
) -> int:
    """Count each node's shares above `floor`, and list them as far as `out` has room."""
    written = 0
    for node in range(len(counts)):
        _descend(tree, node, amount, paths[0])
        before = written
        for label, share in enumerate(paths[0, -1]):
            if share > floor:
                if written < len(out):
                    classes[written], out[written] = label, share
                written += 1
        counts[node] = written - before
    return written


@kernel
def tally_losses(
    tree: Lineage,
    held_out: HeldOut,
    steps: ConstLongs,
    amounts: ConstFloats,
    is_regression: bool,
    paths: Cube,
    arrived: Floats,
    changes: Cube,
) -> None:
    """Note how each total, under each amount, changes from one step of pruning to the next.

    A node is a leaf from its own entry in `steps` until its parent's.
    """
    for node in range(len(steps)):
        since, until = steps[node], steps[tree.parents[node]] if node else changes.shape[2] - 1
        for label in range(len(arrived)):
            arrived[label] = 0.0
        own, weight, total, squares = tree.shares[tree.starts[node]], 0.0, 0.0, 0.0
        for row in range(held_out.firsts[node], held_out.ends[node] if since < until else 0):
            weight += held_out.weights[row]
            if is_regression:
                total += held_out.weights[row] * (held_out.targets[row] - own)
                squares += held_out.weights[row] * (held_out.targets[row] - own) ** 2
            else:
                arrived[int(held_out.targets[row])] += held_out.weights[row]
        for at, amount in enumerate(amounts):
            _descend(tree, node, amount, paths[at])
            if since >= until:
                continue
            losses = (0.0, 0.0, 0.0, 1.0)
            if is_regression:
                moved = paths[at, -1, 0] - own
                losses = (0.0, 0.0, squares - 2 * moved * total + moved * moved * weight, 1.0)
            elif weight:
                losses = _class_losses(paths[at, -1], arrived, weight)
            for line, loss in enumerate(losses):
                changes[line, at, since] += loss
                changes[line, at, until] -= loss


@inner
def _class_losses(shares: Any, arrived: Any, weight: float) -> tuple[float, float, float, float]:
    best, surprise, squares = 0, 0.0, weight
    for label, share in enumerate(shares):
        best = label if share > shares[best] else best
        squares += share * (weight * share - 2 * arrived[label])
        if arrived[label]:
            surprise -= arrived[label] * np.log(max(share, _LEAST))
    return weight - arrived[best], surprise, squares, 1.0
