"""A model as a list of rules."""

from __future__ import annotations

from collections.abc import Iterator

from attrs import field, frozen

from functree.analysis.captions import answer_line, bracketed, captions, verdict
from functree.analysis.paths import settled
from functree.analysis.regions import Region, reachable
from functree.analysis.wording import require_count
from functree.combine import Sum
from functree.model import Model
from functree.runtime.collector import collector_paused
from functree.schema import Label
from functree.tree import Leaf, Scores, Stats, Vote


@frozen
class Rule:
    """Rows in `region` reach leaf number `node` of `tree`, whose training rows `stats` describes.

    `answer` is the model's if it has one tree, and otherwise the leaf's own class or numbers.
    """

    region: Region
    answer: Label | Scores
    stats: Stats
    node: int
    tree: int
    _text: str = field(repr=False)

    def __str__(self) -> str:
        return self._text


class Rules(tuple[Rule, ...]):
    """A tuple that prints a rule a line."""

    __slots__ = ()

    def __str__(self) -> str:
        return "\n".join(map(str, self))

    __repr__ = __str__


@collector_paused()
def rules(model: Model, *, max_trees: int | None = None, show_missing: bool = False) -> Rules:
    """A rule for each leaf, with each feature's conditions merged. A row meets one in each tree."""
    require_count("max_trees", max_trees, 1)
    trees = range(len(model.trees))[:max_trees]
    return Rules(rule for tree in trees for rule in _tree_rules(model, tree, show_missing))


def _tree_rules(model: Model, tree: int, show_missing: bool) -> Iterator[Rule]:
    schema, alone = model.schema, len(model.trees) == 1
    visits = reachable(model.trees[tree], Region(schema))
    ends = [visit for visit in visits if isinstance(visit.node, Leaf)]
    said = captions(model, tree, [visit.place for visit in ends])
    for (leaf, number, region), shown, support, label in zip(ends, *said, strict=True):
        own, then = leaf.stats.answer, verdict(model, shown, support)
        answer = schema.classes[label] if isinstance(own, Vote) else own
        if alone and isinstance(model.combine, Sum):
            answer = settled(model, [number])[0]
            then = answer_line(schema, answer) + bracketed(f"score {shown}", support)
        tests = " and ".join(map(str, region.conditions(show_missing=show_missing)))
        place = f"[{number}]" if alone else f"Tree {tree} [{number}]"
        text = f"{place} if {tests} then {then}" if tests else f"{place} always {then}"
        yield Rule(region, answer, leaf.stats, number, tree, text)
