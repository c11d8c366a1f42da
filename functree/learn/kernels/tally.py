"""Counting a node's rows into slots, in the order of each feature's values."""

from __future__ import annotations

from typing import Any

from functree.learn.kernels.records import (
    DISCARDED,
    FIRST_SLOT,
    MOMENTS,
    Entries,
    Job,
    Plans,
    Scratch,
    Source,
)
from functree.learn.kernels.scoring import add_row
from functree.runtime.compiled import (
    Floats,
    Ints,
    Record,
    inlined,
    inner,
    low_half,
    part,
    prefetch,
    signed,
    unsigned,
)
from functree.runtime.simd import INT_LANES, add_four, load, store
from functree.runtime.sorting import bit_length

# In a node this small, a row's slot is its rank, found by comparing it with every other row.
FEW_ROWS = 16
MOST_SLOTS = 512
# The cells of table that one pass over the rows may fill, so that they stay in cache.
PASS_CELLS = 2**16

# Rows are tallied a *tile* at a time. Their slots are first worked out for a *block* of features at
# once, so that the additions that follow need not wait for any key to come from memory.
TILE = 32
TILE_WORDS = TILE * (INT_LANES + 1)  # each row's lanes, then each row's channel
# The places in `Scratch.blocks` of a block's lanes, and then of three numbers: its first feature,
# or -1 if its features are too far apart to be read at once, and the range of its plans.
_LOW, _SHIFT, _SLOTS, _AT, _FIRST, BLOCK_SIZE = range(0, 6 * INT_LANES, INT_LANES)
_START, _END = _FIRST + 1, _FIRST + 2
_CACHED_ROWS = 2048  # in a node this small, the rows' keys are still in cache
_NEARLY_FULL = 12  # the fewest plans for which it pays to add every lane
_ADJACENT = 6  # the fewest features that are worth reading at once, if more are left


