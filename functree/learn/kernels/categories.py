"""Splits on a category: CART's best subset, and the branch for each value of ID3 and C4.5.

Both start from *groups*: a slot for each category in the node, from `job.run` on.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from functree.learn.kernels.records import (
    CUSTOM,
    NEVER,
    SPARE,
    TOTAL,
    Entries,
    Job,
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
    x_log_x,
)
from functree.learn.kernels.tally import top_of
from functree.learn.kernels.thresholds import sort_rows
from functree.runtime.compiled import (
    Floats,
    Record,
    inner,
    low_half,
    optional_part,
    unsigned,
)
from functree.runtime.sorting import sort_by_key

# Every subset is tried for up to this many categories.
EXHAUSTIVE = 12
# Beyond that, the categories are ordered by their share of each of this many heaviest classes.
ORDERINGS = 8
_LOW_BITS = 6  # subsets are swept 2**6 at a time


@optional_part
def score_groups(job: Job, source: Source, scratch: Scratch, rows: Entries, plans: Plans) -> None:
    """Find the best split of each grouped feature among some plans that have been tallied."""
    table, tops, order, opened = scratch.table, scratch.tops, scratch.order, scratch.opened
    job.direction = 0
    for plan in plans:
        if not plan.grouped or scratch.abandoned[0]:
            continue
        found = 0
        if plan.coarse:
            opened[plan.at], opened[plan.at + 1] = 0, 1
            found = sort_rows(plan, 0, False, source, scratch, rows)
        groups = _gather_groups(
            job, plan, order[0][:found], source.targets, rows, scratch.channel, table, tops
        )
        scratch.constant_at[plan.feature] = NEVER if groups + plan.missing > 1 else job.depth
        if job.multiway:
            _score_branches(job, plan, groups, table)
        else:
            _best_subset(job, plan, groups, table, scratch.sides, tops, order, scratch.members)
        if is_perfect(job, plan.loss):
            break


@inner
def _gather_groups(
    job: Record,
    plan: Record,
    entries: Any,
    targets: Any,
    rows: Any,
    channel: Any,
    table: Floats,
    tops: Any,
) -> int:
    """Count the groups, from the sorted `entries` of a coarse feature or else from its slots."""
    k, slot = job.channels, job.run - 1
    if plan.coarse:
        for i, entry in enumerate(entries):
            key = entry >> unsigned(32)
            if i == 0 or key != tops[slot]:
                slot += 1
                tops[slot] = key
                clear_slots(table, k, slot, slot + 1)
            add_row(job, table, slot, rows[low_half(entry)], channel, targets)
    else:
        for own in range(1, plan.slots + 1):
            if weight_of(job, table, plan.at + own):
                slot += 1
                tops[slot] = top_of(plan, tops, own, plan.slots)
                copy_slot(table, k, slot, plan.at + own)
    return slot + 1 - job.run  # type: ignore[no-any-return]


@inner
def _score_branches(job: Record, plan: Record, groups: int, table: Floats) -> None:
    """The gain and split information of one branch for each category."""
    clear_slots(table, job.channels, SPARE, SPARE + 1)
    loss, information, large_enough = 0.0, x_log_x(job.weight), 0
    for slot in range(job.run, job.run + groups):
        loss += losses(job, table, slot, slot)[0]
        information -= x_log_x(weight_of(job, table, slot))
        large_enough += at_least(job, rows_in(job, table, slot), job.min_leaf)
        add_slots(table, job.channels, SPARE, SPARE, slot)
    if large_enough >= (2 if job.two_large_suffice else max(2, groups)):
        plan.loss, plan.gain = loss, losses(job, table, SPARE, SPARE)[0] - loss
        plan.split_information = information - x_log_x(weight_of(job, table, plan.at))


@inner
def _best_subset(
    job: Record,
    plan: Record,
    groups: int,
    table: Floats,
    sides: Floats,
    tops: Any,
    order: Any,
    members: Any,
) -> None:
    """Part the groups in two, the missing values being one more, and note each one's side."""
    k, run, categories = job.channels, job.run, groups
    if plan.missing:
        tops[run + groups] = 0
        copy_slot(table, k, run + groups, plan.at)
        groups += 1
    if groups < 2:
        return
    own = members[job.members : job.members + groups]
    plan.first_member, plan.members = job.members, groups
    job.members += groups
    # With two classes or a mean, some cut of one ordering is best, unless a limit forbids it.
    orderable = job.criterion != CUSTOM and (k == 2 or not job.classes)
    if categories <= EXHAUSTIVE and (job.min_leaf or not orderable or groups <= 3):
        chosen = _best_of_all(job, plan, groups, table, sides)
        for group in range(groups):
            own[group] = 2 * tops[run + group] + 1 - (chosen >> group & 1)
    else:
        sums, ordered = run + groups, order[0]
        for by in range(k if job.classes else 2):
            if not _orders_by(job, table, by, orderable):
                continue
            _order_groups(job, groups, by, table, order)
            copy_slot(table, k, sums, run + low_half(ordered[0]))
            for i in range(1, groups - 1):
                add_slots(table, k, sums + i, sums + i - 1, run + low_half(ordered[i]))
            end, middle = sums + groups - 1, sums + groups // 2 - 1
            loss, slot, _ = sweep(job, table, sides, sums, end, TOTAL, job.min_leaf)
            # Categories that are all alike are halved: one at a time would take quadratic time.
            if abs(loss - job.loss) <= job.tie:
                halved, at, _ = sweep(job, table, sides, middle, end, TOTAL, job.min_leaf)
                slot = at if halved <= loss + job.tie else slot
            if loss < plan.loss - job.tie:
                plan.loss = loss
                for i in range(groups):
                    group = low_half(ordered[i])
                    own[group] = 2 * tops[run + group] + (sums + i > slot)
    job.bar = min(job.bar, plan.loss)


