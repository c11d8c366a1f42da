"""Weakest-link pruning in one pass from the leaves up.

A split goes together with the links below it that are stronger than it, so it pools their savings
and their leaves. The links below a node wait in a skew heap, the strongest on top.
"""

from __future__ import annotations

from typing import Annotated, Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from functree.arrays import flat
from functree.runtime.compiled import ConstFloats, ConstInts, ConstLongs, array_of, inner, kernel

_NONE = -1
_LINK = np.dtype(
    [("alpha", "f8"), ("leaves", "i8"), ("below", "i4"), ("left", "i4"), ("right", "i4")],
    align=True,
)
Links: TypeAlias = Annotated[NDArray[Any], array_of(_LINK)]


def weakest_links(nodes: flat.Nodes, savings: flat.Floats) -> flat.Floats:
    """For each split, the saving per leaf at which it goes, alone or with an ancestor."""
    links = np.zeros(len(savings), _LINK)
    links["below"] = links["left"] = links["right"] = _NONE
    _pool(nodes.arity, flat.parents(nodes), savings, links)
    return links["alpha"]


@kernel
def _pool(arity: ConstInts, parents: ConstLongs, savings: ConstFloats, links: Links) -> None:
    for node in range(len(arity) - 1, -1, -1):
        if arity[node]:
            top, saving, leaves = links[node].below, savings[node], arity[node] - 1
            while top != _NONE and links[top].alpha * leaves >= saving:
                link = links[top]
                saving, leaves = saving + link.alpha * link.leaves, leaves + link.leaves
                top = _merged(links, link.left, link.right)
            # It is now stronger than all that are left, and so their new top.
            links[node].alpha, links[node].leaves, links[node].left = saving / leaves, leaves, top
            parent = links[parents[node]]
            parent.below = _merged(links, parent.below, node)
    for node in range(len(arity)):
        links[node].alpha = min(links[node].alpha, links[parents[node]].alpha)


@inner
def _merged(links: Links, one: int, other: int) -> int:
    """The top of two heaps made one."""
    top = last = _NONE
    while one != _NONE or other != _NONE:
        if one == _NONE or (other != _NONE and links[other].alpha > links[one].alpha):
            one, other = other, one
        if last == _NONE:
            top = one
        else:
            links[last].left = one
        if other == _NONE:
            break
        last, one = one, links[one].right
        links[last].right = links[last].left
    return top
