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

from functree.learn.kernels.records import (
    ENTROPY,
    ERROR,
    NEVER,
    RUN_SLOTS,
    SPARE,
    TOTAL,
    Entries,
    Job,
    Plan,
    Plans,
    Scratch,
    Source,
)
from functree.learn.kernels.scoring import (
    add_row,
    add_slots,
    at_least,
    clear_slots,
    copy_slot,
    is_perfect,
    losses,
    rows_in,
    sweep,
    weight_of,
)
from functree.learn.kernels.tally import TILE, key_at, slot_for, slot_of, top_of
from functree.runtime.compiled import (
    Floats,
    Record,
    inlined,
    inner,
    low_half,
    part,
    signed,
    unsigned,
)
from functree.runtime.simd import INT_LANES, load, store
from functree.runtime.sorting import sort_by_key

# C4.5 keeps a cut until another beats it by a tie, so cuts a few ties from the best have a say.
_NEAR_TIES = 8


@part
def score_numbers(job: Job, source: Source, scratch: Scratch, rows: Entries, plans: Plans) -> None:
    """Find the best cut of each numeric feature among some plans that have been tallied."""
    table, sides, tops, opened = scratch.table, scratch.sides, scratch.tops, scratch.opened
    for plan in plans:
        if not plan.grouped:
            job.direction = source.directions[plan.feature]
            _cut_between_slots(job, plan, source.columns[plan.feature].top, table, sides, tops)
            scratch.constant_at[plan.feature] = NEVER if plan.copies else job.depth
        if is_perfect(job, plan.loss):
            break
    # Only now is the bar as low as slot edges can set it, which spares the most sorting.
    for plan in plans:
        job.direction, top = source.directions[plan.feature], source.columns[plan.feature].top
        for copy in range(plan.copies if plan.coarse and not scratch.abandoned[0] else 0):
            if not _open_slots(job, plan, copy, top, table, sides, tops, opened):
                continue
            found = sort_rows(plan, copy, job.by_ratio, source, scratch, rows)
            if job.by_ratio:  # C4.5 counts every cut, and among near ties takes the first it meets
                plan.loss = np.inf
                plan.cuts = _count_seen(plan.feature, source.keys, rows, top, scratch.seen)
            _cut_inside_slots(job, plan, copy, scratch.order[0][:found], source, scratch, rows)


@inlined
def _consider(job: Record, plan: Record, loss: float, key: int, missing_left: bool) -> bool:
    """Keep a cut that beats the feature's best, or ties with it at a lower threshold."""
    earlier = 2 * key + missing_left < 2 * plan.key + plan.missing_left
    better = loss < plan.loss - job.tie or (earlier and loss <= plan.loss + job.tie)
    if better:
        plan.loss, plan.key, plan.missing_left = loss, key, missing_left
        job.bar = min(job.bar, loss)
    return better  # type: ignore[no-any-return]


