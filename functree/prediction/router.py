"""Trees laid out for stepping many rows at once: siblings adjacent, 16 bytes a node."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import accumulate
from typing import Annotated, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from functree.arrays import flat
from functree.prediction.bounds import upper_bounds
from functree.runtime.compiled import (
    ConstFloats,
    ConstInts,
    Floats,
    Ints,
    array_of,
    inlined,
    kernel,
    unsigned,
)
from functree.schema import Precision

# How a step finds its child. The first two compare with `bound`, and say where NaN goes.
NAN_FIRST, NAN_SECOND, LOOKED_UP = range(3)
# Categories beyond so many are searched for, which is slower. The first limit holds if all the
# tables then have few enough entries, and the second keeps a table in proportion to its test.
LARGEST_TABLES, FEW_ENTRIES = (4096, 256), 2**23

STEP = np.dtype([("bound", "f8"), ("first", "u4"), ("test", "u4")], align=True)
LOOKUP = np.dtype(
    [("start", "i8"), ("count", "i4"), ("default", "i4"), ("by_code", "?")], align=True
)


class Router(NamedTuple):
    """`steps[i].test` is a feature times 4 plus a rule. A leaf steps to itself.

    Under LOOKED_UP, `bound` is an index into `lookups`, which points to a run of `branches`. That
    is indexed by code, or else by the first of the same run of `points` that is not below x.
    """

    steps: Annotated[NDArray[Any], array_of(STEP)]
    lookups: Annotated[NDArray[Any], array_of(LOOKUP)]
    points: Floats
    branches: Ints
    roots: Ints
    preorder: Ints  # each step's index among the trees' concatenated nodes


def router(trees: Sequence[flat.Nodes], precision: Precision) -> Router:
    roots = np.array([0, *accumulate(len(nodes.kind) for nodes in trees)], np.int32)
    for largest in LARGEST_TABLES:
        sizes = [_table_sizes(nodes, largest) for nodes in trees]
        if (entries := sum(int(np.abs(own).sum()) for own in sizes)) <= FEW_ENTRIES:
            break
    paths = Router(
        np.empty(roots[-1], STEP),
        np.empty(sum(map(len, sizes)), LOOKUP),
        np.empty(entries),
        np.empty(entries, np.int32),
        roots[:-1],
        np.empty(roots[-1], np.int32),
    )
    lookups = 0
    for nodes, root, own in zip(trees, roots.tolist(), sizes, strict=False):
        bounds = upper_bounds(nodes.threshold, precision)
        tests = nodes.kind, nodes.arity, nodes.feature, nodes.default
        _place(paths, root, lookups, *tests, bounds, np.empty(len(bounds), np.int32))
        if len(own):
            listed = nodes.kind, nodes.default, nodes.operand_count, nodes.operand_branch
            cuts = upper_bounds(nodes.operand, precision)
            _tabulate(paths, lookups, own, *listed, nodes.operand, cuts)
            lookups += len(own)
    return paths


def _table_sizes(nodes: flat.Nodes, largest: int) -> Ints:
    """The entries of each test that is looked up; negative where it is searched instead."""
    (listed,) = ((nodes.kind == flat.RANGES) | (nodes.kind == flat.CATEGORIES)).nonzero()
    if not len(listed):
        return np.empty(0, np.int32)
    counts, by_range = nodes.operand_count[listed], nodes.kind[listed] == flat.RANGES
    codes = np.where(counts, np.append(0.0, nodes.operand)[counts.cumsum()] + 1, 0)
    by_code = ~by_range & (codes <= np.maximum(largest, 4 * counts))
    return np.where(by_code, codes + 1, -1 - np.where(by_range, counts, 2 * counts)).astype(
        np.int32
    )


@kernel
def _place(
    paths: Router,
    root: int,
    lookup: int,
    kinds: ConstInts,
    arities: ConstInts,
    features: ConstInts,
    defaults: ConstInts,
    bounds: ConstFloats,
    waiting: Ints,
) -> None:
    """Write a tree's steps from `root` on. `waiting` stacks the places promised to children."""
    waiting[0], top, free = root, 0, root + 1
    for node in range(len(kinds)):
        place, arity, rule = waiting[top], arities[node], defaults[node]
        step, paths.preorder[place] = paths.steps[place], root + node
        step.first = free if arity else place
        step.bound = bounds[node] if kinds[node] == flat.THRESHOLD else np.inf
        if kinds[node] == flat.RANGES or kinds[node] == flat.CATEGORIES:
            step.bound, rule = lookup, LOOKED_UP
            lookup += 1
        step.test = 4 * features[node] + rule
        for child in range(arity):
            waiting[top + child] = free + arity - 1 - child
        top, free = top + arity - 1, free + arity


@kernel
def _tabulate(
    paths: Router,
    first: int,
    sizes: Ints,
    kinds: ConstInts,
    defaults: ConstInts,
    counts: ConstInts,
    children: ConstInts,
    codes: ConstFloats,
    cuts: ConstFloats,
) -> None:
    """Write a tree's lookups from `first` on. The last entry of each is for all larger values."""
    start = paths.lookups[first - 1].start + paths.lookups[first - 1].count + 1 if first else 0
    done = operand = 0
    for node in range(len(kinds)):
        if kinds[node] != flat.RANGES and kinds[node] != flat.CATEGORIES:
            continue
        lookup, size = paths.lookups[first + done], abs(sizes[done])
        lookup.start, lookup.count = start, size - 1
        lookup.default, lookup.by_code = defaults[node], sizes[done] > 0
        points, branches = paths.points[start:], paths.branches[start:]
        for i in range(size):
            branches[i] = i if kinds[node] == flat.RANGES else defaults[node]
        for i in range(counts[node]):
            code, child = codes[operand + i], children[operand + i]
            if kinds[node] == flat.RANGES:
                points[i] = cuts[operand + i]
            elif lookup.by_code:
                branches[int(code)] = child
            else:  # each code becomes a range of its own, with the default in the gaps
                points[2 * i], points[2 * i + 1], branches[2 * i + 1] = (
                    code - 0.5,
                    code + 0.5,
                    child,
                )
        start, done, operand = start + size, done + 1, operand + counts[node]


@inlined
def chosen(paths: Router, step: Any, x: float) -> int:
    """The child that x takes."""
    if not step.test & LOOKED_UP:
        return unsigned((x > step.bound) | ((x != x) & (step.test & NAN_SECOND)))
    lookup = paths.lookups[unsigned(step.bound)]
    if lookup.by_code:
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
