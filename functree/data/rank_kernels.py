"""The kernels that turn a matrix of values into keys: 0 for missing, then 1, 2, ... by rank."""

from __future__ import annotations

from typing import Annotated, Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from functree.runtime.compiled import (
    Matrix,
    array_of,
    as_float32,
    inner,
    kernel,
    low_half,
    signed,
    unsigned,
)
from functree.runtime.sorting import sort_by_key

COLUMN = np.dtype(
    [
        ("top", "i8"),  # the largest key
        ("categorical", "?"),
        ("missing", "?"),  # some value is missing
        ("unranked", "?"),  # the keys have to come from a sort
        ("fractions", "?"),
        ("merged", "?"),  # float32 makes one value of two
        ("needs_float64", "?"),
    ],
    align=True,
)
Columns: TypeAlias = Annotated[NDArray[Any], array_of(COLUMN)]
Keys: TypeAlias = Annotated[NDArray[np.uint32], array_of(np.uint32, 2)]
Packed: TypeAlias = Annotated[NDArray[np.uint64], array_of(np.uint64, 2)]
Chosen: TypeAlias = Annotated[NDArray[np.int64], array_of(np.int64)]

SMALL = 256  # whole numbers below this are ranked without a sort
_BLOCK = 128  # rows whose cache lines stay loaded while each column is visited
_NAN = 0xFFFFFFFF  # sorts after every number


@kernel
def rank_small(
    values: Matrix,
    keys: Keys,
    columns: Columns,
    ranks: Annotated[NDArray[np.uint16], array_of(np.uint16, 2)],
    active: Keys,
) -> None:
    """Key the columns of categories or small whole numbers, and mark the others `unranked`.

    `ranks` starts as zeros, and first notes which keys each column has.
    """
    count, misfit = len(columns), SMALL + 1
    for j in range(count):
        active[j, 0], active[j, 1] = j, 2**24 if columns[j].categorical else SMALL
    for start in range(0, len(values), _BLOCK):
        for i in range(unsigned(start), unsigned(min(start + _BLOCK, len(values)))):
            for at in range(count):
                j, limit = active[at, 0], active[at, 1]
                x = values[i, j]
                whole = np.int32(x if abs(x) < 2**24 else -1)
                keys[i, j] = key = low_half(whole + 1)
                fits = (low_half(whole) < limit) & (whole == x)
                ranks[j, unsigned(min(key, SMALL) if fits else misfit * (x == x))] = 1
        kept = 0
        for at in range(count):
            active[kept, 0], active[kept, 1] = active[at, 0], active[at, 1]
            kept += not ranks[active[at, 0], misfit]
        count = kept
    for j, column in enumerate(columns):
        column.missing, column.unranked, ranks[j, 0] = ranks[j, 0] > 0, ranks[j, misfit] > 0, 0
        if not (column.unranked or column.categorical):
            gaps = False
            for rank in range(1, SMALL + 1):
                if ranks[j, rank]:
                    column.top += 1
                    ranks[j, rank], gaps = column.top, column.top != rank
            for i in range(len(keys) if gaps else 0):
                keys[i, j] = ranks[j, keys[i, j]]


@kernel
def pack(values: Matrix, chosen: Chosen, columns: Columns, packed: Packed) -> None:
    """Write each chosen column as integers that sort by float32 value, with the row below."""
    for start in range(0, len(values), _BLOCK):
        block = values[start : start + _BLOCK]
        for at, j in enumerate(chosen):
            out = packed[at, start : start + _BLOCK]
            fractions = rounded = overflow = False
            for i in range(len(block)):
                x = block[i, unsigned(j)]
                single = as_float32(x) + as_float32(0)  # adding zero makes -0.0 into 0.0
                bits = signed(as_float32(single).view(np.int32))
                ordered = (bits ^ ((bits >> 31) | 0x80000000)) & _NAN if x == x else _NAN
                out[i] = (ordered << 32) | (start + i)
                fractions |= x > np.floor(x)
                rounded |= (single < x) | (single > x)
                overflow |= (abs(single) == np.inf) & (abs(x) < np.inf)
            columns[j].fractions |= fractions
            columns[j].merged |= rounded  # a suspicion, which `rank_sorted` settles
            columns[j].needs_float64 |= overflow


@kernel
def sort_packed(packed: Packed, spare: Annotated[NDArray[np.uint64], array_of(np.uint64)]) -> None:
    for at in range(len(packed)):
        sort_by_key(packed[at], spare, packed.shape[1])


@kernel
def rank_sorted(
    values: Matrix, chosen: Chosen, columns: Columns, packed: Packed, ranks: Keys
) -> None:
    """Rank the rows of each sorted `packed` column, and judge whether float32 will do for it."""
    for at, j in enumerate(chosen):
        column, entries, out = columns[j], packed[at], ranks[at]
        top, previous = 0, -1
        for entry in entries:
            value = signed(entry >> unsigned(32))
            top += (value != previous) & (value != _NAN)
            out[low_half(entry)], previous = top if value != _NAN else 0, value
        column.top, column.missing = top, previous == _NAN
        if column.merged:
            _judge_rounding(values[:, j], entries, column)


@inner
def _judge_rounding(values: Any, entries: Any, column: Any) -> None:
    # The spread is the range of the middle half of the distinct values: no one outlier moves it.
    outer = max(1, column.top // 4)
    low = high = 0.0
    largest_merged: float = -1.0
    rank = 1
    for i in range(1, len(entries)):
        row, value = low_half(entries[i]), entries[i] >> unsigned(32)
        if value != entries[i - 1] >> unsigned(32):
            rank += 1
            if rank == outer + 1:
                low = high = as_float32(values[row])
            elif rank == column.top - outer and rank > outer:
                high = as_float32(values[row])
        elif value != _NAN and values[row] != values[low_half(entries[i - 1])]:
            size: float = abs(values[row])
            largest_merged = max(largest_merged, size)
    column.merged = largest_merged >= 0
    if column.merged:
        power = np.int32(as_float32(largest_merged).view(np.int32) & 0x7F800000).view(np.float32)
        spacing: float = max(float(power) * 2.0**-23, 2.0**-149)
        column.needs_float64 |= not column.fractions or not spacing <= (high - low) * 2.0**-16


@kernel
def spread_ranks(ranks: Keys, chosen: Chosen, keys: Keys) -> None:
    """Copy each row of `ranks` to its column of `keys`."""
    for i in range(len(keys)):
        for at in range(len(chosen)):
            keys[i, unsigned(chosen[at])] = ranks[at, i]