@inner
def _best_of_all(job: Record, plan: Record, groups: int, table: Floats, sides: Floats) -> int:
    """The best subset without the last group, as a bit for each group."""
    k, run, chosen = job.channels, job.run, 0
    low_bits, sums = min(groups - 1, _LOW_BITS), run + groups
    for high in range(0, 1 << (groups - 1), 1 << low_bits):
        clear_slots(table, k, sums, sums + 1)
        for group in range(low_bits, groups - 1):
            if high >> group & 1:
                add_slots(table, k, sums, sums, run + group)
        for group in range(low_bits):
            for low in range(1 << group):
                add_slots(table, k, sums + (1 << group) + low, sums + low, run + group)
        start, end = sums + (high == 0), sums + (1 << low_bits)
        loss, slot, _ = sweep(job, table, sides, start, end, TOTAL, job.min_leaf)
        if loss < plan.loss - job.tie:
            plan.loss, chosen = loss, high + slot - sums
    return chosen


@inner
def _orders_by(job: Record, table: Floats, by: int, orderable: bool) -> bool:
    if orderable:
        return by == 1
    heavier = 0
    for c in range(job.channels):
        heavier += table[c] > table[by] or (table[c] == table[by] and c < by)
    return heavier < ORDERINGS


@inner
def _order_groups(job: Record, groups: int, by: int, table: Floats, order: Any) -> None:
    """Sort the groups by their mean of a channel, on a grid that rounding rarely crosses."""
    low, high = np.inf, -np.inf
    for slot in range(job.run, job.run + groups):
        mean = table[slot * job.channels + by] / weight_of(job, table, slot)
        low, high = min(low, mean), max(high, mean)
    for group in range(groups):
        slot = job.run + group
        mean = table[slot * job.channels + by] / weight_of(job, table, slot)
        noise = 1e-12 * (1.0 if job.classes else np.sqrt(job.loss / job.weight))
        step = int((mean - low) / (high - low) * 2**31 + 0.5) if high - low > noise else 0
        order[0, group] = unsigned(step) << unsigned(32) | unsigned(group)
    sort_by_key(order[0], order[1], groups)
