"""A model as the list of things to draw, which text, DOT and HTML then lay out."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from functree.analysis.regions import Region
from functree.analysis.wording import Condition, counted, label_text, printable
from functree.errors import FunctreeError
from functree.model import Model
from functree.schema import Schema
from functree.tree import Split, Tree, depth, leaves

# Okabe and Ito's colours, which colour-blind readers can tell apart, and then five more.
CLASS_COLOURS = (
    *("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#d55e00", "#56b4e9", "#c9bd1f"),
    *("#7e57c2", "#8d6e63", "#6b8e23", "#607d8b", "#ad1457"),
)


class Entry(NamedTuple):
    """A node, and the branch that leads to it. The root has no parent and no condition."""

    node: Tree
    parent: int | None
    depth: int
    condition: Condition | None
    is_last: bool
    is_reachable: bool
    hidden_leaves: int = 0

    @property
    def is_open(self) -> bool:
        """Whether entries for the node's children follow."""
        return isinstance(self.node, Split) and not self.hidden_leaves


def outline(schema: Schema, tree: Tree, max_depth: int | None = None) -> Iterator[Entry]:
    """The nodes down to `max_depth`, in preorder."""
    _require_count("max_depth", max_depth)
    everything = Region(schema)
    pending: list[tuple[Entry, Region | None]] = [
        (Entry(tree, None, 0, None, True, True), everything)
    ]
    place = 0
    while pending:
        entry, region = pending.pop()
        node = entry.node
        if isinstance(node, Split) and entry.depth == max_depth:
            entry = entry._replace(hidden_leaves=len(leaves(node)))
        elif isinstance(node, Split):
            parts = region.divide(node) if region else [None] * len(node.children)
            branches = zip(
                node.children, (region or everything).branch_conditions(node), parts, strict=True
            )
            for from_last, (child, condition, part) in enumerate(reversed(list(branches))):
                below = Entry(child, place, entry.depth + 1, condition, not from_last, bool(part))
                pending.append((below, part))
        yield entry
        place += 1


def shown_trees(model: Model, max_trees: int | None) -> tuple[Tree, ...]:
    _require_count("max_trees", max_trees)
    return model.trees[:max_trees]


def _require_count(option: str, count: int | None) -> None:
    if count is not None and not (hasattr(count, "__index__") and count >= 0):
        raise FunctreeError(f"{option} must be a whole number from 0 up, or None; got {count!r}")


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
