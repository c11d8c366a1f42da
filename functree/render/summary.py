"""What every view says of a model as a whole."""

from __future__ import annotations

from functree.analysis.captions import meaning
from functree.analysis.wording import counted, label_text, printable
from functree.history import Validation
from functree.model import Model
from functree.render.outline import shown_trees, tree_depth


def headline(model: Model) -> str:
    return f"{model.schema.task.capitalize()} of {label_text(model.schema.target)}"


def facts(model: Model) -> list[str]:
    """The model's size, its score if it has one, and how it reaches its answer."""
    size = counted(model.leaf_count, "leaf", "leaves")
    if len(model.trees) > 1:
        found = [counted(len(model.trees), "tree"), size]
    else:
        found = [size, f"depth {tree_depth(model.nodes[0]):,}"]
        found += [counted(rows, "row")] if (rows := model.nodes[0].rows.item(0)) else []
    if model.validation:
        found.append(_score_text(model.validation, bool(model.schema.classes)))
    return found + meaning(model)


def _score_text(held_out: Validation, is_accuracy: bool) -> str:
    name, form = ("accuracy", ".1%") if is_accuracy else ("RMSE", ".4g")
    text = f"{printable(held_out.method)} {name} {held_out.score:{form}}"
    if held_out.baseline is None:
        return text
    return f"{text} (a constant answer gets {held_out.baseline:{form}})"


def summary(model: Model) -> str:
    """One line that states the task, the learner and the size."""
    learner = f" by {printable(str(model.learner))}" if model.learner else ""
    return f"{headline(model)}{learner}: {', '.join(facts(model))}"


def details(model: Model) -> str:
    """The line under a headline."""
    return " · ".join(facts(model) + [printable(str(model.learner))] * bool(model.learner))


def omission(model: Model, max_trees: int | None) -> str:
    """A sentence to say that only some trees are shown, or nothing."""
    shown, every = len(shown_trees(model, max_trees)), len(model.trees)
    return f"Showing the first {shown:,} of {every:,} trees." if shown < every else ""
