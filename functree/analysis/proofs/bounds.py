"""The least and the greatest score in a region."""

from __future__ import annotations

import math
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import NamedTuple

import numpy as np
from attrs import frozen

from functree.analysis.alignment import Restated, aligned, as_it_is
from functree.analysis.proofs.goals import Form, Need
from functree.analysis.proofs.search import Search
from functree.analysis.proofs.space import Box, Row, Space
from functree.analysis.proofs.terms import linear
from functree.analysis.proofs.verdicts import Clock, OutOfTime
from functree.analysis.where import Where, class_index, region_where
from functree.combine import Sum
from functree.errors import FunctreeError, Option
from functree.model import Model, trusted_model
from functree.prediction.lowering import lowered
from functree.prediction.one import totals_of
from functree.schema import Label

# How many sets of leaves that tie to within rounding are told apart by predicting them.
_NEAR_TIES = 6


@frozen(repr=False)
class Bounds:
    """No row scores below `low` or above `high`. `reached` has the scores of the two rows.

    If `proved`, those are the least and greatest, to within the rounding of a sum.
    """

    low: float
    high: float
    low_row: Row
    high_row: Row
    reached: tuple[float, float]
    proved: bool

    def __repr__(self) -> str:
        outer, inner = (
            f"from {a:.7g} to {b:.7g}" for a, b in ((self.low, self.high), self.reached)
        )
        return f"scores {outer}" + (
            "" if self.proved else f" at most, and {inner} at least: undecided"
        )


class _Extreme(NamedTuple):
    bound: float
    value: float
    point: Box
    proved: bool


def bounds(
    model: Model,
    where: Where | None = None,
    *,
    label: Label | None = None,
    minus: Model | None = None,
    seconds: float | None = None,
) -> Bounds:
    """The range of `predict_scores` over the rows that meet `where`, with a row for each end.

    `label` names the class whose score it is, by default the second of two. With `minus`, it is
    the range of the difference from that model's score.
    """
    models = [as_it_is(model)] if minus is None else aligned(model, minus)
    clock, sources = Clock(seconds, *(own.source for own in models)), [own.source for own in models]
    outputs = [_output(source, label) for source in sources]
    models = list(map(_speaking_for, models, outputs))
    search = Search(Space(region_where(models[0].model.schema, where), models, clock))
    meanings = list(map(lowered, sources))
    form = {(0, outputs[0]): 1.0}
    if minus is not None:
        form = {(s, outputs[s]): (1 - 2 * s) / meanings[s].divisor for s in (0, 1)}
    ends = []
    for sign, parts in ((-1, 2), (1, 1)):
        search.space.clock = clock.share(parts)
        ends.append(_greatest(search, {total: sign * weight for total, weight in form.items()}))

    def score(side: int, total: float) -> float:
        return float(meanings[side].scores(np.array([[total]], meanings[side].dtype)).item()) + 0.0

    def reached(row: Row) -> float:
        totals = (totals_of(own.source, own.own(row)) for own in models)
        each = [score(side, own[outputs[side]]) for side, own in enumerate(totals)]
        return each[0] - sum(each[1:])

    rows = [search.found_at(end.point).rows[0] for end in ends]
    least, greatest = map(reached, rows)
    if minus is None:
        low, high = score(0, -ends[0].bound), score(0, ends[1].bound)
    else:  # each score was divided, and rounded, on its own
        sizes = (abs(np.array(m.reach)).max() / m.divisor * np.finfo(m.dtype).eps for m in meanings)
        slack = 2 * sum(map(float, sizes)) + 1e-44
        low, high = -ends[0].bound - slack, ends[1].bound + slack
    return Bounds(low, high, rows[0], rows[1], (least, greatest), ends[0].proved and ends[1].proved)


def _output(model: Model, label: Label | None) -> int:
    classes, outputs = model.schema.classes, len(lowered(model).base)
    if label is None and outputs > 2:
        raise FunctreeError(
            "this model has a score for each class: say which with ", Option("label")
        )
    index = max(len(classes) - 1, 0) if label is None else class_index(model.schema, label)
    if outputs < len(classes) and not index:
        raise FunctreeError(f"this model's one score speaks for {classes[1]!r}, not {label!r}")
    return min(index, outputs - 1)


def _speaking_for(restated: Restated, output: int) -> Restated:
    """A sum without the trees that add nothing to one of its scores."""
    if not (isinstance(restated.model.combine, Sum) and restated.model.width):
        return restated
    own = restated.model.derived(_by_output)(output)
    return (
        Restated(own, own, own.schema.names)
        if restated.model is restated.source
        else restated._replace(model=own)
    )


def _by_output(model: Model) -> Callable[[int], Model]:
    @cache
    def part(output: int) -> Model:
        pairs = zip(model.trees, lowered(model).by_tree(), strict=True)
        trees = tuple(tree for tree, paid in pairs if output in paid.outputs) or model.trees[:1]
        return trusted_model(model.schema, trees, model.combine)

    return part


def _greatest(search: Search, form: Form) -> _Extreme:
    space = search.space

    def tried(point: Box) -> _Extreme:
        value = search.climber.value(form, point)
        return _Extreme(value, value, point, True)

    if search.is_small:
        with suppress(OutOfTime):
            each = (
                (sum(form[t] * own[t] for t in form), box) for box, own in search.every_box(form)
            )
            value, box = max(each, key=lambda own: own[0])
            return _Extreme(value, value, space.corner(box), True)
    best = tried(point := search.climber.best([Need(form, 0)], climbs=True, beyond=True))
    bound, proved = _by_reach(space, form), False
    with suppress(OutOfTime):
        sums = linear(space, search.terms, form)
        bound, program = sums.greatest, None
        for _ in range(_NEAR_TIES):
            better = Need(form, best.value, True)
            if not sums.can_meet(better):
                return best
            proved = proved or bound - best.value <= 3 * sums.rounding
            if program is None:
                (program := search.program(form)).maximise(sums)
            search.rule_out(program, point, form)
            solution = program.solve(above=sums.floor(better))
            if solution.point is None and solution.finished:
                return best
            bound = min(bound, solution.bound + sums.constant + sums.rounding)
            if solution.point is not None:
                best = max(best, tried(point := solution.point), key=lambda own: own.value)
            if not solution.finished:
                break
            proved = True
    return _Extreme(max(bound, best.value), best.value, best.point, proved)


def _by_reach(space: Space, form: Form) -> float:
    """A bound from each tree's best leaf anywhere, for when there is no time for a better one."""
    parts = []
    for (side, output), weight in form.items():
        meaning = lowered(space.sides[side].model)
        ends = weight * np.array(meaning.reach)[:, output]
        rounding = (len(meaning.roots) + 8) * float(np.finfo(meaning.dtype).eps)
        parts += [ends.max(), abs(ends).max() * rounding]
    return math.fsum(parts)
