"""Choosing a node's test: scoring each feature, then each learner's way to pick among them."""

from __future__ import annotations

from typing import Any

import numpy as np

from functree.learn.kernels.binary_columns import copy_others, tally_binary
from functree.learn.kernels.categories import best_subset, gather_groups, score_branches
from functree.learn.kernels.records import (
    FIRST_SLOT,
    J48_TIE,
    NEVER,
    Scratch,
    Source,
)
from functree.learn.kernels.scoring import clear_slots, losses, weight_of, x_log_x
from functree.learn.kernels.shortlist import shortlist, worth_shortlisting
from functree.learn.kernels.tally import lay_out, tally
from functree.learn.kernels.thresholds import (
    cut_between_slots,
    cut_inside_slots,
    open_slots,
    sort_rows,
)
from functree.runtime.compiled import Floats, Record, inlined, inner, low_half, signed, unsigned


@inlined
def mixed(seed: Any, salt: int) -> int:
    """A new seed that depends only on these two, by the SplitMix64 finaliser."""
    x = seed + unsigned(salt + 1) * unsigned(0x9E3779B97F4A7C15)
    x = (x ^ x >> unsigned(30)) * unsigned(0xBF58476D1CE4E5B9)
    x = (x ^ x >> unsigned(27)) * unsigned(0x94D049BB133111EB)
    return x ^ x >> unsigned(31)  # type: ignore[no-any-return]


@inner
def choose(job: Record, source: Source, scratch: Scratch, rows: Any, seed: Any) -> int:
    """The index of the winning plan, or -1 for a leaf.

    With `max_features`, features are drawn that many at a time until one of them can split.
    """
    plans, features, columns = scratch.plans, scratch.features, source.columns
    count, searched, winner = 0, 0, -1
    # What was constant above is constant here. A forest's draw must not depend on knowing that.
    # Best first, the last node at each depth need not be this one's ancestor.
    known = job.depth if job.max_features == len(columns) and not job.max_leaves else 0
    for feature in range(job.first_feature, job.end_feature):
        features[unsigned(count)], varies = feature, scratch.constant_at[feature] >= known
        scratch.constant_at[feature] = NEVER if varies else scratch.constant_at[feature]
        count += varies
    job.bar, job.members = job.loss + job.excess if job.monotone else np.inf, 0
    while searched < count and winner < 0:
        drawn = min(searched + job.max_features, count)
        for i in range(searched, drawn if job.max_features < count else 0):
            other = i + signed(low_half(mixed(seed, -2 - i))) * (count - i) // 2**32
            features[i], features[other] = features[other], features[i]
        wanted, searched, planned = features[searched:drawn], drawn, 0
        if worth_shortlisting(job, len(rows), len(wanted)):
            wanted = wanted[: shortlist(job, source, scratch, rows, wanted)]
        while planned < len(wanted) and not _perfect(job):
            # Two rows are parted by the first feature on which they differ.
            batch = wanted[planned : planned + 2 if len(rows) == 2 else len(wanted)]
            end = planned + lay_out(job, source.keys, columns, rows, batch, plans[planned:])
            _score(job, source, scratch, rows, plans[planned:end])
            planned = end
        if job.by_ratio:
            winner = _best_ratio(job, columns, plans[:planned])
        else:
            winner = _best_gain(job, plans[:planned])
    return (
        winner if winner >= 0 and plans[winner].gain >= job.min_gain * job.weight - job.tie else -1
    )


