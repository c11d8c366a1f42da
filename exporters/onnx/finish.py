"""From totals to a choice of class, and from scores through the link, as `Lowered` says."""

from __future__ import annotations

from typing import Any

import numpy as np

from functree.exporters.onnx.builder import Graph
from functree.prediction.choices import Above, Largest
from functree.prediction.lowering import Lowered


def chosen(graph: Graph, totals: str, choice: Above | Largest, meaning: Lowered) -> Any:
    """Each row's class index."""
    dtype = meaning.dtype
    if isinstance(choice, Above):
        if len(meaning.base) > 1:
            totals = graph.apply("Gather", totals, graph.constant(choice.output), axis=1)
        above = graph.apply("Greater", totals, graph.constant(choice.cut, dtype))
        return graph.cast(above if choice.label else graph.apply("Not", above), np.int64)
    if meaning.classes == 1:
        totals = graph.reshape(totals, 1)
    merits = graph.scale("Div", totals, choice.divisor, dtype)
    for operator, numbers in (("Mul", choice.factors), ("Add", choice.offsets)):
        if numbers:
            merits = graph.apply(operator, merits, graph.constant(numbers, dtype))
    return graph.apply("ArgMax", merits, axis=1, keepdims=0)


def scores(graph: Graph, totals: str, meaning: Lowered) -> Any:
    divided = graph.scale("Div", totals, meaning.divisor, meaning.dtype)
    return divided if meaning.dtype == np.float64 else graph.cast(divided, np.float64)


def linked(graph: Graph, scores: str, meaning: Lowered) -> Any:
    """Each row's value, or its line of probabilities."""
    found = _applied(graph, graph.scale("Mul", scores, meaning.gain, np.float64), meaning)
    if len(meaning.base) > 1 or not meaning.classes:
        return found
    last = graph.reshape(found, 1)
    if meaning.classes == 1:
        return last
    rest = graph.apply("Sub", graph.constant(1, np.float64), last)
    return graph.apply("Concat", rest, last, axis=1)


def _applied(graph: Graph, x: str, meaning: Lowered) -> Any:
    """The runtime's own Sigmoid and Softplus are approximate, or lack float64."""

    def do(operator: str, *inputs: str | float) -> Any:
        names = (y if isinstance(y, str) else graph.constant(y, np.float64) for y in inputs)
        return graph.apply(operator, *names)

    match meaning.link:
        case "identity":
            return x
        case "logistic":
            return do("Reciprocal", do("Add", do("Exp", do("Neg", x)), 1))
        case "softmax":
            return graph.apply("Softmax", x, axis=1)
        case "exp":
            return do("Exp", x)
        case "softplus":
            # There is no log1p, so what adding 1 rounds away is put back.
            small = do("Exp", do("Neg", do("Abs", x)))
            near_one = do("Add", small, 1)
            lost = do("Div", do("Sub", small, do("Sub", near_one, 1)), near_one)
            return do("Add", do("Max", x, 0), do("Add", do("Log", near_one), lost))
        case "square":
            return do("Mul", x, do("Abs", x))
        case "step":
            return graph.cast(do("Greater", x, 0), np.float64)
        case "isolation":
            return do("Sub", 1, do("Pow", 2, do("Neg", do("Max", x, 0))))
