"""The dictionary of the bit-packed layout, whose entries each stand for several conditions.

A ruler has a few marks, `(first + k) * 2**exponent`, and each is a threshold for its feature. A
category's marks are codes. With one mark a ruler, this is a plain list of conditions.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from functree.exporters.c.inputs import Inputs

# Each ruler takes two bits of stack for each mark.
MOST_MARKS, MOST_RULERS = 16, 128
# Spacings at which a subnormal float is less than one step.
EXPONENTS = range(-125, 128)
LONGEST_MARK = {"float32": 2**24, "float64": 2**29}

# How many ways of covering a feature's thresholds are followed at once.
_BEAM = 12


class Scale(NamedTuple):
    """What a condition reads: a feature, as a code or a number, and where a missing number goes."""

    feature: int
    coded: bool
    missing_high: bool


class Ruler(NamedTuple):
    scale: Scale
    exponent: int
    first: int

    def marks(self, count: int) -> list[float]:
        return [(self.first + k) * 2.0**self.exponent for k in range(count)]


def is_readable(ruler: Ruler, inputs: Inputs) -> bool:
    """Whether the C can count an input's steps along this ruler."""
    longest = LONGEST_MARK["float32" if inputs.name == "float" else "float64"]
    exponents = range(31) if inputs.whole else EXPONENTS
    return ruler.exponent in exponents and abs(ruler.first) <= longest


def exponent_of(value: float) -> int:
    """That of the largest power of two which divides a number."""
    top, bottom = float(value).as_integer_ratio()
    own = (top & -top).bit_length() - bottom.bit_length()
    return min(own, EXPONENTS.stop - 1) if top else EXPONENTS.stop - 1


def covering(scale: Scale, values: Iterable[float], marks: int, most: int) -> list[Ruler]:
    """The fewest rulers found with all these values as marks, or none if that is over `most`."""
    ways: dict[frozenset[float], list[Ruler]] = {frozenset(values): []}
    exponents = {value: 0 if scale.coded else exponent_of(value) for value in next(iter(ways))}
    for spare in range(most, 0, -1):
        longer: dict[frozenset[float], list[Ruler]] = {}
        for left, rulers in ways.items():
            finest = min(left, key=lambda value: (exponents[value], value))
            for ruler in _through(scale, finest, exponents[finest] if finest else 0, left, marks):
                longer.setdefault(left.difference(ruler.marks(marks)), [*rulers, ruler])
        if frozenset() in longer:
            return longer[frozenset()]
        hopeful = (left for left in longer if len(left) <= (spare - 1) * marks)
        ways = {left: longer[left] for left in sorted(hopeful, key=len)[:_BEAM]}
    return []


def _through(
    scale: Scale, value: float, exponent: int, wanted: frozenset[float], marks: int
) -> Iterator[Ruler]:
    """The rulers through a value that start on a wanted one."""
    step = 2.0**exponent
    for first in range(int(value / step), int(value / step) - marks, -1):
        if first * step in wanted and abs(first) < 2**52:
            yield Ruler(scale, exponent, first)
