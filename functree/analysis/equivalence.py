"""Whether two models answer alike on every input, and where they do not."""

from __future__ import annotations

from collections.abc import Iterator
from numbers import Real
from typing import Any

import numpy as np
from attrs import field, frozen

from functree.analysis.alignment import aligned
from functree.analysis.examples import answer_text, example_row
from functree.analysis.overlay import overlay
from functree.analysis.proofs.pairs import parting, parting_goals, parting_shares
from functree.analysis.proofs.search import Search
from functree.analysis.proofs.space import Row, Space
from functree.analysis.proofs.verdicts import Clock, OutOfTime, Status, Verdict, status_of
from functree.analysis.regions import Region
from functree.analysis.where import Where, region_where
from functree.analysis.wording import row_text
from functree.combine import Single
from functree.errors import FunctreeError, Option, require
from functree.model import Model
from functree.prediction.choices import decided
from functree.runtime.collector import collector_paused
from functree.tree import Leaf, Split, Tree, fold


@frozen
class Difference:
    """Rows on which two models part, and what each answers there."""

    region: Region
    answers: tuple[Any, Any]
    _models: list[Model] = field(repr=False, eq=False)

    @property
    def row(self) -> Row:
        return example_row(self.region, self._models)

    @property
    def shown(self) -> Row:
        """That row's values for the features that matter."""
        return self.region.narrowed(self.row)

    @property
    def parting(self) -> str:
        first, second = map(answer_text, self.answers)
        return f"the first answers {first} and the second {second}"

    def __str__(self) -> str:
        place = f"where {self.region}" if self.region.conditions() else "everywhere"
        return f"{place}, {self.parting}"


@frozen(repr=False)
class Equivalence(Verdict):
    """True if the models never part. Otherwise it holds one place where they do."""

    difference: Difference | None
    undecided: str | None = None

    @property
    def status(self) -> Status:
        return status_of(self.difference, self.undecided)

    @property
    def counterexample(self) -> Row | None:
        return self.difference.row if self.difference else None

    def __repr__(self) -> str:
        if (found := self.difference) is None:
            return self.undecided or "equivalent"
        brief = len(found.region.spans) <= 6
        return f"not equivalent at {row_text(found.shown)}\n{found if brief else found.parting}"


@collector_paused()
def equivalent(
    a: Model,
    b: Model,
    *,
    where: Where | None = None,
    probabilities: bool = False,
    tolerance: float = 0.0,
    seconds: float | None = None,
) -> Equivalence:
    """Whether two models give the same answer for every row, with a counterexample if not.

    Their columns, categories and precisions may differ. With `probabilities`, those must agree
    too. `tolerance` is how far apart probabilities or regression values may be.
    """
    require_comparable(a, b, tolerance)
    clock = Clock(seconds, a, b)
    try:
        if are_lone(a, b):
            return Equivalence(
                next(_differences(a, b, where, probabilities, tolerance, clock), None)
            )
        both = aligned(a, b)
        models = [own.model for own in both]
        space = Space(region_where(models[0].schema, where), both, clock)

        def answers(rows: list[Row]) -> Any:
            return parting(space.sides, rows, probabilities, tolerance)

        goals = list(parting_goals(models[0], models[1], probabilities, tolerance))
        found = Search(space).find(goals, answers)
    except OutOfTime:
        return Equivalence(None, str(clock))
    return Equivalence(
        found and Difference(space.region_of(found.box), answers(found.rows), models)
    )


def differences(
    a: Model,
    b: Model,
    *,
    where: Where | None = None,
    probabilities: bool = False,
    tolerance: float = 0.0,
) -> Iterator[Difference]:
    """Every region in which two single trees part, found as it is asked for. None overlap."""
    require_comparable(a, b, tolerance)
    if not are_lone(a, b):
        raise FunctreeError("only single trees have their differences listed: ask equivalent")
    return _differences(a, b, where, probabilities, tolerance, Clock(None, a, b))


def are_lone(*models: Model) -> bool:
    return all(isinstance(model.combine, Single) for model in models)


def require_comparable(a: Model, b: Model, tolerance: float) -> None:
    if a.schema.task != b.schema.task:
        raise FunctreeError(
            f"a {a.schema.task} model cannot be compared with a {b.schema.task} one"
        )
    require(
        isinstance(tolerance, Real) and tolerance >= 0, Option("tolerance"), "0 or more", tolerance
    )


def _differences(
    a: Model, b: Model, where: Where | None, probabilities: bool, tolerance: float, clock: Clock
) -> Iterator[Difference]:
    models = [own.model for own in aligned(a, b)]
    within = region_where(models[0].schema, where)
    if a.schema.classes:
        return _label_differences(models, within, probabilities, tolerance, clock)
    return _value_differences(models, within, tolerance, clock)


def _label_differences(
    models: list[Model], within: Region, probabilities: bool, tolerance: float, clock: Clock
) -> Iterator[Difference]:
    a, b = models
    decide_alike = (a.schema.classes, a.decision) == (b.schema.classes, b.decision)

    def alike(ours: Tree, theirs: Tree) -> bool:
        clock.check()
        return decide_alike and ours is theirs

    for region, *leaves in overlay(a.tree, b.tree, within, alike):
        votes: list[Any] = [leaf.stats.answer for leaf in leaves]
        old, new = map(_label, models, votes)
        if old != new:
            yield Difference(region, (old, new), models)
        elif probabilities:
            each = zip(models, votes, strict=True)
            shares = ((model.schema.classes, vote.proportions) for model, vote in each)
            if found := parting_shares(*shares, by=tolerance):
                yield Difference(region, found, models)


def _value_differences(
    models: list[Model], within: Region, tolerance: float, clock: Clock
) -> Iterator[Difference]:
    first, second = (model.tree for model in models)
    ranges = _ranges(first) | _ranges(second)

    def alike(ours: Tree, theirs: Tree) -> bool:
        clock.check()
        (low, high), (least, most) = ranges[id(ours)], ranges[id(theirs)]
        return ours is theirs or max(high - least, most - low) <= tolerance

    def spread(node: Tree) -> float:
        """Opening the wider range first brings a pair within a tolerance soonest."""
        low, high = ranges[id(node)]
        return high - low if tolerance else 0.0

    for region, ours, theirs in overlay(first, second, within, alike, spread):
        yield Difference(region, (ours.stats.answer, theirs.stats.answer), models)


def _label(model: Model, vote: Any) -> Any:
    index = (
        decided(model.decision, np.array([vote.proportions]))[0] if model.decision else vote.label
    )
    return model.schema.classes[index]


def _ranges(tree: Tree) -> dict[int, tuple[float, float]]:
    """The least and greatest value under each node, by its id."""
    found: dict[int, tuple[Any, Any]] = {}

    def split(node: Split, below: tuple[tuple[float, float], ...]) -> tuple[float, float]:
        lows, highs = zip(*below, strict=True)
        return found.setdefault(id(node), (min(lows), max(highs)))

    def leaf(node: Leaf) -> tuple[float, float]:
        return found.setdefault(id(node), (node.stats.answer, node.stats.answer))

    fold(tree, leaf, split)
    return found
