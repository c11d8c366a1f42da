"""Trees laid out for stepping many rows at once: siblings adjacent, 16 bytes a node."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Annotated, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from functree import flat
from functree.compiled import Floats, Ints, array_of, inlined, unsigned
from functree.predict.bounds import upper_bounds
from functree.schema import Precision

# How a step finds its child. The first two compare with `bound`, and say where NaN goes.
NAN_FIRST, NAN_SECOND, BY_CODE, BY_SEARCH = range(4)
# Categories beyond this many are searched for, so that a table stays in proportion to its test.
LARGEST_TABLE = 256

STEP = np.dtype([("bound", "f8"), ("first", "u4"), ("test", "u4")], align=True)
LOOKUP = np.dtype([("start", "i8"), ("count", "i4"), ("default", "i4")], align=True)


class Router(NamedTuple):
    """`steps[i].test` is a feature times 4 plus a rule. A leaf steps to itself.

    Under the two lookup rules, `bound` is an index into `lookups`, which points into `branches`
    (BY_CODE), or into `branches` and `points` alike (BY_SEARCH: the first point not below x).
    """

    steps: Annotated[NDArray[Any], array_of(STEP)]
    lookups: Annotated[NDArray[Any], array_of(LOOKUP)]
    points: Floats
    branches: Ints
    roots: Ints
    preorder: Ints  # each step's index among the trees' concatenated nodes


def router(trees: Sequence[flat.Nodes], precision: Precision) -> Router:
    roots = np.cumsum([0, *(len(nodes.kind) for nodes in trees)], dtype=np.int32)
    steps, preorder = np.empty(roots[-1], STEP), np.empty(roots[-1], np.int32)
    lookups: list[tuple[int, int, int]] = []
    points, branches, start = [np.empty(0)], [np.empty(0, np.int32)], 0
    for nodes, root in zip(trees, roots.tolist(), strict=False):
        order = np.concatenate([[0], flat.children(nodes)])
        bound = np.where(
            nodes.kind == flat.THRESHOLD, upper_bounds(nodes.threshold, precision), np.inf
        )
        rule = nodes.default.copy()
        operands = flat.offsets(nodes.operand_count)
        for node in np.flatnonzero(
            (nodes.kind == flat.RANGES) | (nodes.kind == flat.CATEGORIES)
        ).tolist():
            rule[node], own_points, own_branches = _lookup(nodes, node, operands[node], precision)
            bound[node] = len(lookups)
            lookups.append((start, len(own_branches) - 1, nodes.default[node]))
            points.append(own_points)
            branches.append(own_branches)
            start += len(own_branches)
        own = slice(root, root + len(order))
        first = np.where(
            nodes.arity[order], 1 + flat.offsets(nodes.arity)[order], np.arange(len(order))
        )
        steps["bound"][own], steps["first"][own] = bound[order], root + first
        steps["test"][own], preorder[own] = (nodes.feature * 4 + rule)[order], root + order
    tables = np.concatenate(points), np.concatenate(branches, dtype=np.int32)
    return Router(steps, np.array(lookups, LOOKUP), *tables, roots[:-1], preorder)


def _lookup(nodes: flat.Nodes, node: int, start: int, precision: Precision) -> tuple[int, Any, Any]:
    """A rule, with points and branches of one length, whose last entry is for larger values."""
    own = slice(start, start + nodes.operand_count[node])
    operands, children = nodes.operand[own], nodes.operand_branch[own]
    if nodes.kind[node] == flat.RANGES:
        return (
            BY_SEARCH,
            np.append(upper_bounds(operands, precision), np.inf),
            np.arange(len(operands) + 1),
        )
    size = int(operands[-1]) + 1 if len(operands) else 0
    if size <= max(LARGEST_TABLE, 4 * len(operands)):
        table = np.full(size + 1, nodes.default[node])
        table[operands.astype(np.intp)] = children
        return BY_CODE, np.zeros(size + 1), table
    # Each code becomes a range of its own, with the default in the gaps.
    table = np.full(2 * len(operands) + 1, nodes.default[node])
    table[1::2] = children
    return BY_SEARCH, np.append((operands[:, None] + (-0.5, 0.5)).ravel(), np.inf), table


@inlined
def compared(step: Any, x: float) -> int:
    """The child that x takes under one of the two comparing rules."""
    return unsigned((x > step.bound) | ((x != x) & (step.test & 1)))


@inlined
def chosen(paths: Router, step: Any, x: float) -> int:
    """The child that x takes under any rule."""
    rule = step.test & 3
    if rule < BY_CODE:
        return compared(step, x)
    lookup = paths.lookups[unsigned(step.bound)]
    if rule == BY_CODE:
        return unsigned(
            paths.branches[lookup.start + (int(x) if 0 <= x < lookup.count else lookup.count)]
        )
    if x != x:
        return unsigned(lookup.default)
    low, high = lookup.start, lookup.start + lookup.count
    while low < high:
        middle = (low + high) >> 1
        low, high = (middle + 1, high) if x > paths.points[middle] else (low, middle)
    return unsigned(paths.branches[low])
