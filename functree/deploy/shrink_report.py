"""What shrinking cost, in words."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from functree.analysis.evaluation import score
from functree.analysis.wording import counted, label_text
from functree.arrays import flat
from functree.arrays.flat import Floats
from functree.learn.compact.budget import Budget
from functree.model import Model
from functree.prediction.batch import answers
from functree.prediction.choices import node_labels

# With more classes, those that lost most are named.
_NAMED_CLASSES = 30


def size_text(model: Model, taken: float, budget: Budget) -> str:
    size = (
        "more than the core holds" if math.isinf(taken) else f"{taken:,} bytes of {budget.measure}"
    )
    trees, leaves = counted(len(model.trees), "tree"), counted(model.leaf_count, "leaf", "leaves")
    return f"{trees}, {leaves} and {size}"


def training_scores(before: Model, after: Model) -> str:
    """Of a pruned tree, from the statistics that its leaves keep."""
    if not before.schema.classes:
        return (
            f"training RMSE went from {_training_rmse(before):.4g} to {_training_rmse(after):.4g}"
        )
    (was, totals), (now, _) = _training_hits(before), _training_hits(after)
    accuracy = f"{was.sum() / (totals.sum() or 1):.1%} to {now.sum() / (totals.sum() or 1):.1%}"
    return f"{_recalls(before, totals, was, now)}; training accuracy went from {accuracy}"


def true_scores(before: Model, after: Model, matrix: NDArray[Any], targets: Floats) -> str:
    said = [answers(model, matrix) for model in (before, after)]
    was, now = (score(before.schema, own, targets) for own in said)
    where = f"on {counted(len(targets), 'row')}"
    if not before.schema.classes:
        return f"{where}, RMSE went from {was:.4g} to {now:.4g}"
    counts = (_by_class(before, targets, own == targets) for own in (targets, *said))
    return f"{_recalls(before, *counts)}; {where}, accuracy went from {was:.1%} to {now:.1%}"


def agreement(before: Model, after: Model, matrix: NDArray[Any], rows: str) -> str:
    """Where no truth is known, the large model's answers stand in for it."""
    was, now = answers(before, matrix), answers(after, matrix)
    found, where = score(before.schema, now, was), f"on {len(was):,} {rows}"
    if not before.schema.classes:
        return f"{where}, answers with a spread of {was.std():.4g} moved by an RMSE of {found:.4g}"
    totals = _by_class(before, was, np.ones(len(was)))
    recalls = _recalls(before, totals, totals, _by_class(before, was, was == now))
    return f"{recalls}; {where}, it agrees with the large model on {found:.1%}"


def _by_class(model: Model, labels: NDArray[Any], weights: NDArray[Any]) -> Floats:
    totals = np.bincount(labels.astype(np.intp), weights, len(model.schema.classes))
    return totals.astype(np.float64)


def _recalls(model: Model, totals: Floats, was: Floats, now: Floats) -> str:
    present = np.flatnonzero(totals)
    worst = np.argsort((now - was)[present] / totals[present], kind="stable")[:_NAMED_CLASSES]
    each = (
        f"{label_text(model.schema.classes[at])} "
        f"{was[at] / totals[at]:.0%} to {now[at] / totals[at]:.0%}"
        for at in np.sort(present[worst]).tolist()
    )
    others = len(present) - len(worst)
    return f"recall: {', '.join(each)}" + f", and {others:,} classes that lost less" * (others > 0)


def _training_rmse(model: Model) -> float:
    [nodes] = model.nodes
    weights = np.where(nodes.arity == 0, nodes.weight, 0)
    return math.sqrt((weights * nodes.impurity).sum() / (weights.sum() or 1))


def _training_hits(model: Model) -> tuple[Floats, Floats]:
    """Each class's weight that is answered rightly, and all of it."""
    [nodes], classes = model.nodes, len(model.schema.classes)
    owner = flat.owners(nodes.share_count)
    weights = np.where(nodes.arity == 0, nodes.weight, 0)[owner] * nodes.share
    right = nodes.share_class == node_labels(nodes, classes, model.decision)[owner]
    hits = _by_class(model, nodes.share_class, weights * right)
    return hits, _by_class(model, nodes.share_class, weights)
