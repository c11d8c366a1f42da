"""Fitting the amounts of given rules together, by Newton's method on a ridge-penalised loss.

The inverse Hessians that this leaves behind say what a rule is worth once the others have made up
for it, how they should make up for a rounded amount, and which way the ridge should move.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from attrs import define, frozen
from numpy.typing import NDArray

from functree.arrays.flat import Floats, Ints
from functree.learn.compact import kernels
from functree.learn.compact.grid import Grid
from functree.learn.compact.kernels import Terms
from functree.learn.compact.rules import Rules, as_bits, rows_of

# Amounts are solved for in blocks of up to this many, since inverting takes cubic time.
_BLOCK = 400
# The base is all but free of the ridge.
_BASE_RIDGE = 0.01
_LARGEST_SCORE = 80.0
# Curvature added under log loss, which is flat only until an amount has moved.
_CAUTION = 0.5
# A Hessian is made from at most this many rows.
_HESSIAN_ROWS = 8_000


@frozen(eq=False)
class Lesson:
    """What to learn. `wanted` has a line for each output: values, or the shares of a class."""

    grid: Grid
    wanted: Floats
    squared: bool
    weights: Floats  # zero for a row that is held out
    held_out: Floats  # zero for any other


class Block(NamedTuple):
    """Some payments, and the inverse of their amounts' Hessian."""

    terms: Terms  # which also index a table of amounts
    inverse: Floats
    curves: Floats  # the Hessian's diagonal


@define(eq=False)
class Fit:
    """Rules being fitted, with their rows and the scores that they give each of those."""

    lesson: Lesson
    rules: Rules
    ridge: float
    rows: NDArray[np.uint64]
    scores: Floats

    def rescore(self) -> None:
        self.scores[:] = 0
        terms = _terms(self.rules.amounts != 0)
        kernels.pay(self.rows, terms, self.rules.amounts[terms], self.scores)

    def keep(self, order: NDArray[np.intp]) -> None:
        self.rules, self.rows = self.rules.only(order), self.rows[order]

    def answers(self) -> tuple[Floats, Floats]:
        """The values or the classes' shares, and what the latter were divided by."""
        if self.lesson.squared:
            return self.scores, np.ones(self.scores.shape[1])
        powers = _exp(self.scores)
        # One output is the second class's score, beside a first class that scores zero.
        norms = powers.sum(axis=0) + (len(powers) == 1)
        return powers / norms, norms

    def loss(self, weights: Floats) -> float:
        wanted = self.lesson.wanted
        if self.lesson.squared:
            return float((np.square(self.scores - wanted) * weights).sum() / 2)
        losses = np.log(self.answers()[1]) - (wanted * _held(self.scores)).sum(axis=0)
        return float((losses * weights).sum())

    def penalised_loss(self) -> float:
        penalty = self.ridge * np.square(self.rules.amounts[1:]).sum() / 2
        return self.loss(self.lesson.weights) + float(penalty)

    def slopes(self, answers: Floats, wanted: Floats) -> tuple[Floats, Floats]:
        """How hard each score is pulled, and the loss's curvature there."""
        weights = self.lesson.weights
        curves = np.ones(answers.shape) if self.lesson.squared else answers * (1 - answers)
        return (wanted - answers) * weights, curves * weights

    def ridges(self, rules: Ints) -> Floats:
        return np.where(rules > 0, self.ridge, _BASE_RIDGE)


def fit_of(lesson: Lesson, rules: Rules, ridge: float) -> Fit:
    fit = Fit(
        lesson, rules.copy(), ridge, rows_of(rules, lesson.grid), np.empty(lesson.wanted.shape)
    )
    fit.rescore()
    return fit


def _held(scores: Floats) -> Floats:
    """Scores within the range of `_exp`, past which there is nothing to gain."""
    return scores.clip(-_LARGEST_SCORE, _LARGEST_SCORE)


def _exp(scores: Floats) -> Floats:
    """In single precision, which is several times faster."""
    narrow = scores.astype(np.float32)
    return np.exp(narrow.clip(-_LARGEST_SCORE, _LARGEST_SCORE, out=narrow)).astype(np.float64)


def _terms(paid: NDArray[np.bool_]) -> Terms:
    lines, rules = np.nonzero(paid.T)
    return Terms(rules.astype(np.int32), lines.astype(np.int32))


def newton_step(fit: Fit) -> list[Block]:
    """Improve each block of amounts in turn."""
    norms = fit.answers()[1]
    return [_improved(fit, terms, norms) for terms in _parts(fit.rules.paid)]


