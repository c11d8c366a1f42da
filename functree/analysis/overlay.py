"""Two trees laid over each other: the regions in which neither changes its answer."""

from __future__ import annotations

from collections.abc import Callable, Iterator

from functree.analysis.regions import Region
from functree.tree import Leaf, Split, Tree


def overlay(
    first: Tree,
    second: Tree,
    within: Region,
    alike: Callable[[Tree, Tree], bool],
    spread: Callable[[Tree], float] = lambda node: 0.0,
) -> Iterator[tuple[Region, Leaf, Leaf]]:
    """Each pair of leaves that some row reaches together, and those rows.

    Nothing is given from under a pair of nodes that are `alike`. Of two splits, the first is
    opened unless the second has more `spread`.
    """
    pending = [(within, first, second)]
    while pending:
        region, first, second = pending.pop()
        if alike(first, second):
            continue
        # Moving both trees down together keeps the work linear where they are alike.
        first, parts = _next_fork(first, region)
        second, other_parts = _next_fork(second, region)
        if alike(first, second):
            continue
        if isinstance(first, Leaf) and isinstance(second, Leaf):
            yield region, first, second
        elif not parts or (other_parts and spread(second) > spread(first)):
            pending += [(part, first, child) for part, child in reversed(other_parts)]
        else:
            pending += [(part, child, second) for part, child in reversed(parts)]


def _next_fork(node: Tree, region: Region) -> tuple[Tree, list[tuple[Region, Tree]]]:
    """The first node at which the region's rows part, with the parts, or else their one leaf."""
    while isinstance(node, Split):
        parts = region.branch_regions(node)
        if len(parts) > 1:
            return node, parts
        node = parts[0][1]
    return node, []
