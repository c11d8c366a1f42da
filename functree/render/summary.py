"""What every view says of a model as a whole."""

from __future__ import annotations

from functree.analysis.captions import bracketed, meaning
from functree.analysis.scores import figure_text, remarks
from functree.analysis.wording import counted, label_text, printable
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
    if held_out := model.validation:
        metric, name = ("accuracy", "accuracy") if model.schema.classes else ("rmse", "RMSE")
        score = f"{printable(held_out.method)} {name} {figure_text(metric, held_out.score)}"
        found.append(score + bracketed(*remarks(model.schema, held_out)))
    return found + meaning(model)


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
