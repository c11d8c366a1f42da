"""How much each feature matters to a model."""

from __future__ import annotations

from typing import Any

import numpy as np

from functree.arrays import flat
from functree.arrays.flat import Floats
from functree.data.inputs import labelled_matrix
from functree.errors import FunctreeError
from functree.model import Model


def importances(
    model: Model, X: Any = None, y: Any = None, *, repeats: int = 5, seed: int = 0
) -> dict[str, float]:
    """Each feature's importance, in the schema's order.

    From the model alone, it is the feature's share of the impurity that the splits remove. Given
    rows, it is the accuracy lost, or the RMSE gained, when the feature's column is shuffled.
    """
    found = _by_impurity(model) if X is None else _by_permutation(model, X, y, repeats, seed)
    return dict(zip(model.schema.names, found.tolist(), strict=True))


def _by_impurity(model: Model) -> Floats:
    total = np.zeros(len(model.schema.features))
    for nodes in model.nodes:
        cost = (
            nodes.impurity
            / (abs(nodes.impurity).max() or 1)
            * (nodes.weight / (nodes.weight.max() or 1))
        )
        total += _shares(np.bincount(nodes.feature, flat.savings(nodes, cost).clip(0), len(total)))
    return _shares(total)


def _shares(amounts: Any) -> Floats:
    return amounts / (amounts.sum() or 1)  # type: ignore[no-any-return]


def _by_permutation(model: Model, X: Any, y: Any, repeats: int, seed: int) -> Floats:
    # These bring in numba, which showing a model must not.
    from functree.analysis.evaluation import score
    from functree.prediction.batch import answers

    matrix, targets, _ = labelled_matrix(model.schema, X, y)
    if repeats < 1 or not len(targets):
        raise FunctreeError("permutation importance needs some rows, and repeats of 1 or more")
    shuffled, random = matrix.copy(), np.random.default_rng(seed)
    baseline = score(model.schema, answers(model, matrix), targets)
    change = np.zeros(matrix.shape[1])
    for feature in np.unique(np.concatenate([n.feature[n.arity > 0] for n in model.nodes])):
        for _ in range(repeats):
            shuffled[:, feature] = random.permutation(matrix[:, feature])
            change[feature] += score(model.schema, answers(model, shuffled), targets) - baseline
        shuffled[:, feature] = matrix[:, feature]
    return (0 - change if model.schema.classes else change) / repeats
