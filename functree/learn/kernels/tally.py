"""Counting a node's rows into slots, in the order of each feature's values."""

from __future__ import annotations

from typing import Any

from functree.learn.kernels.records import AHEAD, FIRST_SLOT
from functree.learn.kernels.scoring import add_residual, add_row
from functree.runtime.compiled import (
    Floats,
    Ints,
    Record,
    inlined,
    inner,
    low_half,
    prefetch,
    signed,
    unsigned,
)
from functree.runtime.simd import INT_LANES, load, store
from functree.runtime.sorting import bit_length

# In a node this small, a row's slot is its rank, found by comparing it with every other row.
FEW_ROWS = 16
ROWS_PER_SLOT = 8
MOST_SLOTS = 512
# The cells of table that one pass over the rows may fill, so that they stay in cache.
PASS_CELLS = 2**16

# A row's slots are worked out for a *block* of adjacent features at once. These are the places of
# a block's lanes in `Scratch.blocks`, and of its first feature.
_LOW, _SHIFT, _SLOTS, _AT, _CELL, _FIRST, BLOCK_SIZE = range(0, 7 * INT_LANES, INT_LANES)


@inlined
def key_at(keys: Any, rows: Any, i: int, feature: Any) -> Any:
    """The key of `rows[i]`, in a loop that will soon want those after it."""
    prefetch(keys, rows[unsigned(min(i + 2 * AHEAD, len(rows) - 1))].index, feature)
    return keys[rows[i].index, feature]


@inlined
def slot_for(key: Any, low: Any, shift: Any, slots: Any) -> Any:
    # No other key is below its slot, so the last `min` only sends a missing 0 to slot 0.
    return min(min(max(((key - low) >> shift) + 2, 1), slots), key)


@inlined
def slot_of(plan: Record, key: Any) -> int:
    return slot_for(signed(key), plan.low, plan.shift, plan.slots)  # type: ignore[no-any-return]


@inlined
def top_of(plan: Record, tops: Any, slot: int, top: int) -> int:
    """The largest key that a slot may hold, where `top` is the column's."""
    if plan.ranked:
        return signed(tops[plan.at + slot])
    if slot == 0 or slot == plan.slots:
        return top if slot else 0
    return plan.low + ((slot - 1) << plan.shift) - 1  # type: ignore[no-any-return]


