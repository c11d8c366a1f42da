"""Rounding the amounts to a few levels, each in turn, while the others make up for it."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from functree.arrays.flat import Floats
from functree.learn.compact.fitting import Block, Fit, newton_step, pin
from functree.learn.compact.pricing import Format
from functree.learn.compact.rules import Rules

# In steps. Levels and bases then take a byte each.
_LARGEST_LEVEL = 127


class Rounded(NamedTuple):
    """Rules whose amounts are multiples of `step`, which is a power of two."""

    loss: float
    step: float
    rules: Rules


def rounded(fit: Fit, form: Format) -> Rounded:
    blocks = newton_step(fit)
    if len(fit.scores) > 1:  # only differences between classes count
        fit.rules.amounts[0] -= (fit.rules.amounts[0].min() + fit.rules.amounts[0].max()) / 2
    amounts = np.hstack([[], *(fit.rules.amounts[b.terms][b.terms.rules > 0] for b in blocks)])
    stakes = np.hstack([[], *(1 / b.inverse.diagonal()[b.terms.rules > 0] for b in blocks)])
    largest = float(np.abs(np.append(amounts, fit.rules.amounts[0] * (len(fit.scores) > 1))).max())
    step = 2.0 ** math.frexp(max(largest, 1e-3) / _LARGEST_LEVEL)[1]
    tried = []
    for start in (0.0, 0.5, 1.0):
        levels = _levels(amounts, stakes, form.levels, start)
        tried.append(_rounded(fit, blocks, step, np.unique((levels / step).round()) * step))
    return min(tried, key=lambda one: one.loss)


def _levels(amounts: Floats, stakes: Floats, count: int, evenness: float) -> Floats:
    """Zero and other levels close to the amounts, by Lloyd's method.

    They start between the amounts' quantiles and an even spacing.
    """
    if len(amounts) < count:
        return np.append(amounts, 0)
    places = (np.arange(count - 1) + 0.5) / (count - 1)
    even = amounts.min() + places * np.ptp(amounts)
    levels = np.append(0, evenness * even + (1 - evenness) * np.quantile(amounts, places))
    for _ in range(30):
        nearest = abs(amounts[:, None] - levels).argmin(axis=1)
        totals = np.bincount(nearest, stakes, count)
        means = np.bincount(nearest, stakes * amounts, count) / np.maximum(totals, 1e-30)
        worst = amounts[np.argmax(stakes * (amounts - levels[nearest]) ** 2)]
        levels[1:] = np.where(totals > 0, means, worst)[1:]
    return levels


def _rounded(start: Fit, blocks: list[Block], step: float, levels: Floats) -> Rounded:
    rules = start.rules.copy()
    fit = Fit(start.lesson, rules, start.ridge, start.rows, start.scores.copy())
    edges = (levels[1:] + levels[:-1]) / 2
    for shared in blocks:
        block = shared._replace(inverse=shared.inverse.copy())
        waiting = block.terms.rules > 0
        while waiting.any():
            exact = rules.amounts[block.terms]
            nearest = levels[edges.searchsorted(exact)]
            # The costliest goes first, while there are most others to make up for it.
            costs = (exact - nearest) ** 2 / np.maximum(block.inverse.diagonal(), 1e-20)
            term = int(np.argmax(np.where(waiting, costs, -1)))
            pin(fit, block, term, nearest[term])
            waiting[term] = False
    rules.amounts[0] = (rules.amounts[0] / step).round() * step
    fit.rescore()
    return Rounded(fit.penalised_loss(), step, rules)
