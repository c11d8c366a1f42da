"""A model as one SQL expression. specs/sql-export.md is the contract, and gives the reasons."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Sequence
from itertools import repeat
from typing import Any

import numpy as np

from functree.arrays import flat
from functree.errors import FunctreeError, Option, suggestion
from functree.exporters.fingerprint import stamp
from functree.exporters.node_table import node_table
from functree.exporters.sql.cases import tree_case
from functree.exporters.sql.conditions import Conditions
from functree.exporters.sql.literals import double, joined, literal, refusal
from functree.model import Model
from functree.prediction.choices import Above, ByLeaf, Largest
from functree.prediction.lowering import Lowered, lowered
from functree.runtime.collector import collector_paused
from functree.schema import Label

# Floating-point sums cannot be bracketed, and databases stop at expressions 1,000 operators deep.
MOST_TERMS = 900
# Each class's total is compared with every later one's.
MOST_CLASSES = 500
# Up to this many totals are written out wherever they are used, which needs no subquery.
MOST_REPEATED = 3

_HEADER = """\
-- A model exported by functree, as one expression: SELECT <this> FROM your_table.
-- {stamp}
-- It gives {what}.
-- No condition holds of NULL or NaN, which is why "x > 2" is written "-x < -2".
"""
_GUARDED = """\
-- SQLite, which truncates 0.9, takes an absent column for text and text for 0: that gives NULL.
CASE WHEN CAST(0.9 AS INTEGER) = 0 AND (
  {misread}
) THEN NULL ELSE
{answer}
END"""


@collector_paused()
def sql_source(model: Model, *, probability_of: Label | None = None) -> str:
    """The text of the model's `.sql` file: its label or value, or one class's probability."""
    meaning = lowered(model)
    choice = meaning.choice
    wanted = None if probability_of is None else _class_index(model, probability_of)
    conditions = Conditions(model.schema)
    tables = [_table(nodes, conditions) for nodes in model.nodes]
    if wanted is not None or choice is None:
        what = "the value" if wanted is None else f"the probability of class number {wanted}"
        text = _linked(meaning, wanted or 0, lambda i: _score(model, tables, i))
    else:
        what, labels = "the label", [literal(label) for label in model.schema.classes]
        if isinstance(choice, ByLeaf):
            leaves = choice.labels[model.nodes[0].arity == 0].tolist()
            text = tree_case(tables[0], [labels[label] for label in leaves])
        else:
            text = _chosen(meaning, choice, labels, lambda i: _total(model, tables, i))
    tested = sorted({node[0] for table in tables for node in table if len(node) > 1})
    if misread := [own for index in tested for own in conditions.misread(index)]:
        text = _GUARDED.format(misread=joined("\n  OR ", misread), answer=text)
    return f"{_HEADER.format(stamp=stamp(model), what=what)}{text}\n"


def class_asked_for(source: str) -> int | None:
    """The index of the class whose probability an export gives, if it gives one."""
    found = re.search(r"\A(?:--.*\n)*-- It gives the probability of class number (\d+)", source)
    return found and int(found[1])


def _class_index(model: Model, label: Label) -> int:
    """A class may be given as its text, as the command does."""
    names, option = [str(own) for own in model.schema.classes], Option("probability_of", label)
    if not names:
        raise FunctreeError(option, " is for a classifier, but this model is a regression")
    if label in model.schema.classes:
        return model.schema.classes.index(label)
    if str(label) not in names:
        raise FunctreeError(option, f" is not a class: {suggestion(label, names)}")
    return names.index(str(label))


def _table(nodes: flat.Nodes, conditions: Conditions) -> list[list[Any]]:
    table = list(node_table(nodes, repeat(None), lambda _, code: code))
    for node in table:
        if len(node) > 1:
            node[1] = conditions(node[0], node[1], node[3])
    return table


def _total(model: Model, tables: list[list[list[Any]]], output: int) -> str:
    """One output's total, as a double."""
    meaning = lowered(model)
    whole = meaning.arithmetic == "whole"
    if meaning.arithmetic == "float32":
        raise refusal("its trees add up in float32, which SQL lacks; quantize it to whole numbers")
    terms = [double(base)] if (base := meaning.base[output]) else []
    counts, outputs, amounts = meaning.payments
    paid, own, roots = np.zeros(len(counts)), outputs == output, meaning.roots
    paid[flat.owners(counts)[own]] = amounts[own]
    for tree in np.unique(roots.searchsorted(np.flatnonzero(paid), "right") - 1).tolist():
        at_leaves = paid[roots[tree] : roots[tree + 1]][model.nodes[tree].arity == 0]
        leaves = [str(int(x)) if whole else double(x) for x in at_leaves.tolist()]
        terms.append(f"CAST({tree_case(tables[tree], leaves)} AS DOUBLE PRECISION)")
    if not whole and len(terms) > MOST_TERMS:
        raise refusal(
            f"it adds {len(terms):,} numbers in order, and databases can add {MOST_TERMS}; "
            "quantize it to whole numbers"
        )
    if len(terms) < 2:
        return terms[0] if terms else "0e0"
    return "(" + (joined("\n+ ", terms) if whole else "\n+ ".join(terms)) + ")"