def _parts(paid: NDArray[np.bool_]) -> Iterator[Terms]:
    """The payments to a few outputs at a time or, where one has too many, runs of those."""
    every, counts = _terms(paid), paid.sum(axis=0)
    if (total := len(every.rules)) > len(counts) * _BLOCK:
        for output in np.flatnonzero(counts):
            own = np.flatnonzero(every.lines == output)
            base = own[every.rules[own] == 0]  # which each run has
            for run in np.array_split(own[len(base) :], len(own) // _BLOCK + 1):
                yield Terms(*(column[np.append(base, run)] for column in every))
    elif total:
        middles = np.cumsum(counts) - counts // 2
        groups = middles[every.lines] * (total // _BLOCK + 1) // (total + 1)
        for group in np.unique(groups):
            yield Terms(*(column[groups == group] for column in every))


def _improved(fit: Fit, terms: Terms, norms: Floats) -> Block:
    """Take a step, or as much of it as lowers the loss, and keep `norms` up to date."""
    lesson, outputs = fit.lesson, slice(terms.lines[0], terms.lines[-1] + 1)
    own = terms._replace(lines=terms.lines - terms.lines[0])
    scores, wanted = fit.scores[outputs], lesson.wanted[outputs]
    amounts, ridges = fit.rules.amounts[terms], fit.ridges(terms.rules)
    answers = scores if lesson.squared else _exp(scores) / norms
    others = np.maximum(1 - answers.sum(axis=0), 1e-13)
    pulls, curves = fit.slopes(answers, wanted)
    inverse, diagonal = _inverse_hessian(fit, own, answers, curves.sum(axis=0))
    step = np.einsum("ij,j->i", inverse, totals_of(fit, own, pulls) - ridges * amounts)
    change, growth, held = np.zeros(scores.shape), np.ones(len(norms)), _held(scores)
    kernels.pay(fit.rows, own, step, change)
    for _ in range(8):
        if lesson.squared:
            rises = (change * (scores - wanted + change / 2))[0]
        else:
            growth = _exp(scores + change).sum(axis=0) / norms + others
            rises = np.log(growth) - np.einsum("ij,ij->j", wanted, _held(scores + change) - held)
        rise = (rises * lesson.weights).sum() + (ridges * step * (amounts + step / 2)).sum()
        if rise <= 0:
            scores += change
            norms *= growth
            fit.rules.amounts[terms] += step
            break
        step, change = step / 2, change / 2
    return Block(terms, inverse, diagonal)


def _inverse_hessian(
    fit: Fit, terms: Terms, answers: Floats, curves: Floats
) -> tuple[Floats, Floats]:
    """And the Hessian's diagonal. Of rows with slight curvature, a few stand for the rest."""
    size, squared = len(terms.rules), fit.lesson.squared
    least = max(curves.sum() / _HESSIAN_ROWS, 1e-9)
    chances = np.minimum(curves / least, 1)
    among = as_bits(np.diff(np.floor(np.cumsum(chances) + 0.5), prepend=0) > 0)
    weights = fit.lesson.weights / np.maximum(chances, 1e-300)
    shares = np.ones(answers.shape) if squared else answers
    hessian = np.diag(fit.ridges(terms.rules) + (0 if squared else _CAUTION))
    lists = np.empty((kernels.WORD, size + 2), np.int32)
    # Short of 1, so that rounding cannot leave a row with negative curvature.
    coupling = 0.0 if squared else 1 - 1e-6
    kernels.add_hessian(fit.rows, terms, among, weights, shares, coupling, lists, hessian)
    diagonal = hessian.diagonal().copy()
    kernels.invert(hessian, np.empty(size))
    return hessian, diagonal


def totals_of(fit: Fit, terms: Terms, values: Floats) -> Floats:
    totals = np.empty(len(terms.rules))
    kernels.gather(fit.rows, terms, values, totals)
    return totals


def pin(fit: Fit, block: Block, term: int, value: float) -> None:
    """Fix an amount, and let the rest of its block make up for that. The scores go stale."""
    amounts = fit.rules.amounts[block.terms]
    kernels.pin(block.inverse, amounts, term, value)
    fit.rules.amounts[block.terms] = amounts


def wants_more_ridge(fit: Fit, blocks: list[Block]) -> bool:
    """Whether the held-out loss would fall if the ridge rose."""
    pulls, slope = (fit.lesson.wanted - fit.answers()[0]) * fit.lesson.held_out, 0.0
    for terms, inverse, _ in blocks:
        drift = np.einsum("ij,j->i", inverse, fit.rules.amounts[terms] * (terms.rules > 0))
        slope += float((totals_of(fit, terms, pulls) * drift).sum())
    return slope < 0
