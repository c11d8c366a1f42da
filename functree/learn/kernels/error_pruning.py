"""C4.5's pruning, which sends the training rows down a finished tree once more.

prune(node, rows): prune each child; then compare the estimated errors of the node as a
leaf, of its subtree, and of its heaviest child's subtree given all the rows. If the last
wins, that child is raised into the node's place and pruned again.
"""

from __future__ import annotations

from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray

from functree.learn.kernels.partition import add_up_children, deal, heaviest_child, size_children
from functree.learn.kernels.records import (
    AHEAD,
    DONE,
    ESTIMATE,
    J48_TIE,
    NEEDS_ROOM,
    PAUSED,
    PRUNE,
    RAISE,
    WEIGH,
    WRITE,
    Growth,
    Jobs,
    Scratch,
    Source,
)
from functree.learn.kernels.stats import answer_as_parent, describe
from functree.prediction.router import Router, chosen
from functree.runtime.compiled import (
    Floats,
    Ints,
    Record,
    array_of,
    inner,
    kernel,
    prefetch,
    signed,
)

_ROWS_BETWEEN_PAUSES = 10_000_000


@kernel
def prune_by_error(
    jobs: Jobs,
    source: Source,
    scratch: Scratch,
    growth: Growth,
    paths: Router,
    arities: Ints,
    values: Annotated[NDArray[np.float64], array_of(np.float64, 2)],
    confidence: float,
    z: float,
) -> int:
    """Work off the frames: PRUNE edits `paths` and `arities`; WRITE then lists the new nodes."""
    job, visited = jobs[0], 0
    frames, nodes, shares, _, _, arena = growth
    table, branches, places = scratch.table, scratch.branches, scratch.places
    taken = scratch.order[0]
    while job.frames:
        top = job.frames - 1
        frame = frames[top]
        place, stage, rows = (
            frame.place,
            frame.stage,
            arena[0, frame.start : frame.start + frame.size],
        )
        arity = arities[place]
        job.arena, job.branches = 0, arity
        if top + arity + 2 > len(frames) or job.shares + job.classes > len(shares):
            return NEEDS_ROOM
        if visited > _ROWS_BETWEEN_PAUSES:
            return PAUSED
        visited += len(rows) + 1
        if stage == WEIGH:  # the children are pruned: try the heaviest one on all the rows
            frame.stage, frame.subtree_errors, frame.errors = RAISE, frame.errors, 0.0
            if job.monotone:  # a raised subtree would answer for rows outside its bounds
                frame.errors = np.inf
                continue
            frames[top + 1] = frame
            trial = frames[top + 1]
            trial.place, trial.stage, trial.parent = frame.heaviest, ESTIMATE, top
            job.frames += 1
            continue
        node = nodes[job.nodes]
        node.arity, node.first_share = arity, job.shares
        if arity and stage != RAISE:
            _route(job, paths, place, node, values, rows, taken, branches)
            if job.shares_missing:
                node.default = heaviest_child(node, branches)
            heaviest = _last_heaviest(node, branches)
            job.arena = frame.free + size_children(job, node, branches)
            if job.arena > arena.shape[1]:
                return NEEDS_ROOM
        if stage == WRITE:
            if len(rows):
                describe(
                    job, node, rows, source.targets, source.unscale, scratch.channel, table, shares
                )
            else:
                answer_as_parent(node, nodes[frame.parent], shares)
            node.feature = paths.preorder[place]  # which of the old nodes has this one's test
            job.nodes, job.shares = job.nodes + 1, job.shares + node.share_count
        if stage == RAISE or not arity:
            errors = _leaf_errors(job, rows, table, confidence, z) if stage != WRITE else 0.0
            if stage == RAISE:
                if errors < min(frame.errors, frame.subtree_errors) + 0.1 + J48_TIE:
                    arities[place] = 0
                elif frame.errors < frame.subtree_errors + 0.1 + J48_TIE:
                    paths.steps[place], paths.preorder[place] = (
                        paths.steps[frame.heaviest],
                        paths.preorder[frame.heaviest],
                    )
                    arities[place], frame.stage = arities[frame.heaviest], PRUNE
                    continue
                else:
                    errors = frame.subtree_errors
            if stage != WRITE and top:
                frames[frame.parent].errors += errors
            job.frames -= 1
            continue
        first, start, parent = signed(paths.steps[place].first), frame.free, frame.parent
        if stage == PRUNE:
            frame.stage, frame.errors, frame.heaviest = WEIGH, 0.0, first + heaviest
            parent, top = top, top + 1
        elif stage == WRITE:
            parent = job.nodes - 1
        for child in range(arity - 1, -1, -1):
            frame = frames[top]
            frame.place, frame.stage, frame.parent = first + child, stage, parent
            frame.start, frame.size = start, int(branches[2 * child + 1])
            places[child] = start
            start += frame.size
            frame.free = start
            top += 1
        deal(node, rows, taken, branches, places, arena[0])
        job.frames = top
    return DONE


@inner
def _route(
    job: Record,
    paths: Router,
    place: int,
    node: Record,
    values: Any,
    rows: Any,
    taken: Any,
    branches: Floats,
) -> None:
    step, shared = paths.steps[place], job.shares_missing
    for i in range(len(rows)):
        prefetch(values, rows[min(i + 2 * AHEAD, len(rows) - 1)].index, step.test >> 2)
        x = values[rows[i].index, step.test >> 2]
        known = signed(chosen(paths, step, x))
        taken[i] = max(known, node.arity * (shared & (x != x)))
    add_up_children(node, rows, taken, branches)


@inner
def _last_heaviest(node: Record, branches: Floats) -> int:
    heaviest = 0
    for child in range(node.arity):
        if branches[2 * child] > branches[2 * heaviest] - J48_TIE:
            heaviest = child
    return heaviest


@inner
def _leaf_errors(job: Record, rows: Any, table: Floats, confidence: float, z: float) -> float:
    """The upper confidence limit of the weight that a leaf would misclassify."""
    for label in range(job.classes):
        table[label] = 0.0
    weight = heaviest = 0.0
    for row in rows:
        table[row.label] += row.weight
        weight, heaviest = weight + row.weight, max(heaviest, table[row.label])
    if weight < J48_TIE:
        return 0.0
    errors = max(0.0, weight - heaviest)
    half_more = max(errors, 1.0) + 0.5
    limit = weight
    if half_more < weight:
        spread = z * np.sqrt(half_more * (1 - half_more / weight) + z * z / 4)
        limit = weight * (half_more + z * z / 2 + spread) / (weight + z * z)
    if errors >= 1:
        return limit
    flawless = weight * (1 - confidence ** (1 / weight))
    return flawless + errors * (max(limit, 1.0) - flawless)  # type: ignore[no-any-return]
