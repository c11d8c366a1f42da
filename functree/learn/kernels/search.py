"""Choosing a node's test: scoring each feature, then each learner's way to pick among them."""

from __future__ import annotations

from typing import Any

import numpy as np

from functree.learn.kernels.binary_columns import tally_binary
from functree.learn.kernels.categories import score_groups
from functree.learn.kernels.few_values import tally_few_values
from functree.learn.kernels.records import (
    DISCARDED,
    J48_TIE,
    NEVER,
    Entries,
    Job,
    Scratch,
    Source,
)
from functree.learn.kernels.scoring import clear_slots, is_perfect, losses, weight_of, x_log_x
from functree.learn.kernels.shortlist import shortlist, worth_shortlisting
from functree.learn.kernels.tally import FEW_ROWS, lay_out, tally
from functree.learn.kernels.thresholds import (
    score_numbers,
)
from functree.runtime.compiled import (
    Floats,
    Record,
    Seed,
    inlined,
    inner,
    low_half,
    part,
    signed,
    unsigned,
)


@inlined
def mixed(seed: Any, salt: int) -> int:
    """A new seed that depends only on these two, by the SplitMix64 finaliser."""
    x = seed + unsigned(salt + 1) * unsigned(0x9E3779B97F4A7C15)
    x = (x ^ x >> unsigned(30)) * unsigned(0xBF58476D1CE4E5B9)
    x = (x ^ x >> unsigned(27)) * unsigned(0x94D049BB133111EB)
    return x ^ x >> unsigned(31)  # type: ignore[no-any-return]


@part
def choose(job: Job, source: Source, scratch: Scratch, rows: Entries, seed: Seed) -> int:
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
    job.bar = job.loss + job.excess if job.monotone else np.inf
    job.members, job.to_beat = 0, np.inf
    while searched < count and winner < 0:
        drawn = min(searched + job.max_features, count)
        for i in range(searched, drawn if job.max_features < count else 0):
            other = i + signed(low_half(mixed(seed, -2 - i))) * (count - i) // 2**32
            features[i], features[other] = features[other], features[i]
        wanted, searched, planned = features[searched:drawn], drawn, 0
        if worth_shortlisting(job, len(rows), len(wanted)):
            wanted = wanted[: shortlist(job, source, scratch, rows, wanted)]
        while planned < len(wanted) and not is_perfect(job, job.bar):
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
    keys, targets, table, channel = source.keys, source.targets, scratch.table, scratch.channel
    clear_slots(table, job.channels, DISCARDED, plans[-1].at + plans[-1].slots + 1)
    others = plans
    if (
        job.counts_rows
        and len(rows) > FEW_ROWS
        and tally_few_values(job, source, scratch, rows, plans)
    ) or (
        job.any_binary
        and tally_binary(job, keys, targets, rows, channel, plans, table, scratch.floats)
    ):
        others = scratch.spare_plans[: _copy_untallied(plans, scratch.spare_plans)]
    if len(others):
        tally(job, source, scratch, rows, others)
    for plan in plans:
        plan.loss, plan.key, plan.missing_left, plan.cuts, plan.copies = np.inf, 0, False, 0, 0
        plan.missing = source.columns[plan.feature].missing and weight_of(job, table, plan.at) > 0
    if job.any_groups:
        score_groups(job, source, scratch, rows, plans)
    score_numbers(job, source, scratch, rows, plans)
    for plan in plans[: len(plans) * job.by_ratio]:
        if plan.cuts > 0:
            _correct_for_cuts(job, plan, table)


@inlined
def _copy_untallied(plans: Any, spare: Any) -> int:
    count = 0
    for plan in plans:
        if not plan.tallied:
            spare[count] = plan
            count += 1
    return count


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
    known = plan.whole_weight
    plan.gain = losses(job, table, plan.whole, plan.whole)[0] - plan.loss - np.log2(plan.cuts)
    plan.split_information = x_log_x(job.weight)
    for child in (plan.left_weight, known - plan.left_weight, job.weight - known):
        plan.split_information -= x_log_x(max(child, 0.0))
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
