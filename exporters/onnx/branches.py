"""A tree in the one kind of branch that every onnxruntime gets right: `x <= value`.

onnxruntime folds chains of equality tests wrongly, so a multiway test becomes a binary search
whose ends may share a child. It loads a tree by recursion, false side first, and refuses a false
edge to a node that it has already met. Jumps and a preface work round both.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from functree.arrays import flat

# Levels that the loader may recurse through. A 512 kB stack survives 500.
STAGE_DEPTH = 200


class Branches(NamedTuple):
    """One entry a node, the root first. A leaf has 0 for both of its edges."""

    feature: NDArray[np.int64]
    value: flat.Floats
    true: NDArray[np.int64]
    false: NDArray[np.int64]
    nan_is_true: NDArray[np.int64]


Row = tuple[int, float, int, int, int]
LEAF: Row = (0, 0.0, 0, 0, 0)


def branches(nodes: flat.Nodes) -> Branches:
    """The tree as binary branches. Leaves keep their places, and helpers follow the tree's own."""
    size, starts, below = len(nodes.kind), flat.offsets(nodes.arity), flat.children(nodes)
    split = np.flatnonzero(nodes.arity)
    true, false = np.zeros((2, size), np.int64)
    true[split], false[split] = below[starts[split]], below[starts[split] + 1]
    value = np.where(nodes.kind == flat.MISSING, np.inf, nodes.threshold)
    nan_is_true = ((nodes.default == 0) & (nodes.arity > 0)).astype(np.int64)
    own = Branches(nodes.feature.astype(np.int64), value, true, false, nan_is_true)

    helpers = Searches(size)
    levels = np.ones(size, np.int64)
    operands = flat.offsets(nodes.operand_count)
    for node in np.flatnonzero(np.isin(nodes.kind, (flat.RANGES, flat.CATEGORIES))).tolist():
        cuts, taken = _intervals(nodes, node, slice(operands[node], operands[node + 1]))
        targets = below[starts[node] + np.array(taken)].tolist()
        nan_place = taken.index(nodes.default[node])
        _put(own, node, helpers.root(int(nodes.feature[node]), cuts, targets, nan_place))
        levels[node] += len(cuts).bit_length()
    if stages := _stage_roots(nodes, levels):
        # A preface that no row enters shows the loader the deepest stages first.
        preface = helpers.add(helpers.root(0, [0.0] * len(stages), [helpers.add(LEAF), *stages], 0))
        root = helpers.add(tuple(column[0] for column in own))
        _put(own, 0, (0, math.inf, root, preface, 1))
    return _with_jumps(_extended(own, helpers.rows))


def search(cuts: Sequence[float]) -> Branches:
    """A tree that takes feature 0's `i`th interval to leaf `i + 1`, and NaN to the last leaf."""
    leaves = range(1, len(cuts) + 2)
    helpers = Searches(leaves.stop)
    rows = [helpers.root(0, cuts, leaves, len(cuts)), *[LEAF] * len(leaves), *helpers.rows]
    return Branches(*map(np.array, zip(*rows, strict=True)))


class Searches:
    """Builds binary searches out of new nodes, numbered from `first`."""

    def __init__(self, first: int) -> None:
        self.first, self.rows = first, list[Row]()

    def add(self, row: Any) -> int:
        self.rows.append(row)
        return self.first + len(self.rows) - 1

    def root(self, feature: int, cuts: Sequence[float], targets: Sequence[int], nan: int) -> Row:
        """The branch that begins a search. NaN goes to `targets[nan]`."""
        half = len(targets) // 2
        sides = (cuts[: half - 1], targets[:half], nan), (cuts[half:], targets[half:], nan - half)
        true, false = (self.add(self.root(feature, *s)) if s[0] else s[1][0] for s in sides)
        return feature, cuts[half - 1], true, false, int(nan < half)


def _intervals(nodes: flat.Nodes, node: int, operands: slice) -> tuple[list[float], list[int]]:
    """A multiway test as ascending cuts, and the child for each interval that they make."""
    arity, default = int(nodes.arity[node]), int(nodes.default[node])
    if nodes.kind[node] == flat.RANGES:
        return nodes.operand[operands].tolist(), list(range(arity))
    listed = nodes.operand[operands].tolist(), nodes.operand_branch[operands].tolist()
    child_of = dict(zip(*listed, strict=True))
    if not child_of or min(child_of):
        child_of[0] = default
    child_of = {code + 1: default for code in child_of} | child_of
    # The loader mishandles nodes that it cannot reach, so an empty group gets a negative code.
    child_of |= {-1 - child: child for child in set(range(arity)) - set(child_of.values())}
    cuts, taken = list[float](), list[int]()
    for code, child in sorted(child_of.items()):
        if not taken or child != taken[-1]:
            cuts.append(code - 0.5)
            taken.append(child)
    return cuts[1:], taken


def _stage_roots(nodes: flat.Nodes, levels: NDArray[np.int64]) -> list[int]:
    """The nodes at which a path enters another `STAGE_DEPTH` levels, ancestors first."""
    parent = flat.parents(nodes)
    depth, ancestor = levels[parent], parent
    depth[0] = 0
    while ancestor.any():
        depth, ancestor = depth + depth[ancestor], ancestor[ancestor]
    stage = depth // STAGE_DEPTH
    return list(np.flatnonzero((stage > stage[parent]) & (nodes.arity > 0)).tolist())


def _with_jumps(tree: Branches) -> Branches:
    """Send each false edge to a shared node through a branch that is always true."""
    size = len(tree.true)
    shared = np.bincount(np.concatenate([tree.true, tree.false]), minlength=size) > 1
    sources = np.flatnonzero(shared[tree.false] & (tree.false > 0))
    jumps, false = Searches(size), tree.false.copy()
    false[sources] = [
        jumps.add((0, math.inf, target, jumps.add(LEAF), 1)) for target in false[sources].tolist()
    ]
    return _extended(tree._replace(false=false), jumps.rows)


def _put(tree: Branches, node: int, row: Row) -> None:
    for column, entry in zip(tree, row, strict=True):
        column[node] = entry


def _extended(tree: Branches, rows: list[Row]) -> Branches:
    columns: Any = map(np.append, tree, zip(*rows, strict=True))
    return Branches(*columns) if rows else tree
