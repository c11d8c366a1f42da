"""The part of the input space that reaches a node."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from attrs import evolve, field, frozen

from functree.analysis.spans import Span, divide, rounded, whole_span
from functree.analysis.wording import Condition, condition, number_text
from functree.data.inputs import input_row, user_value
from functree.errors import FunctreeError
from functree.model import Model
from functree.runtime.collector import collector_paused
from functree.schema import Schema
from functree.tree import Leaf, Split, Tree, walk


@frozen
class Region:
    """The rows whose features lie in their `spans`. A feature with no span may be anything."""

    schema: Schema = field(repr=False)
    spans: Mapping[int, Span] = field(factory=dict, hash=False)

    def span(self, feature: int) -> Span:
        if feature in self.spans:
            return self.spans[feature]
        return whole_span(self.schema.features[feature])

    def with_span(self, feature: int, span: Span) -> Region:
        return Region(self.schema, {**self.spans, feature: span})

    def without_missing(self) -> Region:
        """The rows that have a value for every feature that can have one here."""
        spans = map(self.span, range(len(self.schema.features)))
        present = {i: evolve(span, missing=not span.has_values) for i, span in enumerate(spans)}
        return Region(self.schema, present)

    def divide(self, split: Split) -> list[Region | None]:
        """The part of this region that each child takes, or None where no row can go."""
        feature = split.test.feature
        parts = divide(self.span(feature), split)
        return [self.with_span(feature, part) if part else None for part in parts]

    def branch_regions(self, split: Split) -> list[tuple[Region, Tree]]:
        """The children that some row reaches, each after its part of this region."""
        pairs = zip(self.divide(split), split.children, strict=True)
        return [(part, child) for part, child in pairs if part]

    def point(self) -> list[float]:
        """One row of the region as a tree sees it: numbers, category codes and NaN."""
        features = self.schema.features
        values = [math.nan if f.kind == "category" and not f.codes else 0.0 for f in features]
        for feature, span in self.spans.items():
            values[feature] = span.example(self.schema.precision)
        return values

    def example(self) -> dict[str, Any]:
        """One row of the region in the user's own names and values."""
        return user_row(self.schema, self.point())

    def narrowed(self, row: Mapping[str, Any]) -> dict[str, Any]:
        """A row's values for the features that this region narrows."""
        names = (self.schema.names[index] for index in self._narrowed())
        return {name: row[name] for name in names}

    def _narrowed(self) -> list[int]:
        features = self.schema.features
        return [i for i, s in self.spans.items() if not s.missing or s != whole_span(features[i])]

    def __contains__(self, row: Any) -> bool:
        point = input_row(self.schema, row)
        precision = self.schema.precision
        return all(rounded(point[i], precision) in span for i, span in self.spans.items())

    def conditions(self, *, show_missing: bool = False) -> tuple[Condition, ...]:
        """One for each feature that is narrowed, in the order that they were first tested."""
        return tuple(
            condition(self.schema, index, self.spans[index], None, show_missing)
            for index in self._narrowed()
        )

    def __str__(self) -> str:
        return " and ".join(map(str, self.conditions())) or "any row"


def user_row(schema: Schema, point: Sequence[float]) -> dict[str, Any]:
    """A point in the user's values. A float32 near 0.1 is given as 0.1, which rounds back to it."""
    return {
        f.name: user_value(f, float(number_text(x, schema.precision)) if f.kind == "number" else x)
        for f, x in zip(schema.features, point, strict=True)
    }


class Visit(NamedTuple):
    """A node, its place in preorder (as in `model.nodes`), and the rows that reach it."""

    node: Tree
    place: int
    region: Region


def reachable(tree: Tree, within: Region) -> Iterator[Visit]:
    """In preorder, every node that some row of `within` reaches."""
    place = 0
    pending: list[tuple[Tree, Region | None]] = [(tree, within)]
    while pending:
        node, region = pending.pop()
        if region is None:
            place += sum(1 for _ in walk(node))
            continue
        yield Visit(node, place, region)
        place += 1
        if isinstance(node, Split):
            pending.extend(zip(node.children[::-1], region.divide(node)[::-1], strict=True))


@collector_paused()
def regions(model: Model) -> tuple[tuple[Region, Leaf], ...]:
    """Each leaf that a row can reach, with its region. Every input is in exactly one of them."""
    if len(model.trees) > 1:
        raise FunctreeError(
            f"regions are those of one tree, and this model has {len(model.trees):,}: "
            "ask outcomes or bounds, or take Model(model.schema, [model.trees[0]])"
        )
    visits = reachable(model.tree, Region(model.schema))
    return tuple((region, node) for node, _, region in visits if isinstance(node, Leaf))
