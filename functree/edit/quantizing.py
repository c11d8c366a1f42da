"""A model with whole-number leaves, which reaches its label with no floating-point arithmetic."""

from __future__ import annotations

from numbers import Integral
from typing import Any

import numpy as np
from attrs import evolve, frozen

from functree.arrays import flat, packing
from functree.arrays.flat import Floats
from functree.checks.combine import check_totals
from functree.combine import Single, Sum, Votes
from functree.data.inputs import input_matrix
from functree.data.notices import notice
from functree.errors import Option, require
from functree.model import Model, trusted_model
from functree.prediction.lowering import Lowered, Payments, lowered


@frozen
class Quantization:
    """No score moves by more than `bound`. On some `rows`, the most that one did was `moved`."""

    model: Model
    bits: int
    bound: float
    rows: int = 0
    changed: int = 0  # labels, or in regression values
    moved: float = 0.0

    def __str__(self) -> str:
        said = f"with leaves of {self.bits} bits, no score moves by more than {self.bound:.3g}"
        if not self.rows:
            return said
        what = "labels" if self.model.schema.classes else "values"
        return (
            f"{said}; on {self.rows:,} rows, {self.changed:,} {what} changed and no score moved by "
            f"more than {self.moved:.3g}"
        )


def quantize(model: Model, bits: int = 8, X: Any = None) -> Model:
    """The model with each leaf's amounts rounded to whole numbers of this many bits.

    A notice states how far a score can move and, given the rows `X`, how many answers changed.
    """
    found = quantization(model, bits, X)
    notice(str(found))
    return found.model


def quantization(model: Model, bits: int, X: Any = None) -> Quantization:
    require(isinstance(model, Model), "model", "a Model", model)
    whole = isinstance(bits, Integral) and not isinstance(bits, bool)
    require(whole and 2 <= bits <= 32, Option("bits"), "a whole number from 2 to 32", bits)
    small, bound = _quantized(model, int(bits))
    if X is None:
        return Quantization(small, bits, bound)
    from functree.prediction.batch import answers, scores  # without rows, numba is not needed

    matrix = input_matrix(model, X)
    changed = np.count_nonzero(answers(small, matrix) != answers(model, matrix))
    moved = abs(scores(small, matrix) - scores(model, matrix)).max(initial=0)
    return Quantization(small, bits, bound, len(matrix), int(changed), _rounded_up(moved))


def _quantized(model: Model, bits: int) -> tuple[Model, float]:
    meaning, combine, top = lowered(model), model.combine, 2**bits - 1
    amounts = meaning.payments.amounts
    narrow = meaning.arithmetic == "whole" and np.ptp(np.append(amounts, 0)) <= top
    if narrow or (model.schema.classes and isinstance(combine, Single)):
        return model, 0.0
    if model.schema.classes and not isinstance(combine, Sum):
        # Each of the two roundings is within a vote of the mean proportion.
        bound = 1 / top + (1 / combine.resolution if isinstance(combine, Votes) else 1e-12)
        voting = trusted_model(model.schema, model.trees, Votes(top), model.decision)
        return voting, _rounded_up(bound)
    return _whole_sum(model, meaning, combine if isinstance(combine, Sum) else Sum(), top // 2)


def _whole_sum(model: Model, meaning: Lowered, like: Sum, top: int) -> tuple[Model, float]:
    """One scale for all, after each tree has given the middle of its range to the base."""
    outputs = len(meaning.base)
    paid = list(meaning.by_tree())
    middles = np.array([_middle(n, p, outputs) for n, p in zip(model.nodes, paid, strict=True)])
    tables = [_answers(n, outputs, m) for n, m in zip(model.nodes, middles, strict=True)]
    at_leaves = [table[n.arity == 0] for n, (_, table) in zip(model.nodes, tables, strict=True)]
    base = meaning.base + middles.sum(axis=0)
    widest = max(abs(own).max(initial=0) for own in at_leaves)
    scale = top / max(widest, abs(base).max() * top * 2.0**-50, 1e-100)
    forest, errors = [], np.tile((base * scale).round() / scale - base, (2, 1))
    for nodes, (spoken, table), own in zip(model.nodes, tables, at_leaves, strict=True):
        error = (own * scale).round() / scale - own
        errors[:, spoken] += error.min(axis=0), error.max(axis=0)
        table = np.where(nodes.arity[:, None], table * scale, (table * scale).round()) + 0.0
        forest.append(_holding(nodes, spoken, table, outputs))
    # The original rounds each of its additions, and so did the arithmetic here.
    rounding = (len(forest) + 8) * np.finfo(meaning.dtype).eps * abs(np.array(meaning.reach)).max()
    combine = evolve(
        like, base=(base * scale).round(), arithmetic="whole", divisor=meaning.divisor * scale
    )
    check_totals(combine, forest)
    trees = tuple(packing.assemble(nodes, model.width) for nodes in forest)
    bound = _rounded_up((abs(errors).max() + float(rounding)) / meaning.divisor)
    return trusted_model(model.schema, trees, combine, model.decision), bound


def _middle(nodes: flat.Nodes, paid: Payments, outputs: int) -> Floats:
    """The middle of a tree's range, if it speaks for one output alone."""
    middle = np.zeros(outputs)
    if len(paid.outputs) and not np.ptp(paid.outputs):
        silent = len(paid.amounts) < np.count_nonzero(nodes.arity == 0)
        amounts = np.append(paid.amounts, [0.0] * int(silent))
        middle[paid.outputs[0]] = amounts.min() / 2 + amounts.max() / 2
    return middle


def _answers(nodes: flat.Nodes, outputs: int, middle: Floats) -> tuple[Any, Floats]:
    """The outputs that a tree speaks for, and each node's amounts for those, less the middle."""
    if outputs == 1:
        return np.zeros(1, np.intp), nodes.answer[:, None] - middle
    spoken, column = np.unique(nodes.share_class, return_inverse=True)
    table = flat.proportions(nodes._replace(share_class=column.astype(np.int32)), len(spoken))
    return spoken, table - middle[spoken]


def _holding(nodes: flat.Nodes, spoken: Any, table: Floats, outputs: int) -> flat.Nodes:
    if outputs == 1:
        return nodes._replace(answer=table[:, 0])
    nodes = flat.with_shares(nodes, table)
    return nodes._replace(share_class=spoken[nodes.share_class])


def _rounded_up(bound: Any) -> float:
    """To three digits, so that what is printed is still a bound."""
    nearest = float(f"{bound:.3g}")
    return nearest if nearest >= bound else float(f"{bound * 1.0051:.3g}")
