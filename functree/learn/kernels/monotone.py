"""Keeping a tree monotone while it grows.

Every node has bounds, and answers with its mean held within them; for two classes, the mean is the
second one's share. A cut on a constrained feature must put its children's answers in order, and
parts the bounds halfway between them. So nothing on one side can pass anything on the other.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from functree.learn.kernels.records import ENTROPY, ERROR, GINI
from functree.runtime.compiled import Floats, Record, inlined, inner


@inlined
def _held(mean: float, bounds: Record) -> float:
    return min(max(mean, bounds.low), bounds.high)


@inner
def _excess(job: Record, weight: float, mean: float) -> float:
    """How much more some rows lose when their answer is held within the bounds."""
    held = _held(mean, job)
    if held == mean:
        return 0.0
    if job.criterion == ERROR:
        return weight * abs(2 * mean - 1) * ((held > 0.5) != (mean > 0.5))
    if job.criterion != ENTROPY:
        return weight * (mean - held) ** 2 * (2 if job.criterion == GINI else 1)
    divergence = mean * np.log2(mean / held) if mean > 0 else 0.0
    divergence += (1 - mean) * np.log2((1 - mean) / (1 - held)) if mean < 1 else 0.0
    return weight * divergence


@inner
def hold(job: Record, node: Record, shares: Any) -> None:
    """Hold the answer of the node in hand within its bounds, and note what that costs."""
    mean = node.answer
    if job.classes and node.share_count == 2:
        mean = 0.5 if shares[0].value == shares[1].value else shares[1].value
    node.held, job.excess = _held(mean, job), _excess(job, job.weight, mean)
    job.low, job.high = job.low - job.mean, job.high - job.mean


@inner
def cost_of_holding(job: Record, table: Floats, slot: int, loss: float) -> float:
    """What the bounds add to the `loss` of the cut after a slot; infinity if they forbid it."""
    cell = slot * job.channels
    weight, total = table[cell] + table[cell + 1] * (job.classes > 0), table[cell + 1]
    rest = job.weight - weight
    if min(weight, rest) <= 0:
        return np.inf
    left, right = total / weight, (table[1] - total) / rest
    if job.classes:
        right = min(max(right, 0.0), 1.0)
    if slot != job.unordered and job.direction * (_held(right, job) - _held(left, job)) < 0:
        return np.inf
    cost = _excess(job, weight, left) + _excess(job, rest, right)
    return cost if loss + cost < job.loss + job.excess - job.tie else np.inf


@inner
def part_bounds(
    job: Record, direction: int, rows: Any, taken: Any, targets: Any, frames: Any
) -> None:
    """Narrow the bounds of a cut's children. `frames` has the second child, then the first."""
    second, first = frames[0], frames[1]
    weight = total = rest = rest_total = 0.0
    for i in range(len(rows)):
        row = rows[i]
        residual = 1.0 * row.label if job.classes else targets[row.index] - job.mean
        right = row.weight * taken[i]
        left = row.weight - right
        weight, total = weight + left, total + left * residual
        rest, rest_total = rest + right, rest_total + right * residual
    middle = (
        _held(job.mean + total / weight, first) + _held(job.mean + rest_total / rest, first)
    ) / 2
    lower, upper = (first, second) if direction > 0 else (second, first)
    lower.high = upper.low = middle
