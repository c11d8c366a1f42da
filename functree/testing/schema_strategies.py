"""Strategies for what a model's inputs and answers are."""

from __future__ import annotations

from collections.abc import Collection
from functools import cache
from typing import Any, TypeVar, get_args

import numpy as np
from hypothesis import strategies as st

from functree.schema import DateUnit, Feature, Kind, Label, Precision, Schema, Task

Choice = TypeVar("Choice")

KINDS: tuple[Kind, ...] = get_args(Kind)
LABEL_TYPES = ("str", "int64", "bool", "float64", "float32", "int8", "uint8", "int32")
EPOCHS = ("1970-01-01", "2020-02-29", "1899-12-30")

PLAIN_WORDS = tuple("abcdefghijklmnopqrstuvwxyz")
# Text that breaks generated code, markup or a spreadsheet when it is pasted in as it stands.
AWKWARD_WORDS = (
    *("R&D", "a b", "a-b", "a_b", "A", "int", "class", "None", "nan", "1st", "1", "温度", "🌲"),
    *("*/", '"', "'", "\\", "??/", "<b>", "</script>", "a\nb", "%s", "{0}", "=1+1", "\x1b[31m"),
)


def given_or_any(given: Choice | None, choices: Collection[Choice]) -> st.SearchStrategy[Choice]:
    return st.sampled_from(tuple(choices)) if given is None else st.just(given)


@cache
def words(awkward: bool) -> st.SearchStrategy[str]:
    plain = st.sampled_from(PLAIN_WORDS)
    anything = st.text(st.characters(codec="utf-8", min_codepoint=1), min_size=1, max_size=4)
    return plain | st.sampled_from(AWKWARD_WORDS) | anything if awkward else plain


@cache
def _labels(label_type: str, awkward: bool, most: int) -> st.SearchStrategy[list[Label]]:
    """Distinct values of one type."""
    values: st.SearchStrategy[Any]
    if label_type == "str":
        values = words(awkward)
    elif label_type == "bool":
        values = st.booleans()
    elif label_type.startswith("float"):
        values = st.integers(-40, 40).map(lambda quarters: quarters / 4)
    else:
        bounds = np.iinfo(label_type)
        values = st.integers(0, 9) | st.integers(max(bounds.min, -(2**53)), min(bounds.max, 2**53))
    # Two values are the simplest case that is of interest, so one value is not the first choice.
    most = min(most, 2) if label_type == "bool" else most
    sizes = st.sampled_from([*range(2, most + 1), *range(2, most + 1), 1])
    return sizes.flatmap(lambda size: st.lists(values, min_size=size, max_size=size, unique=True))


@st.composite
def _features(draw: st.DrawFn, name: str, kinds: Collection[Kind], awkward: bool) -> Feature:
    known = st.sampled_from([None, False, True])
    match draw(given_or_any(None, kinds)):
        case "number":
            return Feature(name, whole=draw(known), had_missing=draw(known))
        case "date":
            unit = draw(st.sampled_from(get_args(DateUnit)))
            return Feature(name, "date", unit=unit, epoch=draw(st.sampled_from(EPOCHS)))
        case _:
            values = draw(_labels(draw(st.sampled_from(LABEL_TYPES[:4])), awkward, 6))
            pooled = min(draw(st.sampled_from([0, 0, 1, 2])), len(values) - 1)
            return Feature(
                name,
                "category",
                sorted(values[pooled:]),
                pooled=sorted(values[:pooled]),
                pools_unseen=bool(pooled) and draw(st.booleans()),
            )


@st.composite
def schemas(
    draw: st.DrawFn,
    *,
    task: Task | None = None,
    precision: Precision | None = None,
    kinds: Collection[Kind] = KINDS,
    label_types: Collection[str] = LABEL_TYPES,
    max_features: int = 4,
    max_classes: int = 4,
    awkward_names: bool = True,
) -> Schema:
    """Schemas of either task and precision, with numbers, dates, and typed and pooled categories.

    With `awkward_names`, names and labels may hold quotes, markup, newlines and any Unicode.
    """
    target, *names = draw(
        st.lists(words(awkward_names), min_size=2, max_size=max_features + 1, unique=True)
    )
    features = [draw(_features(name, kinds, awkward_names)) for name in names]
    precision = draw(given_or_any(precision, get_args(Precision)))
    if draw(given_or_any(task, get_args(Task))) == "regression":
        return Schema(features, target, precision=precision)
    label_type = draw(given_or_any(None, label_types))
    classes = sorted(draw(_labels(label_type, awkward_names, max_classes)))
    return Schema(features, target, classes, precision=precision, label_type=label_type)
