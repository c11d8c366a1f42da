"""Narrowing down a small node's features before they are searched one by one.

In a few dozen rows, comparing every row with every other on eight features at once costs less than
putting one feature's rows in order. That finds each feature's lowest loss, though not its cut.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from functree.learn.kernels.records import (
    GINI,
    SQUARED_ERROR,
    TIE,
    TOTAL,
    UNSCALE,
    Entries,
    Job,
    Scratch,
    Source,
)
from functree.learn.kernels.scoring import quadratic_loss, rows_in
from functree.runtime.compiled import (
    Floats,
    Ints,
    Record,
    inlined,
    low_half,
    part,
    unsigned,
)
from functree.runtime.simd import FLOAT_LANES, Lanes, if_at_most, load, store
from functree.runtime.sorting import sort_by_key

_MOST_ROWS = 40
# The right side is the total less the left, which would lose a lighter row than this in rounding.
_LIGHTEST = 1e-4

# Places in the work buffer. The rows are grouped by class; a regression has one group.
_KEYS = 0  # for each row, a lane for each feature
_LOSSES = _KEYS + FLOAT_LANES * _MOST_ROWS
_WEIGHTS = _LOSSES + FLOAT_LANES
_AMOUNTS = _WEIGHTS + _MOST_ROWS  # what each row adds to the sum that the criterion squares


@inlined
def worth_shortlisting(job: Record, rows: int, features: int) -> bool:
    quadratic: bool = job.bounded and not job.monotone and job.criterion in (GINI, SQUARED_ERROR)
    return quadratic and 2 < rows <= min(_MOST_ROWS, 14 * (features - 1))


@part
def shortlist(job: Job, source: Source, scratch: Scratch, rows: Entries, features: Ints) -> int:
    """Move the features that may yet win to the front, in order, and count them."""
    keys, columns, targets = source.keys, source.columns, source.targets
    table, work, words, order = scratch.table, scratch.floats, scratch.words, scratch.order
    size, grouped, ends, places = len(rows), order[0], words[FLOAT_LANES:], words[:FLOAT_LANES]
    if not _group(job, rows, targets, scratch.channel, order, ends, work):
        return len(features)
    best, leader, at = np.inf, -1, 0
    while at < len(features):
        used = 0
        while at < len(features) and used < FLOAT_LANES:
            column = columns[features[at]]
            places[used] = at
            # Few values are counted faster still.
            used += not (column.categorical or column.missing) and size <= 12 + 2 * column.top
            at += 1
        for lane in range(used):
            feature = unsigned(features[places[lane]])
            for i in range(size):
                key = keys[rows[low_half(grouped[i])].index, feature]
                work[unsigned(_KEYS + FLOAT_LANES * i + lane)] = key
        if used and job.classes:
            store(work, _LOSSES, _lowest_losses(job, True, size, table, ends, work))
        elif used:
            store(work, _LOSSES, _lowest_losses(job, False, size, table, ends, work))
        for lane in range(used):
            loss, feature = work[_LOSSES + lane], features[places[lane]]
            if loss == np.inf:  # and it will have no cut further down either
                scratch.constant_at[feature] = job.depth
            if loss < best - job.tie:
                best, leader = loss, places[lane]
            features[places[lane]] = ~feature  # struck off, unless it turns out the leader
    kept = 0
    for at, feature in enumerate(features):
        features[kept] = ~feature if at == leader else feature
        kept += features[kept] >= 0
    return kept


@inlined
def _group(
    job: Record, rows: Any, targets: Any, channel: Any, order: Any, ends: Any, work: Floats
) -> bool:
    """Put the rows in `order[0]` by class and note where each ends; False if one is too light."""
    for i in range(len(rows)):
        own = channel[rows[i].label] if job.classes else 0
        order[0, i] = unsigned(own) << unsigned(32) | unsigned(i)
    if job.classes:
        sort_by_key(order[0], order[1], len(rows))
    for i in range(len(rows)):
        row = rows[low_half(order[0, i])]
        if row.weight < _LIGHTEST * job.weight:
            return False
        work[_WEIGHTS + i] = row.weight
        work[_AMOUNTS + i] = row.weight * (1.0 if job.classes else targets[row.index] - job.mean)
        ends[order[0, i] >> unsigned(32)] = i + 1
    return True


@inlined
def _lowest_losses(
    job: Record, classes: bool, size: int, table: Floats, ends: Any, work: Floats
) -> Lanes:
    """For each lane's feature, the lowest loss of the cut after any row's key, or infinity."""
    groups, sums_at = (job.channels, 0) if classes else (1, 1)
    squares = job.weight if job.classes else table[2]
    rows, lowest = rows_in(job, table, TOTAL), np.inf
    for cut in range(size):
        key, first = load(work, _KEYS + FLOAT_LANES * cut), 0
        left = left_rows = terms = rest_terms = 0.0
        for group in range(groups):
            weight = total = 0.0
            for i in range(first, ends[group]):
                other = load(work, _KEYS + FLOAT_LANES * i)
                weight = if_at_most(other, key, weight + work[unsigned(_WEIGHTS + i)], weight)
                if not classes:
                    total = if_at_most(other, key, total + work[unsigned(_AMOUNTS + i)], total)
            if classes:
                total = weight
            rest, first = table[unsigned(sums_at + group)] - total, ends[group]
            left_rows = left_rows + weight * table[unsigned(UNSCALE * job.channels + group)]
            left, terms, rest_terms = left + weight, terms + total * total, rest_terms + rest * rest
        right = job.weight - left
        loss = quadratic_loss(squares, terms, left) + quadratic_loss(0.0, rest_terms, right)
        loss = if_at_most(right, _LIGHTEST / 2 * job.weight, np.inf, loss)  # an empty side
        if job.min_leaf:
            fewest = min(left_rows, rows - left_rows)
            loss = if_at_most(job.min_leaf * (1 - TIE), fewest, loss, np.inf)
        lowest = min(lowest, loss)
    return lowest
