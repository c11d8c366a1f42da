"""A sum of rules. A rule is an earlier rule and one more test, and pays some outputs an amount."""

from __future__ import annotations

from functools import cached_property
from typing import Any

import numpy as np
from attrs import frozen
from numpy.typing import NDArray

from functree.arrays.flat import Floats, Ints
from functree.learn.compact import kernels
from functree.learn.compact.grid import Grid

Flags = NDArray[np.bool_]


@frozen(eq=False)
class Rules:
    """Rule 0 holds of every row, and its amounts are the base. A parent precedes its children."""

    parent: Ints
    test: Ints
    paid: Flags  # a line for each rule, with the outputs that it may pay
    amounts: Floats

    def __len__(self) -> int:
        return len(self.parent)

    @cached_property
    def depth(self) -> Ints:
        depths = [0]
        for parent in self.parent[1:].tolist():
            depths.append(depths[parent] + 1)
        return np.array(depths, np.int32)

    @cached_property
    def sizes(self) -> Ints:
        """How many rules each one and its descendants are."""
        sizes, parents = [1] * len(self), self.parent.tolist()
        for rule in range(len(self) - 1, 0, -1):
            sizes[parents[rule]] += sizes[rule]
        return np.array(sizes, np.int32)

    def only(self, order: NDArray[Any]) -> Rules:
        """These rules, in this order. They must include their parents."""
        place = np.zeros(len(self), np.int32)
        place[order] = np.arange(len(order))
        return Rules(
            place[self.parent[order]], self.test[order], self.paid[order], self.amounts[order]
        )

    def copy(self) -> Rules:
        return self.only(np.arange(len(self)))

    def preorder(self) -> NDArray[np.intp]:
        sizes, places, free = self.sizes.tolist(), [0], [1]
        for rule, parent in enumerate(self.parent[1:].tolist(), 1):
            places.append(free[parent])
            free[parent] += sizes[rule]
            free.append(places[rule] + 1)
        return np.argsort(places)


def no_rules(outputs: int, base: bool) -> Rules:
    root = np.zeros(1, np.int32)
    return Rules(root, root.copy(), np.full((1, outputs), base), np.zeros((1, outputs)))


def as_bits(flags: Flags) -> NDArray[np.uint64]:
    padded = np.zeros(-(-len(flags) // kernels.WORD) * kernels.WORD, np.bool_)
    padded[: len(flags)] = flags
    return np.packbits(padded, bitorder="little").view("<u8").astype(np.uint64)


def indices(flags: Flags) -> Ints:
    return np.flatnonzero(flags).astype(np.int32)


def rows_of(rules: Rules, grid: Grid) -> NDArray[np.uint64]:
    """The rows of which each rule holds."""
    rows = np.tile(as_bits(np.ones(len(grid.bins), np.bool_)), (len(rules), 1))
    kernels.cover(
        grid.tests, rules.parent, rules.test, np.arange(1, len(rules), dtype=np.int32), rows
    )
    return rows
