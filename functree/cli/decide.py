"""`functree decide`."""

from __future__ import annotations

from argparse import Namespace
from typing import Any

import attrs

import functree as ft
from functree.cli.console import Report, aligned
from functree.cli.edits import given_rows, opened, saved
from functree.cli.lists import listed_pairs
from functree.errors import FunctreeError, Option


def run(arguments: Namespace) -> Report:
    model = opened(arguments)
    table, classes = given_rows(arguments), model.schema.classes
    names = {str(label): label for label in classes}
    ways = {name: getattr(arguments, name) for name in ("threshold", "recall", "precision")}
    searches = arguments.recall is not None or arguments.precision is not None
    if searches and table is None:
        raise FunctreeError("give the rows to find the threshold on with ", Option("data"))
    decided = ft.decide(
        model,
        names.get(arguments.label, arguments.label),
        *((table, arguments.target) if searches else ()),
        costs=_costs(arguments.costs, names),
        **ways,
    )
    lines = [_decision_text(decided)]
    facts: dict[str, Any] = {"decision": decided.decision and attrs.asdict(decided.decision)}
    if table is not None:
        before, after = (ft.evaluate(own, table, arguments.target) for own in (model, decided))
        lines += ["", _comparison(before, after), ""]
        facts |= {"before": before, "after": after}
    return saved(decided, arguments, lines, facts)


def _costs(texts: list[str] | None, names: dict[str, Any]) -> dict[Any, float] | None:
    if texts is None:
        return None
    costs = {}
    for name, cost in listed_pairs(texts, names, "costs", "CLASS=COST"):
        try:
            costs[names.get(name, name)] = float(cost)
        except ValueError:
            pair = f"{name}={cost}"
            raise FunctreeError(Option("costs"), f" takes CLASS=COST, not {pair!r}") from None
    return costs


def _decision_text(model: ft.Model) -> str:
    classes = model.schema.classes
    match model.decision:
        case ft.Cutoff(label, threshold):
            return f"Answers {classes[label]!r} where its probability is at least {threshold}"
        case ft.Costs(costs):
            pairs = zip(classes, costs, strict=True)
            return "Costs of a miss: " + ", ".join(f"{c!r} {cost:g}" for c, cost in pairs)
    return "Answers the likeliest class"


def _comparison(before: Any, after: Any) -> str:
    def change(measure: str, label: Any) -> str:
        return " → ".join(f"{getattr(own, measure)[label]:.1%}" for own in (before, after))

    rows = [(repr(c), change("recall", c), change("precision", c)) for c in after.classes]
    return aligned([("class", "recall", "precision"), *rows])
