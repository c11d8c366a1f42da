"""The inputs as a finite space: each feature's values in cells that no tree divides.

A set of a feature's cells is a mask of bits. The cells ascend, and the last is the missing value.
"""

from __future__ import annotations

import math
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence

import numpy as np
from attrs import frozen

from functree.analysis.cuts import cuts_by_feature
from functree.analysis.regions import Region
from functree.analysis.spans import NO_NUMBER, CodeSet, Interval, Span
from functree.arrays import flat
from functree.model import Model
from functree.schema import Feature


@frozen
class Cells:
    """`tops` has each cell's greatest value, or its one code."""

    span: Span
    tops: list[float]

    @property
    def missing(self) -> int:
        return 1 << len(self.tops)

    @property
    def present(self) -> int:
        return self.missing - 1

    @property
    def allowed(self) -> int:
        return self.present | self.missing * self.span.missing

    def at_most(self, value: float) -> int:
        return (1 << bisect_right(self.tops, value)) - 1

    def holding(self, x: float) -> int:
        """The cell of a value, or no cell."""
        if x not in self.span:
            return 0
        return self.missing if x != x else 1 << min(bisect_left(self.tops, x), len(self.tops) - 1)

    def span_of(self, mask: int) -> Span:
        """The values of some cells, which for a number must have no gap between them."""
        missing, present = bool(mask & self.missing), mask & self.present
        if isinstance(self.span, CodeSet):
            return CodeSet(frozenset(int(self.tops[cell]) for cell in members(present)), missing)
        if not present:
            return NO_NUMBER
        first, last = lowest(present), present.bit_length() - 1
        return Interval(
            self.tops[first - 1] if first else self.span.above, self.tops[last], missing
        )


def members(mask: int) -> Iterator[int]:
    while mask:
        yield lowest(mask)
        mask &= mask - 1


def lowest(mask: int) -> int:
    return (mask & -mask).bit_length() - 1


def cells_of(region: Region, models: Sequence[Model]) -> list[Cells]:
    each = [cuts_by_feature(model) for model in models]
    return [
        _cells(feature, region.span(index), np.concatenate([cuts[index] for cuts in each]))
        for index, feature in enumerate(region.schema.features)
    ]


def _cells(feature: Feature, span: Span, cuts: flat.Floats) -> Cells:
    if isinstance(span, CodeSet):
        return Cells(span, [float(code) for code in sorted(span.codes)])
    if not span.has_values:
        return Cells(span, [])
    upto = span.upto
    if feature.kind == "date":  # no date lies between one whole unit and the next
        cuts, upto = np.floor(cuts), math.floor(upto) if math.isfinite(upto) else upto
    inside = (cuts < upto) & (True if span.above is None else cuts > span.above)
    return Cells(span, [*sorted(set(cuts[inside].tolist())), float(upto)])
