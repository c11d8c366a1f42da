"""A sum of trees as rules, each of which is an earlier rule and one more condition.

Every leaf that pays is a rule. It shares as much of its path as it can with the rule before it,
whichever tree that came from, so trees that each spell one rule take one record each.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from functree.arrays import flat
from functree.exporters.c.bit_rulers import Scale
from functree.exporters.c.inputs import Inputs, last_at_most
from functree.prediction.lowering import Lowered
from functree.schema import Schema

Payments = tuple[tuple[int, int], ...]  # outputs and amounts


class Condition(NamedTuple):
    """That a number is above `value`, or a category is that code, unless `negated`."""

    scale: Scale
    value: float
    negated: bool


class Rule(NamedTuple):
    depth: int
    condition: Condition
    payments: Payments


def rules_of(schema: Schema, nodes: flat.Nodes, meaning: Lowered, inputs: Inputs) -> list[Rule]:
    """The rules in preorder, or none if some test is not one condition."""
    conditions = _first_child_conditions(schema, nodes, inputs)
    if not conditions:
        return []
    rules: list[Rule] = []
    last: list[Condition] = []
    for path, payments in _paying_paths(nodes, meaning, conditions):
        shared = 0
        while shared < min(len(path) - 1, len(last)) and path[shared] == last[shared]:
            shared += 1
        rules += [Rule(depth, path[depth], ()) for depth in range(shared, len(path) - 1)]
        rules.append(Rule(len(path) - 1, path[-1], payments))
        last = path
    return rules


def _opposite(condition: Condition) -> Condition:
    return condition._replace(negated=not condition.negated)


def _first_child_conditions(
    schema: Schema, nodes: flat.Nodes, inputs: Inputs
) -> dict[int, Condition]:
    splits = np.flatnonzero(nodes.arity)
    cuts = last_at_most(nodes.threshold[splits], schema.precision, inputs) + 0.0
    plain = np.isin(nodes.kind[splits], (flat.THRESHOLD, flat.CATEGORIES))
    if not (plain & (nodes.arity[splits] == 2) & np.isfinite(cuts)).all():
        return {}
    starts, found = flat.offsets(nodes.operand_count), {}
    can_be_missing = not inputs.whole or inputs.missing is not None
    for node, cut in zip(splits.tolist(), cuts.tolist(), strict=True):
        feature, second = int(nodes.feature[node]), bool(nodes.default[node])
        if nodes.kind[node] == flat.THRESHOLD:
            found[node] = Condition(Scale(feature, False, second and can_be_missing), cut, True)
            continue
        own = slice(starts[node], starts[node + 1])
        codes = nodes.operand[own][nodes.operand_branch[own] != second]
        if len(codes) != 1:
            return {}
        found[node] = Condition(Scale(feature, True, False), float(codes[0]), not second)
    return found


def _paying_paths(
    nodes: flat.Nodes, meaning: Lowered, conditions: dict[int, Condition]
) -> Iterator[tuple[list[Condition], Payments]]:
    starts, outputs = meaning.starts.tolist(), meaning.payments.outputs.tolist()
    amounts, anything = meaning.payments.amounts.tolist(), next(iter(conditions.values()))
    pending: list[list[Condition]] = []
    for node in range(len(nodes.kind)):
        path = pending.pop() if pending else []
        if node in conditions:
            pending += [*path, _opposite(conditions[node])], [*path, conditions[node]]
            continue
        own = range(starts[node], starts[node + 1])
        if payments := tuple((outputs[at], int(amounts[at])) for at in own if amounts[at]):
            # A tree that is one leaf pays on both sides of any condition.
            for each in [path] if path else [[anything], [_opposite(anything)]]:
                yield each, payments
