"""The kernel of batch prediction."""

from __future__ import annotations

from typing import Annotated, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from functree.prediction.router import Router, chosen
from functree.runtime.compiled import (
    Floats,
    Grid,
    Ints,
    Matrix,
    array_of,
    as_float32,
    inlined,
    inner,
    kernel,
    signed,
    unsigned,
)

# Rows step together, so that the processor overlaps their cache misses and never has to guess.
BLOCK = 128
STEPS_BETWEEN_CHECKS = 4

ENTRY = np.dtype([("amount", "f8"), ("column", "u4"), ("more", "u4")], align=True)


class Payout(NamedTuple):
    """What the leaf at step i adds to a row's totals: `dense[i]`, or else `sparse[i]`.

    A sparse entry's `more` links to the entry for the leaf's next column, or is 0.
    """

    dense: Grid
    sparse: Annotated[NDArray[Any], array_of(ENTRY)]
    narrow: bool  # round each sum to float32, which is the same as adding in float32


@kernel
def add_leaves(
    matrix: Matrix,
    paths: Router,
    payout: Payout,
    voting: Annotated[NDArray[np.uint8], array_of(np.uint8, 2)],
    totals: Grid,
    scratch: Annotated[NDArray[np.uint32], array_of(np.uint32, 2)],
) -> None:
    """Add to each row's totals what its leaf in each tree pays, in tree order.

    If `voting` has any lines, each is a bit for every row, set where that tree has a say.
    """
    leaves, voters, count = scratch[2], scratch[3], len(matrix)
    for row in range(count):
        voters[row] = row
    plain = not len(paths.lookups)
    for tree, root in enumerate(paths.roots):
        if len(voting):
            count = 0
            for row in range(len(matrix)):
                voters[unsigned(count)] = row
                count += voting[tree, row >> 3] >> (row & 7) & 1
        start = 0
        while start < count:
            block = voters[start : min(start + BLOCK, count)]
            for i in range(len(block)):
                scratch[0, i], scratch[1, i] = block[i], root
            if descend(matrix, paths, plain, len(block), scratch[0], scratch[1], leaves):
                pay(payout, block, leaves, totals)
                start += BLOCK
            else:
                plain = False


@kernel
def add_row(x: Floats, paths: Router, payout: Payout, places: Ints) -> None:
    """The same for one row, whose totals end `x`. Here it is the trees that step together."""
    steps, (dense, sparse, narrow), moving = paths.steps, payout, 1
    for tree, root in enumerate(paths.roots):
        places[tree] = root
    while moving:
        moving = 0
        for tree in range(len(places)):
            place = np.uint32(places[tree])
            step = steps[place]
            places[tree] = step.first + chosen(paths, step, x[unsigned(step.test >> 2)])
            moving += step.first != place
    totals = x[len(x) - dense.shape[1] :]
    for leaf in places:
        _pay_row(dense, sparse, dense.shape[1], narrow, unsigned(leaf), totals)


@inner
def descend(
    matrix: Any, paths: Router, plain: bool, active: int, rows: Any, places: Any, leaves: Any
) -> bool:
    """Take rows from their places to their leaves, unless a `plain` descent meets NaN.

    That is quicker, but only compares with thresholds.
    """
    steps, witness = paths.steps, 0.0
    while active:
        for _ in range(STEPS_BETWEEN_CHECKS):
            for i in range(active if plain else 0):
                step = steps[places[i]]
                x = matrix[rows[i], unsigned(step.test >> 2)]
                places[i], witness = step.first + unsigned(x > step.bound), witness + x
            for i in range(0 if plain else active):
                step = steps[places[i]]
                places[i] = step.first + chosen(
                    paths, step, matrix[rows[i], unsigned(step.test >> 2)]
                )
        kept = unsigned(0)
        for i in range(active):
            row, place = rows[i], places[i]
            leaves[row], rows[kept], places[kept] = place, row, place
            kept += unsigned(steps[place].first != place)
        active = signed(kept)
    return witness == witness


@inner
def pay(payout: Payout, block: Any, leaves: Any, totals: Grid) -> None:
    dense, sparse, narrow = payout
    # Constants let the compiler unroll the commonest widths.
    if dense.shape[1] == 1:
        for row in block:
            _pay_row(dense, sparse[:0], 1, narrow, leaves[row], totals[row])
    elif dense.shape[1] == 2 and not len(sparse):
        for row in block:
            _pay_row(dense, sparse[:0], 2, narrow, leaves[row], totals[row])
    else:
        for row in block:
            _pay_row(dense, sparse, dense.shape[1], narrow, leaves[row], totals[row])


@inlined
def _pay_row(dense: Grid, sparse: Any, width: int, narrow: bool, leaf: Any, totals: Floats) -> None:
    if len(sparse):
        entry = sparse[leaf]
        _add(totals, entry.column, entry.amount, narrow)
        while entry.more:
            entry = sparse[entry.more]
            _add(totals, entry.column, entry.amount, narrow)
    else:
        for column in range(width):
            _add(totals, column, dense[leaf, column], narrow)


@inlined
def _add(totals: Floats, column: Any, amount: float, narrow: bool) -> None:
    total = totals[column] + amount
    totals[column] = as_float32(total) if narrow else total
