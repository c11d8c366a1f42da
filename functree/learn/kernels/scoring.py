"""What a split is worth: the one place where a criterion is evaluated."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.extending import intrinsic

from functree.learn.kernels.monotone import cost_of_holding
from functree.learn.kernels.records import (
    CUSTOM,
    ENTROPY,
    ERROR,
    GINI,
    MOMENTS,
    SQUARED_ERROR,
    TIE,
    UNSCALE,
    Job,
)
from functree.runtime.compiled import (
    Floats,
    Record,
    inlined,
    inner,
    part,
    unsigned,
)

# Weights are usually small whole numbers, and a logarithm costs more than the rest of a cut.
_X_LOG_X = np.arange(4096.0) * np.log2(np.arange(4096.0).clip(1))
_TINY = 1e-300


@inlined
def x_log_x(x: float) -> float:
    if x < 4096 and x == int(x):
        return _X_LOG_X[unsigned(int(x))]  # type: ignore[no-any-return]
    return x * np.log2(x)  # type: ignore[no-any-return]


@inlined
def quadratic_loss(squares: Any, terms: Any, weight: Any) -> Any:
    """Squared error, from the sum of squares and the squared sum. Gini is that of class flags."""
    return squares - terms / max(weight, _TINY)


@inlined
def _losses(
    job: Record, criterion: int, k: int, table: Floats, own_slot: int, whole: int
) -> tuple[float, float]:
    a, b = unsigned(own_slot * k), unsigned(whole * k)
    if criterion == SQUARED_ERROR:
        one, two = unsigned(1), unsigned(2)
        weight, total, squares = table[a], table[a + one], table[a + two]
        rest = table[b + one] - total
        return (
            max(0.0, quadratic_loss(squares, total * total, weight)),
            max(0.0, quadratic_loss(table[b + two] - squares, rest * rest, table[b] - weight)),
        )
    if criterion == CUSTOM:
        return _custom_loss(job, table, own_slot, -1), _custom_loss(job, table, whole, own_slot)
    weight = rest_weight = terms = rest_terms = 0.0
    for c in range(k):
        own = table[a + unsigned(c)]
        rest = max(0.0, table[b + unsigned(c)] - own)
        weight += own
        rest_weight += rest
        if criterion == ERROR:
            terms, rest_terms = max(terms, own), max(rest_terms, rest)
            continue
        terms += own * own if criterion == GINI else x_log_x(own)
        rest_terms += rest * rest if criterion == GINI else x_log_x(rest)
    if criterion == ERROR:
        return weight - terms, rest_weight - rest_terms
    if criterion == ENTROPY:
        return x_log_x(weight) - terms, x_log_x(rest_weight) - rest_terms
    return quadratic_loss(weight, terms, weight), quadratic_loss(
        rest_weight, rest_terms, rest_weight
    )


@part
def losses(job: Job, table: Floats, own_slot: int, whole: int) -> tuple[float, float]:
    """The loss of the rows in `own_slot`, and of the other rows in slot `whole`."""
    return _losses(job, job.criterion, job.channels, table, own_slot, whole)


def _call(typing: Any, address: Any, weights: Any, count: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        data = context.make_array(weights)(context, builder, arguments[1]).data
        kind = ir.FunctionType(ir.DoubleType(), [data.type, arguments[2].type])
        return builder.call(builder.inttoptr(arguments[0], kind.as_pointer()), [data, arguments[2]])

    return numba.float64(address, weights, count), emit


_call_criterion: Callable[[int, Floats, int], float] = intrinsic(_call)


@inner
def _custom_loss(job: Record, table: Floats, slot: int, without: int) -> float:
    k, weight = job.channels, 0.0
    for c in range(k):  # a copy, at the table's end, since the user's function may write to it
        table[c - k] = max(
            0.0, table[slot * k + c] - (table[without * k + c] if without >= 0 else 0.0)
        )
        weight += table[c - k]
    if weight <= 0:
        return 0.0
    impurity = _call_criterion(job.custom, table[len(table) - k :], k)
    job.failed |= not abs(impurity) < np.inf
    return weight * impurity


# A node that is searched has two channels or more. These take the first two without a loop.


@inlined
def weight_of(job: Record, table: Floats, slot: int) -> float:
    cell = slot * job.channels
    weight: float = table[unsigned(cell)]
    if job.classes:
        weight += table[unsigned(cell + 1)]
        for c in range(2, job.channels):
            weight += table[unsigned(cell + c)]
    return weight


@inlined
def add_slots(table: Floats, k: int, to: int, first: int, second: int) -> None:
    to, first, second = to * k, first * k, second * k
    table[unsigned(to)] = table[unsigned(first)] + table[unsigned(second)]
    table[unsigned(to + 1)] = table[unsigned(first + 1)] + table[unsigned(second + 1)]
    for c in range(2, k):
        table[unsigned(to + c)] = table[unsigned(first + c)] + table[unsigned(second + c)]


@inlined
def copy_slot(table: Floats, k: int, to: int, source: int) -> None:
    to, source = to * k, source * k
    table[unsigned(to)], table[unsigned(to + 1)] = (
        table[unsigned(source)],
        table[unsigned(source + 1)],
    )
    for c in range(2, k):
        table[unsigned(to + c)] = table[unsigned(source + c)]


@inlined
def rows_in(job: Record, table: Floats, slot: int) -> float:
    """A slot's weight without class weights: what the `min_samples_*` limits count."""
    k, rows = job.channels, 0.0
    for c in range(k):
        rows += table[unsigned(slot * k + c)] * table[unsigned(UNSCALE * k + c)]
    return rows


