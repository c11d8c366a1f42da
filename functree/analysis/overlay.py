"""Two trees laid over each other: the regions in which neither changes its answer."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from functree.analysis.regions import Region
from functree.tree import Leaf, Split, Tree, branch


def overlay(
    first: Tree,
    second: Tree,
    within: Region,
    pinned: tuple[Mapping[int, float], Mapping[int, float]] = ({}, {}),
) -> Iterator[tuple[Region, Leaf, Leaf]]:
    """Each pair of leaves that some row reaches together, and those rows.

    A feature that is `pinned` has the given value in that tree, whatever the region says.
    """
    pending = [(within, first, second)]
    while pending:
        region, first, second = pending.pop()
        # Moving both trees down together keeps the work linear where they are alike.
        first, parts = _next_fork(first, region, pinned[0])
        second, other_parts = _next_fork(second, region, pinned[1])
        if isinstance(first, Split):
            pending += [(part, child, second) for part, child in reversed(parts)]
        elif isinstance(second, Split):
            pending += [(part, first, child) for part, child in reversed(other_parts)]
        else:
            yield region, first, second


def _next_fork(
    node: Tree, region: Region, pinned: Mapping[int, float]
) -> tuple[Tree, list[tuple[Region, Tree]]]:
    """The first node at which the region's rows part, with the parts, or else their one leaf."""
    while isinstance(node, Split):
        if node.test.feature in pinned:
            node = node.children[branch(node, pinned[node.test.feature])]
            continue
        parts = region.branch_regions(node)
        if len(parts) > 1:
            return node, parts
        node = parts[0][1]
    return node, []
