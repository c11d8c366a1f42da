"""Sharing a budget of leaves among subtrees, so that they lose least."""

from __future__ import annotations

from typing import Annotated, TypeAlias

import numpy as np
from numpy.typing import NDArray

from functree.arrays.flat import Floats
from functree.runtime.compiled import ConstFloats, ConstInts, Grid, Ints, array_of, kernel

Counts: TypeAlias = Annotated[NDArray[np.int32], array_of(np.int32, 2)]


def best_leaves(arity: Ints, losses: Floats, budget: int) -> tuple[float, Ints]:
    """The least loss of a binary tree pruned to `budget` leaves, and the leaves under each node.

    `losses` has what each node loses as a leaf. A node that is pruned away gets 0.
    """
    shape = len(arity), min(budget, (len(arity) + 1) // 2) + 1
    least, (sizes, given) = np.empty(shape), np.zeros((2, len(arity)), np.int32)
    return _share(arity, losses, least, np.empty(shape, np.int32), sizes, given), given


@kernel
def _share(
    arity: ConstInts, losses: ConstFloats, least: Grid, firsts: Counts, sizes: Ints, given: Ints
) -> float:
    """`least[node, k]` is the lowest loss with `k` leaves, `firsts[node, k]` on the left."""
    most = least.shape[1] - 1
    for node in range(len(arity) - 1, -1, -1):
        least[node, 1], sizes[node] = losses[node], 1
        if arity[node]:
            first, second = node + 1, node + 2 * sizes[node + 1]
            sizes[node] = sizes[first] + sizes[second]
            for k in range(2, min(sizes[node], most) + 1):
                least[node, k] = np.inf
                for own in range(max(1, k - sizes[second]), min(sizes[first], k - 1) + 1):
                    loss = least[first, own] + least[second, k - own]
                    if loss < least[node, k]:
                        least[node, k], firsts[node, k] = loss, own
    given[0] = most
    for node in range(len(arity)):
        if given[node] > 1:
            given[node + 1] = firsts[node, given[node]]
            given[node + 2 * sizes[node + 1]] = given[node] - given[node + 1]
    return least[0, most]  # type: ignore[no-any-return]
