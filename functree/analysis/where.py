"""A region from the user's description of it."""

from __future__ import annotations

import math
import re
from collections.abc import Hashable, Iterable, Mapping
from functools import reduce
from operator import and_
from typing import Any, TypeAlias

from attrs import evolve

from functree.analysis.regions import Region
from functree.analysis.spans import NO_NUMBER, CodeSet, Interval, beside, rounded
from functree.data.inputs import input_row
from functree.data.values import plain
from functree.errors import FunctreeError, suggestion
from functree.schema import Feature, Precision, Schema

Where: TypeAlias = Mapping[str, Any] | Region

COLLECTIONS = (list, tuple, set, frozenset, range)


def feature_index(schema: Schema, name: str) -> int:
    if name not in schema.names:
        raise FunctreeError(f"the model has no feature {name!r}: {suggestion(name, schema.names)}")
    return schema.names.index(name)


def feature_indices(schema: Schema, names: str | Iterable[str]) -> list[int]:
    listed = names if isinstance(names, Iterable) and not isinstance(names, str) else [names]
    return list(dict.fromkeys(feature_index(schema, name) for name in listed))


def class_index(schema: Schema, label: Any) -> int:
    if not schema.classes:
        raise FunctreeError(f"the model has no class {label!r}: it is a regression")
    if not isinstance(label, Hashable) or label not in schema.classes:
        hint = f"choose from {', '.join(map(repr, schema.classes)):.200}"
        near = isinstance(label, str) and schema.label_type == "str"
        hint = suggestion(label, schema.classes) if near else hint
        raise FunctreeError(f"the model has no class {label!r}: {hint}")
    return schema.classes.index(label)


def region_where(schema: Schema, where: Where | None) -> Region:
    """The rows that meet a condition for each feature named.

    A condition is a value, None for missing, a collection of categories, or comparisons such as
    `"< 18"` and `">= 2024-01-01, < 2025-01-01"`.
    """
    if isinstance(where, Region):
        if where.schema.features != schema.features or where.schema.precision != schema.precision:
            raise FunctreeError("where= is a region of a model with other features or precision")
        return where
    if not isinstance(where, Mapping | None):
        raise FunctreeError(f"where= takes a mapping such as {{'age': '< 18'}}; got {where!r:.60}")
    region = Region(schema)
    for name, wanted in (where or {}).items():
        feature = schema.features[index := feature_index(schema, name)]
        span = (
            _code_set(feature, wanted)
            if feature.kind == "category"
            else _interval(feature, schema.precision, wanted)
        )
        if not span:
            raise FunctreeError(f"no value of {name!r} meets the condition {wanted!r:.60}")
        region = region.with_span(index, span)
    return region


def _code_set(feature: Feature, wanted: Any) -> CodeSet:
    values = [plain(value) for value in (wanted if isinstance(wanted, COLLECTIONS) else [wanted])]
    for value in values:
        # A misspelt category would otherwise be answered for, as a missing one.
        if value is not None and not (isinstance(value, Hashable) and value in feature.codes):
            hint = suggestion(value, feature.codes)
            raise FunctreeError(f"{feature.name!r} has no category {value!r}: {hint}")
    return CodeSet(frozenset(feature.codes[v] for v in values if v is not None), None in values)


def _interval(feature: Feature, precision: Precision, wanted: Any) -> Interval:
    if isinstance(wanted, COLLECTIONS):
        raise FunctreeError(
            f"give {feature.name!r} one value, or comparisons such as '>= 1, < 5'; "
            f"got {wanted!r:.60}"
        )
    if plain(wanted) is None:
        return NO_NUMBER
    if not isinstance(wanted, str):
        return _compared(feature, precision, "=", wanted)
    pairs = re.findall(r"(?:^|,)\s*(<=?|>=?|==?|)([^,]*)", wanted)
    parts = (_compared(feature, precision, sign, text.strip()) for sign, text in pairs)
    return reduce(and_, parts, Interval(missing=False))


def _compared(feature: Feature, precision: Precision, sign: str, value: Any) -> Interval:
    x = rounded(input_row(Schema([feature]), [value])[0], precision)
    if feature.kind == "date" and sign in ("<", ">"):
        # No date lies between one whole unit and the next, though a threshold may.
        step = 1 if sign == ">" else -1
        x, sign = rounded(x + step, precision), sign + "="
    if x != x or (sign == "<" and x == -math.inf):
        return evolve(NO_NUMBER, missing=False)
    below = None if x == -math.inf else beside(x, -math.inf, precision)
    match sign:
        case "<" | "<=":
            return Interval(None, x if sign == "<=" or below is None else below, False)
        case ">" | ">=":
            return Interval(x if sign == ">" else below, math.inf, False)
        case _:
            return Interval(below, x, False)
