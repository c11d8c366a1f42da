"""How much each feature matters to a model."""

from __future__ import annotations

from typing import Any

import numpy as np

from functree.arrays import flat
from functree.arrays.flat import Floats
from functree.combine import Sum
from functree.data.inputs import labelled_matrix
from functree.errors import Option, require
from functree.model import Model


def importances(
    model: Model, X: Any = None, y: Any = None, *, repeats: int = 5, seed: int = 0
) -> dict[str, float]:
    """Each feature's importance, in the schema's order.

    From the model alone, it is the feature's share of the impurity that the splits remove. For a
    sum, or where no impurity is known, it is its share of the variance of the nodes' answers. Given
    rows, it is the accuracy lost, or the RMSE gained, when the feature's column is shuffled.
    """
    if X is not None:
        found = _by_permutation(model, X, y, repeats, seed)
    elif isinstance(model.combine, Sum) or not any(n.impurity.any() for n in model.nodes):
        found = _by_variance(model)
    else:
        found = _by_impurity(model)
    return dict(zip(model.schema.names, found.tolist(), strict=True))


def _by_impurity(model: Model) -> Floats:
    total = np.zeros(len(model.schema.features))
    for nodes in model.nodes:
        impurity, parents = np.nan_to_num(nodes.impurity), flat.parents(nodes)
        impurity /= abs(impurity).max() or 1
        # Counted child by child, so that one made by hand, which has no rows, removes nothing.
        removed = (impurity[parents] - impurity) * (nodes.weight / (nodes.weight.max() or 1))
        by_split = np.bincount(parents, removed, len(parents)).clip(0)
        total += _shares(np.bincount(nodes.feature, by_split, len(total)))
    return _shares(total)


def _by_variance(model: Model) -> Floats:
    """Trees count by how far they move the score, so the late ones of a boosting count little."""
    total = np.zeros(len(model.schema.features))
    largest = max(abs(n.share if model.width else n.answer).max(initial=0) for n in model.nodes)
    heaviest = max(nodes.weight.max() for nodes in model.nodes)
    for nodes in model.nodes:
        table = flat.proportions(nodes, model.width) if model.width else nodes.answer[:, None]
        table, parents = table / (largest or 1), flat.parents(nodes)
        spread = np.square(table - table[parents]).sum(axis=1) * (nodes.weight / (heaviest or 1))
        total += np.bincount(nodes.feature[parents], spread, len(total))
    return _shares(total)


def _shares(amounts: Any) -> Floats:
    return amounts / (amounts.sum() or 1)  # type: ignore[no-any-return]


def _by_permutation(model: Model, X: Any, y: Any, repeats: int, seed: int) -> Floats:
    # These bring in numba, which showing a model must not.
    from functree.analysis.evaluation import score
    from functree.prediction.batch import answers

    require(repeats >= 1, Option("repeats"), "1 or more", repeats)
    matrix, targets, _ = labelled_matrix(model, X, y)
    require(len(targets), "the number of rows to shuffle", "1 or more", 0)
    shuffled, random = matrix.copy(), np.random.default_rng(seed)
    baseline = score(model.schema, answers(model, matrix), targets)
    change = np.zeros(matrix.shape[1])
    for feature in np.unique(np.concatenate([n.feature[n.arity > 0] for n in model.nodes])):
        for _ in range(repeats):
            shuffled[:, feature] = random.permutation(matrix[:, feature])
            change[feature] += score(model.schema, answers(model, shuffled), targets) - baseline
        shuffled[:, feature] = matrix[:, feature]
    return (0 - change if model.schema.classes else change) / repeats
