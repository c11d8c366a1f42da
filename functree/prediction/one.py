"""The prediction for one row, in plain Python: quicker than a call into a kernel."""

from __future__ import annotations

import operator
from bisect import bisect_left
from collections.abc import Callable
from ctypes import c_float
from itertools import pairwise
from typing import Any

import numpy as np

from functree.arrays import flat
from functree.combine import Single
from functree.data.inputs import input_row
from functree.model import Model
from functree.prediction.bounds import upper_bounds
from functree.prediction.choices import ByLeaf, chosen
from functree.prediction.lowering import Payments, lowered
from functree.schema import Label


def predict_one(model: Model, row: Any) -> Label:
    """The label or value for one row: a sequence of values, or a mapping from feature names."""
    return model.derived(_predictor)(input_row(model.schema, row))


def _predictor(model: Model) -> Callable[[list[float]], Label]:
    classes, meaning = model.schema.classes, lowered(model)
    choice: Any = meaning.choice
    pairs = zip(model.nodes, meaning.by_tree(), strict=True)
    roots = [_nested(model, nodes, _leaf_answers(model, paid)) for nodes, paid in pairs]
    add = (lambda a, b: c_float(a + b).value) if meaning.arithmetic == "float32" else operator.add

    def leaf(x: list[float], node: Any = roots[0]) -> Any:
        while type(node) is tuple:
            feature, bound, first, second, otherwise = node
            value = x[feature]
            node = first if value <= bound else second if value > bound else otherwise(value)
        return node

    def combined(x: list[float]) -> Any:
        totals = list(meaning.base)
        for root in roots:
            for output, amount in leaf(x, root):
                totals[output] = add(totals[output], amount)
        line = np.array([totals], meaning.dtype)
        return classes[chosen(choice, line)[0]] if choice else meaning.finished(line).item()

    return leaf if isinstance(model.combine, Single) else combined


def _nested(model: Model, nodes: flat.Nodes, answers: list[Any]) -> Any:
    """A tree of tuples. What no comparison settles, a NaN bound included, goes to `otherwise`."""
    precision = model.schema.precision
    bounds = np.where(
        nodes.kind == flat.THRESHOLD, upper_bounds(nodes.threshold, precision), np.inf
    )
    starts, built = flat.offsets(nodes.operand_count).tolist(), list[Any]()
    columns = (nodes.kind, nodes.arity, nodes.feature, nodes.default, bounds)
    rows = list(enumerate(zip(*(column.tolist() for column in columns), strict=True)))
    for node, (kind, arity, feature, default, bound) in reversed(rows):
        below = [built.pop() for _ in range(arity)]
        if kind == flat.LEAF:
            built.append(answers[node])
        elif kind in (flat.THRESHOLD, flat.MISSING):
            built.append((feature, bound, *below, _always(below[default])))
        else:
            own = slice(starts[node], starts[node + 1])
            if kind == flat.RANGES:
                find = _by_range(
                    upper_bounds(nodes.operand[own], precision).tolist(), below, default
                )
            else:
                codes = zip(
                    nodes.operand[own].tolist(), nodes.operand_branch[own].tolist(), strict=True
                )
                find = _by_code({code: below[child] for code, child in codes}, below[default])
            built.append((feature, np.nan, None, None, find))
    return built[0]


def _leaf_answers(model: Model, paid: Payments) -> list[Any]:
    if isinstance(choice := lowered(model).choice, ByLeaf):
        return [model.schema.classes[label] for label in choice.labels.tolist()]
    if isinstance(model.combine, Single):
        return list(model.nodes[0].answer.tolist())
    pairs = list(zip(paid.outputs.tolist(), paid.amounts.tolist(), strict=True))
    return [pairs[start:end] for start, end in pairwise(flat.offsets(paid.counts).tolist())]


def _always(child: Any) -> Callable[[float], Any]:
    return lambda x: child


def _by_range(cuts: list[float], children: list[Any], default: int) -> Callable[[float], Any]:
    return lambda x: children[bisect_left(cuts, x) if x == x else default]


def _by_code(children: dict[float, Any], default: Any) -> Callable[[float], Any]:
    return lambda x: children.get(x, default)