@inlined
def key_at(keys: Any, rows: Any, i: int, feature: Any) -> Any:
    """The key of `rows[i]`, in a loop that will soon want those after it."""
    if i + TILE < len(rows) * (len(rows) > _CACHED_ROWS):
        prefetch(keys, rows[unsigned(i + TILE)].index, feature)
    return keys[rows[unsigned(i)].index, feature]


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
    rows_a_slot = 16 if job.by_ratio else 6  # C4.5 takes more logarithms for each
    budget = min(max(size // rows_a_slot, 8), MOST_SLOTS, max(PASS_CELLS // 4 // job.channels, 8))
    for feature in features:
        plan, column = plans[count], columns[feature]
        plan.feature, plan.low, plan.shift, plan.slots = feature, 2, 0, max(column.top, 1)
        plan.grouped, plan.tallied = column.categorical or job.binned, False
        plan.binary = column.top <= 2 and not column.missing
        plan.ranked = size <= FEW_ROWS and column.top > size
        plan.coarse = not plan.ranked and column.top > 2 * budget
        if plan.ranked:
            plan.slots = size
        elif plan.coarse:
            plan.low, plan.slots = column.top + 1, 1
            if (job.bounded or job.by_ratio) and not column.categorical:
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


@part
def tally(job: Job, source: Source, scratch: Scratch, rows: Entries, plans: Plans) -> None:
    """Add the rows to the slots of each plan."""
    keys, targets, table, channel = source.keys, source.targets, scratch.table, scratch.channel
    cells, amounts, blocks = scratch.words, scratch.floats, scratch.blocks
    if len(rows) <= FEW_ROWS:
        for plan in plans:
            _tally_few(job, keys, targets, rows, channel, plan, table, scratch.tops, cells)
        return
    end, reach = _arrange_blocks(plans, blocks), 2 * TILE * (len(rows) > _CACHED_ROWS)
    for start in range(0, len(rows), TILE):
        tile, coming = rows[start : start + TILE], rows[start + TILE : start + reach]
        for i in range(len(tile)):
            weight, at = tile[i].weight, unsigned(MOMENTS * i)
            amounts[at] = weight
            if job.classes:
                cells[unsigned(TILE * INT_LANES + i)] = channel[tile[i].label]
            else:
                residual = targets[tile[i].index] - job.mean
                cells[unsigned(TILE * INT_LANES + i)] = 0
                amounts[at + unsigned(1)] = weight * residual
                amounts[at + unsigned(2)] = weight * residual * residual
                amounts[at + unsigned(3)] = weight * abs(residual)
        for at in range(0, end, BLOCK_SIZE):
            block = blocks[at : at + BLOCK_SIZE]
            own = plans[block[_START] : block[_END]]
            _find_cells(keys, tile, own, block, job.channels, cells)
            if job.classes:
                _add_tile(True, len(tile), own, cells, amounts, table, keys, coming)
            else:
                _add_tile(False, len(tile), own, cells, amounts, table, keys, coming)


@inlined
def _arrange_blocks(plans: Any, blocks: Ints) -> int:
    """Give each plan its lane in a block, and say where the blocks end."""
    start = at = 0
    while start < len(plans):
        first, end, most = (
            signed(plans[start].feature),
            start + 1,
            min(start + INT_LANES, len(plans)),
        )
        while end < most and 0 <= signed(plans[end].feature) - first < INT_LANES:
            end += 1
        if end < min(start + _ADJACENT, most):
            first, end = -1, most
        blocks[at + _FIRST], blocks[at + _START], blocks[at + _END] = first, start, end
        for lane in range(INT_LANES):
            blocks[at + lane + _SLOTS], blocks[at + lane + _AT] = 0, DISCARDED + lane
            blocks[at + lane + _SHIFT] = 0
        for i in range(start, end):
            plan = plans[i]
            plan.lane = lane = i - start if first < 0 else signed(plan.feature) - first
            blocks[at + lane + _LOW], blocks[at + lane + _SHIFT] = plan.low, plan.shift
            blocks[at + lane + _SLOTS], blocks[at + lane + _AT] = plan.slots, plan.at
        start, at = end, at + BLOCK_SIZE
    return at


@inlined
def _find_cells(keys: Any, tile: Any, plans: Any, block: Ints, k: int, cells: Any) -> None:
    """Write where in the table each row of a tile is to be added, for each plan of a block."""
    first, width = block[_FIRST], keys.shape[1]
    low, shift, slots = load(block, _LOW), load(block, _SHIFT), load(block, _SLOTS)
    at = load(block, _AT)
    for plan in plans[: len(plans) * (first < 0)]:
        feature, lane = plan.feature, plan.lane
        for i in range(len(tile)):
            cells[unsigned(INT_LANES * i + lane)] = keys[tile[i].index, feature]
    for i in range(len(tile)):
        place = tile[i].index * width + first
        if first >= 0 and place + INT_LANES <= keys.size:  # spare lanes run on into the next row
            own = load(keys, place)
        else:
            for plan in plans[: len(plans) * (first >= 0)]:
                cells[INT_LANES * i + plan.lane] = keys[tile[i].index, plan.feature]
            own = max(load(cells, INT_LANES * i), 0)  # spare lanes hold whatever was there
        channel = cells[unsigned(TILE * INT_LANES + i)]
        store(cells, INT_LANES * i, (at + slot_for(own, low, shift, slots)) * k + channel)


@inlined
def _add_tile(
    classes: bool,
    size: int,
    plans: Any,
    cells: Any,
    amounts: Floats,
    table: Floats,
    keys: Any,
    coming: Any,
) -> None:
    """Add a tile's rows at their cells, and ask for the next tile's keys.

    Each pass takes several plans, since rows often follow one another into the same cell.
    """
    if len(plans) >= _NEARLY_FULL:
        first, last = plans[0].feature, plans[-1].feature
        for i in range(size):
            _ask(keys, coming, i, first, last)
            weight = amounts[unsigned(MOMENTS * i)]
            for lane in range(INT_LANES):
                _add(classes, table, cells, amounts, weight, i, lane)
        return
    whole = len(plans) & -4
    for at in range(0, whole, 4):
        a, b, c, d = plans[at].lane, plans[at + 1].lane, plans[at + 2].lane, plans[at + 3].lane
        first, last = plans[at].feature, plans[at + 3].feature
        for i in range(size):
            _ask(keys, coming, i, first, last)
            weight = amounts[unsigned(MOMENTS * i)]
            _add(classes, table, cells, amounts, weight, i, a)
            _add(classes, table, cells, amounts, weight, i, b)
            _add(classes, table, cells, amounts, weight, i, c)
            _add(classes, table, cells, amounts, weight, i, d)
    if whole < len(plans):
        a, first, rest = plans[whole].lane, plans[whole].feature, len(plans) - whole
        b, c, last = plans[whole + rest // 2].lane, plans[-1].lane, plans[-1].feature
        for i in range(size):
            _ask(keys, coming, i, first, last)
            weight = amounts[unsigned(MOMENTS * i)]
            _add(classes, table, cells, amounts, weight, i, a)
            if rest > 1:
                _add(classes, table, cells, amounts, weight, i, b)
            if rest > 2:
                _add(classes, table, cells, amounts, weight, i, c)


@inlined
def _ask(keys: Any, coming: Any, i: int, first: Any, last: Any) -> None:
    if i < len(coming):
        prefetch(keys, coming[i].index, first)
        prefetch(keys, coming[i].index, last)


@inlined
def _add(
    classes: bool, table: Floats, cells: Any, amounts: Floats, weight: float, i: int, lane: Any
) -> None:
    cell = cells[unsigned(INT_LANES * i + lane)]
    if classes:
        table[cell] += weight
    else:
        add_four(table, cell, amounts, MOMENTS * i)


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
