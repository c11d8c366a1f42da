"""The compiled step of growing, and the loop that takes it again and again.

`grow.py` defines a tree as `unfold` over single steps. This loop is that recursion fused into one
call, which does nearly all the work; the tests hold the two to the same trees.
"""

from __future__ import annotations

from functree.arrays.flat import CATEGORIES, LEAF, RANGES, THRESHOLD
from functree.learn.kernels.best_first import open_best, park
from functree.learn.kernels.monotone import part_bounds
from functree.learn.kernels.partition import deal, route, size_children, write_operands
from functree.learn.kernels.records import (
    CRITERION_FAILED,
    DONE,
    NEEDS_ROOM,
    PAUSED,
    Entries,
    Growth,
    Jobs,
    Scratch,
    Source,
)
from functree.learn.kernels.search import choose, mixed
from functree.learn.kernels.stats import answer_as_parent, describe
from functree.runtime.compiled import kernel
from functree.runtime.references import reference

# The cells to search before handing back to Python, which is where Ctrl-C is heard.
_CELLS_BETWEEN_PAUSES = 5_000_000


@kernel
def grow_nodes(
    jobs: Jobs, encoded: Source, buffers: Scratch, growth: Growth, given: Entries
) -> int:
    """Grow the pending frames depth first, writing nodes in preorder; or only one, if asked.

    Under a budget of leaves, a split's children are parked until it is the best of those waiting,
    and nodes are written in the order that they come to be.

    A node changes `job`'s counts only once it is whole, so a call that stops can be made again.
    """
    job, source, scratch, cells = jobs[0], reference(encoded), reference(buffers), 0
    frames, nodes, shares, operands, forks, arena = growth
    table, branches, taken = scratch.table, scratch.branches, scratch.order[0]
    while job.frames > job.floor or (job.forks and open_best(job, nodes, forks)):
        if job.nodes == len(nodes) or job.shares + job.classes > len(shares):
            return NEEDS_ROOM
        top = job.frames - 1
        frame, node = frames[top], nodes[job.nodes]
        start, half, depth, seed = frame.start, frame.half, frame.depth, frame.seed
        rows, job.depth = given if half < 0 else arena[half, start : start + frame.size], depth
        job.criterion = job.last_criterion if depth == job.max_depth - 1 else job.usual_criterion
        job.low, job.high = low, high = frame.low, frame.high
        node.kind, node.arity, node.feature, node.default, node.operand_count = LEAF, 0, 0, 0, 0
        node.first_share, node.first_operand, node.parent = job.shares, job.operands, frame.parent
        winner = -1
        if not len(rows):
            answer_as_parent(node, nodes[frame.parent], shares)
        elif (
            describe(
                job, node, rows, source.targets, source.unscale, scratch.channel, table, shares
            )
            and depth < job.max_depth
            and job.leaves != job.max_leaves
        ):
            winner = choose(job, source, scratch, rows, seed)
            cells += len(rows) * job.max_features
        if job.failed:
            return CRITERION_FAILED
        if winner >= 0:
            plan, members = scratch.plans[winner], scratch.members
            route(job, plan, node, source, rows, members, scratch.child_of, taken, branches)
            listed, size = node.kind in (CATEGORIES, RANGES), size_children(job, node, branches)
            first = job.parked if job.max_leaves else top
            if job.max_leaves and size > len(rows):  # shared rows would run into another node's
                start = job.free
            job.arena, job.branches = start + size, source.columns[plan.feature].top * listed
            if (
                job.arena > arena.shape[1]
                or first + node.arity > len(frames)
                or job.operands + job.branches > len(operands)
                or job.forks == len(forks)
            ):
                return NEEDS_ROOM
            if listed:
                write_operands(job, plan, node, members, branches, operands[job.operands :])
            node.gain, job.split_information = plan.gain, plan.split_information
            other = 1 if half == 0 else 0
            for child in range(node.arity):  # the first child ends up on top
                frame = frames[first + child]
                own = node.arity - 1 - child
                frame.start, frame.size, frame.half = start, int(branches[2 * own + 1]), other
                frame.depth, frame.seed, frame.parent = depth + 1, mixed(seed, own), job.nodes
                frame.low, frame.high, scratch.places[own] = low, high, start
                start += frame.size
            direction = source.directions[plan.feature]
            if direction and node.kind == THRESHOLD:
                part_bounds(job, direction, rows, taken, source.targets, frames[first:])
            deal(node, rows, taken, branches, scratch.places, arena[other])
            if job.max_leaves:
                park(job, node, forks)
            else:
                top += node.arity
        job.frames = top
        job.nodes += 1
        job.shares += node.share_count
        job.operands += node.operand_count
        if job.one_node:
            break
        if cells > _CELLS_BETWEEN_PAUSES:
            return PAUSED
    return DONE
