"""The kernel of batch prediction."""

from __future__ import annotations

from typing import Annotated, Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from functree.prediction.router import Router, chosen
from functree.runtime.compiled import (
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
Grid: TypeAlias = Annotated[NDArray[np.float64], array_of(np.float64, 2)]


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
            if _descend(matrix, paths, root, plain, block, scratch[0], scratch[1], leaves):
                _pay(payout, block, leaves, totals)
                start += BLOCK
            else:
                plain = False


@inner
def _descend(
    matrix: Any,
    paths: Router,
    root: Any,
    plain: bool,
    block: Any,
    rows: Any,
    places: Any,
    leaves: Any,
) -> bool:
    """Find the leaf of each row of a block, unless a `plain` descent, of thresholds, meets NaN."""
    steps, active, witness = paths.steps, len(block), 0.0
    for i in range(active):
        rows[i], places[i] = block[i], root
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
def _pay(payout: Payout, block: Any, leaves: Any, totals: Grid) -> None:
    dense, sparse, narrow = payout
    if len(sparse):
        for row in block:
            entry = sparse[leaves[row]]
            _add(totals, row, entry.column, entry.amount, narrow)
            while entry.more:
                entry = sparse[entry.more]
                _add(totals, row, entry.column, entry.amount, narrow)
    elif dense.shape[1] == 1:  # constants let the compiler unroll the commonest widths
        _pay_dense(dense, 1, narrow, block, leaves, totals)
    elif dense.shape[1] == 2:
        _pay_dense(dense, 2, narrow, block, leaves, totals)
    else:
        _pay_dense(dense, dense.shape[1], narrow, block, leaves, totals)


@inlined
def _pay_dense(
    dense: Grid, width: int, narrow: bool, block: Any, leaves: Any, totals: Grid
) -> None:
    for row in block:
        leaf = leaves[row]
        for column in range(width):
            _add(totals, row, column, dense[leaf, column], narrow)


@inlined
def _add(totals: Grid, row: Any, column: Any, amount: float, narrow: bool) -> None:
    total = totals[row, column] + amount
    totals[row, column] = as_float32(total) if narrow else total
