"""Conditions and answers in the user's own names, categories and dates."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable, Mapping
from datetime import date
from functools import lru_cache
from typing import Any

import numpy as np
from attrs import frozen

from functree.analysis.spans import CodeSet, Interval, Span, labels_of, rounded
from functree.data.inputs import user_value
from functree.schema import Feature, Label, Precision, Schema
from functree.tree import Stats, Vote

OR_MISSING = " (or missing)"
LIKE_LAYOUT = re.compile(r"""[,{}]|^["']""")


@frozen
class Condition:
    """What is known of one feature, as in `age <= 17`. `above` is a second, lower bound."""

    name: str
    test: str
    or_missing: bool = False
    above: str = ""

    @property
    def core(self) -> str:
        return f"{self.above + ' < ' if self.above else ''}{self.name} {self.test}"

    @property
    def unnamed(self) -> str:
        """For the edge of a drawing, where the node above gives the name."""
        return f"> {self.above}, {self.test}" if self.above else self.test

    def __str__(self) -> str:
        return self.core + OR_MISSING * self.or_missing


def condition(schema: Schema, index: int, span: Span, most: int | None = None) -> Condition:
    """A span in words, naming at most `most` categories."""
    feature = schema.features[index]
    name = label_text(feature.name)
    if not span.has_values:
        return Condition(name, "is missing" if span.missing else "in {}")
    if isinstance(span, CodeSet):
        test, above = _membership_text(feature, span, most), ""
    else:
        test, above = _bounds_text(feature, span, schema.precision)
    if not test:
        return Condition(name, "is anything" if span.missing else "is not missing")
    return Condition(name, test, span.missing, above)


def _bounds_text(feature: Feature, span: Interval, precision: Precision) -> tuple[str, str]:
    above = "" if span.above is None else value_text(feature, span.above, precision)
    if span.upto == math.inf:
        return above and f"> {above}", ""
    return f"<= {value_text(feature, span.upto, precision)}", above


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
    text = str(label)
    plain = text.isprintable() and text == text.strip() and not LIKE_LAYOUT.search(text)
    return text if text and plain else repr(text)


def printable(text: str) -> str:
    return text if text.isprintable() else repr(text)


def number_text(x: float, precision: Precision = "float64") -> str:
    """The shortest text that reads back as `x`.

    >>> number_text(float(np.float32(0.0015)), "float32")
    '0.0015'
    """
    short = float(str(np.dtype(precision).type(x)))
    # Text is read as a float64 first, and rounding twice can land on a neighbour.
    return repr(short if short == x or rounded(short, precision) == x else x).removesuffix(".0")


def value_text(feature: Feature, x: float, precision: Precision) -> str:
    """A number, or the last date that is no later than it."""
    when = feature.kind == "date" and math.isfinite(x) and user_value(feature, math.floor(x))
    return str(when) if isinstance(when, date) else number_text(x, precision)


def cell_text(value: object) -> str:
    """One of a row's values, or an answer, in full."""
    if value is None:
        return "missing"
    return number_text(value) if isinstance(value, float) else label_text(value)


def row_text(row: Mapping[Any, object]) -> str:
    return "{" + ", ".join(f"{label_text(k)}: {cell_text(v)}" for k, v in row.items()) + "}"


def answer_of(schema: Schema, stats: Stats) -> Label:
    return schema.classes[stats.answer.label] if isinstance(stats.answer, Vote) else stats.answer


def answer_text(schema: Schema, stats: Stats) -> str:
    """A node's class, or its mean to six digits and all of its whole part."""
    if isinstance(mean := stats.answer, Vote):
        return label_text(answer_of(schema, stats))
    return number_text(round(mean, 1)) if 1e5 <= abs(mean) < 1e16 else f"{mean:.6g}"


def support_text(stats: Stats, share: bool = True) -> str:
    """The training rows behind an answer, and the share of them that it gets right."""
    if not stats.weight:
        return "no rows"
    rows = counted(stats.weight, "row")
    if not (share and isinstance(stats.answer, Vote)):
        return rows
    right = stats.answer.proportions[stats.answer.label]
    # 100% is kept for a pure node.
    return f"{rows}, {min(right, 0.99) if right < 1 else 1:.0%}"


def verdict(schema: Schema, stats: Stats) -> str:
    return f"{label_text(schema.target)} = {answer_text(schema, stats)} ({support_text(stats)})"


@lru_cache
def counted(count: float, one: str, many: str | None = None) -> str:
    amount = f"{count:,.1f}".removesuffix(".0") if count >= 1 else f"{count:.2g}"
    return f"{amount} {one if amount == '1' else many or one + 's'}"
