"""Rounded rules as an ordinary model, with a tree for each rule."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from functree.arrays.flat import Floats
from functree.combine import Link, Sum
from functree.learn.compact import kernels
from functree.learn.compact.grid import Grid
from functree.learn.compact.kernels import Terms
from functree.learn.compact.rounding import Rounded
from functree.learn.compact.rules import rows_of
from functree.model import Model
from functree.schema import Schema
from functree.tree import Categories, Leaf, Scores, Split, Stats, Test, Threshold, Tree


class Units(NamedTuple):
    """A learned score s stands for `centre + s * size`, and `size` is a power of two."""

    centre: float = 0.0
    size: float = 1.0


def model_of(schema: Schema, grid: Grid, found: Rounded, units: Units, weights: Floats) -> Model:
    """The trees come in the rules' order, from which the C export finds what they share."""
    rules, step = found.rules, found.step
    amounts, reaching = (rules.amounts / step).round() + 0.0, np.empty(len(rules))
    every = Terms(np.arange(len(rules), dtype=np.int32), np.zeros(len(rules), np.int32))
    kernels.gather(rows_of(rules, grid), every, weights[None], reaching)

    def stats(amount: Floats, paid: float, weight: float) -> Stats:
        """Of a node with some `weight`, of which the part `paid` gets an amount."""
        share = paid / weight if weight else 0.0
        mean = (amount * share + 0.0).tolist()
        spread = float(np.square(amount).sum()) * share * max(1 - share, 0)
        return Stats(float(weight), spread, Scores(mean) if len(mean) > 1 else mean[0])

    def tree_of(rule: int) -> Tree:
        amount, paid = amounts[rule], float(reaching[rule])
        tree: Tree = Leaf(Stats(paid, 0.0, stats(amount, 1, 1).answer))
        while rule:
            parent, (cell, side) = rules.parent[rule], divmod(int(rules.test[rule]), 2)
            rest = Leaf(stats(amount, 0, max(reaching[parent] - reaching[rule], 0)))
            test, default = _test(schema, grid, cell)
            children = (rest, tree) if side else (tree, rest)
            tree = Split(test, children, default, stats(amount, paid, reaching[parent]))
            rule = parent
        return tree

    trees = [tree_of(rule) for rule in range(1, len(rules)) if amounts[rule].any()]
    link: Link = (
        "identity" if not schema.classes else "softmax" if amounts.shape[1] > 1 else "logistic"
    )
    base = amounts[0] + round(units.centre / units.size / step)
    combine = Sum(base, link, "whole", divisor=1 / step / units.size)
    return Model(schema, trees or [Leaf(stats(amounts[0], 0, reaching[0]))], combine)


def _test(schema: Schema, grid: Grid, cell: int) -> tuple[Test, int]:
    """A cell's test, and the child that a missing value takes."""
    place = grid.column_of[cell]
    column = grid.columns[place]
    mark = float(column.marks[cell - grid.starts[place]])
    if not column.unordered:
        return Threshold(column.feature, mark + 0.0), int(column.missing_high)
    others = set(range(schema.features[column.feature].code_count)) - {int(mark)}
    return Categories(column.feature, [[int(mark)], others]), 1
