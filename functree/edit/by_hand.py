"""New nodes, in the user's own names and values. They have no rows until `refit`."""

from __future__ import annotations

import math
from collections.abc import Mapping
from numbers import Real
from typing import Any, Literal

import numpy as np

from functree.analysis.spans import CodeSet, Interval
from functree.analysis.where import class_index
from functree.combine import Sum
from functree.edit.conditions import read_condition
from functree.errors import Option, require
from functree.model import Model
from functree.prediction.lowering import held_scores
from functree.schema import Schema
from functree.tree import (
    Categories,
    Leaf,
    Missing,
    Ranges,
    Scores,
    Split,
    Stats,
    Test,
    Threshold,
    Vote,
)


def leaf(model: Model, answer: Any) -> Leaf:
    """A leaf that answers a class, a mapping from classes to probabilities, or a value.

    In a sum it is what the leaf adds to the score, or a mapping from classes to what it adds.
    """
    schema, combine = model.schema, model.combine
    own: Vote | Scores | float
    if isinstance(combine, Sum):
        own = _scores(schema, combine, answer)
    elif schema.classes and isinstance(answer, Mapping):
        own = _vote(by_class(schema, answer))
    elif schema.classes:
        label = class_index(schema, answer)
        own = Vote([float(index == label) for index in range(len(schema.classes))], label)
    else:
        own = _number("a regression leaf's value", answer)
    return Leaf(Stats(0.0, 0.0, own, by_hand=True))


def split(
    model: Model, condition: str, yes: Any, no: Any, *, missing: Literal["yes", "no"] = "no"
) -> Split:
    """A test such as "age <= 20", "city in {Oslo, Turin}" or "income is missing".

    `yes` and `no` are trees, or answers as `leaf` takes them. A missing or unseen value meets no
    condition but "is missing", unless `missing="yes"`.
    """
    require(missing in ("yes", "no"), Option("missing"), "'yes' or 'no'", missing)
    feature, span, negated = read_condition(model.schema, condition)
    sides = [side if isinstance(side, Leaf | Split) else leaf(model, side) for side in (no, yes)]
    test: Test
    # For each outcome, whether it is inside the span.
    match span:
        case _ if not span.has_values:
            test, inside = Missing(feature), [False, True]
        case CodeSet(codes):
            others = set(range(model.schema.features[feature].code_count)) - codes
            test, inside = Categories(feature, [codes, others]), [True, False]
        case Interval(None, upto):
            test, inside = Threshold(feature, upto), [True, False]
        case Interval(float(above), math.inf):
            test, inside = Threshold(feature, above), [False, True]
        case Interval(float(above), upto):
            test, inside = Ranges(feature, [above, upto]), [False, True, False]
    met = [own != negated for own in inside]
    default = 1 if isinstance(test, Missing) else met.index(missing == "yes")
    usual = max(sides, key=lambda side: side.stats.weight).stats.answer
    return Split(test, [sides[own] for own in met], default, Stats(0.0, 0.0, usual, by_hand=True))


def by_class(schema: Schema, given: Mapping[Any, Any], otherwise: float = 0.0) -> list[float]:
    """A number for each class, from a mapping of some of them."""
    numbers = [otherwise] * len(schema.classes)
    for label, number in given.items():
        numbers[class_index(schema, label)] = _number(f"the number for {label!r}", number)
    return numbers


def _vote(shares: list[float]) -> Vote:
    sound = min(shares) >= 0 and abs(sum(shares) - 1) < 0.02
    require(sound, "a leaf's probabilities", "0 or more, and add up to 1", shares)
    return Vote([share / sum(shares) for share in shares], shares.index(max(shares)))


def _scores(schema: Schema, combine: Sum, answer: Any) -> Scores | float:
    if len(combine.base) == 1:
        scores = [_number("in a sum, what a leaf adds to the score", answer)]
    else:
        what = "a mapping from classes to what it adds to their scores"
        require(isinstance(answer, Mapping), "in this sum, a leaf's answer", what, answer)
        scores = by_class(schema, answer)
    return held_scores(np.array(scores) * combine.divisor, combine.arithmetic)


def _number(what: str, value: Any) -> float:
    finite = isinstance(value, Real) and not isinstance(value, bool) and math.isfinite(value)
    require(finite, what, "a finite number", value)
    return float(value)
