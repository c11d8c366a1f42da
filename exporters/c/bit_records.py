"""How rules become records of equal width, for the layout to write and the learner to count.

Rules come in preorder. A record holds its rule's ruler and mark, a side, its payments, and how many
records to skip if its test fails. A family too large for that field goes on under a copy of its
ancestors, which pays nothing.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

# A record starts with a word, which decides it. Its other bits are read only if it holds.
WORD_BITS = 16
# What 32-bit arithmetic can part in two, and what it can read from four bytes.
PAYMENT_BITS, PAID_BITS = 15, 25
NEVER = 2**62


class Shape(NamedTuple):
    """A record's fields. Ruler and skip share one, and so do a payment's output and amount."""

    rulers: int
    marks: int
    family: int  # the most records from one that has no parent to the next
    outputs: int
    levels: int  # the amounts that a payment can have
    payments: int

    @property
    def test_bits(self) -> int:
        return self.marks.bit_length()

    @property
    def link_bits(self) -> int:
        return (self.rulers * self.family - 1).bit_length()

    @property
    def payment_bits(self) -> int:
        return (self.outputs * self.levels - 1).bit_length()

    @property
    def bits(self) -> int:
        return max(self.test_bits + self.link_bits + self.payments * self.payment_bits, WORD_BITS)


def restarts(depths: Sequence[int], family: int) -> list[int]:
    """The rules before which their ancestors are copied. A rule with no parent has depth 0."""
    found, room = [], 0
    for index, depth in enumerate(depths):
        if not depth or not room:
            room = family - depth
            if depth:
                found.append(index)
        room -= 1
    return found


def tightest(depths: Sequence[int], shape: Shape) -> tuple[int, Shape]:
    """The fewest bits that these rules take, and the shape with the `family` that gives those.

    They take `NEVER` bits if they are too deep for any.
    """
    best, deepest = (NEVER, shape), max(depths, default=0)
    least = (shape.rulers * (deepest + 1) - 1).bit_length()
    for bits in range(least, WORD_BITS - shape.test_bits + 1):
        tried = shape._replace(family=2**bits // shape.rulers)
        if len(depths) * tried.bits >= best[0]:
            break
        copies = sum(depths[index] for index in restarts(depths, tried.family))
        best = min(best, ((len(depths) + copies) * tried.bits, tried))
    return best
