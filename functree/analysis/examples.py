"""Rows that stand for a region, with values that a reader would think ordinary."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from attrs import frozen

from functree.analysis.cuts import cuts_by_feature
from functree.analysis.regions import Region, user_row
from functree.analysis.spans import Interval, rounded
from functree.analysis.wording import cell_text, label_text, row_text
from functree.data.matching import needed_features
from functree.model import Model


def example_row(region: Region, models: Sequence[Model]) -> dict[str, Any]:
    """A row of the region, near the middle of the models' thresholds wherever it can be.

    A feature that nothing tests or narrows is left missing.
    """
    usual = {k: x for model in reversed(models) for k, x in model.derived(_usual).items()}
    point = [math.nan] * len(region.schema.features)
    for feature in usual.keys() | region.spans.keys():
        span, x = region.span(feature), usual.get(feature, math.nan)
        point[feature] = x if x == x and x in span else span.example(region.schema.precision)
    return user_row(region.schema, point)


def _usual(model: Model) -> dict[int, float]:
    """For each feature that is tested, a round number by its median threshold, or else NaN."""
    schema, cuts = model.schema, cuts_by_feature(model)
    usual = dict.fromkeys(np.flatnonzero(needed_features(model)).tolist(), math.nan)
    for feature in usual:
        if len(own := cuts[feature][np.isfinite(cuts[feature])]):
            middle, whole = float(own[len(own) // 2]), schema.features[feature].kind == "date"
            spread = float(own[-1]) / 2 - float(own[0]) / 2 or abs(middle)
            near = Interval(middle - spread / 2, middle).example(schema.precision)
            whole = whole or bool(schema.features[feature].whole)
            value = middle if near != near else near
            usual[feature] = rounded(round(middle) if whole else value, schema.precision)
    return usual


@frozen
class Change:
    """Two rows and their answers. `context` is what the rows share that matters to those."""

    rows: tuple[dict[str, Any], dict[str, Any]]
    answers: tuple[Any, Any]
    context: dict[str, Any]

    @property
    def changes(self) -> dict[str, tuple[Any, Any]]:
        first, second = self.rows
        return {name: (old, second[name]) for name, old in first.items() if old != second[name]}

    def __str__(self) -> str:
        before, after = map(answer_text, self.answers)
        given = f", given {row_text(self.context)}" if self.context else ""
        return f"from {before} to {after} when {changes_text(self.changes)}{given}"


def change_of(
    region: Region, first: dict[str, Any], second: dict[str, Any], answers: Any
) -> Change:
    shared = {name: x for name, x in region.narrowed(first).items() if x == second[name]}
    return Change((first, second), answers, shared)


def changes_text(changes: Mapping[str, tuple[Any, Any]]) -> str:
    return " and ".join(
        f"{label_text(name)} goes from {cell_text(old)} to {cell_text(new)}"
        for name, (old, new) in changes.items()
    )


def answer_text(answer: Any) -> str:
    return row_text(answer) if isinstance(answer, dict) else cell_text(answer)
