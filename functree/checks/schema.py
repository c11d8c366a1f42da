"""Checks of a schema and its features."""

from __future__ import annotations

from datetime import datetime
from typing import Any, get_args

import numpy as np

from functree import limits
from functree.checks.plain import check_choice, check_distinct, check_labels, check_text, is_exact
from functree.errors import located, require
from functree.schema import DateUnit, Feature, Kind, Precision, Schema

LABEL_TYPES: dict[str, type] = {
    "str": str,
    "bool": bool,
    **{f"{sign}int{bits}": int for sign in ("", "u") for bits in (8, 16, 32, 64)},
    **{f"float{bits}": float for bits in (16, 32, 64)},
}
_FORMS = {
    "number": (None, "hh:mm", "hh:mm:ss", "mm:ss"),
    "date": (None, "yyyy-mm"),
    "category": (None,),
}


def check_schema(schema: Schema) -> None:
    require(isinstance(schema, Schema), "schema", "a Schema", schema)
    require(schema.features, "the number of features", "1 or more", 0)
    limits.require_at_most(len(schema.features), limits.FEATURES, "features")
    limits.require_at_most(len(schema.classes), limits.CLASSES, "classes")
    check_text(schema.target, "the target's name")
    check_choice(schema.precision, get_args(Precision), "precision")
    check_choice(schema.label_type, tuple(LABEL_TYPES), "label_type")
    require(type(schema.named) is bool, "named", "a bool", schema.named)
    check_choice(schema.ticks, (False, True), "ticks")
    for index, feature in enumerate(schema.features):
        with located(f"feature {index}"):
            _check_feature(feature)
    check_distinct(schema.names, "feature name")
    _check_spellings(schema)
    check_labels(schema.classes, "classes")
    for label in schema.classes:
        fits = _fits(label, schema.label_type)
        require(fits, "a class", f"of the label_type {schema.label_type}", label)


def _check_spellings(schema: Schema) -> None:
    require(type(schema.missing) is tuple, "missing", "a tuple of texts", schema.missing)
    for text in schema.missing:
        check_text(text, "a spelling of missing")
    for what, choices in (("decimals", (".", ",")), ("day_first", (False, True))):
        pairs = getattr(schema, what)
        paired = type(pairs) is tuple and all(type(x) is tuple and len(x) == 2 for x in pairs)
        require(paired, what, "pairs of a column's name and a value", pairs)
        for name, value in pairs:
            check_text(name, f"a name in {what}")
            check_choice(value, choices, f"a value in {what}")


def _fits(label: Any, label_type: str) -> bool:
    if type(label) is not LABEL_TYPES[label_type]:
        return False
    if type(label) is int:
        return np.iinfo(label_type).min <= label <= np.iinfo(label_type).max
    return type(label) is not float or bool(is_exact(np.array(label), label_type))


def _check_feature(feature: Feature) -> None:
    require(isinstance(feature, Feature), "a feature", "a Feature", feature)
    check_text(feature.name, "the name")
    check_choice(feature.kind, get_args(Kind), "kind")
    check_choice(feature.whole, (None, False, True), "whole")
    check_choice(feature.had_missing, (None, False, True), "had_missing")
    check_choice(
        feature.pools_unseen, (False, True) if feature.pooled else (False,), "pools_unseen"
    )
    check_choice(feature.form, _FORMS[feature.kind], f"a {feature.kind}'s form")
    check_choice(feature.zoned, (None, False, True) if feature.unit else (None,), "zoned")
    if feature.suffix != "":
        check_text(feature.suffix, "suffix")
        fits = feature.kind == "number" and not feature.form and feature.suffix.strip()
        require(
            fits and feature.suffix.isprintable(), "suffix", "a plain number's unit", feature.suffix
        )
    if feature.kind == "date":
        check_choice(feature.unit, get_args(DateUnit), "unit")
        require(_is_epoch(feature.epoch), "epoch", "a date such as '1970-01-01'", feature.epoch)
    else:
        calendar = feature.unit, feature.epoch
        require(calendar == (None, None), f"a {feature.kind}'s unit and epoch", "None", calendar)
    known = feature.categories + feature.pooled
    if feature.kind != "category":
        require(not known, f"a {feature.kind}'s categories", "empty", known)
        return
    limits.require_at_most(len(known), limits.CATEGORIES, "categories")
    check_labels(feature.categories, "categories")
    check_labels(feature.pooled, "pooled categories")
    firsts = feature.categories[:1] + feature.pooled[:1]
    require(len(set(map(type, firsts))) < 2, "categories, pooled or not,", "of one type", firsts)
    require("" not in firsts, "a category", "a value (the empty string is missing)", "")
    if feature.pooled:
        require(feature.categories, "the categories beside pooled ones", "1 or more", 0)
        check_distinct(known, "category")


def _is_epoch(text: Any) -> bool:
    try:
        moment = datetime.fromisoformat(text)
    except (TypeError, ValueError):
        return False
    return moment.tzinfo is None and text in (moment.date().isoformat(), moment.isoformat())
