"""The prediction for one row. Plain Python is quickest for one tree, and needs no numba."""

from __future__ import annotations

import operator
import sys
from array import array
from collections.abc import Callable
from ctypes import c_float
from functools import partial
from typing import Any

import numpy as np

from functree.combine import Single
from functree.data.inputs import input_row
from functree.model import Model
from functree.prediction.choices import Above, ByLeaf, Largest, chosen
from functree.prediction.lowering import Lowered, lowered
from functree.prediction.walk import lazy_tree, leaf_of
from functree.schema import Label

# An ensemble that is asked this often is worth laying out for a kernel.
_ROWS_BEFORE_KERNEL = 20


def predict_one(model: Model, row: Any) -> Label:
    """The label or value for one row: a sequence of values, or a mapping from feature names."""
    return model.derived(_predictor)(input_row(model, row))


def totals_of(model: Model, row: Any) -> list[float]:
    return model.derived(_totals_in_python)(input_row(model, row))


def _predictor(model: Model) -> Callable[[list[float]], Label]:
    classes, meaning = model.schema.classes, lowered(model)
    if isinstance(model.combine, Single):
        choice, nodes = meaning.choice, model.nodes[0]
        answer: Any = nodes.answer.item
        if isinstance(choice, ByLeaf):
            answer = lambda node: classes[choice.labels[node]]  # noqa: E731
        root = lazy_tree(nodes, model.schema.precision, answer)
        return partial(leaf_of, root)
    totals, finish, asked = model.derived(_totals_in_python), _finish(meaning, classes), 0

    def combined(x: list[float]) -> Label:
        nonlocal totals, asked
        if asked <= _ROWS_BEFORE_KERNEL and "numba" in sys.modules:
            asked += 1
            if asked > _ROWS_BEFORE_KERNEL:
                from functree.prediction.totals import row_totals

                totals = row_totals(model)
        return finish(totals(x))

    return combined


def _totals_in_python(model: Model) -> Callable[[list[float]], list[float]]:
    meaning = lowered(model)
    (_, outputs, amounts), starts = meaning.payments, meaning.starts
    add = (lambda a, b: c_float(a + b).value) if meaning.arithmetic == "float32" else operator.add

    def payments(root: int) -> Callable[[int], Any]:
        def of(node: int) -> Any:
            own = slice(starts[root + node], starts[root + node + 1])
            return tuple(zip(outputs[own].tolist(), amounts[own].tolist(), strict=True))

        return of

    pairs = zip(model.nodes, meaning.roots.tolist(), strict=False)
    trees = [lazy_tree(nodes, "float64", payments(root)) for nodes, root in pairs]

    def totals(x: list[float]) -> list[float]:
        # Rounding the row once is quicker than rounding many trees' thresholds outward.
        x = array("f", x).tolist() if model.schema.precision == "float32" else x
        found = list(meaning.base)
        for tree in trees:
            for output, amount in leaf_of(tree, x):
                found[output] = add(found[output], amount)
        return found

    return totals


def _finish(meaning: Lowered, classes: tuple[Label, ...]) -> Callable[[list[float]], Label]:
    """From totals to the answer. The commonest cases do without NumPy, which takes microseconds."""
    match choice := meaning.choice:
        case Above(output, cut, label):
            return lambda totals: classes[label if totals[output] > cut else 1 - label]
        case Largest(1, (), ()):
            return lambda totals: classes[totals.index(max(totals))]
        case Largest():
            return lambda totals: classes[chosen(choice, np.array([totals], meaning.dtype))[0]]
    if meaning.link == "identity" and (meaning.divisor == 1 or meaning.arithmetic != "float32"):
        return lambda totals: totals[0] / meaning.divisor
    return lambda totals: meaning.finished(np.array([totals], meaning.dtype)).item()
