"""The other answer to a budget, which is one tree, and whether it beats the sum."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from attrs import evolve

from functree.data.dataset import Dataset
from functree.learn.compact.budget import Budget, pruned_to_fit
from functree.learn.compact.course import Course
from functree.learn.compact.fitting import fit_of
from functree.learn.compact.trials import Trial
from functree.learn.learners import CART, CostComplexity
from functree.learn.pruning.models import cost_complexity_path, prune
from functree.learn.rows import Rows
from functree.learn.train import trained_tree
from functree.model import Model, trusted_model
from functree.prediction.batch import answers

_SELDOM = 0.05
# A sum that is short of bytes keeps about this share of its errors once it is finished.
_FINISHED = 0.9


def grower_for(data: Dataset, budget: Budget, class_weight: Any) -> CART:
    criterion = "entropy" if data.schema.classes else None
    return CART(criterion=criterion, class_weight=class_weight, max_leaves=budget.bytes + 8)


def lone_tree(
    data: Dataset, rows: Rows, grower: CART, budget: Budget, seed: int, threads: int
) -> Model:
    """Pruned as far as validation favours, and then as far as the budget needs."""
    validated = evolve(grower, prune=CostComplexity(folds=3, seed=seed))
    tree = pruned_to_fit(_grown(data, rows, validated, threads), budget)
    if not budget.fits(tree):
        raise budget.refusal(tree, "as a single leaf")
    return tree


def _grown(data: Dataset, rows: Rows, grower: CART, threads: int) -> Model:
    return trusted_model(data.schema, (trained_tree(data, rows, grower, threads),))


@np.errstate(over="ignore", invalid="ignore")  # the impurities of vast targets
def tree_wins(
    data: Dataset, rows: Rows, grower: CART, leaves: int, course: Course, trial: Trial
) -> bool:
    """Whether the folds' trees of this size err less than their sums by a standard error.

    Being level is enough for trees that seldom err, beside a constant answer.
    """
    margins, errors, plain, size = [], 0.0, 0.0, course.units.size
    for held, stage in zip(course.folds, trial.folds, strict=True):
        tree, own = _grown(data, rows.where(~held), grower, 1), rows.indices[held]
        path = cost_complexity_path(tree)
        tree = prune(tree, CostComplexity(float(path.alphas[np.argmax(path.leaves <= leaves)])))
        scores = fit_of(course.lesson(trial.form), stage.rules, stage.ridge).scores[:, held]
        targets, said = data.targets[own], answers(tree, data.values[own], 1)
        if data.schema.classes:
            labels = scores[0] > 0 if len(scores) == 1 else scores.argmax(axis=0)
            of_sum, of_tree = (labels != targets) * 1.0, (said != targets) * 1.0
            plain += len(own) - np.bincount(targets.astype(np.intp)).max()
        else:
            of_sum = np.square(scores[0] - course.wanted[0, held])
            of_tree = np.square(said / size - targets / size)
            plain += np.square(course.wanted[0, held]).sum()
        margins.append(
            (of_sum * (_FINISHED if trial.hungry else 1) - of_tree) * course.weights[held]
        )
        errors += of_tree.sum()
    margin = np.concatenate(margins)
    if errors <= _SELDOM * plain and margin.mean() >= 0:
        return True
    return bool(margin.mean() > margin.std() / math.sqrt(len(margin)))
