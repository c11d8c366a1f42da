"""Whether a model's answer moves only one way as a feature grows."""

from __future__ import annotations

import operator
from contextlib import suppress
from typing import Any, Literal, TypeAlias, get_args

from attrs import frozen

from functree.analysis.alignment import as_it_is
from functree.analysis.examples import Change, change_of
from functree.analysis.proofs.pairs import finished, labelled, moved
from functree.analysis.proofs.search import Search
from functree.analysis.proofs.space import Row, Space
from functree.analysis.proofs.verdicts import Clock, OutOfTime, Status, Verdict, status_of
from functree.analysis.where import Where, class_index, feature_index, region_where
from functree.errors import FunctreeError, suggestion
from functree.model import Model
from functree.prediction.one import predict_one
from functree.schema import Label

Direction: TypeAlias = Literal["increasing", "decreasing"]


@frozen(repr=False)
class Monotonicity(Verdict):
    """True if the answer keeps to one direction: the one `wanted`, if any was."""

    wanted: Direction | None
    rise: Change | None
    fall: Change | None
    undecided: str | None = None

    @property
    def counterexample(self) -> tuple[Row, Row] | None:
        """Two rows that go the wrong way. If either way would do, the two that fall."""
        match self.wanted:
            case "increasing":
                change = self.fall
            case "decreasing":
                change = self.rise
            case None:
                change = self.rise and self.fall
        return change.rows if change else None

    @property
    def status(self) -> Status:
        return status_of(self.counterexample, self.undecided)

    def __repr__(self) -> str:
        if self.counterexample is None:
            way = "increasing" if self.rise else "decreasing" if self.fall else self.wanted
            return self.undecided or way or "constant"
        changes = [f"rises {self.rise}"] * (self.wanted != "increasing")
        changes += [f"falls {self.fall}"] * (self.wanted != "decreasing")
        return f"not {self.wanted or 'monotone'}: the answer {', and '.join(changes)}"


def is_monotone(
    model: Model,
    feature: str,
    direction: Direction | None = None,
    *,
    label: Label | None = None,
    where: Where | None = None,
    seconds: float | None = None,
) -> Monotonicity:
    """Whether the answer never falls, or never rises, as `feature` grows and all else is fixed.

    Classes are taken in their sorted order. With `label`, the answer is that class's probability.
    """
    schema, clock = model.schema, Clock(seconds, model)
    index, within = feature_index(schema, feature), region_where(schema, where)
    if schema.features[index].kind == "category":
        raise FunctreeError(f"{feature!r} holds categories, which have no order")
    if direction not in (None, *get_args(Direction)):
        raise FunctreeError(
            f"no direction {direction!r}: {suggestion(direction, get_args(Direction))}"
        )
    place = None if label is None else class_index(schema, label)
    search = Search(Space(within, [as_it_is(model)] * 2, clock, [index], ordered=True))
    changes: dict[int, Change | None] = {}
    signs = {"increasing": [-1], "decreasing": [1], None: [1, -1]}[direction]  # the moves to seek
    for done, sign in enumerate(signs):
        search.space.clock = clock.share(len(signs) - done)
        with suppress(OutOfTime):
            changes[sign] = _change(search, place, sign)
    settled = None in changes.values() or len(changes) == len(signs)
    return Monotonicity(direction, changes.get(1), changes.get(-1), None if settled else str(clock))


def _change(search: Search, place: int | None, sign: int) -> Change | None:
    """Two rows between which the answer, or one class's probability, moves by this sign."""
    side, wrong_way = search.space.sides[0], operator.lt if sign > 0 else operator.gt
    model, classes = side.model, side.model.schema.classes

    def answers(rows: list[Row]) -> list[Any]:
        return [
            predict_one(model, r) if place is None else finished(side, r)[place].item()
            for r in rows
        ]

    if classes and place is None:
        goals = labelled(model, model, wrong_way)
    else:
        goals = moved(model, model, None if place is None else classes[place], sign, 0)
    if (found := search.find(goals, lambda rows: wrong_way(*answers(rows)))) is None:
        return None
    low, high = found.rows
    return change_of(search.space.region_of(found.box), low, high, tuple(answers(found.rows)))
