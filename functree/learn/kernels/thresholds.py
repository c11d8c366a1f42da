"""The best threshold of a numeric feature: first between slots, then inside coarse ones.

Impurity is concave, which bounds every cut inside a slot by what is known at its edges. Only
slots whose bound reaches the best split so far have their rows sorted, so the search is exact.

Take a feature with `low` 11, `shift` 3 and 4 `slots`, in a node of two classes. From `plan.at` on,
the table holds one copy of its slots, and a second if missing values may go either way:

    slot                 0        1      2       3       4
    keys                 missing  1-10   11-18   19-26   27 and up
    as tallied           2, 1     5, 0   3, 1    0, 4    1, 6        the weight of each class
    copy 0, cumulative   0, 0     5, 0   8, 1    8, 5    9, 11       missing values go right
    copy 1, cumulative   2, 1     7, 1   10, 2   10, 6   11, 12      missing values go left

A cumulative slot is the left child of the cut at its upper edge, and the node's `TOTAL` less that
is the right child. Three arrays run beside the table, with entries for each slot: `sides` has the
losses of those two children, `tops` its largest key where `low` and `shift` do not give it, and
`opened` whether to look inside. Any cut inside slot 3 loses at least slot 2's left loss plus slot
3's right loss. If that could still win, its rows are sorted, and each of their keys gets a
cumulative slot of its own, from `job.run` on.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from functree.learn.kernels.records import ENTROPY, ERROR, RUN_SLOTS, SPARE, TOTAL
from functree.learn.kernels.scoring import (
    add_row,
    add_slots,
    at_least,
    clear_slots,
    copy_slot,
    losses,
    rows_in,
    sweep,
    weight_of,
)
from functree.learn.kernels.tally import key_at, slot_for, slot_of, top_of
from functree.runtime.compiled import (
    Floats,
    Record,
    inlined,
    inner,
    low_half,
    signed,
    unsigned,
)
from functree.runtime.sorting import sort_by_key


@inlined
def _consider(job: Record, plan: Record, loss: float, key: int, missing_left: bool) -> bool:
    """Keep a cut that beats the feature's best, or ties with it at a lower threshold."""
    earlier = 2 * key + missing_left < 2 * plan.key + plan.missing_left
    better = loss < plan.loss - job.tie or (earlier and loss <= plan.loss + job.tie)
    if better:
        plan.loss, plan.key, plan.missing_left = loss, key, missing_left
        job.bar = min(job.bar, loss)
    return better  # type: ignore[no-any-return]


@inlined
def cut_between_slots(
    job: Record, plan: Record, top: int, table: Floats, sides: Floats, tops: Any
) -> None:
    """Make a feature's slots cumulative, and find the best cut between them."""
    k, at = job.channels, plan.at
    first, last = 1, plan.slots
    while last and not weight_of(job, table, at + last):
        last -= 1
    while first < last and not weight_of(job, table, at + first):
        first += 1
    plan.first, plan.last, plan.copies = first, last, 0
    learns_side = plan.missing and job.learns_missing
    if not last or (first == last and not plan.coarse and not learns_side):
        return
    plan.copies = 2 if learns_side else 1
    if plan.coarse:
        _accumulate(table, k, at + first, at + last)
    else:  # close up the empty slots, each of which would repeat a cut
        filled = at + first
        tops[filled] = top_of(plan, tops, first, top)
        for slot in range(first + 1, last + 1):
            if weight_of(job, table, at + slot):
                filled += 1
                add_slots(table, k, filled, filled - 1, at + slot)
                tops[filled] = top_of(plan, tops, slot, top)
        plan.ranked, plan.last = True, filled - at
        last = plan.last
    if learns_side:
        second = at + plan.slots + 1
        copy_slot(table, k, second + first - 1, at)
        for slot in range(first, last + 1):
            add_slots(table, k, second + slot, at + slot, at)
    clear_slots(table, k, at, at + 1)
    plan.whole, plan.minimum = TOTAL, job.min_leaf
    if job.shares_missing:  # so a cut divides only the known rows
        plan.whole = at + last
    if job.scales_minimum:
        share = 0.1 * rows_in(job, table, plan.whole) / job.classes
        plan.minimum = job.min_leaf if share <= job.min_leaf + job.tolerance else min(share, 25.0)
    for copy in range(plan.copies):
        start = at + copy * (plan.slots + 1)
        # With missing values on the right, the cut after the last slot parts them from the rest.
        end = start + last + (learns_side and not copy)
        job.unordered = start + last
        loss, slot, cuts = sweep(job, table, sides, start + first, end, plan.whole, plan.minimum)
        plan.cuts += cuts
        if cuts and _consider(job, plan, loss, top_of(plan, tops, slot - start, top), copy == 1):
            plan.left_weight = weight_of(job, table, slot)


@inlined
def _accumulate(table: Floats, k: int, first: int, last: int) -> None:
    for c in range(k):
        total = 0.0
        for slot in range(first, last + 1):
            table[unsigned(slot * k + c)] = total = total + table[unsigned(slot * k + c)]