@inner
def _cut_between_slots(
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
    plan.whole_weight = weight_of(job, table, plan.whole)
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
    for c in range(0, k - 1, 2):  # two at a time, since each sum waits for the one before
        one = other = 0.0
        for slot in range(first, last + 1):
            cell = unsigned(slot * k + c)
            one, other = one + table[cell], other + table[cell + unsigned(1)]
            table[cell], table[cell + unsigned(1)] = one, other
    for slot in range(first + 1, last + 1 if k % 2 else 0):
        table[unsigned(slot * k + k - 1)] += table[unsigned(slot * k - 1)]


@inner
def _open_slots(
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
    start, found, promising = plan.at + copy * (plan.slots + 1), 0, False
    bounded, whole = job.bounded or job.by_ratio, plan.whole
    whole_loss = losses(job, table, whole, whole)[0] if job.shares_missing else job.loss
    reach = job.bar + 2 * job.tie if bounded else np.inf
    before, after = start + plan.first - 1, start + plan.last
    if job.by_ratio:  # each feature's own best counts, if it pays for naming one of the cuts
        cuts = 0
        for slot in range(before + 1, after):
            own = rows_in(job, table, slot)
            allowed = at_least(job, min(own, rows_in(job, table, whole) - own), plan.minimum)
            cuts += allowed and own > rows_in(job, table, slot - 1)
        reach = min(plan.loss, whole_loss - np.log2(max(cuts, 1))) + _NEAR_TIES * job.tie
    for edge in (before, after):
        if edge == before and copy == 0:
            sides[2 * edge], sides[2 * edge + 1] = 0.0, whole_loss
        elif edge == after and (copy or not (plan.missing and job.learns_missing)):
            sides[2 * edge], sides[2 * edge + 1] = whole_loss, 0.0
        else:
            sides[2 * edge], sides[2 * edge + 1] = losses(job, table, edge, whole)
    opened[start] = 0
    for slot in range(before + 1, after + 1):
        # Adding rows to a side never lowers its loss.
        hopeful = sides[unsigned(2 * slot - 2)] + sides[unsigned(2 * slot + 1)] <= reach
        if hopeful and bounded:
            hopeful = _tighter_bound(job, table, sides, slot, whole) <= reach
        if hopeful and plan.minimum and bounded:
            beyond = rows_in(job, table, whole) - rows_in(job, table, slot - 1)
            hopeful = at_least(job, min(rows_in(job, table, slot), beyond), plan.minimum)
        if job.by_ratio:  # the cuts that leave too little on a side must be seen, to be left out
            beyond = rows_in(job, table, whole) - rows_in(job, table, slot)
            free = at_least(job, min(rows_in(job, table, slot - 1), beyond), plan.minimum)
            promising |= hopeful
            hopeful |= not free or slot == after
        elif hopeful:
            own = slot - start
            hopeful = top_of(plan, tops, own, top) - top_of(plan, tops, own - 1, top) > 1
        opened[unsigned(slot)] = hopeful
        found += hopeful
    if job.by_ratio and not promising:
        plan.loss, plan.cuts, found = np.inf, 0, 0
    return found


@inner
def _count_seen(feature: Any, keys: Any, rows: Any, top: int, seen: Any) -> int:
    """How many different values of a feature `sort_rows` has seen. This clears its marks."""
    count, seen[0] = 0, 0
    if top < 16 * len(rows):
        for key in range(top + 1):
            count, seen[key] = count + seen[key], 0
    else:
        for i in range(len(rows)):
            own = keys[rows[i].index, feature]
            count, seen[own] = count + seen[own], 0
    return count


@inlined
def _tighter_bound(job: Record, table: Floats, sides: Floats, slot: int, whole: int) -> float:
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
            left, right = losses(job, table, SPARE, whole)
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
        swing = table[after + 3] - table[before + 3]
        squared = ((abs(table[before + 1] + table[after + 1]) + swing) / 2 + abs(table[1])) ** 2
    return job.loss - squared * job.weight / narrowest  # type: ignore[no-any-return]


@part
def sort_rows(
    plan: Plan, copy: int, marks_seen: bool, source: Source, scratch: Scratch, rows: Entries
) -> int:
    """Sort the rows of opened slots into `order[0]`, each as its key above its place in `rows`."""
    keys, feature, entries, found = source.keys, plan.feature, scratch.order[0], unsigned(0)
    opened, slots = scratch.opened[plan.at + copy * (plan.slots + 1) :], scratch.words
    low, shift, last, seen = plan.low, plan.shift, plan.slots, scratch.seen
    for start in range(0, len(rows), 4 * TILE):
        size = min(4 * TILE, len(rows) - start)
        for i in range(size):
            slots[i] = key_at(keys, rows, start + i, feature)
        for i in range(size * marks_seen):
            seen[slots[i]] = 1
        for i in range(0, size, INT_LANES):
            store(slots, i, slot_for(load(slots, i), low, shift, last))
        for i in range(size):
            entries[found] = start + i
            found += opened[slots[i]]
    for i in range(found):
        entries[i] |= unsigned(keys[rows[entries[i]].index, feature]) << unsigned(32)
    sort_by_key(entries, scratch.order[1], signed(found))
    return signed(found)


@inner
def _cut_inside_slots(
    job: Record, plan: Record, copy: int, entries: Any, source: Source, scratch: Scratch, rows: Any
) -> None:
    """Try the cut after each distinct key of the sorted rows, a run of slots at a time."""
    table, sides, tops, channel = scratch.table, scratch.sides, scratch.tops, scratch.channel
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
                add_row(job, table, slot, rows[low_half(entries[done])], channel, source.targets)
                done += 1
            tops[unsigned(slot)], previous = key, slot
            slot += 1
        met = slot - run
        if done == len(entries) and coarse_slot == plan.last:
            slot -= 1  # no value lies beyond the last
        job.to_beat = plan.loss if job.by_ratio else np.inf
        loss, best, cuts = sweep(job, table, sides, run, slot, plan.whole, plan.minimum)
        plan.cuts -= met - cuts
        if best >= 0 and _consider(job, plan, loss, signed(tops[best]), copy == 1):
            plan.left_weight = weight_of(job, table, best)
    job.to_beat = np.inf
