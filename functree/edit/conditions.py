"""Reading a condition such as `age <= 20`, as the text of a tree writes it."""

from __future__ import annotations

import re
from typing import Any, NamedTuple

from functree.analysis.spans import Span
from functree.analysis.where import feature_index, region_where
from functree.analysis.wording import label_text
from functree.errors import FunctreeError, require
from functree.schema import Feature, Label, Schema

_TEST = r"\s*(?P<sign><=?|>=?|[!=]?=|\s(?:not\s+)?in\b|\sis(?:\s+not)?\b)\s*(?P<value>.+)"
_LOWER_BOUND = r"(?:(?P<bound>[^<>=]+?)\s*(?P<below><=?)\s*)?"
_ITEM = r"""\s*('(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*"|[^,]+?)\s*(?:,|$)"""


class Asked(NamedTuple):
    """A feature's value is in `span` or, if `negated`, is some value outside it."""

    feature: int
    span: Span
    negated: bool


def read_condition(schema: Schema, text: str) -> Asked:
    require(isinstance(text, str), "a condition", "text such as 'age <= 20'", text)
    named = (name for name in schema.names if any(own in text for own in _spellings(name)))
    # Longest first, since one name may begin another, or hold a sign itself.
    for name in [*sorted(named, key=len, reverse=True), None]:
        spelt = ".+?" if name is None else "|".join(map(re.escape, _spellings(name)))
        if found := re.fullmatch(rf"{_LOWER_BOUND}(?P<name>{spelt}){_TEST}", text.strip(), re.S):
            index = feature_index(schema, found["name"] if name is None else name)
            wanted, negated = _wanted(schema.features[index], found)
            return Asked(index, region_where(schema, {name or "": wanted}).span(index), negated)
    raise FunctreeError(
        f"cannot read the condition {text!r:.60}: write it as 'age <= 20', '18 < age <= 65', "
        "'city = Oslo', 'city not in {Oslo, Turin}' or 'age is missing'"
    )


def _wanted(feature: Feature, found: re.Match[str]) -> tuple[Any, bool]:
    """The condition as `where=` takes it, and whether the opposite was asked."""
    sign, value = " ".join(found["sign"].split()), found["value"]
    negated, ordered = sign in ("!=", "not in", "is not"), sign[0] in "<>"
    if found["bound"] and sign[0] != "<":
        raise FunctreeError(f"write a range as '18 < age <= 65', not {found[0]!r:.60}")
    if sign.startswith("is") and value == "missing":
        return None, negated
    if feature.kind != "category":
        if sign.endswith("in"):
            raise FunctreeError(f"{feature.name!r} holds {feature.kind}s: compare it with <= or >")
        lower = f"{found['below'].replace('<', '>')} {found['bound']}, " if found["bound"] else ""
        return f"{lower}{sign if ordered else '='} {value}", negated
    if ordered:
        raise FunctreeError(f"{feature.name!r} holds categories, which have no order: use = or in")
    items = (
        re.findall(_ITEM, re.sub(r"^[{[(](.*)[]})]$", r"\1", value)) if "in" in sign else [value]
    )
    known = {text: label for label in feature.codes for text in _spellings(label)}
    known |= {label_text(label): label for label in feature.codes}
    labels = [known.get(item, item) for item in items]
    if 0 < len(set(labels) & set(feature.pooled)) < len(feature.pooled):
        raise FunctreeError(
            f"the model pools the rare values of {feature.name!r}, and cannot tell "
            f"{next(label for label in labels if label in feature.pooled)!r} from the others"
        )
    return labels, negated


def _spellings(label: Label) -> list[str]:
    return [str(label), label_text(label), repr(label), f'"{label}"']