@inner
def open_slots(
    job: Record,
    plan: Record,
    copy: int,
    top: int,
    table: Floats,
    sides: Floats,
    tops: Any,
    opened: Any,
) -> int:
    """Mark in `opened` the coarse slots that may hide the best cut, and count them."""
    start, found = plan.at + copy * (plan.slots + 1), 0
    bounded = job.bounded
    reach = job.bar + 2 * job.tie if bounded else np.inf
    before, after = start + plan.first - 1, start + plan.last
    for edge in (before, after):
        if edge == before and copy == 0:
            sides[2 * edge], sides[2 * edge + 1] = 0.0, job.loss
        elif edge == after and (copy or not plan.missing):
            sides[2 * edge], sides[2 * edge + 1] = job.loss, 0.0
        else:
            sides[2 * edge], sides[2 * edge + 1] = losses(job, table, edge, TOTAL)
    opened[start] = 0
    for slot in range(before + 1, after + 1):
        # Adding rows to a side never lowers its loss.
        hopeful = sides[unsigned(2 * slot - 2)] + sides[unsigned(2 * slot + 1)] <= reach
        if hopeful and bounded:
            hopeful = _tighter_bound(job, table, sides, slot) <= reach
        if hopeful and plan.minimum and bounded:
            beyond = rows_in(job, table, TOTAL) - rows_in(job, table, slot - 1)
            hopeful = at_least(job, min(rows_in(job, table, slot), beyond), plan.minimum)
        if hopeful:
            own = slot - start
            hopeful = top_of(plan, tops, own, top) - top_of(plan, tops, own - 1, top) > 1
        opened[unsigned(slot)] = hopeful
        found += hopeful
    return found


@inlined
def _tighter_bound(job: Record, table: Floats, sides: Floats, slot: int) -> float:
    """A loss that no cut inside a slot can go below."""
    k = job.channels
    before, after = (slot - 1) * k, slot * k
    low, high = weight_of(job, table, slot - 1), weight_of(job, table, slot)
    if low == high:
        return np.inf
    if job.classes and k == 2:  # a concave function is lowest at a corner of its box
        least = min(
            sides[2 * slot - 2] + sides[2 * slot - 1], sides[2 * slot] + sides[2 * slot + 1]
        )
        for first, second in ((before, after), (after, before)):
            table[2 * SPARE], table[2 * SPARE + 1] = table[first], table[second + 1]
            left, right = losses(job, table, SPARE, TOTAL)
            least = min(least, left + right)
        return least  # type: ignore[no-any-return]
    narrowest = min(low * (job.weight - low), high * (job.weight - high))
    if job.criterion in (ENTROPY, ERROR) or narrowest <= 0:
        return -np.inf
    # Gini and squared error gain |d|^2 * weight / (left * right), where d is how far the left
    # side's sums stand from its fair share of the node's.
    squared = 0.0
    if job.classes:
        for c in range(k):
            share, inside = table[c] / job.weight, table[after + c] - table[before + c]
            d = table[before + c] - share * low
            squared += max(d + (1 - share) * inside, share * (high - low - inside) - d) ** 2
    else:
        swing = np.sqrt((high - low) * max(0.0, table[after + 2] - table[before + 2]))
        squared = ((abs(table[before + 1] + table[after + 1]) + swing) / 2 + abs(table[1])) ** 2
    return job.loss - squared * job.weight / narrowest  # type: ignore[no-any-return]


@inner
def sort_rows(plan: Record, copy: int, keys: Any, rows: Any, opened: Any, order: Any) -> int:
    """Sort the rows of marked slots into `order[0]`, each as its key above its place in `rows`."""
    start, found, entries = plan.at + copy * (plan.slots + 1), unsigned(0), order[0]
    feature, low, shift, slots = plan.feature, plan.low, plan.shift, plan.slots
    for i in range(len(rows)):
        key = key_at(keys, rows, i, feature)
        entries[found] = unsigned(key) << unsigned(32) | unsigned(i)
        found += opened[unsigned(start + slot_for(signed(key), low, shift, slots))]
    sort_by_key(order[0], order[1], signed(found))
    return signed(found)


@inner
def cut_inside_slots(
    job: Record,
    plan: Record,
    copy: int,
    entries: Any,
    targets: Any,
    rows: Any,
    channel: Any,
    table: Floats,
    sides: Floats,
    tops: Any,
) -> None:
    """Try the cut after each distinct key of the sorted rows, a run of slots at a time."""
    k, start, run = job.channels, plan.at + copy * (plan.slots + 1), job.run
    done, coarse_slot, previous, job.unordered = 0, -1, run, -1
    while done < len(entries):
        slot = run
        while done < len(entries) and slot < run + RUN_SLOTS:
            key = low_half(entries[done] >> unsigned(32))
            if slot_of(plan, key) != coarse_slot:
                coarse_slot = slot_of(plan, key)
                previous = start + coarse_slot - 1
            copy_slot(table, k, slot, previous)
            while done < len(entries) and entries[done] >> unsigned(32) == key:
                add_row(job, table, slot, rows[low_half(entries[done])], channel, targets)
                done += 1
            tops[unsigned(slot)], previous = key, slot
            slot += 1
        if done == len(entries) and coarse_slot == plan.last:
            slot -= 1  # no value lies beyond the last
        loss, best, cuts = sweep(job, table, sides, run, slot, plan.whole, plan.minimum)
        plan.cuts += cuts
        if cuts and _consider(job, plan, loss, signed(tops[best]), copy == 1):
            plan.left_weight = weight_of(job, table, best)
