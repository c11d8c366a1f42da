"""Strategies for any well-formed tree, not only those that a learner would grow."""

from __future__ import annotations

import math
from collections.abc import Collection, Sequence
from functools import cache
from typing import Literal

import numpy as np
from attrs import evolve
from hypothesis import strategies as st

from functree.schema import DateUnit, Feature, Schema
from functree.tree import (
    Categories,
    Leaf,
    Missing,
    Ranges,
    Split,
    Stats,
    Test,
    Threshold,
    Tree,
    Vote,
)

TESTS: tuple[type[Test], ...] = (Threshold, Categories, Ranges, Missing)
# About 270 years: a date this far from any of the epochs still fits a `datetime`.
DATE_SPANS = {"D": 10**5, "s": 10**10, "ms": 10**13, "us": 2**52}


@cache
def numbers(
    precision: str, extreme: bool = True, unit: DateUnit | None = None
) -> st.SearchStrategy[float]:
    """Values of a number, or of a date in `unit`s, at a precision. Small ones recur often."""
    halves = st.integers(-8, 8).map(lambda count: count / 2)
    if unit:
        span = DATE_SPANS[unit]
        far = st.integers(-span, span).map(lambda x: float(np.array(x, precision)))
        return halves | far
    width: Literal[32, 64] = 32 if precision == "float32" else 64
    if not extreme:
        return halves | st.floats(-1e6, 1e6, allow_subnormal=False, width=width)
    limits = np.finfo(precision)
    sizes = (math.inf, 0.0, limits.max, limits.smallest_subnormal, limits.smallest_normal)
    edges = st.sampled_from([sign * float(size) for size in sizes for sign in (1, -1)])
    return halves | edges | st.floats(allow_nan=False, width=width)


def _applies(test: type[Test], feature: Feature) -> bool:
    return test is Missing or (test is Categories) == (feature.kind == "category")


@st.composite
def _tests(
    draw: st.DrawFn, schema: Schema, choices: Sequence[tuple[type[Test], int]], extreme: bool
) -> tuple[Test, int]:
    """A test, and how many outcomes it has."""
    test, index = draw(st.sampled_from(choices))
    feature = schema.features[index]
    if test is Missing:
        return Missing(index), 2
    if test is Categories:
        arity = draw(st.integers(2, 4))
        # A code whose place is `arity` is in no group.
        places = [draw(st.integers(0, arity)) for _ in range(feature.code_count)]
        groups = [[code for code, at in enumerate(places) if at == i] for i in range(arity)]
        return Categories(index, groups), arity
    values = numbers(schema.precision, extreme, feature.unit)
    if test is Threshold:
        return Threshold(index, draw(values)), 2
    cuts = sorted(draw(st.lists(values, min_size=1, max_size=3, unique=True)))
    return Ranges(index, cuts), len(cuts) + 1


def _voting(counts: Sequence[float]) -> Stats:
    weight = float(sum(counts))
    shares = [count / weight for count in counts]
    gini = max(0.0, 1 - sum(share * share for share in shares))
    return Stats(weight, gini, Vote(shares, shares.index(max(shares))))


@st.composite
def _leaves(draw: st.DrawFn, classes: int, extreme: bool) -> Leaf:
    if not classes:
        largest = 1e38 if extreme else 1e6
        values = st.integers(-4, 4).map(float) | st.floats(-largest, largest)
        return Leaf(Stats(float(draw(st.integers(1, 9))), 0.0, draw(values)))
    counts = [0] * classes
    for label in draw(st.lists(st.integers(0, classes - 1), min_size=1, max_size=5)):
        counts[label] += 1
    return Leaf(_voting(counts))


def _joined(parts: Sequence[Stats]) -> Stats:
    """The statistics of the rows of all the parts together."""
    weights = np.array([part.weight for part in parts])
    if votes := [part.answer.proportions for part in parts if isinstance(part.answer, Vote)]:
        return _voting(np.rint(weights @ np.array(votes)).tolist())
    means = np.array([part.answer for part in parts])
    mean = float(np.average(means, weights=weights))
    spreads = np.array([part.impurity for part in parts]) + (means - mean) ** 2
    return Stats(float(weights.sum()), float(np.average(spreads, weights=weights)), mean)


def trees(
    schema: Schema,
    *,
    max_depth: int = 4,
    tests: Collection[type[Test]] = TESTS,
    extreme_values: bool = True,
) -> st.SearchStrategy[Tree]:
    """Trees over a schema, with tied votes, empty leaves and branches that no row can reach.

    With `extreme_values`, thresholds may be infinite, subnormal or as large as the precision goes.
    """
    choices = [
        (test, index)
        for test in tests
        for index, feature in enumerate(schema.features)
        if _applies(test, feature)
    ]
    leaves = _leaves(len(schema.classes), extreme_values)
    if not (choices and max_depth):
        return leaves
    return _subtrees(leaves, _tests(schema, choices, extreme_values), max_depth, is_root=True)


@st.composite
def _subtrees(
    draw: st.DrawFn,
    leaves: st.SearchStrategy[Leaf],
    tests: st.SearchStrategy[tuple[Test, int]],
    room: int,
    is_root: bool = False,
) -> Tree:
    # Hypothesis favours the first choice, and a root that is a leaf tests little.
    if not draw(st.sampled_from([True] * 11 + [False] if is_root else [False] + [True] * room)):
        return draw(leaves)
    (test, arity), below = draw(tests), _subtrees(leaves, tests, room - 1)
    children = [draw(below) for _ in range(arity)]
    empty = draw(st.sampled_from([None] * 4 * arity + list(range(arity))))
    stats = _joined([child.stats for i, child in enumerate(children) if i != empty])
    if empty is not None:
        children[empty] = Leaf(evolve(stats, weight=0.0, impurity=0.0))
    default = 1 if isinstance(test, Missing) else draw(st.integers(0, arity - 1))
    return Split(test, children, default, stats)
