"""A model as the list of things to draw, which text, DOT and HTML then lay out."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from functree.analysis.regions import Region
from functree.analysis.wording import Condition, counted, label_text, printable
from functree.errors import FunctreeError
from functree.model import Model
from functree.schema import Schema
from functree.tree import Split, Tree, Vote, depth, leaves, walk

# Okabe and Ito's colours, which colour-blind readers can tell apart, and then five more.
CLASS_COLOURS = (
    *("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#d55e00", "#56b4e9", "#c9bd1f"),
    *("#7e57c2", "#8d6e63", "#6b8e23", "#607d8b", "#ad1457"),
)


class Entry(NamedTuple):
    """A node, and the branch that leads to it. The root has no parent and no condition."""

    node: Tree
    place: int  # in preorder, as in `model.nodes`
    hidden_leaves: int
    parent: int | None
    depth: int
    condition: Condition | None
    region: Region | None  # None if no row can get here
    is_last: bool

    @property
    def is_open(self) -> bool:
        """Whether entries for the node's children follow."""
        return isinstance(self.node, Split) and not self.hidden_leaves

    @property
    def label(self) -> int:
        """The index of the node's class, which picks its colour. Regression has one colour."""
        answer = self.node.stats.answer
        return answer.label if isinstance(answer, Vote) else 0


def outline(schema: Schema, tree: Tree, max_depth: int | None = None) -> Iterator[Entry]:
    """The nodes down to `max_depth`, in preorder."""
    _require_count("max_depth", max_depth, 0)
    place, everything = 0, Region(schema)
    pending: list[tuple[Tree, int | None, int, Condition | None, Region | None, bool]]
    pending = [(tree, None, 0, None, everything, True)]
    while pending:
        node, parent, level, condition, region, is_last = pending.pop()
        size, hidden = 1, 0
        if isinstance(node, Split) and level == max_depth:
            size, hidden = sum(1 for _ in walk(node)), len(leaves(node))
        elif isinstance(node, Split):
            parts = region.divide(node) if region else [None] * len(node.children)
            conditions = (region or everything).branch_conditions(node)
            last = len(parts) - 1
            pending += [
                (node.children[i], place, level + 1, conditions[i], parts[i], i == last)
                for i in range(last, -1, -1)
            ]
        yield Entry(node, place, hidden, parent, level, condition, region, is_last)
        place += size


def shown_trees(model: Model, max_trees: int | None) -> tuple[Tree, ...]:
    _require_count("max_trees", max_trees, 1)
    return model.trees[:max_trees]


def _require_count(option: str, count: int | None, least: int) -> None:
    if count is not None and not (hasattr(count, "__index__") and count >= least):
        raise FunctreeError(
            f"{option} must be a whole number from {least} up, or None; got {count!r}"
        )


def headline(model: Model) -> str:
    return f"{model.schema.task.capitalize()} of {label_text(model.schema.target)}"


def facts(model: Model) -> list[str]:
    """The model's size, and its score if it has one."""
    size = counted(model.leaf_count, "leaf", "leaves")
    if len(model.trees) > 1:
        found = [counted(len(model.trees), "tree"), size]
    else:
        found = [size, f"depth {depth(model.tree):,}", counted(model.tree.stats.weight, "row")]
    if held_out := model.validation:
        score = (
            f"accuracy {held_out.score:.1%}"
            if model.schema.classes
            else f"RMSE {held_out.score:.4g}"
        )
        found.append(f"{printable(held_out.method)} {score}")
    return found


def summary(model: Model) -> str:
    """One line that states the task, the learner and the size."""
    learner = f" by {printable(str(model.learner))}" if model.learner else ""
    return f"{headline(model)}{learner}: {', '.join(facts(model))}"
