"""Finding exactly where another library's arithmetic changes its answer, by asking it."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from functree.arrays.flat import Floats

# A call costs about as much as this many cells in it, so small searches try several at once.
_CELLS_A_CALL = 2**13


def last_where(
    holds: Callable[[NDArray[Any]], Any], shape: tuple[int, int], precision: str
) -> Floats:
    """For each cell of a table, the last finite number of which something holds.

    It must hold of all numbers below that. `holds` is given several such tables, stacked. The
    result is infinite where it holds of every finite number, or of none.
    """
    word = np.dtype(precision).str.replace("f", "u")
    top = np.uint64(np.array(np.finfo(precision).max).view(word))

    def number(rank: NDArray[np.uint64]) -> NDArray[Any]:
        """Floats are in the order of their bits. Rank 0 is minus infinity."""
        negative = rank <= top
        size = np.where(negative, top + 1 - rank, rank - top - 1).astype(word).view(precision)
        return np.where(negative, -size, size)

    last, ways = 2 * top + 1, int(np.clip(_CELLS_A_CALL // (shape[0] * shape[1]), 2, 256))
    found, step = np.zeros(shape, np.uint64), int(last) + 1
    while step > 1:
        step = -(-step // ways)
        strides = np.arange(1, ways, dtype=np.uint64)[:, None, None] * np.uint64(step)
        tried = found + np.minimum(strides, last - found)
        with np.errstate(all="ignore"):
            held = np.reshape(holds(number(tried).reshape(-1, shape[1])), tried.shape)
        found = np.where(held, tried, found).max(axis=0)
    return np.where(found == last, np.inf, number(found)).astype(np.float64)
