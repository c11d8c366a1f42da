"""How much each feature matters to a model."""

from __future__ import annotations

from typing import Any

import numpy as np

from functree.arrays import flat
from functree.arrays.flat import Floats
from functree.combine import Sum
from functree.data.labelled import labelled_matrix
from functree.data.matching import needed_features
from functree.errors import Option, require
from functree.model import Model


def importances(
    model: Model, X: Any = None, y: Any = None, *, repeats: int = 5, seed: int = 0
) -> dict[str, float]:
    """Each feature's importance, in the schema's order.

    From the model alone, it is the feature's share of the impurity that the splits remove, or of
    the variance of the nodes' answers if no impurity is known. Given rows, it is the accuracy
    lost, or the RMSE gained, when the feature's column is shuffled.
    """
    found = _by_gain(model) if X is None else _by_permutation(model, X, y, repeats, seed)
    return dict(zip(model.schema.names, found.tolist(), strict=True))


def _by_gain(model: Model) -> Floats:
    """A forest's trees count alike. A sum's count by their gain, so late ones count little."""
    total, trees = np.zeros(len(model.schema.features)), model.nodes
    impurities = [np.nan_to_num(nodes.impurity) for nodes in trees]
    # All is scaled down, so that nothing overflows.
    most = max(abs(impurity).max() for impurity in impurities)
    largest = max(abs(n.share if model.width else n.answer).max(initial=0) for n in trees) or 1
    heaviest = max(nodes.weight.max() for nodes in trees) or 1
    for nodes, impurity in zip(trees, impurities, strict=True):
        parents = flat.parents(nodes)
        # Counted child by child, so that one made by hand, which has no rows, gains nothing.
        if most:
            gains = impurity[parents] / most - impurity / most
        else:
            table = flat.proportions(nodes, model.width) if model.width else nodes.answer[:, None]
            gains = np.square(table[parents] / largest - table / largest).sum(axis=1)
        by_split = np.bincount(parents, gains * (nodes.weight / heaviest), len(parents)).clip(0)
        own = np.bincount(nodes.feature, by_split, len(total))
        total += own if isinstance(model.combine, Sum) else _shares(own)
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
    for feature in np.flatnonzero(needed_features(model)):
        for _ in range(repeats):
            shuffled[:, feature] = random.permutation(matrix[:, feature])
            change[feature] += score(model.schema, answers(model, shuffled), targets) - baseline
        shuffled[:, feature] = matrix[:, feature]
    return (0 - change if model.schema.classes else change) / repeats
