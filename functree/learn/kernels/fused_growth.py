"""The compiled step of growing: rows in; a leaf, or a test and the children's rows, out."""

from __future__ import annotations

from functree.arrays.flat import CATEGORIES, LEAF, RANGES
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

# The cells to search before handing back to Python, which is where Ctrl-C is heard.
_CELLS_BETWEEN_PAUSES = 5_000_000


@kernel
def sprout(jobs: Jobs, source: Source, scratch: Scratch, growth: Growth, given: Entries) -> int:
    """Grow the pending frames, depth first, writing nodes in preorder; or only one, if asked.

    A node changes `job`'s counts only once it is whole, so a call that stops can be made again.
    """
    job, cells = jobs[0], 0
    frames, nodes, shares, operands, arena = growth
    table, branches, taken, side = scratch.table, scratch.branches, scratch.order[0], scratch.side
    while job.frames:
        if job.nodes == len(nodes) or job.shares + job.classes > len(shares):
            return NEEDS_ROOM
        top = job.frames - 1
        frame, node = frames[top], nodes[job.nodes]
        start, half, depth, seed = frame.start, frame.half, frame.depth, frame.seed
        rows, job.depth = given if half < 0 else arena[half, start : start + frame.size], depth
        node.kind, node.arity, node.feature, node.default, node.operand_count = LEAF, 0, 0, 0, 0
        node.first_share, winner = job.shares, -1
        if not len(rows):
            answer_as_parent(node, nodes[frame.parent], shares)
        elif (
            describe(
                job, node, rows, source.targets, source.unscale, scratch.channel, table, shares
            )
            and depth < job.max_depth
        ):
            winner = choose(job, source, scratch, rows, seed)
            cells += len(rows) * job.max_features
        if job.failed:
            return CRITERION_FAILED
        if winner >= 0:
            plan = scratch.plans[winner]
            column = source.columns[plan.feature]
            route(
                job, plan, column, node, source.keys, rows, scratch.members, side, taken, branches
            )
            listed = node.kind in (CATEGORIES, RANGES)
            job.arena = start + size_children(job, node, branches)
            job.branches = column.top if listed else 0
            if (
                job.arena > arena.shape[1]
                or top + node.arity > len(frames)
                or job.operands + job.branches > len(operands)
            ):
                return NEEDS_ROOM
            if listed:
                write_operands(
                    job, plan, column.top, node, scratch.members, branches, operands[job.operands :]
                )
            node.gain, other = plan.gain, 1 if half == 0 else 0
            for child in range(node.arity - 1, -1, -1):  # the first child ends up on top
                frame = frames[top]
                frame.start, frame.size, frame.half = start, int(branches[2 * child + 1]), other
                frame.depth, frame.seed, frame.parent = depth + 1, mixed(seed, child), job.nodes
                side[child] = start
                start += frame.size
                top += 1
            deal(node, rows, taken, branches, side, arena[other])
        job.frames = top
        job.nodes += 1
        job.shares += node.share_count
        job.operands += node.operand_count
        if job.one_node:
            break
        if cells > _CELLS_BETWEEN_PAUSES:
            return PAUSED
    return DONE
