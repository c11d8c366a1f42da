"""The conditions that rules may test, and the table's rows as bins between them.

Thresholds come in rulers, which is how the bit-packed C stores them: evenly spaced multiples of a
power of two. A category's ruler is a run of its codes.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from attrs import frozen
from numpy.typing import NDArray

from functree.arrays import flat
from functree.arrays.flat import Floats, Ints
from functree.exporters.c.bit_rulers import EXPONENTS, LONGEST_MARK
from functree.learn.compact.kernels import Tests
from functree.schema import Schema

_MOST_BINS = 255
# A column stops taking rulers once it has its share of all thresholds, within these bounds.
_ALL_THRESHOLDS, _THRESHOLDS = 900, (32, 96)


class Column(NamedTuple):
    """A feature, whether missing values count as high, and its thresholds or codes."""

    feature: int
    unordered: bool
    missing_high: bool
    marks: Floats
    rulers: list[Floats]


@frozen(eq=False)
class Grid:
    """Each column has a cell for each mark, and one past them.

    Test `2 * cell` holds of values at most the mark, or equal to the code, and the next test of
    all others.
    """

    columns: tuple[Column, ...]
    bins: NDArray[np.uint8]  # a line for each row

    @cached_property
    def starts(self) -> Ints:
        counts = np.array([len(column.marks) + 1 for column in self.columns], np.int32)
        return flat.offsets(counts).astype(np.int32)

    @cached_property
    def column_of(self) -> Ints:
        return flat.owners(np.diff(self.starts)).astype(np.int32)

    @cached_property
    def unordered(self) -> NDArray[np.bool_]:
        return np.array([column.unordered for column in self.columns])

    @cached_property
    def tests(self) -> Tests:
        own = np.arange(len(self.column_of)) - self.starts[self.column_of]
        low = np.where(self.unordered[self.column_of], own, 0)
        lows, spans = np.stack([low, own + 1], 1), np.stack([own - low, 254 - own + low], 1)
        each = (a.ravel().astype(np.int32) for a in (self.column_of.repeat(2), lows, spans))
        return Tests(np.ascontiguousarray(self.bins.T), *each)

    @cached_property
    def rulers(self) -> list[NDArray[np.intp]]:
        """The cells of each ruler."""
        return [
            start + column.marks.searchsorted(ruler)
            for start, column in zip(self.starts.tolist(), self.columns, strict=False)
            for ruler in column.rulers
        ]

    @cached_property
    def first_ruler(self) -> Ints:
        """The first ruler with each cell, or -1."""
        found = np.full(len(self.column_of), -1, np.int32)
        for index, cells in reversed(list(enumerate(self.rulers))):
            found[cells] = index
        return found


def grid_of(
    schema: Schema,
    features: Sequence[int],
    values: NDArray[Any],
    marks: int,
    hints: Mapping[int, Sequence[float]],
) -> Grid:
    """A grid for these features' values, with `marks` on a ruler and the thresholds in `hints`."""
    columns, bins = [], []
    enough = int(np.clip(_ALL_THRESHOLDS / len(features), *_THRESHOLDS))
    for index, given in zip(features, values.T, strict=True):
        with np.errstate(over="ignore"):
            own = given.astype(schema.precision).astype(np.float64)
        if schema.features[index].kind == "category":
            found = _category_column(index, own, marks)
        else:
            found = _number_columns(schema, index, own, marks, enough, hints.get(index, ()))
        for column, binned in found:
            if binned.min() < binned.max():
                columns.append(column)
                bins.append(binned.astype(np.uint8))
    return Grid(tuple(columns), np.stack(bins, 1) if bins else np.empty((len(values), 0), np.uint8))


