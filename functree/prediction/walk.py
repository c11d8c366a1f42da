"""A tree as nested lists for one row to walk. A node is made when a row first comes to it.

A split is `[feature, bound, first, second, otherwise]`. What no comparison settles, a NaN bound
included, goes to `otherwise(value)`.
"""

from __future__ import annotations

import math
from bisect import bisect_left
from collections.abc import Callable
from typing import Any

import numpy as np

from functree.arrays import flat
from functree.prediction.bounds import upper_bounds
from functree.schema import Precision


def leaf_of(node: Any, x: list[float]) -> Any:
    while type(node) is list:
        feature, bound, first, second, otherwise = node
        value = x[feature]
        node = first if value <= bound else second if value > bound else otherwise(value)
    return node


def lazy_tree(nodes: flat.Nodes, precision: Precision, answer: Callable[[int], Any]) -> Any:
    """The root. A leaf is `answer(its number)`, which must not be a list."""
    bounds, owed = upper_bounds(nodes.threshold, precision), flat.offsets(nodes.arity - 1)
    starts = flat.offsets(nodes.operand_count) if len(nodes.operand) else np.zeros_like(owed)

    def unmade(node: int, end: int) -> Any:
        if node + 1 == end:
            return answer(node)

        def make(_: float) -> Any:
            split[:] = made(node, end)
            return split

        split = [0, math.nan, None, None, make]
        return split

    def made(node: int, end: int) -> list[Any]:
        kind, feature, edges = nodes.kind.item(node), nodes.feature.item(node), [node + 1]
        for _ in range(nodes.arity.item(node) - 1):  # a child ends where one less subtree is owed
            edges.append(edges[-1] + int((owed[edges[-1] : end] < owed[edges[-1]]).argmax()))
        children = list(map(unmade, edges, [*edges[1:], end]))
        default, own = children[nodes.default[node]], slice(starts[node], starts[node + 1])
        if kind in (flat.THRESHOLD, flat.MISSING):
            bound = bounds.item(node) if kind == flat.THRESHOLD else math.inf
            return [feature, bound, *children, lambda x: default]
        if kind == flat.RANGES:
            cuts = upper_bounds(nodes.operand[own], precision).tolist()
            by_range = lambda x: children[bisect_left(cuts, x)] if x == x else default  # noqa: E731
            return [feature, math.nan, None, None, by_range]
        codes = zip(nodes.operand[own].tolist(), nodes.operand_branch[own].tolist(), strict=True)
        by_code = {code: children[branch] for code, branch in codes}
        return [feature, math.nan, None, None, lambda x: by_code.get(x, default)]

    return unmade(0, len(bounds))
