"""Strategies for whole models: every way of combining trees, with and without a decision."""

from __future__ import annotations

from collections.abc import Collection
from typing import Any, get_args

from attrs import evolve
from hypothesis import strategies as st

from functree.checks.combine import links_for
from functree.combine import (
    RESOLUTION,
    Arithmetic,
    Combine,
    Costs,
    Cutoff,
    Decision,
    Mean,
    Single,
    Sum,
    Votes,
)
from functree.model import Model
from functree.schema import Schema
from functree.testing.schema_strategies import schemas
from functree.testing.tree_strategies import TESTS, trees
from functree.tree import Leaf, Scores, Split, Stats, Test, Tree, fold

COMBINES: tuple[type[Combine], ...] = (Single, Votes, Mean, Sum)


@st.composite
def models(
    draw: st.DrawFn,
    /,
    schema: Schema | None = None,
    *,
    min_trees: int = 1,
    max_trees: int = 3,
    max_depth: int = 4,
    tests: Collection[type[Test]] = TESTS,
    extreme_values: bool = True,
    combines: Collection[type[Combine]] | None = None,
    decisions: bool = False,
    **schema_options: Any,
) -> Model:
    """Models over `schema`, or else over any of `schemas(**schema_options)`.

    They are trees and forests as a learner combines them, or else combined in one of the ways in
    `combines`, such as `COMBINES`. With `decisions`, some of the classifiers have one.
    """
    if schema and schema_options:
        raise TypeError(f"{', '.join(schema_options)} cannot be given together with a schema")
    schema = schema or draw(schemas(**schema_options))
    classes, most = len(schema.classes), max(min_trees, max_trees)
    fits = {Single: min_trees == 1, Votes: classes and most > 1, Mean: most > 1, Sum: classes != 1}
    kind: type[Combine]
    if combines is None:
        kind, least = Votes if classes else Mean, min_trees
    else:
        kind = draw(st.sampled_from(list(combines)).filter(fits.__getitem__))
        least, most = max(min_trees, 1 + (kind in (Votes, Mean))), 1 if kind is Single else most
    each = trees(schema, max_depth=max_depth, tests=tests, extreme_values=extreme_values)
    forest = draw(st.lists(each, min_size=least, max_size=most))
    combine: Combine | None = Mean() if kind is Mean else None
    if kind is Votes and len(forest) > 1:
        combine = Votes(draw(st.sampled_from([RESOLUTION, 1024, 255, 7, 1, 2**39])))
    elif kind is Sum:
        combine = draw(_sums(classes, extreme_values))
        forest = [_scored(draw, tree, combine, extreme_values) for tree in forest]
    on_their_own = isinstance(combine, Sum) and combine.link != "softmax" and combine.base[1:]
    decides = decisions and classes and not on_their_own
    return Model(schema, forest, combine, draw(_decisions(classes)) if decides else None)


def _amounts(arithmetic: Arithmetic, extreme: bool) -> st.SearchStrategy[float]:
    """Small whole numbers recur, so that totals tie."""
    small = st.integers(-4, 4).map(float)
    if arithmetic == "whole":
        wide = st.integers(-(2**40), 2**40) if extreme else st.integers(-30_000, 30_000)
        return small | st.integers(-127, 127).map(float) | wide.map(float)
    width: Any = 32 if arithmetic == "float32" else 64
    usual = small | st.floats(-8, 8, allow_subnormal=False, width=width)
    return usual | st.floats(-(2.0**100), 2.0**100, width=width) if extreme else usual


@st.composite
def _sums(draw: st.DrawFn, classes: int, extreme: bool) -> Sum:
    outputs = draw(st.sampled_from([1, 1, 2])) if classes == 2 else max(classes, 1)
    arithmetic = draw(st.sampled_from(get_args(Arithmetic)))
    link = draw(st.sampled_from(links_for(classes, outputs)))
    return Sum(
        [draw(_amounts(arithmetic, extreme)) for _ in range(outputs)],
        link,
        arithmetic,
        divisor=draw(st.sampled_from([1, 3, 16] + [41.7, 0.3] * (arithmetic != "float32"))),
        gain=1 if link == "identity" else draw(st.sampled_from([1, 1, 2, 0.7])),
        cut=draw(st.sampled_from([0, 0, 1, -5e-324, 0.3])) if outputs < classes else 0,
    )


def _scored(draw: st.DrawFn, tree: Tree, combine: Sum, extreme: bool) -> Tree:
    """The tree with scores for answers. As in boosting, it may speak for one class alone."""
    outputs, amounts = range(len(combine.base)), _amounts(combine.arithmetic, extreme)
    own = draw(st.sampled_from([outputs, *([output] for output in outputs)]))

    def holding(stats: Stats, scores: list[float]) -> Stats:
        return evolve(stats, impurity=0.0, answer=Scores(scores) if scores[1:] else scores[0])

    def leaf(node: Leaf) -> tuple[Tree, list[float]]:
        scores = [draw(amounts) + 0.0 if output in own else 0.0 for output in outputs]
        return Leaf(holding(node.stats, scores)), scores

    def split(node: Split, below: tuple[tuple[Tree, list[float]], ...]) -> tuple[Tree, list[float]]:
        weighed = [(child.stats.weight / node.stats.weight, scores) for child, scores in below]
        means = [sum(share * scores[i] for share, scores in weighed) + 0.0 for i in outputs]
        children = tuple(child for child, _ in below)
        return Split(node.test, children, node.default, holding(node.stats, means)), means

    return fold(tree, leaf, split)[0]


def _decisions(classes: int) -> st.SearchStrategy[Decision | None]:
    cost = st.sampled_from([1.0, 1.0, 2.0, 3.0, 0.1]) | st.floats(1e-3, 1e3)
    costs = st.lists(cost, min_size=classes, max_size=classes).map(Costs)
    threshold = st.sampled_from([0.5, 0.25, 1 / 3, 0.05, 1.0]) | st.floats(1e-9, 1)
    cutoffs = st.builds(Cutoff, st.integers(0, 1), threshold) if classes == 2 else st.nothing()
    return st.none() | costs | cutoffs
