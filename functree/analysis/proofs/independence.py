"""Whether changing only some features can ever change the answer."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from attrs import frozen

from functree.analysis.alignment import as_it_is
from functree.analysis.equivalence import require_comparable
from functree.analysis.examples import Change, change_of
from functree.analysis.proofs.pairs import parting, parting_goals
from functree.analysis.proofs.search import Search
from functree.analysis.proofs.space import Row, Space
from functree.analysis.proofs.verdicts import Clock, OutOfTime, Status, Verdict, status_of
from functree.analysis.where import Where, feature_indices, region_where
from functree.model import Model


@frozen(repr=False)
class Independence(Verdict):
    """That the features never matter. Otherwise it holds a change of them that does."""

    change: Change | None = None
    undecided: str | None = None

    @property
    def status(self) -> Status:
        return status_of(self.change, self.undecided)

    @property
    def counterexample(self) -> tuple[Row, Row] | None:
        return self.change.rows if self.change else None

    def __repr__(self) -> str:
        if self.change:
            return f"not independent: the answer goes {self.change}"
        return self.undecided or "independent"


def is_independent(
    model: Model,
    features: str | Iterable[str],
    *,
    where: Where | None = None,
    probabilities: bool = False,
    tolerance: float = 0.0,
    seconds: float | None = None,
) -> Independence:
    """Whether every two rows that differ only in `features` get the same answer.

    Both rows meet `where`. `probabilities` and `tolerance` are as in `equivalent`.
    """
    require_comparable(model, model, tolerance)
    free, clock = feature_indices(model.schema, features), Clock(seconds, model)
    space = Space(region_where(model.schema, where), [as_it_is(model)] * 2, clock, free)

    def answers(rows: list[Row]) -> Any:
        return parting(space.sides, rows, probabilities, tolerance)

    goals = list(parting_goals(model, model, probabilities, tolerance))
    try:
        found = Search(space).find(goals, answers)
    except OutOfTime:
        return Independence(undecided=str(clock))
    if found is None:
        return Independence()
    first, second = found.rows
    for name in model.schema.names:  # keep only the changes that are needed
        if first[name] != second[name] and answers([first, second | {name: first[name]}]):
            second = second | {name: first[name]}
    return Independence(
        change_of(space.region_of(found.box), first, second, answers([first, second]))
    )
