"""Dropping the payments and rules that are missed least, once the rest have made up for them."""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeAlias

import numpy as np
from attrs import evolve

from functree.arrays.flat import Floats
from functree.learn.compact import kernels
from functree.learn.compact.fitting import Block, Fit, pin
from functree.learn.compact.pricing import Dictionary, Format
from functree.learn.compact.rules import Rules

Index: TypeAlias = int | np.intp


def drop_rules(
    fit: Fit,
    blocks: list[Block],
    form: Format,
    excess: Callable[[Rules], int],
    luck: Floats | float,
) -> None:
    """Drop childless rules for as long as `excess` says that some more must go.

    Each rule's worth is multiplied by its `luck`.
    """
    ledger, rules, before = _Ledger(fit, blocks), fit.rules, fit.rules.amounts.copy()
    for rule in np.flatnonzero(rules.paid[1:].sum(axis=1) > form.payments) + 1:
        while len(paid := np.flatnonzero(rules.paid[rule])) > form.payments:
            ledger.strike(rule, paid[np.argmin(ledger.worth[rule, paid])])
    dictionary = Dictionary(fit.lesson.grid, rules, form)
    ruler = dictionary.users(rules)
    users = np.bincount(ruler[1:], minlength=1)
    children = np.bincount(rules.parent[1:], minlength=len(rules))
    kept = np.ones(len(rules), np.bool_)
    while count := min(excess(rules.only(np.flatnonzero(kept))), kept.sum() - 1):
        for _ in range(count):
            # The last few users of a ruler bear its price.
            prices = 1 + dictionary.ruler_price / np.maximum(users[ruler], 1) ** 2
            values = ledger.worth.sum(axis=1) * luck / prices
            rule = np.argmin(np.where(kept & (children == 0), values, np.inf))
            for output in np.flatnonzero(rules.paid[rule]):
                ledger.strike(rule, output)
            kept[rule] = False
            children[rules.parent[rule]] -= 1
            users[ruler[rule]] -= 1
    plain = (before * rules.paid)[kept]
    fit.keep(np.flatnonzero(kept))
    fit.rescore()
    if not fit.lesson.squared:
        _temper(fit, plain)


def _temper(fit: Fit, plain: Floats) -> None:
    """Halve the way that amounts went from `plain` to make up for others, while that helps."""
    start = Fit(
        fit.lesson, evolve(fit.rules, amounts=plain), fit.ridge, fit.rows, fit.scores.copy()
    )
    start.rescore()
    loss = fit.penalised_loss()
    for _ in range(6):
        rules = evolve(fit.rules, amounts=(fit.rules.amounts + plain) / 2)
        nearer = evolve(fit, rules=rules, scores=(fit.scores + start.scores) / 2)
        if (lower := nearer.penalised_loss()) >= loss:
            break
        fit.rules, fit.scores, loss = nearer.rules, nearer.scores, lower


class _Ledger:
    """What the loss would rise by without each payment."""

    def __init__(self, fit: Fit, blocks: list[Block]) -> None:
        self.fit, self.blocks, self.worth = fit, blocks, np.zeros(fit.rules.paid.shape)
        self.places = np.zeros((*self.worth.shape, 2), np.intp)
        shares = fit.answers()[0]
        self.stiffness = [_stiffness(fit, block, shares) for block in blocks]
        for index, (terms, _, curves) in enumerate(blocks):
            self.places[terms] = np.column_stack([[index] * len(curves), range(len(curves))])
            self._revalue(index)

    def _revalue(self, index: int) -> None:
        terms, inverse, _ = self.blocks[index]
        freedom = np.maximum(inverse.diagonal(), 1e-30)
        self.worth[terms] = self.stiffness[index] * self.fit.rules.amounts[terms] ** 2 / freedom

    def strike(self, rule: Index, output: Index) -> None:
        index, term = self.places[rule, output].tolist()
        pin(self.fit, self.blocks[index], term, 0.0)
        self.fit.rules.paid[rule, output] = False
        self._revalue(index)


def _stiffness(fit: Fit, block: Block, shares: Floats) -> Floats:
    """How far the Hessian understates each loss: it is flat where a rule has made its rows sure."""
    if fit.lesson.squared:
        return np.ones(len(block.curves))
    amounts, losses = fit.rules.amounts[block.terms], np.empty(len(block.curves))
    kernels.losses_without(fit.rows, block.terms, amounts, shares, fit.lesson.weights, losses)
    exact = 2 * losses / np.maximum(amounts**2, 1e-12) + fit.ridge
    return (exact / block.curves).clip(1e-3)
