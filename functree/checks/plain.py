"""Checks of text, labels and choices."""

from __future__ import annotations

import math
import operator
import reprlib
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from typing import Any, get_args

import numpy as np

from functree.errors import FunctreeError, require
from functree.schema import Label


def check_labels(values: Sequence[Any], what: str) -> None:
    """Check that values are plain, of one type, and in strictly ascending order."""
    if not values:
        return
    types = set(map(type, values))
    plain = len(types) == 1 and types <= set(get_args(Label))
    require(plain, what, "all str, all bool, all int or all float", values)
    if not all(map(operator.lt, values, values[1:])):
        pair = next((a, b) for a, b in pairwise(values) if not a < b)
        require(False, what, "sorted and distinct", pair)
    if types == {str}:
        check_text("".join(values), what)
    elif types == {int}:
        ends = values[0], values[-1]
        require(ends[0] >= -(2**63) and ends[1] < 2**64, what, "64-bit integers", ends)
    else:
        require(not math.isnan(values[0]), what, "numbers", values[0])


def check_text(text: object, what: str) -> None:
    require(isinstance(text, str), what, "text", text)
    try:
        str(text).encode()
    except UnicodeEncodeError as error:
        require(False, what, "valid Unicode", error.object[error.start : error.end])


def check_choice(value: object, choices: tuple[object, ...], what: str) -> None:
    if not any(type(value) is type(choice) and value == choice for choice in choices):
        require(False, what, "one of " + ", ".join(map(repr, choices)), value)


def check_distinct(values: Sequence[Label], what: str) -> None:
    if len(set(values)) < len(values):
        raise FunctreeError(
            f"the {what} {reprlib.repr(Counter(values).most_common(1)[0][0])} is repeated"
        )


def is_exact(values: Any, precision: str) -> Any:
    """Whether each value is a number of that precision, or of that arithmetic."""
    if precision == "whole":
        return np.equal(np.floor(values), values)
    with np.errstate(all="ignore"):
        return np.equal(np.asarray(values).astype(precision), values)
