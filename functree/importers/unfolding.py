"""Kernels that write splits with shared children out as trees, and add up their statistics."""

from __future__ import annotations

from typing import Annotated, TypeAlias

import numpy as np
from numpy.typing import NDArray

from functree.runtime.compiled import ConstFloats, ConstLongs, Floats, array_of, inner, kernel

Longs: TypeAlias = Annotated[NDArray[np.int64], array_of(np.int64)]
Lines: TypeAlias = Annotated[NDArray[np.float64], array_of(np.float64, 2)]
ConstPairs: TypeAlias = Annotated[NDArray[np.int64], array_of(np.int64, 2, readonly=True)]

# What a path leaves of a feature: the values in (ABOVE, UPTO], and perhaps a missing one.
# ABOVE is NaN while even minus infinity is left. FRACTIONAL marks a piece with no whole number.
ABOVE, UPTO, MISSING, FRACTIONAL = range(4)
# A line of the stack narrows a feature to the first three, and then visits a node, if any.
FEATURE, NODE, PARENT = 3, 4, 5


@kernel
def unfolded(
    roots: ConstLongs,
    children: ConstPairs,
    feature: ConstLongs,
    threshold: ConstFloats,
    default: ConstLongs,
    codes: ConstLongs,
    spans: Lines,
    stack: Lines,
    limit: int,
    order: Longs,
    parents: Longs,
) -> int:
    """Count the nodes in preorder, or stop past `limit`. Write as many as `order` has room for.

    A threshold that sends all that reaches it one way is left out, with its other child.
    """
    count = 0
    for root in roots:
        top = _pushed(stack, 0, np.nan, np.inf, 1.0, 0, root, -1)
        while top:
            top -= 1
            line = stack[top]
            tested, node, parent = int(line[FEATURE]), int(line[NODE]), int(line[PARENT])
            for part in (ABOVE, UPTO, MISSING):
                spans[tested, part] = line[part]
            if node < 0:
                continue
            if not line[MISSING] and np.floor(line[UPTO]) <= line[ABOVE]:
                spans[tested, FRACTIONAL] = 1
            while children[node, 0] >= 0 and codes[node] < 0:
                span, cut = spans[feature[node]], threshold[node]
                left = not span[ABOVE] >= min(span[UPTO], cut)
                right = span[UPTO] > cut and not span[ABOVE] >= span[UPTO]
                left |= span[MISSING] > 0 and default[node] == 0
                right |= span[MISSING] > 0 and default[node] == 1
                if left and right:
                    break
                node = children[node, int(right)]
            if count < len(order):
                order[count], parents[count] = node, parent
            if children[node, 0] >= 0:
                tested, cut, way = feature[node], threshold[node], default[node]
                above, upto, gap = spans[tested, ABOVE], spans[tested, UPTO], spans[tested, MISSING]
                low, high, gaps = above, upto, (gap, gap)
                if codes[node] < 0:
                    low, high = above if above > cut else cut, min(upto, cut)
                    gaps = gap * (1 - way), gap * way
                top = _pushed(stack, top, above, upto, gap, tested, -1, -1)
                top = _pushed(stack, top, low, upto, gaps[1], tested, children[node, 1], count)
                top = _pushed(stack, top, above, high, gaps[0], tested, children[node, 0], count)
            count += 1
            if count > limit:
                return count
    return count


@inner
def _pushed(
    stack: Lines,
    top: int,
    above: float,
    upto: float,
    missing: float,
    feature: int,
    node: int,
    parent: int,
) -> int:
    line = stack[top]
    line[ABOVE], line[UPTO], line[MISSING] = above, upto, missing
    line[FEATURE], line[NODE], line[PARENT] = feature, node, parent
    return top + 1


@kernel
def gathered(parents: ConstLongs, weight: Floats, rows: Floats, loss: Floats, means: Lines) -> None:
    """Give each split its children's weight, rows and loss, and their weighted mean."""
    for node in range(len(parents) - 1, -1, -1):
        parent = parents[node]
        if parent < 0:
            continue
        first = node == parent + 1  # and so the last to come
        total = weight[node] + (weight[parent] if first else 0.0)
        share = weight[node] / total if total else 0.5
        weight[parent] = total
        rows[parent] = rows[node] + (rows[parent] if first else 0.0)
        loss[parent] += loss[node]
        for output in range(means.shape[1]):
            own, other = means[node, output], means[parent, output]
            means[parent, output] = share * own + (1 - share) * other if first else own
