"""Checks of how a model's trees combine, and of its decision."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import get_args

import numpy as np

from functree import limits
from functree.arrays import flat
from functree.checks.plain import check_choice, is_exact
from functree.combine import Arithmetic, Combine, Costs, Cutoff, Link, Mean, Single, Sum, Votes
from functree.errors import FunctreeError, require


def links_for(classes: int, outputs: int) -> tuple[Link, ...]:
    """The links that make a value, or probabilities, of this many scores."""
    if outputs > 1:
        return "softmax", "logistic", "identity"
    if classes:
        return "logistic", "step", "isolation", "identity"
    return "identity", "logistic", "exp", "softplus", "square"


def check_combine(combine: object, classes: int, trees: int) -> None:
    require(trees > 0, "the number of trees", "1 or more", trees)
    limits.require_at_most(trees, limits.TREES, "trees")
    match combine:
        case Single():
            require(trees == 1, "the number of trees in a Single", "1", trees)
        case Votes(resolution):
            positive = type(resolution) is int and resolution > 0
            require(positive, "resolution", "a positive int", resolution)
            limits.require_at_most(resolution, limits.RESOLUTION, "votes a leaf")
            require(classes, "a regression's combine", "Single, Mean or Sum", combine)
        case Sum():
            _check_sum(combine, classes)
        case _:
            known = isinstance(combine, Mean | None)
            require(known, "combine", "Single, Votes, Mean or Sum", combine)


def _check_sum(combine: Sum, classes: int) -> None:
    check_choice(combine.arithmetic, get_args(Arithmetic), "arithmetic")
    base, arithmetic = combine.base, combine.arithmetic
    require(classes != 1, "the number of classes in a Sum", "0, or 2 or more", classes)
    lengths = {0: (1,), 2: (1, 2)}.get(classes, (classes,))
    require(len(base) in lengths, "the length of base", " or ".join(map(str, lengths)), len(base))
    check_choice(combine.link, links_for(classes, len(base)), "this sum's link")
    fits = np.isfinite(base).all() and is_exact(base, arithmetic).all()
    require(fits, "base", f"finite {arithmetic} numbers", base)
    for name, value in (("divisor", combine.divisor), ("gain", combine.gain)):
        require(1e-300 <= value <= 1e300, name, "above 0 and finite", value)
    if arithmetic == "float32":
        require(is_exact(combine.divisor, arithmetic), "divisor", "a float32", combine.divisor)
    require(not math.isnan(combine.cut), "cut", "a number", combine.cut)
    if len(base) != classes - 1:
        require(not combine.cut, "cut", "0 unless two classes share one score", combine.cut)
    if combine.link == "identity":
        require(combine.gain == 1, "the identity link's gain", "1", combine.gain)


def check_totals(combine: Combine | None, forest: Sequence[flat.Nodes]) -> None:
    """Check that no sum can overflow its arithmetic, or a whole one be rounded."""
    if not isinstance(combine, Sum):
        return
    largest = np.abs(combine.base)
    with np.errstate(over="ignore"):
        for nodes in forest:
            _, outputs, amounts = flat.leaf_amounts(nodes, len(largest) > 1)
            own = np.zeros(len(largest))
            np.maximum.at(own, outputs, abs(amounts))
            largest = largest + own
    whole = combine.arithmetic == "whole"
    room = float(np.finfo("float64" if whole else combine.arithmetic).max) / 2
    limit = min(room * min(combine.divisor, 1), limits.WHOLE_TOTAL - 1 if whole else room)
    if (reach := largest.max()) > limit:
        raise FunctreeError(
            f"a total could reach {reach:g}, which {combine.arithmetic} arithmetic cannot hold"
        )


def check_decision(decision: object, classes: int, combine: Combine | None) -> None:
    if decision is None:
        return
    require(isinstance(decision, Cutoff | Costs), "decision", "a Cutoff, Costs or None", decision)
    if not classes:
        raise FunctreeError("a regression has no classes to decide between")
    if isinstance(combine, Sum) and combine.link != "softmax" and len(combine.base) > 1:
        raise FunctreeError(
            "this model scores each class on its own, so no decision between them is exact"
        )
    match decision:
        case Cutoff(label, threshold):
            require(classes == 2, "the number of classes under a threshold", "2", classes)
            check_choice(label, (0, 1), "the index of a threshold's class")
            require(0 < threshold <= 1, "a threshold", "above 0 and at most 1", threshold)
        case Costs(costs):
            require(len(costs) == classes, "the number of costs", str(classes), len(costs))
            sound = all(1e-30 <= cost <= 1e30 for cost in costs)
            require(sound, "each cost", "from 1e-30 to 1e30", costs)
