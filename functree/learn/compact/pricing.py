"""What rules cost, in the bits of the bit-packed C."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from functree.arrays.flat import Floats
from functree.exporters.c.bit_records import PAID_BITS, Shape, tightest
from functree.exporters.c.bit_rulers import MOST_RULERS
from functree.learn.compact.grid import Grid
from functree.learn.compact.rules import Rules

# A few short of the layout's limit, since it finds its own rulers.
_MOST_RULERS = MOST_RULERS - 8
_RULER_BITS = 16
_SMALL_ROOM = 600


class Format(NamedTuple):
    """A ruler's marks, a rule's payments, their possible amounts, and whether there is a base."""

    marks: int
    payments: int
    levels: int
    base: bool


def formats(outputs: int, room: float) -> list[Format]:
    """The formats to race. One that is listed again runs with another seed."""
    if outputs == 1:
        return [Format(marks, 1, 16 if room > 300 else 8, True) for marks in (16, 8, 16, 16)]
    # An amount and an output's number share a field, and use it up.
    levels = 2 ** (6 * outputs - 1).bit_length() // outputs
    counts = [2, 1] if outputs <= 5 else [2, 3] if outputs < 16 else [3, 2]
    counts = [count for count in counts if count * (outputs * levels - 1).bit_length() <= PAID_BITS]
    if room > _SMALL_ROOM:  # which leaves time to try only the likelier
        del counts[1:]
    return [
        Format(marks, count, levels, outputs < room / 4) for count in counts for marks in (16, 8)
    ]


class Dictionary:
    """The rulers that some rules need, and what one more would cost."""

    def __init__(self, grid: Grid, rules: Rules, form: Format) -> None:
        self.grid, self.form, self.rule_count = grid, form, len(rules)
        self.outputs = rules.paid.shape[1]
        self.open = np.zeros(len(grid.column_of), np.bool_)
        self.rulers: list[int] = []
        needed = np.zeros(len(self.open), np.bool_)
        needed[rules.test[1:] // 2] = True
        # A later ruler is needed for a cell of its own, and may then make an earlier one idle.
        for ruler in np.unique(grid.first_ruler[needed])[::-1].tolist():
            cells = grid.rulers[ruler]
            if (needed[cells] & ~self.open[cells] & (grid.first_ruler[cells] == ruler)).any():
                self._add(ruler)

    def _add(self, ruler: int) -> None:
        self.rulers.append(ruler)
        self.open[self.grid.rulers[ruler]] = True

    def admit(self, cell: int) -> None:
        if not self.open[cell]:
            self._add(int(self.grid.first_ruler[cell]))

    @property
    def shape(self) -> Shape:
        marks, payments, levels, _ = self.form
        return Shape(max(len(self.rulers), 1), marks, 16, self.outputs, levels, payments)

    @property
    def ruler_price(self) -> float:
        """In rules. Another ruler also lengthens every record by a fraction of a bit."""
        widening = self.rule_count * math.log2(1 + 1 / (len(self.rulers) + 1))
        return (_RULER_BITS + 1.3 * widening) / self.shape.bits

    def price(self, cell: int) -> float:
        """Of a rule on a cell, in rules."""
        if self.open[cell]:
            return 1
        return 1 + self.ruler_price if len(self.rulers) < _MOST_RULERS else math.inf

    def prices(self) -> Floats:
        new = self.price(-1)  # the last cell is past every mark, so it is never open
        return np.where(self.open, 1, np.where(self.grid.first_ruler < 0, math.inf, new))

    def users(self, rules: Rules) -> NDArray[np.intp]:
        """The ruler that each rule relies on: the first one with its cell."""
        owner = np.zeros(len(self.open), np.intp)
        for place, ruler in enumerate(self.rulers):
            owner[self.grid.rulers[ruler]] = place
        return owner[rules.test // 2]

    def neighbours(self) -> NDArray[np.int32]:
        """For each test, the same test at the open threshold below and above, or -1."""
        cells = np.flatnonzero(self.open & ~self.grid.unordered[self.grid.column_of])
        joined = np.diff(self.grid.column_of[cells]) == 0
        lower, upper = cells[:-1][joined], cells[1:][joined]
        found = np.full((len(self.open), 2, 2), -1, np.int32)
        found[upper, :, 0] = 2 * lower[:, None] + np.arange(2)
        found[lower, :, 1] = 2 * upper[:, None] + np.arange(2)
        return found.reshape(-1, 2)


def table_bytes(grid: Grid, rules: Rules, form: Format) -> float:
    """A close guess at the export's tables."""
    dictionary = Dictionary(grid, rules, form)
    bits = tightest((rules.depth[1:] - 1).tolist(), dictionary.shape)[0]
    levels = min(dictionary.shape.levels, len(rules) * form.payments)
    base = dictionary.outputs if form.base and dictionary.outputs > 1 else 0
    return (bits + _RULER_BITS * len(dictionary.rulers)) / 8 + base + levels + 2
