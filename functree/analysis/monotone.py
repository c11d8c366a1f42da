"""Whether a tree's answer moves only one way as a feature grows."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from typing import Any, Literal, TypeAlias, get_args

import numpy as np
from attrs import frozen

from functree.analysis.overlay import overlay
from functree.analysis.regions import Region, only_tree, reachable, user_row
from functree.analysis.spans import beside
from functree.analysis.where import Where, feature_index, region_where
from functree.analysis.wording import answer_of, cell_text, label_text, row_text
from functree.errors import FunctreeError, suggestion
from functree.model import Model
from functree.schema import Label, Schema
from functree.tree import Leaf, Ranges, Split, Stats, Threshold, Tree, Vote, branch

Direction: TypeAlias = Literal["increasing", "decreasing"]
Row: TypeAlias = dict[str, Any]


@frozen
class Change:
    """Two rows that differ only in `feature`, the smaller first, and their answers."""

    feature: str
    rows: tuple[Row, Row]
    answers: tuple[Label, Label]

    def __str__(self) -> str:
        (low, high), (before, after) = self.rows, map(cell_text, self.answers)
        return (
            f"from {before} to {after} when {label_text(self.feature)} in {row_text(low)} "
            f"becomes {cell_text(high[self.feature])}"
        )


@frozen(repr=False)
class Monotonicity:
    """True if the answer keeps to one direction: the one `wanted`, if any was."""

    wanted: Direction | None
    rise: Change | None
    fall: Change | None

    @property
    def counterexample(self) -> tuple[Row, Row] | None:
        """Two rows that go the wrong way. If either way would do, the two that fall."""
        match self.wanted:
            case "increasing":
                change = self.fall
            case "decreasing":
                change = self.rise
            case None:
                change = self.rise and self.fall
        return change.rows if change else None

    def __bool__(self) -> bool:
        return self.counterexample is None

    def __repr__(self) -> str:
        if self:
            return "increasing" if self.rise else "decreasing" if self.fall else "constant"
        changes = [f"rises {self.rise}"] * (self.wanted != "increasing")
        changes += [f"falls {self.fall}"] * (self.wanted != "decreasing")
        return f"not {self.wanted or 'monotone'}: the answer {', and '.join(changes)}"


def is_monotone(
    model: Model,
    feature: str,
    direction: Direction | None = None,
    *,
    label: Label | None = None,
    where: Where | None = None,
) -> Monotonicity:
    """Whether the answer never falls, or never rises, as `feature` grows and all else is fixed.

    Classes are taken in their sorted order. With `label`, the answer is that class's probability.
    """
    schema, tree = model.schema, only_tree(model)
    index, within = feature_index(schema, feature), region_where(schema, where)
    if schema.features[index].kind == "category":
        raise FunctreeError(f"{feature!r} holds categories, which have no order")
    if direction not in (None, *get_args(Direction)):
        raise FunctreeError(
            f"no direction {direction!r}: {suggestion(direction, get_args(Direction))}"
        )
    measure = _measure(schema, label)
    changes: dict[bool, Change] = {}
    for region, values, low, high in _neighbours(tree, index, within):
        before, after = measure(low.stats), measure(high.stats)
        if before != after and (before < after) not in changes:
            first, second = (_plain_row(tree, within, region, index, x) for x in values)
            changes[before < after] = Change(feature, (first, second), (before, after))
            if len(changes) == 2:
                break
    return Monotonicity(direction, changes.get(True), changes.get(False))


def _measure(schema: Schema, label: Label | None) -> Callable[[Stats], Any]:
    if label is None:
        return lambda stats: answer_of(schema, stats)
    if label not in schema.classes:
        hint = suggestion(label, schema.classes) if schema.classes else "it is a regression"
        raise FunctreeError(f"the model has no class {label!r}: {hint}")
    place = schema.classes.index(label)
    return lambda stats: isinstance(stats.answer, Vote) and stats.answer.proportions[place]


def _neighbours(
    tree: Tree, index: int, within: Region
) -> Iterator[tuple[Region, tuple[float, float], Leaf, Leaf]]:
    """Leaves that touch across a cut. An order that holds between neighbours holds throughout."""
    schema = within.schema
    for node, _, region in reachable(tree, within):
        match node:
            case Split(Threshold(feature, value)) if feature == index:
                cuts: tuple[float, ...] = (value,)
            case Split(Ranges(feature, cuts)) if feature == index:
                pass
            case _:
                continue
        for cut in cuts:
            low, high = cut, beside(cut, math.inf, schema.precision)
            if schema.features[index].kind == "date":
                low, high = float(np.floor(low)), float(np.ceil(high))
            if low < high and low in region.span(index) and high in region.span(index):
                for part, below, above in overlay(
                    node, node, region, ({index: low}, {index: high})
                ):
                    yield part, (low, high), below, above


def _plain_row(node: Tree, within: Region, others: Region, index: int, x: float) -> Row:
    """A row of `others` that reaches the same leaf as `x` does, with a rounder value than `x`."""
    point = others.point()
    point[index] = x
    while isinstance(node, Split):
        child = branch(node, point[node.test.feature])
        within, node = within.divide(node)[child] or within, node.children[child]
    point[index] = within.span(index).example(within.schema.precision)
    return user_row(within.schema, point)
