"""Checking a learner's options, and writing a learner down as plain data."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from numbers import Integral, Real
from typing import Any

import attrs
import numpy as np

from functree.errors import FunctreeError
from functree.history import Plain, Recipe


def option(default: Any, expected: str, accepts: Callable[[Any], bool], **more: Any) -> Any:
    """A field whose value must pass `accepts`, or be None where that is the default."""

    def validate(owner: object, field: attrs.Attribute[Any], value: Any) -> None:
        if not ((value is None and default is None) or accepts(value)):
            raise FunctreeError(
                f"{type(owner).__name__}: {field.name} must be {expected}, not {value!r}"
            )

    return attrs.field(default=default, validator=validate, **more)


def is_whole(value: Any) -> bool:
    return isinstance(value, int | Integral) and not isinstance(value, bool)


def is_number(value: Any) -> bool:
    return isinstance(value, float | int | Real) and not isinstance(value, bool)


def whole_option(default: int | None, least: int, most: int = 2**62, **more: Any) -> Any:
    bounds = f"of {least} or more" if most == 2**62 else f"from {least} to {most:,}"
    return option(
        default, f"a whole number {bounds}", lambda v: is_whole(v) and least <= v <= most, **more
    )


def amount_option(default: float | None) -> Any:
    return option(default, "a number of 0 or more", lambda v: is_number(v) and v >= 0)


def confidence_option() -> Any:
    return option(0.25, "above 0 and at most 0.5", lambda v: is_number(v) and 0 < v <= 0.5)


def as_pairs(value: Any) -> Any:
    """A mapping as a tuple of pairs, which is immutable and can be hashed."""
    return tuple(value.items()) if isinstance(value, Mapping) else value


class Options:
    """A value that shows only the options that differ from its defaults."""

    __slots__ = ()

    def __repr__(self) -> str:
        return str(recipe(self))


def recipe(value: Any) -> Recipe:
    """A learner's name and the options that differ from its defaults. Data is left out."""
    changed = [
        (field.name, _plain(given))
        for field in value.__attrs_attrs__
        if field.repr and (given := getattr(value, field.name)) != field.default
    ]
    return Recipe(type(value).__name__, tuple(changed))


def _plain(value: Any) -> Plain:
    if value is None or type(value) in (str, int, float, bool):
        return value  # type: ignore[no-any-return]
    if isinstance(value, np.generic):
        return value.item()  # type: ignore[no-any-return]
    if isinstance(value, tuple):
        return tuple(map(_plain, value))
    if callable(value):
        return str(getattr(value, "__name__", type(value).__name__))
    return recipe(value) if attrs.has(type(value)) else float(value)