@inlined
def at_least(job: Record, rows: float, minimum: float) -> bool:
    return rows >= (minimum - job.tolerance if job.tolerance else minimum * (1 - TIE))


@inlined
def is_perfect(job: Record, loss: float) -> bool:
    """Whether a split leaves nothing for a later feature to improve on."""
    return loss <= job.tie and job.bounded  # type: ignore[no-any-return]


@inlined
def clear_slots(table: Floats, k: int, start: int, end: int) -> None:
    for cell in range(unsigned(start * k), unsigned(end * k)):
        table[cell] = 0.0


@inlined
def add_row(job: Record, table: Floats, slot: int, row: Record, channel: Any, targets: Any) -> None:
    cell = unsigned(slot * job.channels)
    if job.classes:
        table[cell + channel[row.label]] += row.weight
    else:
        add_residual(table, cell, row.weight, targets[row.index] - job.mean)


@inlined
def add_residual(table: Floats, cell: int, weight: float, residual: float) -> None:
    table[cell] += weight
    table[cell + unsigned(1)] += weight * residual
    table[cell + unsigned(2)] += weight * residual * residual
    table[cell + unsigned(3)] += weight * abs(residual)


@inlined
def _sweep(
    job: Record,
    criterion: int,
    k: int,
    monotone: bool,
    table: Floats,
    sides: Floats,
    start: int,
    end: int,
    whole: int,
    minimum: float,
) -> tuple[float, int, int]:
    best, best_slot, cuts, tie = job.to_beat, -1, 0, job.tie
    rows = rows_in(job, table, whole) if minimum else 0.0
    for slot in range(start, end):
        left, right = _losses(job, criterion, k, table, slot, whole)
        sides[unsigned(2 * slot)], sides[unsigned(2 * slot + 1)] = left, right
        if minimum:
            own = rows_in(job, table, slot)
            if not at_least(job, min(own, rows - own), minimum):
                continue
        if monotone:
            right += cost_of_holding(job, table, slot, left + right)
            if right == np.inf:
                continue
        cuts += 1
        if left + right < best - tie:
            best, best_slot = left + right, slot
    return best, best_slot, cuts


@part
def sweep(
    job: Job, table: Floats, sides: Floats, start: int, end: int, whole: int, minimum: float
) -> tuple[float, int, int]:
    """Score the cut after each of some cumulative slots, noting both sides' losses in `sides`.

    Gives the lowest loss among cuts with `minimum` rows a side, its slot (the first on a tie, or
    -1), and how many such cuts there are. A cut must do better than `job.to_beat`.
    """
    # The same code three times over: constants let the compiler unroll the commonest cases.
    criterion, k, monotone = job.criterion, job.channels, job.monotone
    if criterion == GINI and k == 2 and not monotone:
        return _sweep(job, GINI, 2, False, table, sides, start, end, whole, minimum)
    if criterion == SQUARED_ERROR and not monotone:
        return _sweep(job, SQUARED_ERROR, MOMENTS, False, table, sides, start, end, whole, minimum)
    return _sweep(job, criterion, k, monotone, table, sides, start, end, whole, minimum)
