"""The prediction for one row, in plain Python: quicker than a call into a kernel."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Callable
from itertools import pairwise
from typing import Any

import numpy as np

from functree import flat
from functree.data.inputs import input_row
from functree.model import Model
from functree.predict.bounds import upper_bounds
from functree.schema import Label


def predict_one(model: Model, row: Any) -> Label:
    """The label or value for one row: a sequence of values, or a mapping from feature names."""
    return model.derived(_predictor)(input_row(model.schema, row))


def _predictor(model: Model) -> Callable[[list[float]], Label]:
    classes, roots = model.schema.classes, [_nested(model, nodes) for nodes in model.nodes]

    def leaf(x: list[float], node: Any = roots[0]) -> Any:
        while type(node) is tuple:
            feature, bound, first, second, otherwise = node
            value = x[feature]
            node = first if value <= bound else second if value > bound else otherwise(value)
        return node

    def mean(x: list[float]) -> float:
        total = -0.0
        for root in roots:
            total += leaf(x, root)
        return total / len(roots)

    def vote(x: list[float]) -> Label:
        totals = [0] * len(classes)
        for root in roots:
            for label, votes in leaf(x, root):
                totals[label] += votes
        return classes[totals.index(max(totals))]

    return leaf if len(roots) == 1 else vote if classes else mean


def _nested(model: Model, nodes: flat.Nodes) -> Any:
    """A tree of tuples. What no comparison settles, a NaN bound included, goes to `otherwise`."""
    precision, answers = model.schema.precision, _leaf_answers(model, nodes)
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


def _leaf_answers(model: Model, nodes: flat.Nodes) -> list[Any]:
    classes = model.schema.classes
    if not classes:
        return list(nodes.answer.tolist())
    if len(model.trees) == 1:
        return [classes[int(label)] for label in nodes.answer.tolist()]
    shares = flat.vote_shares(nodes, model.resolution)
    votes = list(zip(nodes.share_class.tolist(), shares.tolist(), strict=True))
    return [votes[start:end] for start, end in pairwise(flat.offsets(nodes.share_count).tolist())]


def _always(child: Any) -> Callable[[float], Any]:
    return lambda x: child


def _by_range(cuts: list[float], children: list[Any], default: int) -> Callable[[float], Any]:
    return lambda x: children[bisect_left(cuts, x) if x == x else default]


def _by_code(children: dict[float, Any], default: Any) -> Callable[[float], Any]:
    return lambda x: children.get(x, default)
