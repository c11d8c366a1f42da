"""The kernel of batch prediction."""

from __future__ import annotations

from typing import Annotated, Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from functree.compiled import (
    Matrix,
    array_of,
    inner,
    kernel,
    signed,
    unsigned,
)
from functree.predict.router import Router, chosen, compared

# Rows step together, so that the processor overlaps their cache misses and never has to guess.
BLOCK = 128
STEPS_BETWEEN_CHECKS = 3


# Entry i is what the leaf at step i adds to a column of a row's totals. `more` links to the
# entry for the leaf's next column, or is 0.
PAYOUT = np.dtype([("amount", "f8"), ("column", "u4"), ("more", "u4")], align=True)
Payout: TypeAlias = Annotated[NDArray[Any], array_of(PAYOUT)]


@kernel
def add_leaves(
    matrix: Matrix,
    paths: Router,
    payout: Payout,
    voting: Annotated[NDArray[np.uint8], array_of(np.uint8, 2)],
    totals: Annotated[NDArray[np.float64], array_of(np.float64, 2)],
    scratch: Annotated[NDArray[np.uint32], array_of(np.uint32, 2)],
) -> None:
    """Add to each row's totals what its leaf in each tree pays, in tree order.

    If `voting` has any lines, each is a bit for every row, set where that tree has a say.
    """
    rows, places, leaves, voters = scratch[0], scratch[1], scratch[2], scratch[3]
    for tree, root in enumerate(paths.roots):
        row = 0
        while row < len(matrix):
            count = 0
            if len(voting):
                while row < len(matrix) and count < BLOCK:
                    voters[unsigned(count)] = row
                    count += voting[tree, unsigned(row >> 3)] >> (row & 7) & 1
                    row += 1
            else:
                count = min(BLOCK, len(matrix) - row)
                for i in range(count):
                    voters[i] = row + i
                row += count
            for i in range(count):
                rows[i], places[i] = voters[i], root
            _descend(matrix, paths, count, rows, places, leaves)
            for voter in voters[:count]:
                paid = payout[leaves[voter]]
                totals[voter, paid.column] += paid.amount
                while paid.more:
                    paid = payout[paid.more]
                    totals[voter, paid.column] += paid.amount


@inner
def _descend(matrix: Any, paths: Router, active: int, rows: Any, places: Any, leaves: Any) -> None:
    steps = paths.steps
    while active:
        for _ in range(STEPS_BETWEEN_CHECKS):
            if len(paths.lookups):
                for i in range(active):
                    step = steps[places[i]]
                    x = matrix[rows[i], unsigned(step.test >> 2)]
                    places[i] = step.first + chosen(paths, step, x)
            else:
                for i in range(active):
                    step = steps[places[i]]
                    places[i] = step.first + compared(
                        step, matrix[rows[i], unsigned(step.test >> 2)]
                    )
        kept = unsigned(0)
        for i in range(active):
            row, place = rows[i], places[i]
            leaves[row], rows[kept], places[kept] = place, row, place
            kept += unsigned(steps[place].first != place)
        active = signed(kept)
