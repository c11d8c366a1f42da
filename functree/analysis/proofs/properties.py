"""Properties of a model written in a TOML file, as `functree check` reads them."""

from __future__ import annotations

import tomllib
from collections.abc import Callable
from functools import partial
from inspect import signature
from pathlib import Path
from typing import Any, NamedTuple

from functree.analysis.equivalence import equivalent
from functree.analysis.monotone import is_monotone
from functree.analysis.proofs.answers import always, never
from functree.analysis.proofs.independence import is_independent
from functree.analysis.proofs.verdicts import Verdict
from functree.errors import FunctreeError, located, require, suggestion
from functree.model import Model

_QUESTIONS: dict[str, Callable[..., Verdict]] = {
    "always": always,
    "never": never,
    "increasing": partial(is_monotone, direction="increasing"),
    "decreasing": partial(is_monotone, direction="decreasing"),
    "independent_of": is_independent,
    "equivalent_to": equivalent,
}


class Property(NamedTuple):
    name: str
    ask: Callable[..., Verdict]


def read_properties(path: Path, model: Model, load: Callable[[Path], Model]) -> list[Property]:
    """Each `[[rule]]`. `load` opens the other models that they name."""
    with located(str(path)):
        try:
            document = tomllib.loads(path.read_text("utf-8-sig"))
        except ValueError as error:
            raise FunctreeError(f"it is not TOML in UTF-8: {error}") from None
        _require_keys(document, ["rule", "seconds"])
        rules = document.get("rule")
        tables = isinstance(rules, list) and rules and all(isinstance(r, dict) for r in rules)
        require(tables, "the rules", "one or more [[rule]] tables", rules)
        found = []
        for number, rule in enumerate(rules or (), 1):
            with located(f"rule {number}"):
                own = {"seconds": document.get("seconds")} | rule
                found.append(_property(own, model, lambda name: load(path.parent / name)))
    return found


def _property(rule: dict[str, Any], model: Model, load: Callable[[str], Model]) -> Property:
    if len(kinds := [key for key in rule if key in _QUESTIONS]) != 1:
        raise FunctreeError(f"a rule has exactly one of {', '.join(_QUESTIONS)}")
    ask, subject = _QUESTIONS[kinds[0]], rule.pop(kinds[0])
    options = [name for name in list(signature(ask).parameters)[2:] if name != "direction"]
    _require_keys(rule, ["name", *options])
    name = str(rule.pop("name", f"{kinds[0].replace('_', ' ')} {subject!r}"))
    if isinstance(where := rule.get("where"), dict):
        rule["where"] = {key: _with_missing(value) for key, value in where.items()}
    flag = rule.get("probabilities", False)
    require(isinstance(flag, bool), "probabilities", "true or false", flag)
    if ask is equivalent:
        require(isinstance(subject, str), kinds[0], "the path of a saved model", subject)
        subject = load(subject)
    return Property(name, partial(ask, model, subject, **rule))


def _with_missing(value: Any) -> Any:
    """TOML has no null, so "" is missing."""
    if isinstance(value, list):
        return [*map(_with_missing, value)]
    return None if value == "" else value


def _require_keys(table: dict[str, Any], known: list[str]) -> None:
    for key in table:
        if key not in known:
            raise FunctreeError(f"there is no key {key!r} here: {suggestion(key, known)}")
