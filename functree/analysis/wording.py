"""Conditions and answers in the user's own names, categories and dates."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable, Mapping
from ctypes import c_float
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from functree.analysis.spans import CodeSet, Interval, Span, beside, labels_of
from functree.data.forms import as_typed
from functree.errors import Option, require
from functree.schema import Feature, Precision, Schema

OR_MISSING = " (or missing)"
LIKE_LAYOUT = re.compile(r"""[,{}]|^["']|^missing$|\(or missing\)$""")
# How the text of the number just below a round one ends; the last two are just below zero.
_NEARLY_ROUND = {
    *(end for pair in ("99", "00") for x in "0123456789." for end in (pair + x, x + pair)),
    *("-45", "324"),
}


class Condition(NamedTuple):
    """What is known of one feature, as in `age <= 17`. `lower` is a second test, as in `> 5`."""

    name: str
    test: str
    or_missing: bool = False
    lower: str = ""

    @property
    def core(self) -> str:
        if not self.lower:
            return f"{self.name} {self.test}"
        sign, _, bound = self.lower.partition(" ")
        return f"{bound} {sign.replace('>', '<')} {self.name} {self.test}"

    @property
    def unnamed(self) -> str:
        """For the edge of a drawing, where the node above gives the name."""
        return f"{self.lower}, {self.test}" if self.lower else self.test

    def __str__(self) -> str:
        return self.core + OR_MISSING * self.or_missing


def condition(
    schema: Schema, index: int, span: Span, most: int | None = None, show_missing: bool = False
) -> Condition:
    """A span in words, naming at most `most` categories."""
    feature = schema.features[index]
    name = label_text(feature.name)
    if not span.has_values:
        return Condition(name, "is missing" if span.missing else "in {}")
    if isinstance(span, CodeSet):
        test, lower = _membership_text(feature, span, most), ""
    else:
        test, lower = _bounds_text(feature, span, schema.precision)
    if not test:
        return Condition(name, "is anything" if span.missing else "is not missing")
    return Condition(name, test, span.missing and tells_missing(feature, show_missing), lower)


def tells_missing(feature: Feature, show_missing: bool) -> bool:
    """Whether to say where missing values go: not if training is known to have had none."""
    return show_missing or feature.had_missing is not False


def _bounds_text(feature: Feature, span: Interval, precision: Precision) -> tuple[str, str]:
    lower = "" if span.above is None else sides_text(feature, span.above, precision)[1]
    if span.upto == math.inf:
        return lower, ""
    return sides_text(feature, span.upto, precision)[0], lower


def sides_text(feature: Feature, threshold: float, precision: Precision) -> tuple[str, str]:
    """The tests for each side. `< 29`, as XGBoost or a person says it, is `<= 28.999998` here."""
    text = number_text(threshold, precision)
    if text[-3:] in _NEARLY_ROUND and feature.kind == "number":
        higher = beside(threshold, math.inf, precision) + 0.0
        if len(short := number_text(higher, precision)) < len(text) - 1:
            short = _as_typed(feature, higher, short)
            return "< " + short, ">= " + short
    text = _as_typed(feature, threshold, text)
    return "<= " + text, "> " + text


def _membership_text(feature: Feature, span: CodeSet, most: int | None) -> str:
    if len(span.codes) == feature.code_count:
        return ""
    inside = len(span.codes) + (len(feature.pooled) - 1) * (len(feature.categories) in span.codes)
    if inside <= 4 or 2 * inside <= len(feature.codes):
        codes, signs = span.codes, ("=", "in")
    else:
        codes, signs = frozenset(range(feature.code_count)) - span.codes, ("!=", "not in")
    labels = [label for code in sorted(codes) for label in labels_of(feature, code)]
    if len(labels) == 1:
        return f"{signs[0]} {label_text(labels[0])}"
    return f"{signs[1]} {{{listing(map(label_text, labels), most)}}}"


def listing(texts: Iterable[str], most: int | None) -> str:
    every = list(texts)
    if most is not None and len(every) > most + 1:
        every[most:] = [f"… {len(every) - most:,} more"]
    return ", ".join(every)


def label_text(label: object) -> str:
    """A name, category or class. Quotes keep text from passing for layout or driving a terminal."""
    return _quoted_if_odd(str(label))


@lru_cache(4096)
def _quoted_if_odd(text: str) -> str:
    plain = text.isprintable() and text == text.strip() and not LIKE_LAYOUT.search(text)
    return text if text and plain else repr(text)


def printable(text: str) -> str:
    return text if text.isprintable() else repr(text)


def number_text(x: float, precision: Precision = "float64") -> str:
    """The shortest text that reads back as `x`.

    >>> number_text(float(np.float32(0.0015)), "float32")
    '0.0015'
    """
    if precision == "float32":
        text = str(np.float32(x))
        # Text is read as a float64 first, and rounding twice can land on a neighbour.
        if c_float(short := float(text)).value == x:
            return (repr(short) if "e" in text else text).removesuffix(".0")
    return repr(float(x)).removesuffix(".0")


def value_text(feature: Feature, x: float, precision: Precision) -> str:
    """A number as its column had them, or the last date that is no later than it."""
    return _as_typed(feature, x, number_text(x, precision))


def _as_typed(feature: Feature, x: float, number: str) -> str:
    if feature.kind == "number" and not (feature.form or feature.suffix):
        return number
    return printable(as_typed(feature, x, number))


def cell_text(value: object) -> str:
    """One of a row's values, or an answer, in full."""
    if value is None:
        return "missing"
    return number_text(value) if isinstance(value, float) else label_text(value)


def row_text(row: Mapping[Any, object]) -> str:
    return "{" + ", ".join(f"{label_text(k)}: {cell_text(v)}" for k, v in row.items()) + "}"


def short_text(x: float) -> str:
    """A mean or a score to six digits, and all of its whole part."""
    return number_text(round(x, 1)) if 1e5 <= abs(x) < 1e16 else f"{x:.6g}"


def signed_text(x: float) -> str:
    return "+" * (x >= 0) + short_text(x + 0.0)


def percent_text(share: float) -> str:
    """0% and 100% are kept for none and all."""
    return "<1%" if 0 < share <= 0.005 else f"{min(share, 0.99) if share < 1 else 1:.0%}"


@lru_cache
def counted(count: float, one: str, many: str | None = None) -> str:
    amount = f"{count:,.1f}".removesuffix(".0") if count >= 1 else f"{count:.2g}"
    return f"{amount} {one if amount == '1' else many or one + 's'}"


def require_count(option: str, count: Any, least: int) -> None:
    """Check a limit on how much is shown. None is no limit."""
    sound = count is None or (hasattr(count, "__index__") and count >= least)
    require(sound, Option(option), f"a whole number from {least} up", count)