def _category_column(
    feature: int, values: Floats, marks: int
) -> Iterator[tuple[Column, NDArray[Any]]]:
    codes, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    codes = np.sort(codes[np.argsort(-counts, kind="stable")[: _MOST_BINS - 1]])
    rulers = np.split(codes, np.flatnonzero(np.diff(codes // marks)) + 1)
    bins = np.where(np.isin(values, codes), codes.searchsorted(values), len(codes))
    yield Column(feature, True, False, codes, rulers), bins


def _number_columns(
    schema: Schema, feature: int, values: Floats, marks: int, enough: int, hints: Sequence[float]
) -> Iterator[tuple[Column, NDArray[Any]]]:
    """One column or, if values are missing, one with those lowest and one with them highest."""
    missing = np.isnan(values)
    finest = 0 if schema.features[feature].whole else EXPONENTS.start
    for high in (False, True) if missing.any() else (False,):
        filled = np.where(missing, math.inf if high else -math.inf, values)
        ordered = np.sort(filled)
        if np.isfinite(ordered).any():
            rulers = _rulers(ordered, marks, enough, finest, LONGEST_MARK[schema.precision], hints)
            own = np.unique(np.concatenate([[], *rulers]))
            yield Column(feature, False, high, own, rulers), own.searchsorted(filled)


def _rulers(
    ordered: Floats, marks: int, enough: int, finest: int, longest: int, hints: Sequence[float]
) -> list[Floats]:
    """Rulers that each part the sorted values as evenly as they can, given those before."""
    size = len(ordered)
    choices = _choices(ordered[np.isfinite(ordered)], marks, finest, longest)
    ranks = ordered.searchsorted(choices, "right")
    chosen: list[Floats] = []
    cuts = np.array([0, size])

    def take(ruler: Floats) -> None:
        nonlocal cuts
        own, first = np.unique(ordered.searchsorted(ruler, "right"), return_index=True)
        chosen.append(ruler[first[(own > 0) & (own < size)]])
        cuts = np.union1d(cuts, own)

    while len(cuts) < enough and len(choices) and len(chosen) < 7:
        joined = np.sort(np.hstack([ranks, np.broadcast_to(cuts, (len(ranks), len(cuts)))]))
        # The square root gives the tails more marks than entropy would.
        evenness = np.sqrt(np.diff(joined)).sum(axis=1)
        if evenness.max() <= np.sqrt(np.diff(cuts)).sum() + 1e-6:
            break
        take(choices[np.argmax(evenness > evenness.max() * 0.995)])
    for hint in hints:
        rank = int(ordered.searchsorted(hint, "right"))
        if rank not in cuts and 0 < rank < size:
            step, mark = _shortest_between(ordered[rank - 1], ordered[rank], finest)
            if abs(mark) + marks < longest:
                take((mark + np.arange(marks) - marks // 2) * step)
    return [ruler for ruler in chosen if len(ruler)]


def _choices(finite: Floats, marks: int, finest: int, longest: int) -> Floats:
    """Rulers of every useful spacing, the widest first, placed about some quantiles."""
    anchors = np.unique(finite[np.linspace(0, len(finite) - 1, 17).astype(np.intp)]).clip(
        -1e37, 1e37
    )
    spreads = np.append(np.diff(anchors), np.ptp(anchors) or abs(anchors[0]) or 1)
    widest = math.frexp(spreads.max())[1]
    exponents = np.unique([math.frexp(gap)[1] - np.arange(4) for gap in spreads.tolist()])
    exponents = np.union1d(exponents, np.arange(widest - 7, widest + 1))
    exponents = np.unique(exponents.clip(finest, EXPONENTS.stop - 1))[::-1]
    shifts = np.array([0, 1, marks // 2, marks - 1])
    found = []
    for step in np.exp2(exponents).tolist():
        firsts = np.unique(np.floor(anchors / step)[:, None] - shifts)
        firsts = firsts[abs(firsts) + marks < longest]
        found.append(
            (firsts[np.argsort(abs(firsts), kind="stable"), None] + np.arange(marks)) * step
        )
    choices = np.concatenate(found)
    return np.asarray(choices[abs(choices).max(axis=1, initial=0) < 3e38])


def _shortest_between(low: float, high: float, finest: int) -> tuple[float, float]:
    """The largest power of two with a multiple from `low` to just under `high`, and which."""
    if math.isfinite(high - low) and max(abs(low), abs(high)) < 1e30:
        for exponent in range(math.frexp(high - low)[1], finest - 1, -1):
            if (mark := math.ceil(low / 2.0**exponent)) * 2.0**exponent < high:
                return 2.0**exponent, mark
    return 1.0, math.inf
