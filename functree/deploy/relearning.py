"""A small model learned afresh, by `Compact`, from a large one's answers."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from attrs import evolve
from numpy.typing import NDArray

from functree.arrays.flat import Floats
from functree.data.dataset import Dataset, read_only
from functree.data.encoding import encode
from functree.data.matching import needed_features
from functree.learn.compact.budget import Budget
from functree.learn.compact.learner import Compact, best_within
from functree.learn.forest import Progress
from functree.learn.rows import all_rows
from functree.model import Model, trusted_model
from functree.prediction.batch import answers, probabilities


class Examples(NamedTuple):
    """An input matrix, and the true targets of its first rows, where those are known."""

    matrix: NDArray[Any]
    targets: Floats


def relearned(
    model: Model, examples: Examples, budget: Budget, threads: int, progress: Progress | None
) -> Model:
    """Where a row's truth is known, that and the model's answer count equally."""
    schema, (matrix, truth), shares = model.schema, examples, None
    known = np.arange(len(truth))
    if schema.classes:
        shares = probabilities(model, matrix, threads).clip(0, 1)  # the identity link may stray
        shares = shares / np.maximum(shares.sum(axis=1, keepdims=True), 1e-300)
        # A model that was made to favour a class goes on favouring it.
        labels = truth.astype(np.intp)
        leaning = (shares[known].sum(axis=0) + 1) / (
            np.bincount(labels, minlength=shares.shape[1]) + 1
        )
        shares[known, labels] += leaning[labels]
        weights = np.maximum(shares.sum(axis=1), 1e-9)
        shares /= weights[:, None]
        targets = _labels(model, shares)
    else:
        targets, weights = np.nan_to_num(answers(model, matrix, threads)), np.ones(len(matrix))
        targets[known] = targets[known] / 2 + truth / 2
    if (inputs := budget.options.get("inputs")) in ("float", "double"):
        schema = evolve(schema, precision="float32" if inputs == "float" else "float64")
    # The small model needs no feature that the large one did without.
    matrix = np.where(needed_features(model), matrix, 0)
    keys, columns, _ = encode(matrix, schema.features, schema.precision, threads)
    data = Dataset(schema, read_only(matrix), keys, columns, read_only(targets), weights)
    small = best_within(
        data, all_rows(data), budget, Compact(budget.bytes), threads, progress, shares
    )
    return trusted_model(schema, small.trees, small.combine, model.decision)


def _labels(model: Model, shares: Floats) -> Floats:
    """A decision needs a tree's proportions to be right, and so labels drawn by their chances."""
    if model.decision is not None:
        shares = shares / np.random.default_rng(0).exponential(size=shares.shape)
    return np.asarray(shares.argmax(axis=1), np.float64)
