"""What a node's rows add up to: its weight, impurity and answer."""

from __future__ import annotations

from typing import Any

from functree.learn.kernels.monotone import hold
from functree.learn.kernels.records import (
    CUSTOM,
    MOMENTS,
    TIE,
    TOTAL,
    UNSCALE,
    Entries,
    Job,
    Node,
    Pairs,
    Words,
)
from functree.learn.kernels.scoring import at_least, losses, rows_in
from functree.learn.kernels.tally import PASS_CELLS
from functree.runtime.compiled import (
    ConstFloats,
    Floats,
    Record,
    inner,
    part,
    signed,
    unsigned,
)


@inner
def answer_as_parent(node: Record, parent: Record, shares: Any) -> None:
    node.weight, node.impurity, node.answer, node.share_count = (
        0.0,
        0.0,
        parent.answer,
        parent.share_count,
    )
    for i in range(parent.share_count):
        shares[node.first_share + i] = shares[parent.first_share + i]


@part
def describe(
    job: Job,
    node: Node,
    rows: Entries,
    targets: ConstFloats,
    unscale: ConstFloats,
    channel: Words,
    table: Floats,
    shares: Pairs,
) -> bool:
    """Fill in a node's stats and the table's totals, and say whether it is worth a search."""
    if job.classes:
        varied = _count_classes(job, node, rows, unscale, channel, table, shares[job.shares :])
    else:
        varied = _measure_values(job, node, rows, targets, table)
    job.loss = (
        losses(job, table, signed(TOTAL), signed(TOTAL))[0]
        if varied or job.criterion == CUSTOM
        else 0.0
    )
    if job.monotone:
        hold(job, node, shares[job.shares :])
    loss = job.loss + job.excess
    node.weight, node.impurity = job.weight, loss / job.weight
    if not varied:
        return False
    job.tie = job.tolerance * job.weight if job.tolerance else TIE * abs(loss)
    job.run = PASS_CELLS // job.channels + 64
    pure_enough = job.min_impurity > 0 and node.impurity <= job.min_impurity * (1 + TIE)
    large_enough = at_least(job, rows_in(job, table, TOTAL), max(job.min_split, 2 * job.min_leaf))
    return large_enough and not pure_enough


@inner
def _count_classes(
    job: Record, node: Record, rows: Any, unscale: Any, channel: Any, table: Floats, shares: Any
) -> bool:
    # Four sets of totals in turn, so that one addition need not wait for the one before.
    classes = job.classes
    lanes = 4 if len(rows) > 8 * classes else 1
    for cell in range(lanes * classes):
        table[cell] = 0.0
    for i in range(len(rows)):
        table[unsigned((i & (lanes - 1)) * classes + rows[i].label)] += rows[i].weight
    for cell in range(lanes * classes - 1, classes - 1, -1):
        table[cell - classes] += table[cell]
    present, weight, heaviest = 0, 0.0, 0.0
    for label in range(classes):  # no branch here, where any guess would often be wrong
        shares[unsigned(present)].index, shares[unsigned(present)].value = label, table[label]
        present += table[label] > 0
    for share in shares[:present]:
        weight, heaviest = weight + share.value, max(heaviest, share.value)
    # The search need not carry absent classes, unless a custom criterion expects them.
    k = classes if job.criterion == CUSTOM else present
    for i in range(k):
        label = i if job.criterion == CUSTOM else shares[i].index
        channel[label], table[i] = i, table[label]
    for i in range(k):
        table[UNSCALE * k + i] = unscale[i if job.criterion == CUSTOM else shares[i].index]
    for i in range(present - 1, -1, -1):
        tied = shares[i].value >= heaviest * (1 - TIE)  # rounding must not break a tie
        shares[i].value = (heaviest if tied else shares[i].value) / weight
        node.answer = shares[i].index if tied else node.answer
    node.share_count, job.channels, job.weight = present, k, weight
    return present > 1 and weight - heaviest >= job.tolerance


@inner
def _measure_values(job: Record, node: Record, rows: Any, targets: Any, table: Floats) -> bool:
    # Sums are taken about a value of the node's own, so that a large offset costs no digits.
    first, weight, offset, varied = targets[rows[0].index], 0.0, 0.0, False
    for row in rows:
        difference = targets[row.index] - first
        weight, offset, varied = (
            weight + row.weight,
            offset + row.weight * difference,
            varied | (difference != 0),
        )
    node.answer = job.mean = first + offset / weight if varied else first
    node.share_count, job.channels, job.weight = 0, MOMENTS, weight
    total = squares = sizes = 0.0
    for row in rows:
        residual = targets[row.index] - job.mean
        amount = row.weight * residual
        total, squares, sizes = total + amount, squares + amount * residual, sizes + abs(amount)
    table[0], table[1], table[2], table[3] = weight, total, squares, sizes
    for c in range(MOMENTS):
        table[MOMENTS * UNSCALE + c] = c == 0
    return varied
