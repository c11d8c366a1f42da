"""The one meaning of a model, which prediction, every export, `explain` and `verify` read.

    totals = base, plus the amounts of each tree's leaf, in tree order, in one arithmetic
    scores = totals / divisor
    label  = a choice made on the leaf or the totals
    probabilities, or value = link(gain * scores)

A new way to combine trees is one more case in `_lowered`.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from attrs import evolve, frozen
from numpy.typing import NDArray

from functree import limits
from functree.arrays import flat
from functree.arrays.flat import Floats, Ints
from functree.combine import (
    Arithmetic,
    Costs,
    Cutoff,
    Decision,
    Link,
    Mean,
    Single,
    Sum,
    Votes,
    miss_costs,
)
from functree.model import Model
from functree.prediction.choices import (
    Above,
    ByLeaf,
    Choice,
    Largest,
    decided,
    last_total_before,
    node_labels,
    whole_factors,
)
from functree.prediction.links import linked
from functree.tree import Scores


class Payments(NamedTuple):
    """A ragged list in preorder: a leaf adds `counts[node]` amounts, each to its own output.

    A split adds none. With one output every leaf adds one amount, and otherwise none adds a zero.
    """

    counts: Ints
    outputs: Ints  # ascending within a leaf
    amounts: Floats  # numbers of the arithmetic


@frozen(eq=False)
class Lowered:
    """`payments` lists the nodes of every tree, and tree i's start at `roots[i]`."""

    payments: Payments
    roots: NDArray[np.int64]  # and, last, the number of nodes
    classes: int
    base: tuple[float, ...]  # one for each output
    arithmetic: Arithmetic = "float64"
    divisor: float = 1.0
    link: Link = "identity"
    gain: float = 1.0
    choice: Choice | None = None  # None in regression
    votes: int | None = None  # what every leaf's whole amounts add up to, if they are votes

    @property
    def dtype(self) -> np.dtype[Any]:
        """The type of totals. Whole ones are exact in float64."""
        return np.dtype("float32" if self.arithmetic == "float32" else "float64")

    @cached_property
    def starts(self) -> NDArray[np.int64]:
        """Where each node's entries start in `payments`, and where the last one's end."""
        return flat.offsets(self.payments.counts)

    def by_tree(self) -> Iterator[Payments]:
        counts, outputs, amounts = self.payments
        for root, end in pairwise(self.roots.tolist()):
            own = slice(self.starts[root], self.starts[end])
            yield Payments(counts[root:end], outputs[own], amounts[own])

    @cached_property
    def reach(self) -> tuple[Floats, Floats]:
        """Bounds on each output's total after any number of trees, rounding aside."""
        low, high = np.array(self.base), np.array(self.base)
        for _, outputs, amounts in self.by_tree():
            least, most = np.zeros((2, len(low)))
            np.minimum.at(least, outputs, amounts)
            np.maximum.at(most, outputs, amounts)
            low, high = low + least, high + most
        return low, high

    def scores(self, totals: NDArray[Any]) -> Floats:
        """A line of scores for each line of totals, which have the type `dtype`."""
        divided = totals if self.divisor == 1 else totals / self.divisor
        return divided.astype(np.float64, copy=False)

    def finished(self, totals: NDArray[Any]) -> Floats:
        """Each line's class probabilities, or its value in a single column."""
        return linked(self.link, self.gain, self.scores(totals), self.classes)


def lowered(model: Model) -> Lowered:
    return model.derived(_lowered)


def held_scores(amounts: Any, arithmetic: Arithmetic) -> Scores | float:
    """The answer of a sum's leaf that adds these amounts, as nearly as its arithmetic can."""
    with np.errstate(over="ignore"):
        held = np.round(amounts) if arithmetic == "whole" else np.asarray(amounts, arithmetic)
    numbers = (held + 0.0).tolist()
    return Scores(numbers) if len(numbers) > 1 else float(numbers[0])