@inner
def lay_out(job: Record, keys: Any, columns: Any, rows: Any, features: Any, plans: Any) -> int:
    """Plan the slots of as many of `features` as one pass can take, and say how many that is.

    A feature with few values gets a slot for each. One with many gets coarse slots over its range
    in this node, if the criterion lets us bound what they hide, and otherwise a single slot.
    """
    size, at, count = len(rows), FIRST_SLOT, 0
    budget = min(max(size // ROWS_PER_SLOT, 8), MOST_SLOTS, max(PASS_CELLS // 4 // job.channels, 8))
    for feature in features:
        plan, column = plans[count], columns[feature]
        plan.feature, plan.low, plan.shift, plan.slots = feature, 2, 0, max(column.top, 1)
        plan.binary = column.top <= 2 and not column.missing
        plan.ranked = size <= FEW_ROWS and column.top > size
        plan.coarse = not plan.ranked and column.top > 2 * budget
        if plan.ranked:
            plan.slots = size
        elif plan.coarse:
            plan.low, plan.slots = column.top + 1, 1
            if job.bounded and not column.categorical:
                _span(plan, keys, rows, budget)
        plan.at = at
        at += (plan.slots + 1) * (2 if column.missing else 1)
        if at > job.run:
            break
        count += 1
    return count


@inlined
def _span(plan: Record, keys: Any, rows: Any, budget: int) -> None:
    # A sample finds the range; the end slots catch what lies outside it.
    low, high = low_half(0xFFFFFFFF), low_half(0)
    for i in range(0, len(rows), max(1, len(rows) // (6 + budget // 4))):
        key = keys[rows[i].index, plan.feature]
        low, high = min(low, low_half(key - 1)), max(high, key)  # a missing 0 wraps out of the way
    if high:
        plan.low = low + 2  # the lowest value is often shared by many rows, so it stands alone
        plan.shift = bit_length((high - plan.low + 1) // budget)
        plan.slots = ((high - plan.low) >> plan.shift) + 3


@inner
def tally(
    job: Record,
    keys: Any,
    targets: Any,
    rows: Any,
    channel: Any,
    plans: Any,
    table: Floats,
    tops: Any,
    words: Any,
    blocks: Ints,
) -> None:
    """Add the rows to the slots of each plan."""
    k, size = job.channels, len(rows)
    if size <= FEW_ROWS:
        for plan in plans:
            _tally_few(job, keys, targets, rows, channel, plan, table, tops, words)
        return
    end, keys_are_slots = _arrange_blocks(plans, blocks), job.classes > 0
    for plan in plans:
        keys_are_slots &= not plan.coarse
    for i in range(size):
        row, coming = rows[i], rows[unsigned(min(i + AHEAD, size - 1))].index
        for block in range(0, end, BLOCK_SIZE):
            first = blocks[unsigned(block + _FIRST)]
            prefetch(keys, coming, first)
            prefetch(keys, coming, first + INT_LANES - 1)
            if not keys_are_slots:
                _find_cells(keys, row.index, first, k, blocks, block)
        weight = row.weight
        if keys_are_slots:
            values, own = keys[row.index], channel[row.label]
            for plan in plans:
                table[unsigned((plan.at + values[plan.feature]) * k + own)] += weight
        elif job.classes:
            own = channel[row.label]
            for plan in plans:
                table[unsigned(low_half(blocks[plan.cell])) + own] += weight
        else:
            residual = targets[row.index] - job.mean
            for plan in plans:
                add_residual(table, unsigned(low_half(blocks[plan.cell])), weight, residual)


@inlined
def _arrange_blocks(plans: Any, blocks: Ints) -> int:
    """Give each plan its lane in a block, and say where the blocks end."""
    end = 0
    for plan in plans:
        lane, block = plan.feature % INT_LANES, end
        # A forest's features come in any order. Missing an older block only repeats some work.
        for recent in range(max(0, end - 4 * BLOCK_SIZE), end, BLOCK_SIZE):
            block = recent if blocks[recent + _FIRST] == plan.feature - lane else block
        end = max(end, block + BLOCK_SIZE)
        blocks[block + _FIRST], at = plan.feature - lane, block + lane
        blocks[at + _LOW], blocks[at + _SHIFT] = plan.low, plan.shift
        blocks[at + _SLOTS], blocks[at + _AT], plan.cell = plan.slots, plan.at, at + _CELL
    return end


@inlined
def _find_cells(keys: Any, row: Any, first: int, k: int, blocks: Ints, block: int) -> None:
    """Write where in the table a row's slot starts, for each feature of a block."""
    at = row * keys.shape[1] + first
    if at + INT_LANES <= keys.size:  # spare lanes run on into the next row
        own = load(keys, at)
    else:
        for lane in range(min(INT_LANES, keys.shape[1] - first)):
            blocks[block + _CELL + lane] = keys[row, first + lane]
        own = load(blocks, block + _CELL)
    low, shift = load(blocks, block + _LOW), load(blocks, block + _SHIFT)
    slots = slot_for(own, low, shift, load(blocks, block + _SLOTS))
    store(blocks, block + _CELL, (load(blocks, block + _AT) + slots) * k)


@inlined
def _tally_few(
    job: Record,
    keys: Any,
    targets: Any,
    rows: Any,
    channel: Any,
    plan: Record,
    table: Floats,
    tops: Any,
    own: Any,
) -> None:
    for i in range(len(rows)):
        own[i] = keys[rows[i].index, plan.feature]
    for i in range(len(rows)):
        slot = key = own[i]
        if plan.ranked:
            slot = low_half(0)
            for j in range(len(rows)):
                slot = low_half(slot + (low_half(own[j] - 1) < key))
            tops[unsigned(plan.at + slot)] = key
        add_row(job, table, plan.at + slot, rows[i], channel, targets)