@inlined
def _score(job: Record, source: Source, scratch: Scratch, rows: Any, plans: Any) -> None:
    """Find each planned feature's best split, in one pass over the rows and then some slots."""
    keys, columns, targets = source.keys, source.columns, source.targets
    table, sides, tops, order = scratch.table, scratch.sides, scratch.tops, scratch.order
    constant_at, channel, abandoned = scratch.constant_at, scratch.channel, scratch.abandoned
    opened = scratch.opened
    clear_slots(table, job.channels, FIRST_SLOT, plans[-1].at + plans[-1].slots + 1)
    others = plans
    if tally_binary(job, keys, targets, rows, channel, plans, table, scratch.floats):
        others = scratch.spare_plans[: copy_others(plans, scratch.spare_plans)]
    if len(others):
        tally(job, keys, targets, rows, channel, others, table, tops, scratch.words, scratch.blocks)
    for plan in plans:
        column = columns[plan.feature]
        plan.loss, plan.key, plan.missing_left, plan.cuts, plan.copies = np.inf, 0, False, 0, 0
        plan.missing = column.missing and weight_of(job, table, plan.at) > 0
        if _perfect(job) or abandoned[0]:
            continue
        job.direction = source.directions[plan.feature]
        if not (column.categorical or job.binned):
            cut_between_slots(job, plan, column.top, table, sides, tops)
            constant_at[plan.feature] = NEVER if plan.copies else job.depth
            continue
        found = 0
        if plan.coarse:
            opened[plan.at], opened[plan.at + 1] = 0, 1
            found = sort_rows(plan, signed(0), keys, rows, opened, order)
        groups = gather_groups(job, plan, order[0][:found], targets, rows, channel, table, tops)
        constant_at[plan.feature] = NEVER if groups + plan.missing > 1 else job.depth
        if job.multiway:
            score_branches(job, plan, groups, table)
        else:
            best_subset(job, plan, groups, table, sides, tops, order, scratch.members)
    # Only now is the bar as low as slot edges can set it, which spares the most sorting.
    for plan in plans:
        job.direction = source.directions[plan.feature]
        for copy in range(plan.copies if plan.coarse and not abandoned[0] else 0):
            if open_slots(job, plan, copy, columns[plan.feature].top, table, sides, tops, opened):
                entries = order[0][: sort_rows(plan, copy, keys, rows, opened, order)]
                cut_inside_slots(
                    job, plan, copy, entries, targets, rows, channel, table, sides, tops
                )
        if job.by_ratio and plan.cuts:
            _correct_for_cuts(job, plan, table)


@inlined
def _perfect(job: Record) -> bool:
    """Whether a split leaves nothing for a later feature to improve on."""
    return job.bar <= job.tie and job.bounded  # type: ignore[no-any-return]


@inlined
def _best_gain(job: Record, plans: Any) -> int:
    # CART goes on through a zero gain, which XOR needs; ID3 stops there.
    winner, best = -1, 0.0 if job.needs_gain else -np.inf
    for i, plan in enumerate(plans):
        if plan.loss < np.inf:
            if not job.multiway:  # where it is a gain among the known rows
                plan.gain = job.loss + job.excess - plan.loss
            if plan.gain > best + job.tie:
                winner, best = i, plan.gain
    return winner


@inner
def _correct_for_cuts(job: Record, plan: Record, table: Floats) -> None:
    """C4.5 charges a numeric feature the bits that it takes to name one of its cuts."""
    known = weight_of(job, table, plan.whole)
    plan.gain = losses(job, table, plan.whole, plan.whole)[0] - plan.loss - np.log2(plan.cuts)
    plan.split_information = x_log_x(job.weight)
    for part in (plan.left_weight, known - plan.left_weight, job.weight - known):
        plan.split_information -= x_log_x(max(part, 0.0))
    if plan.gain < job.tie:
        plan.loss = np.inf


@inner
def _best_ratio(job: Record, columns: Any, plans: Any) -> int:
    """The highest gain ratio among the tests whose gain is at least average."""
    total, averaged = 0.0, 0
    for plan in plans:
        column = columns[plan.feature]
        if plan.loss < np.inf and not (column.categorical and column.top >= job.many_values):
            total += plan.gain
            averaged += 1
    winner, best = -1, 0.0
    for i, plan in enumerate(plans[: len(plans) if averaged else 0]):
        if plan.loss < np.inf and plan.gain >= total / averaged - 1e-3 * job.weight:
            informative = min(plan.gain, plan.split_information) >= J48_TIE
            if informative and plan.gain / plan.split_information > best + J48_TIE:
                winner, best = i, plan.gain / plan.split_information
    return winner
