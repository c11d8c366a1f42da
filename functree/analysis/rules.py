"""A tree as a list of rules."""

from __future__ import annotations

from attrs import frozen

from functree.analysis.regions import Region, regions
from functree.analysis.wording import answer_of, verdict
from functree.model import Model
from functree.schema import Label
from functree.tree import Stats


@frozen
class Rule:
    """Rows in `region` get `answer`. `stats` describes the training rows that were there."""

    region: Region
    answer: Label
    stats: Stats

    def __str__(self) -> str:
        then = verdict(self.region.schema, self.stats)
        return f"if {self.region} then {then}" if self.region.conditions() else f"always {then}"


class Rules(tuple[Rule, ...]):
    """A tuple that prints a rule a line."""

    __slots__ = ()

    def __str__(self) -> str:
        return "\n".join(map(str, self))

    __repr__ = __str__


def rules(model: Model) -> Rules:
    """A rule for each leaf, with each feature's conditions merged. A row meets exactly one."""
    return Rules(
        Rule(region, answer_of(model.schema, leaf.stats), leaf.stats)
        for region, leaf in regions(model)
    )
