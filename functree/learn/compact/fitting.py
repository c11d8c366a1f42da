"""Fitting the amounts of given rules together, by Newton's method on a ridge-penalised loss.

The inverse Hessians that this leaves behind say what a rule is worth once the others have made up
for it, how they should make up for a rounded amount, and which way the ridge should move.
"""

from __future__ import annotations

from itertools import pairwise
from typing import NamedTuple

import numpy as np
from attrs import define, frozen
from numpy.typing import NDArray

from functree.arrays.flat import Floats, Ints
from functree.learn.compact import kernels
from functree.learn.compact.grid import Grid
from functree.learn.compact.rules import Rules, as_bits, indices, rows_of
from functree.learn.compact.tuning import T

# Amounts are solved for in blocks of up to this many, since inverting takes cubic time.
_BLOCK = 400
# The base is all but free of the ridge.
_BASE_RIDGE = 0.01
_LARGEST_SCORE = 80.0


@frozen(eq=False)
class Lesson:
    """What to learn. `wanted` has a line for each output: values, or the shares of a class."""

    grid: Grid
    wanted: Floats
    squared: bool
    weights: Floats  # zero for a row that is held out
    held_out: Floats  # zero for any other


class Block(NamedTuple):
    """Some rules that pay one output, and the inverse of their amounts' Hessian."""

    output: int
    rules: Ints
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
        for output, scores in enumerate(self.scores):
            paying = indices(self.rules.amounts[:, output] != 0)
            kernels.pay(self.rows, paying, self.rules.amounts[paying, output], scores)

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
        return float(
            ((np.log(self.answers()[1]) - (wanted * self.scores).sum(axis=0)) * weights).sum()
        )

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


def _exp(scores: Floats) -> Floats:
    """In single precision, which is several times faster."""
    narrow = scores.astype(np.float32)
    return np.exp(narrow.clip(-_LARGEST_SCORE, _LARGEST_SCORE, out=narrow)).astype(np.float64)


def newton_step(fit: Fit) -> list[Block]:
    """Improve each block of amounts in turn."""
    blocks, squared = [], fit.lesson.squared
    norms = fit.answers()[1]
    for output, scores in enumerate(fit.scores):
        # What the other classes add to the norm, which is fixed while this one moves.
        others = norms if squared else np.maximum(norms - _exp(scores), norms * 1e-13)
        paying = indices(fit.rules.paid[:, output])
        for part in _parts(paying):
            blocks.append(_improved(fit, output, part, others))
        norms = norms if squared else others + _exp(scores)
    return blocks


def _parts(rules: Ints) -> list[Ints]:
    """Runs of rules, each with the base if that is among them."""
    base, rest = rules[rules == 0], rules[rules > 0]
    count = max(-(-len(rest) // _BLOCK), len(base))
    edges = np.linspace(0, len(rest), count + 1).astype(int)
    return [np.concatenate([base, rest[start:end]]) for start, end in pairwise(edges)]


def _improved(fit: Fit, output: int, rules: Ints, others: Floats) -> Block:
    lesson, scores, ridges = fit.lesson, fit.scores[output], fit.ridges(rules)
    wanted, amounts = lesson.wanted[output], fit.rules.amounts[rules, output]
    powers = scores if lesson.squared else _exp(scores)
    answers = scores if lesson.squared else powers / (powers + others)
    pulls, curves = fit.slopes(answers, wanted)
    block = _block(fit, output, rules, curves)
    pull = totals_of(fit, rules, pulls) - ridges * amounts
    step, change = np.einsum("ij,j->i", block.inverse, pull), np.zeros(len(scores))
    kernels.pay(fit.rows, rules, step, change)
    for _ in range(8):
        if lesson.squared:
            rises = change * (scores - wanted + change / 2)
        else:
            growth = (_exp(scores + change) + others) / (powers + others)
            rises = np.log(growth.clip(1e-30, 1e30).astype(np.float32)) - wanted * change
        if (rises * lesson.weights).sum() + (ridges * step * (amounts + step / 2)).sum() <= 0:
            scores += change
            fit.rules.amounts[rules, output] += step
            break
        step, change = step / 2, change / 2
    return block


def _block(fit: Fit, output: int, rules: Ints, curves: Floats) -> Block:
    """Slight curvatures are thinned: a fixed few stand for the rest."""
    least = max(curves.sum() / T.gram_rows, 1e-9)
    running = np.floor(np.cumsum(np.minimum(curves / least, 1)) + 0.5)
    among = as_bits(np.diff(running, prepend=0) > 0)
    hessian = np.zeros((len(rules), len(rules)))
    lists = np.empty((kernels.WORD, len(rules) + 1), np.int32)
    kernels.overlaps(fit.rows, rules, among, np.maximum(curves, least), lists, hessian)
    diagonal = hessian.diagonal() + fit.ridges(rules)
    np.fill_diagonal(hessian, diagonal)
    kernels.invert(hessian, np.empty(len(rules)))
    return Block(output, rules, hessian, diagonal)


def totals_of(fit: Fit, rules: Ints, values: Floats) -> Floats:
    totals = np.empty(len(rules))
    kernels.gather(fit.rows, rules, values, totals)
    return totals


def pin(fit: Fit, block: Block, term: int, value: float) -> None:
    """Fix an amount, and let the rest of its block make up for that. The scores go stale."""
    amounts = fit.rules.amounts[block.rules, block.output]
    kernels.pin(block.inverse, amounts, term, value)
    fit.rules.amounts[block.rules, block.output] = amounts


def wants_more_ridge(fit: Fit, blocks: list[Block]) -> bool:
    """Whether the held-out loss would fall if the ridge rose."""
    pulls, slope = (fit.lesson.wanted - fit.answers()[0]) * fit.lesson.held_out, 0.0
    for output, rules, inverse, _ in blocks:
        drift = np.einsum("ij,j->i", inverse, fit.rules.amounts[rules, output] * (rules > 0))
        slope += float((totals_of(fit, rules, pulls[output]) * drift).sum())
    return slope < 0
