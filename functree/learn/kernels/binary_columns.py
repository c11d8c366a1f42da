"""Tallying two-valued features, such as one-hot columns, eight at a time."""

from __future__ import annotations

from functree.learn.kernels.records import (
    AHEAD,
    Entries,
    Job,
    Keys,
    Plans,
    Words,
)
from functree.runtime.compiled import (
    ConstFloats,
    Floats,
    optional_part,
    prefetch,
    signed,
    unsigned,
)
from functree.runtime.simd import FLOAT_LANES, if_at_most, load, load_as_floats, store

_SPARSEST = 4  # columns for each binary one, beyond which one at a time is faster


@optional_part
def tally_binary(
    job: Job,
    keys: Keys,
    targets: ConstFloats,
    rows: Entries,
    channel: Words,
    plans: Plans,
    table: Floats,
    sums: Floats,
) -> bool:
    """Fill the slots of every binary column, if they are many and close together, and say if so.

    For each channel, `sums` gets a line of lanes for key 1 and then a line for key 2.
    """
    first, end, count, k = keys.shape[1], 0, 0, job.channels
    for plan in plans:
        if plan.binary:
            first, end = min(first, signed(plan.feature)), max(end, signed(plan.feature) + 1)
            count += 1
    width = end - first
    line = (width + FLOAT_LANES - 1) // FLOAT_LANES * FLOAT_LANES
    if count < max(FLOAT_LANES, width // _SPARSEST) or 2 * k * line > len(sums):
        return False
    for cell in range(2 * k * line):
        sums[cell] = 0.0
    for i in range(len(rows)):
        row, coming = rows[i], rows[unsigned(min(i + AHEAD, len(rows) - 1))].index
        start, amount = row.index * keys.shape[1] + first, row.weight
        own = signed(channel[row.label]) if job.classes else 0
        for c in range(own, own + 1 if job.classes else 3):  # sizes only serve to bound slots
            for lane in range(0, line, FLOAT_LANES):
                prefetch(keys, coming, first + lane)
                # The last lanes step back to end with the last column, to stay in the table.
                key = load_as_floats(keys, start + min(lane, width - FLOAT_LANES))
                ones, twos = 2 * c * line + lane, (2 * c + 1) * line + lane
                store(sums, ones, load(sums, ones) + if_at_most(key, 1.0, amount, 0.0))
                store(sums, twos, load(sums, twos) + if_at_most(key, 1.0, 0.0, amount))
            if not job.classes:
                amount *= targets[row.index] - job.mean
    for plan in plans:
        lane, plan.tallied = plan.feature - first, plan.binary
        lane += (line - width) * (lane >= line - FLOAT_LANES)
        for slot in range(plan.slots if plan.binary else 0):
            for c in range(k):
                total = sums[unsigned((2 * c + slot) * line + lane)]
                table[unsigned((plan.at + 1 + slot) * k + c)] = total
    return True
