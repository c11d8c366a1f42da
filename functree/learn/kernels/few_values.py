"""Tallying unweighted rows on columns of a few values, sixteen columns at a time.

A lane is a column, and its 32 bits are eight counters of four bits, one for each key. A row adds
one to a counter in every lane at once. Before any can overflow, they are emptied into wide ones.
"""

from __future__ import annotations

import numpy as np

from functree.learn.kernels.records import AHEAD, Entries, Job, Plans, Scratch, Source
from functree.runtime.compiled import Record, inlined, optional_part, prefetch, signed, unsigned
from functree.runtime.simd import INT_LANES, load, store

FEW_VALUES = 15  # with the missing key, two vectors of counters
FEWEST_COLUMNS = 6
_BATCH = 15  # rows
_MOST_COUNTERS = 48  # for one column, beyond which emptying them costs more than they save
_SPARSEST = 3  # columns for each that is counted


@inlined
def _has_few(plan: Record) -> bool:
    return plan.slots <= FEW_VALUES and not plan.coarse


@optional_part
def tally_few_values(
    job: Job, source: Source, scratch: Scratch, rows: Entries, plans: Plans
) -> bool:
    """Fill the slots of the plans of such columns, if that pays, and say if so."""
    keys, table, channel, k = source.keys, scratch.table, scratch.channel, job.channels
    first, end, count, values = keys.shape[1], 0, 0, 0
    for plan in plans:
        if _has_few(plan):
            first, end = min(first, signed(plan.feature)), max(end, signed(plan.feature) + 1)
            count, values = count + 1, max(values, plan.slots + 1)
    # For each channel: two lines of narrow counters, and then a line of wide ones for each key.
    line = (end - first + INT_LANES - 1) // INT_LANES * INT_LANES
    counters, stride = scratch.floats.view(np.int32), (2 + values) * line
    if count < max(FEWEST_COLUMNS, line // _SPARSEST - 4) or k * values > _MOST_COUNTERS:
        return False
    if k * stride > len(counters):
        return False
    for cell in range(k * stride):
        counters[cell] = 0
    for start in range(0, len(rows), _BATCH):
        for i in range(unsigned(start), unsigned(min(start + _BATCH, len(rows)))):
            index, own = rows[i].index, signed(channel[rows[i].label])
            place = index * keys.shape[1] + first
            if place + line > keys.size:  # spare lanes would run past the table's end
                for plan in plans:
                    if _has_few(plan):
                        table[(plan.at + keys[index, plan.feature]) * k + own] += 1
                continue
            coming = rows[unsigned(min(signed(i) + 2 * AHEAD, len(rows) - 1))].index
            for lane in range(0, line, INT_LANES):
                prefetch(keys, coming, first + lane)
                key, at = load(keys, place + lane), own * stride + lane
                one = 1 << ((key & 7) << 2)
                later = one * (key >> 3 & 1)
                store(counters, at, load(counters, at) + one - later)
                if values > 8:
                    store(counters, at + line, load(counters, at + line) + later)
            prefetch(keys, coming, end - 1)
        for c in range(k):
            for at in range(c * stride, c * stride + line, INT_LANES):
                for value in range(values):
                    wide, narrow = at + (2 + value) * line, load(counters, at + (value >> 3) * line)
                    store(counters, wide, load(counters, wide) + (narrow >> 4 * (value & 7) & 15))
                store(counters, at, 0)
                store(counters, at + line, 0)
    for plan in plans:
        plan.tallied = _has_few(plan)
        for slot in range((plan.slots + 1) * plan.tallied):
            for c in range(k):
                total = counters[unsigned(c * stride + (2 + slot) * line + plan.feature - first)]
                table[unsigned((plan.at + slot) * k + c)] += total
    return True
