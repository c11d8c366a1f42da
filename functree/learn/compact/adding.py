"""Adding a batch of rules: those that promise most for their bits."""

from __future__ import annotations

import heapq
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from functree.arrays import flat
from functree.arrays.flat import Floats
from functree.learn.compact import search_kernels
from functree.learn.compact.fitting import Fit
from functree.learn.compact.pricing import Dictionary, Format
from functree.learn.compact.rules import Rules, as_bits, indices
from functree.learn.compact.search_kernels import Finds, Sample, Search
from functree.runtime.threads import thread_map

# The most conditions in a rule.
_DEEPEST = 8
# Gains are jittered, in logarithms, so that a round does not offer what the last one dropped.
_JITTER = 0.35
# An offer whose gain has fallen to this share of the next one's waits its turn again.
_STALE = 0.3
# A search reads about this many gradients, and under log loss few that are slighter than this.
_SAMPLE, _SLIGHT = 25_000, 0.03


class _Offer(NamedTuple):
    """A test under a rule, or under a new rule that is the `other_side` of that one."""

    rule: int
    other_side: bool
    test: int


def add_rules(
    fit: Fit, form: Format, count: int, random: np.random.Generator, threads: int
) -> None:
    """Add about `count` rules, and let each rule try one more output than it can keep."""
    pulls, curves = fit.slopes(fit.answers()[0], fit.lesson.wanted)
    dictionary = Dictionary(fit.lesson.grid, fit.rules, form)
    finds = _searched(fit, dictionary, _sample(pulls, curves, fit.lesson.squared, random), threads)
    batch = _Batch(fit, dictionary, np.ascontiguousarray(np.vstack([pulls, curves]).T))
    if len(pulls) > form.payments:
        _offer_payments(fit, batch.slopes, form)
    gains = finds.gains / batch.surcharges[:, None]
    gains *= np.exp(_JITTER * random.standard_normal(gains.shape))
    gains[np.repeat(fit.rules.depth >= _DEEPEST, 2)] = 0
    best = np.argsort(-gains, axis=None, kind="stable")[: 6 * count]
    lines, columns = np.unravel_index(best[gains.flat[best] > 0], gains.shape)
    offers = zip(
        gains[lines, columns].tolist(),
        lines.tolist(),
        finds.tests[lines, columns].tolist(),
        strict=True,
    )
    # Each rule taken leaves less for those that overlap it, so an offer is assessed again.
    waiting = [
        (-gain, False, _Offer(line // 2, line % 2 == 1, test)) for gain, line, test in offers
    ]
    heapq.heapify(waiting)
    while waiting and len(batch.tests) < count:
        _, again, offer = heapq.heappop(waiting)
        gain = batch.assess(offer)
        if not again and waiting and gain < -waiting[0][0] * _STALE:
            heapq.heappush(waiting, (-gain, True, offer))
        elif gain > 1e-6:
            batch.accept(offer)
    batch.finish()


def _damping(fit: Fit) -> float:
    """Log loss curves ever more as badly answered rows improve, which Newton's step ignores."""
    return 0.0 if fit.lesson.squared else 0.35


def _sample(pulls: Floats, curves: Floats, squared: bool, random: np.random.Generator) -> Sample:
    """Slight gradients are kept by chance, and then count for more."""
    sizes = (abs(pulls) + curves * (abs(pulls).sum() / max(curves.sum(), 1e-9) if squared else 1)).T
    least = max(sizes.sum() / _SAMPLE, 1e-9 if squared else _SLIGHT)
    rows, outputs = np.nonzero(sizes > least * random.random(sizes.shape))
    boost = np.maximum(least / sizes[rows, outputs], 1)
    counts = np.bincount(rows, minlength=len(sizes)).astype(np.int32)
    starts = flat.offsets(counts).astype(np.int32)
    kept = (pulls[outputs, rows] * boost, curves[outputs, rows] * boost)
    return Sample(as_bits(counts > 0), starts, outputs.astype(np.int32), *kept)


def _searched(fit: Fit, dictionary: Dictionary, sample: Sample, threads: int) -> Finds:
    grid, rules, payments = fit.lesson.grid, fit.rules, dictionary.form.payments
    search = Search(
        grid.bins,
        grid.starts,
        grid.unordered,
        dictionary.prices(),
        fit.ridge,
        _damping(fit),
        payments,
    )
    shape, cells = (2 * len(rules), len(grid.columns)), len(grid.column_of)
    finds = Finds(np.zeros(shape), np.zeros(shape, np.int32))
    family = np.cumsum(rules.depth == 1)

    def part(share: int) -> None:
        own = indices((family % threads == share) | (family == 0))
        path = np.empty((rules.depth.max() + 2, len(fit.scores), cells), np.complex64)
        mine = Finds(np.zeros(shape), np.zeros(shape, np.int32))
        best = np.empty((payments, 2 * cells))
        search_kernels.search_under(
            search, sample, fit.rows, own, rules.depth, rules.paid, path, best, mine
        )
        lines = (2 * own[:, None] + np.arange(2)).ravel()
        finds.gains[lines], finds.tests[lines] = mine.gains[lines], mine.tests[lines]

    thread_map(part, range(threads), threads)
    return finds


def _offer_payments(fit: Fit, slopes: Floats, form: Format) -> None:
    paid = fit.rules.paid
    totals = np.zeros((len(paid), slopes.shape[1]))
    search_kernels.total_slopes(fit.rows, slopes, totals)
    pulls, curves = np.hsplit(totals, 2)
    gains = np.where(paid, np.inf, pulls * pulls / (curves + fit.ridge))
    best = np.argsort(-gains[1:], axis=1, kind="stable")[:, : form.payments + 1]
    np.put_along_axis(paid[1:], best, True, axis=1)


class _Batch:
    """The rules accepted so far, and the slopes that they leave."""

    def __init__(self, fit: Fit, dictionary: Dictionary, slopes: Floats) -> None:
        self.fit, self.dictionary, self.slopes = fit, dictionary, slopes
        self.parents: list[int] = []
        self.tests: list[int] = []
        self.paid: list[NDArray[np.bool_]] = []
        self.rows: list[NDArray[np.uint64]] = []
        rules = fit.rules
        pairs = zip(rules.parent.tolist(), rules.test.tolist(), strict=True)
        self.known = {pair: rule for rule, pair in enumerate(pairs) if rule}
        # The other side of a childless rule can take its place.
        other = np.where(rules.sizes > 1, 2, 1.2)
        self.surcharges = np.stack([np.ones(len(rules)), other], 1).ravel()

    def assess(self, offer: _Offer) -> float:
        """The offer's gain for its price. Its rows and amounts are kept for `accept`."""
        fit, rules, dictionary = self.fit, self.fit.rules, self.dictionary
        self.among = fit.rows[offer.rule]
        if offer.other_side:
            self.among = fit.rows[rules.parent[offer.rule]] & ~self.among
        self.found, totals = np.empty_like(self.among), np.zeros((2, self.slopes.shape[1]))
        search_kernels.assess(
            fit.lesson.grid.tests, offer.test, self.among, self.slopes, self.found, totals
        )
        (rest_pull, rest_curve), (pull, curve) = totals.reshape(2, 2, -1)
        all_curve = np.where(rules.paid[offer.rule], curve + rest_curve, np.inf)
        self.shares = curve / (all_curve + fit.ridge)
        left = pull - self.shares * (pull + rest_pull)
        self.amounts = left / (curve - self.shares * curve + fit.ridge + _damping(fit) * abs(left))
        gains = left * self.amounts
        self.best = np.argsort(-gains, kind="stable")[: dictionary.form.payments + 1]
        surcharge = self.surcharges[2 * offer.rule + offer.other_side]
        price = surcharge + dictionary.price(offer.test // 2) - 1
        return float(gains[self.best[: dictionary.form.payments]].sum() / price)

    def accept(self, offer: _Offer) -> None:
        rules, parent = self.fit.rules, offer.rule
        if offer.other_side:
            above, test = int(rules.parent[parent]), int(rules.test[parent]) ^ 1
            self.surcharges[2 * parent + 1] = 1
            parent = self._rule(above, test, rules.paid[parent], self.among)
        paid = np.zeros(len(self.amounts), np.bool_)
        paid[self.best] = True
        self._rule(parent, offer.test, paid, self.found)
        self.dictionary.admit(offer.test // 2)
        for output in self.best[: self.dictionary.form.payments].tolist():
            amount = self.amounts[output]
            search_kernels.settle(self.found, output, amount, self.slopes)
            if self.shares[output]:
                search_kernels.settle(
                    self.among, output, -amount * self.shares[output], self.slopes
                )

    def _rule(
        self, parent: int, test: int, paid: NDArray[np.bool_], rows: NDArray[np.uint64]
    ) -> int:
        if (parent, test) not in self.known or len(paid) > self.dictionary.form.payments:
            self.known[parent, test] = len(self.fit.rules) + len(self.tests)
            self.parents.append(parent)
            self.tests.append(test)
            self.paid.append(paid)
            self.rows.append(rows)
        return self.known[parent, test]

    def finish(self) -> None:
        fit, rules = self.fit, self.fit.rules
        fit.rules = Rules(
            np.array([*rules.parent.tolist(), *self.parents], np.int32),
            np.array([*rules.test.tolist(), *self.tests], np.int32),
            np.vstack([rules.paid, *self.paid]),
            np.pad(rules.amounts, ((0, len(self.tests)), (0, 0))),
        )
        fit.rows = np.vstack([fit.rows, *self.rows])
        fit.keep(fit.rules.preorder())
