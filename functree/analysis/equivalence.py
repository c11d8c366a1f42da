"""Whether two trees answer alike on every input, and where they do not."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from attrs import frozen

from functree.analysis.alignment import aligned
from functree.analysis.overlay import overlay
from functree.analysis.regions import Region
from functree.analysis.where import Where, region_where
from functree.analysis.wording import answer_of, cell_text, row_text
from functree.errors import FunctreeError
from functree.model import Model
from functree.schema import Label, Schema
from functree.tree import Stats, Vote


@frozen
class Difference:
    """Rows on which two models part, and what each answers there."""

    region: Region
    answers: tuple[Any, Any]

    @property
    def row(self) -> dict[str, Any]:
        return self.region.example()

    def __str__(self) -> str:
        first, second = (row_text(x) if isinstance(x, dict) else cell_text(x) for x in self.answers)
        place = f"where {self.region}" if self.region.conditions() else "everywhere"
        return f"{place}, the first answers {first} and the second {second}"


@frozen(repr=False)
class Equivalence:
    """True if the models never part. Otherwise it holds one place where they do."""

    difference: Difference | None

    def __bool__(self) -> bool:
        return self.difference is None

    @property
    def counterexample(self) -> dict[str, Any] | None:
        return self.difference.row if self.difference else None

    def __repr__(self) -> str:
        if self.difference is None:
            return "equivalent"
        return f"not equivalent at {row_text(self.difference.row)}\n{self.difference}"


def equivalent(
    a: Model,
    b: Model,
    *,
    where: Where | None = None,
    probabilities: bool = False,
    tolerance: float = 0.0,
) -> Equivalence:
    """Whether two trees give the same answer for every row, with a counterexample if not.

    Their columns, categories and precisions may differ. With `probabilities`, those must agree
    too. `tolerance` is how far apart probabilities or regression values may be.
    """
    found = differences(a, b, where=where, probabilities=probabilities, tolerance=tolerance)
    return Equivalence(next(found, None))


def differences(
    a: Model,
    b: Model,
    *,
    where: Where | None = None,
    probabilities: bool = False,
    tolerance: float = 0.0,
) -> Iterator[Difference]:
    """Every region in which the two part, found as it is asked for. The regions do not overlap."""
    if a.schema.task != b.schema.task:
        raise FunctreeError(
            f"a {a.schema.task} model cannot be compared with a {b.schema.task} one"
        )
    if not tolerance >= 0:
        raise FunctreeError(f"tolerance must be 0 or more; got {tolerance!r}")
    schema, first, second = aligned(a, b)

    def parting(ours: Stats, theirs: Stats) -> tuple[Any, Any] | None:
        if not (isinstance(ours.answer, Vote) or isinstance(theirs.answer, Vote)):
            return (
                (ours.answer, theirs.answer)
                if abs(ours.answer - theirs.answer) > tolerance
                else None
            )
        labels = answer_of(a.schema, ours), answer_of(b.schema, theirs)
        if labels[0] != labels[1]:
            return labels
        if not probabilities:
            return None
        p, q = _shares(a.schema, ours), _shares(b.schema, theirs)
        return (p, q) if any(abs(p.get(c, 0) - q.get(c, 0)) > tolerance for c in p | q) else None

    return (
        Difference(region, answers)
        for region, ours, theirs in overlay(first, second, region_where(schema, where))
        if (answers := parting(ours.stats, theirs.stats))
    )


def _shares(schema: Schema, stats: Stats) -> dict[Label, float]:
    assert isinstance(stats.answer, Vote)
    return {c: p for c, p in zip(schema.classes, stats.answer.proportions, strict=True) if p}
