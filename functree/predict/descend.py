"""The kernel of batch prediction."""

from __future__ import annotations

from typing import Annotated, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from functree.compiled import Floats, Ints, Matrix, array_of, inner, kernel, unsigned
from functree.predict.router import Router, chosen, compared

# Rows step together, so that the processor overlaps their cache misses and never has to guess.
BLOCK = 128
STEPS_BETWEEN_CHECKS = 3


class Payout(NamedTuple):
    """What step `i` adds to a row's totals: entries `start[i]` to `start[i + 1]` of the others."""

    start: Ints
    column: Ints
    amount: Floats


@kernel
def add_leaves(
    matrix: Matrix,
    paths: Router,
    payout: Payout,
    totals: Annotated[NDArray[np.float64], array_of(np.float64, 2)],
    scratch: Annotated[NDArray[np.uint32], array_of(np.uint32, 2)],
) -> None:
    """Add to each row's totals what its leaf in each tree pays, in tree order."""
    rows, places, leaves = scratch[0], scratch[1], scratch[2]
    for root in paths.roots:
        for start in range(0, len(matrix), BLOCK):
            block = matrix[start : start + BLOCK]
            _descend(block, paths, root, rows, places, leaves)
            for row in range(len(block)):
                leaf = leaves[row]
                for entry in range(payout.start[leaf], payout.start[leaf + 1]):
                    column = unsigned(payout.column[unsigned(entry)])
                    totals[unsigned(start + row), column] += payout.amount[unsigned(entry)]


@inner
def _descend(block: Any, paths: Router, root: int, rows: Any, places: Any, leaves: Any) -> None:
    steps, active = paths.steps, len(block)
    for i in range(active):
        rows[i], places[i] = i, root
    while active:
        for _ in range(STEPS_BETWEEN_CHECKS):
            if len(paths.lookups):
                for i in range(active):
                    step = steps[places[i]]
                    x = block[rows[i], unsigned(step.test >> 2)]
                    places[i] = step.first + chosen(paths, step, x)
            else:
                for i in range(active):
                    step = steps[places[i]]
                    places[i] = step.first + compared(
                        step, block[rows[i], unsigned(step.test >> 2)]
                    )
        kept = unsigned(0)
        for i in range(active):
            row, place = rows[i], places[i]
            leaves[row], rows[kept], places[kept] = place, row, place
            kept += unsigned(steps[place].first != place)
        active = np.int64(kept)  # type: ignore[assignment]
