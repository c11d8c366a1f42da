"""How a model's trees make one answer, and how its probabilities make a label.

    Combine  = Single | Votes(resolution) | Mean | Sum(base, link, arithmetic)
    Decision = Cutoff(label, threshold) | Costs(costs)

`prediction/lowering.py` gives each its meaning, once for every back end.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import Literal, TypeAlias

from attrs import field, frozen

Arithmetic: TypeAlias = Literal["whole", "float32", "float64"]
Link: TypeAlias = Literal[
    "identity", "logistic", "softmax", "exp", "softplus", "square", "step", "isolation"
]

# The least power of two that keeps a probability within 1e-5 of the mean proportion.
RESOLUTION = 2**17


def _numbers(values: float | Iterable[float]) -> tuple[float, ...]:
    each = values if isinstance(values, Iterable) else [values]
    return tuple(float(value) + 0.0 for value in each)  # adding zero makes -0.0 into 0.0


@frozen
class Single:
    """One tree, whose leaf is the answer."""


@frozen
class Votes:
    """Each leaf divides `resolution` whole votes among the classes, by its proportions."""

    resolution: int = RESOLUTION


@frozen
class Mean:
    """The mean of the leaves' values or proportions, added in tree order in float64."""


@frozen
class Sum:
    """A score for each number in `base`: that plus the leaves' amounts, over `divisor`.

    The answer is `link` of `gain` times the scores. Two classes with one score between them give
    the second class where it is above `cut`.
    """

    base: tuple[float, ...] = field(default=(0.0,), converter=_numbers)
    link: Link = "identity"
    arithmetic: Arithmetic = "float64"
    divisor: float = field(default=1.0, converter=float, kw_only=True)
    gain: float = field(default=1.0, converter=float, kw_only=True)
    cut: float = field(default=0.0, converter=float, kw_only=True)


Combine: TypeAlias = Single | Votes | Mean | Sum


@frozen
class Cutoff:
    """Of two classes, that with index `label` where its probability is at least `threshold`."""

    label: int
    threshold: float = field(converter=float)


@frozen
class Costs:
    """The class that it would cost most to miss: its probability times its entry in `costs`."""

    costs: tuple[float, ...] = field(converter=_numbers)


Decision: TypeAlias = Cutoff | Costs


def vector_width(classes: int, combine: Combine | None) -> int:
    """The length of each node's `Vote` or `Scores`, or 0 where it holds a plain number."""
    if isinstance(combine, Sum):
        return len(combine.base) if len(combine.base) > 1 else 0
    return classes


def miss_costs(decision: Decision) -> tuple[float, ...]:
    """What it costs to miss each class. A threshold is a pair of costs."""
    if isinstance(decision, Costs):
        return decision.costs
    own, other = max(1 - decision.threshold, 2.0**-54), decision.threshold
    return (other, own) if decision.label else (own, other)
