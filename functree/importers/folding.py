"""Questions about what a step of preprocessing makes, as questions about what it is given."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from attrs import evolve
from numpy.typing import NDArray

from functree.errors import FunctreeError
from functree.importers.bisection import last_where
from functree.importers.questions import (
    GAP,
    Cuts,
    Questions,
    is_gap,
    is_whole,
    missing_at,
    tabulated,
    widened,
)
from functree.schema import Precision


def before_rising(
    questions: list[Questions],
    transform: Callable[[NDArray[Any]], Any],
    columns: int,
    precision: Precision,
) -> list[Questions]:
    """Before a step that never lowers a column as its input rises, and leaves NaN as it is.

    Rounding keeps that order, so each cut has a last input that stays at or below it.
    """
    ordered = [asked for asked in questions if isinstance(asked, Cuts)]
    if len(ordered) < len(questions):
        raise FunctreeError("cannot fold a scaler whose results are then read as categories")
    parts: list[list[Any]] = [[np.zeros(1)] for _ in range(columns)]
    for asked in ordered:
        parts[asked.column].append(asked.cuts.ravel())
    distinct = [np.unique(np.concatenate(own)) for own in parts]
    table = np.zeros((max(map(len, distinct)), columns))
    for column, own in zip(table.T, distinct, strict=True):
        column[: len(own)] = own

    def stays_below(inputs: NDArray[Any]) -> Any:
        return np.asarray(transform(inputs)).reshape(-1, *table.shape) <= table

    raw = last_where(stays_below, (len(table), columns), precision)
    raw = widened(raw) if precision == "float32" else raw

    def before(asked: Cuts) -> Cuts:
        own, found = distinct[asked.column], raw[: len(distinct[asked.column]), asked.column]
        marks = found[own.searchsorted(asked.marks).clip(max=len(own) - 1)]
        return evolve(asked, cuts=found[own.searchsorted(asked.cuts)], marks=marks)

    return list(map(before, ordered))


def before_filling(asked: Questions, fill: Any, marker: Any, precision: Precision) -> Questions:
    """Before a step that puts `fill` in place of `marker`, which may be NaN or None."""
    if isinstance(asked, Cuts):
        if not len(asked.splits):
            return evolve(asked, takes_missing=is_gap(marker))
        fill, marks = float(fill), asked.marks
        pieces = (fill > asked.cuts).sum(axis=1)
        # Thresholds beside the fill say nothing of the column's own values.
        marks = marks[~is_whole(2 * marks - fill) & ~is_whole(marks - fill)] if fill % 1 else marks
        asked = evolve(asked, missing_left=asked.left[np.arange(len(pieces)), pieces], marks=marks)
    else:
        left = np.column_stack([asked.left[:, :GAP], asked.sides([fill])[0]])
        if asked.gap is None and marker is not None and (left != asked.left).any():
            raise FunctreeError(
                "an imputer fills NaN and leaves None as a category, and both are missing to a "
                "model: turn None into NaN before fitting"
            )
        asked = evolve(asked, left=left, gap=marker if is_gap(marker) else np.nan)
    return _marked(asked, marker, precision)


def indicated(asked: Questions, marker: Any, precision: Precision) -> Questions:
    """Before a step that gives 1 for `marker`, and 0 for anything else."""
    if isinstance(marker, str):
        return tabulated(asked, asked.column, [marker], np.array([1, 0, np.inf]))
    left, line = asked.sides(np.array([0.0, 1.0]))
    found = Cuts(
        asked.column, asked.splits, np.empty((len(line), 0)), left[line, :1], left[line, 1]
    )
    return _marked(found, marker, precision)


def _marked(asked: Questions, marker: Any, precision: Precision) -> Questions:
    """A step that has another marker refuses NaN."""
    found = asked if is_gap(marker) else missing_at(asked, marker, precision)
    return evolve(found, takes_missing=is_gap(marker))
