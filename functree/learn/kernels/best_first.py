"""Spending a budget of leaves on the best splits first, as `unfold` does with `max_leaves`."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from functree.arrays.flat import LEAF
from functree.learn.kernels.records import Growth, NodeRecords, Pairs
from functree.runtime.compiled import Ints, Record, inlined, inner, kernel


@inner
def rounded_gain(gain: float) -> float:
    """To ten digits, so that noise does not decide which of two equal forks opens first."""
    if abs(gain) < 1e-290:
        return 0.0
    digits = 9.0 - math.floor(math.log10(abs(gain)))
    scale = 10.0 ** abs(digits)
    return float(np.rint(gain * scale) / scale if digits > 0 else np.rint(gain / scale) * scale)


@inlined
def _opens_before(gain: float, node: int, fork: Record) -> bool:
    return gain > fork.value or (gain == fork.value and node < fork.index)  # type: ignore[no-any-return]


@inner
def park(job: Record, node: Record, forks: Any) -> None:
    """Set aside the node in hand, whose children's frames and rows have just been written."""
    node.first_frame, job.free = job.parked, max(job.free, job.arena)
    job.parked += node.arity
    at, gain = job.forks, rounded_gain(node.gain)
    job.forks += 1
    while at and _opens_before(gain, job.nodes, forks[(at - 1) >> 1]):
        forks[at] = forks[(at - 1) >> 1]
        at = (at - 1) >> 1
    forks[at].index, forks[at].value = job.nodes, gain


@inner
def open_best(job: Record, nodes: Any, forks: Any) -> bool:
    """Make pending the children of the best fork that the budget can pay for, if there is one."""
    while job.forks and job.leaves < job.max_leaves:
        node = nodes[forks[0].index]
        job.forks -= 1
        last, at = forks[job.forks], 0
        while 2 * at + 1 < job.forks:
            below = 2 * at + 1
            if below + 1 < job.forks:
                below += _opens_before(forks[below + 1].value, forks[below + 1].index, forks[below])
            if _opens_before(last.value, last.index, forks[below]):
                break
            forks[at] = forks[below]
            at = below
        forks[at] = last
        if job.leaves + node.arity - 1 <= job.max_leaves:
            job.leaves += node.arity - 1
            job.floor, job.frames = node.first_frame, node.first_frame + node.arity
            return True
    return False


@kernel
def put_in_preorder(
    grown: Growth, nodes: NodeRecords, shares: Pairs, operands: Pairs, sizes: Ints, order: Ints
) -> int:
    """Copy a tree that grew best first, with a leaf for each fork left shut. Count its operands."""
    for i in range(len(nodes)):
        sizes[i] = 1
    for i in range(len(nodes) - 1, 0, -1):
        sizes[grown.nodes[i].parent] += sizes[i]
    # From here on, a node that has its place keeps in `sizes` that of its next child.
    for i in range(len(nodes)):
        node, place, size = grown.nodes[i], 0, sizes[i]
        if i:
            place = sizes[node.parent]
            sizes[node.parent] += size
        order[place], sizes[i] = i, place + 1
        if size == 1:
            node.kind, node.arity, node.feature, node.default, node.operand_count = LEAF, 0, 0, 0, 0
    share_count = operand_count = 0
    for place in range(len(nodes)):
        nodes[place] = node = grown.nodes[order[place]]
        for i in range(node.share_count):
            shares[share_count + i] = grown.shares[node.first_share + i]
        for i in range(node.operand_count):
            operands[operand_count + i] = grown.operands[node.first_operand + i]
        share_count += node.share_count
        operand_count += node.operand_count
    return operand_count