def _lowered(model: Model) -> Lowered:
    classes, decision, trees = len(model.schema.classes), model.decision, len(model.trees)
    each = (flat.leaf_amounts(nodes, model.width > 0) for nodes in model.nodes)
    payments = Payments._make(map(np.concatenate, zip(*each, strict=True)))
    roots = flat.offsets(np.array([len(nodes.kind) for nodes in model.nodes], np.int32))
    # -0.0 is the zero that adding leaves every value alone, -0.0 included.
    plain = Lowered(payments, roots, classes, (0.0,) * classes or (-0.0,))
    match model.combine:
        case Single():
            labels = ByLeaf(node_labels(model.nodes[0], classes, decision)) if classes else None
            return evolve(plain, choice=labels)
        case Mean():
            found = evolve(plain, divisor=float(trees))
            return evolve(found, choice=_among_means(found, decision)) if classes else found
        case Votes(resolution):
            payments, votes = _whole_votes(payments, resolution)
            found = evolve(
                plain, payments=payments, arithmetic="whole", divisor=float(trees * votes)
            )
            return evolve(found, votes=votes, choice=_among_votes(found, decision))
        case Sum(base, link, arithmetic, divisor=divisor, gain=gain, cut=cut):
            found = Lowered(payments, roots, classes, base, arithmetic, divisor, link, gain)
            return evolve(found, choice=_among_scores(found, decision, cut)) if classes else found


def _whole_votes(shares: Payments, resolution: int) -> tuple[Payments, int]:
    """The votes, less any factor of two that they all have, and what a leaf's then add up to."""
    counts, outputs, votes = (
        *shares[:2],
        flat.vote_shares(shares.counts, shares.amounts, resolution),
    )
    if not (kept := votes > 0).all():
        counts = np.bincount(flat.owners(counts)[kept], minlength=len(counts)).astype(np.int32)
        outputs, votes = outputs[kept], votes[kept]
    bits = int(np.bitwise_or.reduce(votes.astype(np.int64)))
    return Payments(counts, outputs, votes / (bits & -bits)), resolution // (bits & -bits)


def _among_means(model: Lowered, decision: Decision | None) -> Choice:
    if isinstance(decision, Cutoff):
        least = decision.threshold
        cut = last_total_before(lambda total: total / model.divisor >= least, "float64")
        return Above(decision.label, cut, decision.label)
    return Largest(model.divisor, decision.costs if decision else ())


def _among_votes(model: Lowered, decision: Decision | None) -> Choice:
    cast = model.divisor
    if decision is None:
        return Largest()
    if isinstance(decision, Costs) and model.classes != 2:
        return Largest(
            factors=whole_factors(decision.costs, min(limits.WHOLE_TOTAL // int(cast), 2**32))
        )

    def is_second(total: float) -> Any:
        return decided(decision, np.array([[cast - total, total]]).clip(0) / cast)[0]

    return Above(1, last_total_before(is_second, "whole"), 1)


def _among_scores(model: Lowered, decision: Decision | None, cut: float) -> Choice:
    if len(model.base) == 1:

        def is_second(total: float) -> Any:
            totals = np.array([[total]], model.dtype)
            if decision is None:
                return model.scores(totals)[0, 0] > cut
            return decided(decision, model.finished(totals))[0]

        return Above(0, last_total_before(is_second, model.arithmetic), 1)
    whole = model.arithmetic == "whole"
    divisor = 1.0 if whole else model.divisor
    if decision is None:
        return Largest(divisor)
    # Under softmax, to multiply a probability is to add to its score.
    costs = miss_costs(decision)
    offsets = np.array([math.log(cost / max(costs)) for cost in costs]) / model.gain
    if whole:  # an offset beyond the totals' range says no more than one just past it
        span = min(np.ptp(model.reach) + 1, limits.WHOLE_TOTAL + model.reach[0].min())
        offsets = (offsets * model.divisor).round().clip(-span)
    offsets = offsets.clip(float(np.finfo(model.dtype).min) / 2).astype(model.dtype)
    return Largest(divisor, offsets=tuple((offsets + 0.0).tolist()))
