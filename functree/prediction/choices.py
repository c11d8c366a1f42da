"""How a label is chosen: from the leaf or from the totals, and never through a link.

A `Decision` speaks of probabilities. These say the same in terms that every back end computes
exactly.
"""

from __future__ import annotations

import math
from bisect import bisect_left
from collections.abc import Callable
from fractions import Fraction
from typing import Any, TypeAlias

import numpy as np
from attrs import frozen
from numpy.typing import NDArray

from functree import limits
from functree.arrays import flat
from functree.arrays.flat import Floats
from functree.combine import Arithmetic, Costs, Cutoff, Decision


@frozen(eq=False)
class ByLeaf:
    """The label of the one leaf reached. `labels` has one for every node."""

    labels: flat.Ints


@frozen
class Above:
    """Of two classes, `label` where the total of `output` is above `cut`, which may be infinite."""

    output: int
    cut: float
    label: int


@frozen
class Largest:
    """The first class with the largest `total / divisor`, times its factor or plus its offset.

    Each step rounds to the model's arithmetic. In whole numbers the divisor is 1, and nothing
    passes 2^53. There are never both factors and offsets.
    """

    divisor: float = 1.0
    factors: tuple[float, ...] = ()
    offsets: tuple[float, ...] = ()


Choice: TypeAlias = ByLeaf | Above | Largest


def chosen(choice: Above | Largest, totals: NDArray[Any]) -> NDArray[np.intp]:
    """Each row's class index, from totals that have the type of their arithmetic."""
    if isinstance(choice, Above):
        above = totals[:, choice.output] > choice.cut
        return (above if choice.label else ~above).astype(np.intp)
    if choice.divisor != 1:
        totals = totals / choice.divisor
    if choice.factors:
        totals = totals * np.array(choice.factors, totals.dtype)
    if choice.offsets:
        totals = totals + np.array(choice.offsets, totals.dtype)
    if totals.shape[1] == 2:  # many times faster than argmax
        return (totals[:, 1] > totals[:, 0]).astype(np.intp)
    return np.asarray(totals.argmax(axis=1))


def decided(decision: Decision | None, probabilities: Floats) -> NDArray[np.intp]:
    """Each row's class index, as a decision defines it."""
    match decision:
        case Cutoff(label, threshold):
            return np.where(probabilities[:, label] >= threshold, label, 1 - label)
        case Costs(costs):
            probabilities = probabilities * costs
    return np.asarray(probabilities.argmax(axis=1))


def node_labels(nodes: flat.Nodes, classes: int, decision: Decision | None) -> flat.Ints:
    """The class that each node of a lone tree would answer as a leaf."""
    own = nodes.answer if decision is None else decided(decision, flat.proportions(nodes, classes))
    return own.astype(np.int32)


def last_total_before(holds: Callable[[float], Any], arithmetic: Arithmetic) -> float:
    """The greatest total at which something is false that is true of all greater ones."""
    whole, word = arithmetic == "whole", np.int32 if arithmetic == "float32" else np.int64
    top = limits.WHOLE_TOTAL if whole else int(np.array(np.finfo(arithmetic).max).view(word))

    def number(rank: int) -> float:
        """Floats are in the order of their bits."""
        return math.copysign(
            rank if whole else np.array(abs(rank), word).view(arithmetic).item(), rank
        )

    with np.errstate(all="ignore"):
        # A range holds too few numbers for both signs at once.
        start = -top if holds(0.0) else 1
        first = start + bisect_left(range(start, start + top), True, key=lambda r: holds(number(r)))
    return -math.inf if first == -top else math.inf if first > top else number(first - 1)


def whole_factors(costs: tuple[float, ...], most: int) -> tuple[float, ...]:
    """Whole numbers up to `most` in the costs' ratios: small ones, if the ratios are simple."""
    ratios = [cost / max(costs) for cost in costs]
    simple = [Fraction(ratio).limit_denominator(most) for ratio in ratios]
    scale = min(math.lcm(*(ratio.denominator for ratio in simple)), most)
    return tuple(float(max(round(ratio * scale), 1)) for ratio in ratios)
