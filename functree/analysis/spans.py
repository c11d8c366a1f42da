"""The values that one feature may take, and how a test divides them.

Values are as a tree sees them: numbers at the model's precision, category codes, and NaN for a
missing value or an unseen category.
"""

from __future__ import annotations

import math
from ctypes import c_float
from typing import TypeAlias

import numpy as np
from attrs import frozen

from functree.schema import Feature, Label, Precision
from functree.tree import Categories, Missing, Ranges, Split, Threshold


def rounded(x: float, precision: Precision) -> float:
    """`x` as a model of that precision sees it."""
    return c_float(x).value if precision == "float32" else float(x)


def beside(x: float, toward: float, precision: Precision) -> float:
    """The value of that precision next to `x`."""
    with np.errstate(over="ignore"):
        return float(np.nextafter(x, toward, dtype=precision))


@frozen
class Interval:
    """The numbers with `above < x <= upto`. With no lower bound, `-inf` is among them."""

    above: float | None = None
    upto: float = math.inf
    missing: bool = True

    @property
    def has_values(self) -> bool:
        return self.above is None or self.above < self.upto

    def __bool__(self) -> bool:
        return self.missing or self.has_values

    def __contains__(self, x: float) -> bool:
        return self.missing if x != x else (self.above is None or x > self.above) and x <= self.upto

    def __and__(self, other: Span) -> Interval:
        assert isinstance(other, Interval)
        ours, theirs = self.above, other.above
        above = theirs if ours is None or (theirs is not None and theirs > ours) else ours
        return Interval(above, min(self.upto, other.upto), self.missing and other.missing)

    def lowest(self, precision: Precision) -> float:
        return -math.inf if self.above is None else beside(self.above, math.inf, precision)

    def example(self, precision: Precision) -> float:
        """A whole number near a bound, or else a value with few digits, or else NaN."""
        if not self.has_values:
            return math.nan
        bounds = [x for x in (self.above, self.upto) if x is not None and math.isfinite(x)]
        for near in bounds or [-1.0]:
            for whole in (math.floor(near) + 1, math.floor(near)):
                if (x := rounded(whole, precision)) in self:
                    return x
        for digits in range(1, 9) if len(bounds) == 2 else ():
            if (x := rounded(round(sum(bounds) / 2, digits), precision)) in self:
                return x
        return self.upto if self.upto < math.inf else self.lowest(precision)


@frozen
class CodeSet:
    """Categories by their codes. A category never seen in training counts as `missing`."""

    codes: frozenset[int]
    missing: bool = True

    @property
    def has_values(self) -> bool:
        return bool(self.codes)

    def __bool__(self) -> bool:
        return self.missing or self.has_values

    def __contains__(self, x: float) -> bool:
        return self.missing if x != x else x in self.codes

    def __and__(self, other: Span) -> CodeSet:
        assert isinstance(other, CodeSet)
        return CodeSet(self.codes & other.codes, self.missing and other.missing)

    def example(self, precision: Precision) -> float:
        return float(min(self.codes, default=math.nan))


Span: TypeAlias = Interval | CodeSet

ANY_NUMBER = Interval()
NO_NUMBER = Interval(math.inf, math.inf)


def labels_of(feature: Feature, code: int) -> tuple[Label, ...]:
    """The one category that has a code, or all the pooled ones."""
    return feature.categories[code : code + 1] or feature.pooled


def unseen_category(feature: Feature) -> Label | None:
    """A value of the categories' type that is none of them, if there is one."""
    kind, tries = type(next(iter(feature.codes), "")), range(len(feature.codes) + 1)
    candidates = ("unseen" + "!" * n if kind is str else kind(n) for n in tries)
    return next((value for value in candidates if value not in feature.codes), None)


def whole_span(feature: Feature) -> Span:
    """Every value of a feature, and its absence."""
    if feature.kind == "category":
        return CodeSet(frozenset(range(feature.code_count)))
    return ANY_NUMBER


def divide(span: Span, split: Split) -> list[Span]:
    """The part of `span` that each child takes. An empty part is false."""
    default = split.default
    match split.test, span:
        case Threshold(_, value), Interval(above, upto, missing):
            higher = value if above is None or value > above else above
            return [
                Interval(above, min(upto, value), missing and default == 0),
                Interval(higher, upto, missing and default == 1),
            ]
        case Ranges(_, cuts), Interval():
            bounds = enumerate(zip((None, *cuts), (*cuts, math.inf), strict=True))
            return [span & Interval(above, upto, i == default) for i, (above, upto) in bounds]
        case Categories(_, groups), CodeSet(codes, missing):
            parts = [codes.intersection(group) for group in groups]
            parts[default] = codes.difference(*parts[:default], *parts[default + 1 :])
            return [CodeSet(part, missing and i == default) for i, part in enumerate(parts)]
        case Missing(), Interval(above, upto):
            return [Interval(above, upto, False), span & NO_NUMBER]
        case Missing(), CodeSet(codes, missing):
            return [CodeSet(codes, False), CodeSet(frozenset(), missing)]
    raise TypeError(f"{split.test} cannot divide {span}")