def _score(model: Model, tables: list[list[list[Any]]], output: int) -> str:
    meaning = lowered(model)
    return _under("*", _under("/", _total(model, tables, output), meaning.divisor), meaning.gain)


def _under(operator: str, value: str, number: float) -> str:
    return value if number == (operator != "+") else f"({value} {operator} {double(number)})"


def _given(values: Sequence[str], body: Callable[[Sequence[str]], str]) -> str:
    """An expression in some values, each of which it uses more than once."""
    if len(values) <= MOST_REPEATED:
        return body(values)
    # DuckDB would take a column of the same name for the total.
    stem, used = "total_", "".join(values).lower()
    while f'"{stem}' in used:
        stem += "_"
    names = [f"{stem}{index}" for index in range(len(values))]
    named = ",\n".join(f"{value} AS {name}" for value, name in zip(values, names, strict=True))
    return f"(SELECT {body([f'totals.{name}' for name in names])}\nFROM (SELECT\n{named}\n) totals)"


def _chosen(
    meaning: Lowered, choice: Above | Largest, labels: list[str], total: Callable[[int], str]
) -> str:
    if choice == Largest() and meaning.votes and len(labels) == 2:  # one total tells both
        choice = Above(1, meaning.divisor / 2, 1)
    if isinstance(choice, Above):
        above, below = labels[choice.label], labels[1 - choice.label]
        if math.isinf(choice.cut):
            return above if choice.cut < 0 else below
        test = f"{total(choice.output)} > {double(choice.cut)}"
        return f"CASE WHEN {test}\nTHEN {above} ELSE {below} END"
    if len(labels) == 1:
        return labels[0]
    if len(labels) > MOST_CLASSES:
        raise refusal(
            f"it compares {len(labels):,} classes' totals, and the most is {MOST_CLASSES}"
        )
    merits = [_under("/", total(index), choice.divisor) for index in range(len(labels))]
    for operator, numbers in (("*", choice.factors), ("+", choice.offsets)):
        if numbers:
            merits = [_under(operator, *pair) for pair in zip(merits, numbers, strict=True)]

    def first_largest(own: Sequence[str]) -> str:
        wins = (joined(" AND ", [f"{x} >= {y}" for y in own[i + 1 :]]) for i, x in enumerate(own))
        arms = (f"WHEN {win} THEN {label}" for label, win in zip(labels[:-1], wins, strict=False))
        return "\n".join(["CASE", *arms, f"ELSE {labels[-1]} END"])

    return _given(merits, first_largest)


def _linked(meaning: Lowered, wanted: int, score: Callable[[int], str]) -> str:
    """The value, or one class's probability."""
    if meaning.link == "softmax":

        def share(own: Sequence[str]) -> str:
            powers = [f"EXP({x} - {own[wanted]})" for i, x in enumerate(own) if i != wanted]
            return f"1 / (1 + {joined(' + ', powers)})"

        return _given([score(index) for index in range(meaning.classes)], share)
    x = score(wanted if len(meaning.base) > 1 else 0)
    # There is no LOG1P, so what adding 1 rounds away is put back.
    small, positive = f"EXP(-ABS({x}))", f"CASE WHEN {x} > 0 THEN {x} ELSE 0e0 END"
    lost = f"({small} - (1 + {small} - 1)) / (1 + {small})"
    text = {
        "identity": x,
        "logistic": f"1 / (1 + EXP(-({x})))",
        "exp": f"EXP({x})",
        "softplus": f"{positive} + (LN(1 + {small}) + {lost})",
        "square": f"{x} * ABS({x})",
        "step": f"CASE WHEN {x} > 0 THEN 1e0 ELSE 0e0 END",
        "isolation": f"1 - POWER(2e0, -({positive}))",
    }[meaning.link]
    return f"1 - ({text})" if meaning.classes > len(meaning.base) and not wanted else text
