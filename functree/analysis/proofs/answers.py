"""The goals of getting some answer, for the questions about one row."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any, NamedTuple

from attrs import frozen

from functree.analysis.alignment import as_it_is
from functree.analysis.proofs.goals import Goal, answering, valued_in
from functree.analysis.proofs.search import Search
from functree.analysis.proofs.space import Row, Space
from functree.analysis.proofs.verdicts import Clock, OutOfTime, Status, Verdict, status_of
from functree.analysis.spans import Interval
from functree.analysis.where import COLLECTIONS, Where, class_index, region_where
from functree.analysis.wording import cell_text, row_text
from functree.model import Model
from functree.prediction.lowering import lowered
from functree.prediction.one import predict_one
from functree.schema import Feature, Label, Schema


class Wanted(NamedTuple):
    """Some answers: a test for them, and goals of which a row with one must meet one."""

    goals: list[Goal]
    includes: Callable[[Any], bool]


def wanted(model: Model, answers: Any, opposite: bool = False) -> Wanted:
    """Some classes, or a regression's values that meet a comparison; or else all the others."""
    schema, meaning = model.schema, lowered(model)
    if schema.classes:
        listed = answers if isinstance(answers, COLLECTIONS) else [answers]
        named = {class_index(schema, label) for label in listed}
        indices = [i for i in range(len(schema.classes)) if (i in named) != opposite]
        goals = [Goal(answering(meaning, 0, index)) for index in indices]
        return Wanted(goals, {schema.classes[index] for index in indices}.__contains__)
    values = Schema([Feature(schema.target)], precision="float64")
    span = region_where(values, {schema.target: answers}).span(0)
    assert isinstance(span, Interval)
    parts = [span]
    if opposite:
        parts = [Interval(span.upto, math.inf)] * (span.upto < math.inf)
        parts += [] if span.above is None else [Interval(None, span.above)]
    return Wanted([Goal(valued_in(meaning, p)) for p in parts], lambda x: (x in span) != opposite)


@frozen(repr=False)
class Avoidance(Verdict):
    """That no row gets certain answers. `shown` is the counterexample's features that matter."""

    counterexample: Row | None = None
    shown: Row | None = None
    answer: Label | None = None
    undecided: str | None = None

    @property
    def status(self) -> Status:
        return status_of(self.counterexample, self.undecided)

    def __repr__(self) -> str:
        if self.shown is None:
            return self.undecided or "holds"
        return f"{row_text(self.shown) if self.shown else 'any row'} gets {cell_text(self.answer)}"


def never(
    model: Model, answers: Any, *, where: Where | None = None, seconds: float | None = None
) -> Avoidance:
    return avoided_in(search_in(model, where, seconds), wanted(model, answers))


def always(
    model: Model, answers: Any, *, where: Where | None = None, seconds: float | None = None
) -> Avoidance:
    return avoided_in(search_in(model, where, seconds), wanted(model, answers, opposite=True))


def search_in(model: Model, where: Where | None, seconds: float | None) -> Search:
    region = region_where(model.schema, where)
    return Search(Space(region, [as_it_is(model)], Clock(seconds, model)))


def avoided_in(search: Search, answers: Wanted) -> Avoidance:
    space, model = search.space, search.space.sides[0].model
    try:
        found = search.find(
            answers.goals, lambda rows: answers.includes(predict_one(model, rows[0]))
        )
    except OutOfTime:
        return Avoidance(undecided=str(space.clock))
    if found is None:
        return Avoidance()
    (row,) = found.rows
    return Avoidance(row, space.region_of(found.box).narrowed(row), predict_one(model, row))
