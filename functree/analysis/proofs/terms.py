"""The trees as far as a space reaches into them, and linear forms over their leaves."""

from __future__ import annotations

import math
from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from functree.analysis.proofs.goals import Form, Need, Total, amounts_of
from functree.analysis.proofs.space import Box, Space
from functree.arrays.flat import Floats
from functree.prediction.lowering import lowered


class Term(NamedTuple):
    """The trees that divide the space alike, each as its side and its leaf for each box."""

    boxes: list[Box]
    forks: set[tuple[int, int]]
    trees: list[tuple[int, list[int]]]


class Linear(NamedTuple):
    """A form, by the leaf that each term ends in. The models' own sums are within `rounding`.

    Each term's least coefficient is 0.
    """

    coefficients: list[Floats]
    constant: float
    rounding: float
    whole: bool

    @property
    def greatest(self) -> float:
        """A bound on the real sum, from each term's best leaf."""
        return self.constant + sum(float(own.max()) for own in self.coefficients) + self.rounding

    def floor(self, need: Need) -> float:
        """What the coefficients must add up to wherever the real sum meets a need."""
        least = need.least
        if self.whole and math.isfinite(least):
            least = math.floor(least) + 1 if need.strict else math.ceil(least)
        return least - self.constant - self.rounding

    def can_meet(self, need: Need) -> bool:
        return self.greatest > need.least if need.strict else self.greatest >= need.least


def terms_of(space: Space) -> list[Term]:
    terms: dict[object, Term] = {}
    for side in range(len(space.sides)):
        for root in space.roots(side):
            forks: set[tuple[int, int]] = set()
            leaves, boxes = zip(*space.walk(side, root, {}, forks), strict=True)
            key = tuple(tuple(box.items()) for box in boxes)
            terms.setdefault(key, Term(list(boxes), forks, [])).trees.append((side, list(leaves)))
    return list(terms.values())


def payments(space: Space, term: Term, totals: Collection[Total]) -> list[tuple[Total, Floats]]:
    """What each of a term's trees adds to each of some totals, by leaf."""
    return [
        ((side, output), amounts_of(space.sides[side].model, output).take(leaves))
        for side, leaves in term.trees
        for own, output in totals
        if own == side
    ]


def linear(space: Space, terms: list[Term], form: Form) -> Linear:
    meanings = [lowered(side.model) for side in space.sides]
    bases = {(s, output): meanings[s].base[output] if output >= 0 else 0.0 for s, output in form}
    # A total's greatest size, and the number of additions that may round it.
    sizes, additions = {t: abs(base) for t, base in bases.items()}, dict.fromkeys(form, 8)
    constant, coefficients = sum(form[total] * base for total, base in bases.items()), []
    for term in terms:
        own = np.zeros(len(term.boxes))
        for total, amounts in payments(space, term, form):
            if size := max(map(abs, amounts.tolist())):
                own += form[total] * amounts
                sizes[total], additions[total] = sizes[total] + size, additions[total] + 1
        constant += (least := min(own.tolist()))
        coefficients.append(own - least)
    exact = {(s, o): o < 0 or meanings[s].arithmetic == "whole" for s, o in form}
    largest = sum(abs(form[total]) * size for total, size in sizes.items())
    if all(exact[t] and float(form[t]).is_integer() for t in form) and largest < 2**52:
        return Linear(coefficients, constant, 0.0, True)
    rounding = 2.0**-51 * (len(terms) + 8) * largest  # of the sums here
    for total in form:
        steps = np.finfo(meanings[total[0]].dtype)
        error = additions[total] * (sizes[total] * float(steps.eps) / 2 + float(steps.tiny))
        rounding += 0 if exact[total] else abs(form[total]) * error + float(steps.tiny)
    return Linear(coefficients, constant, rounding, False)
