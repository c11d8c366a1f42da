"""CART and its pruning path beside scikit-learn's and rpart's."""

import numpy as np
import pytest
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import functree as ft
from tests.support import reference_json, reference_set


def continuous(criterion, seed):
    """Random weights, and leaves too large to be pure by luck, leave no split tied."""
    random = np.random.default_rng(seed)
    X = random.normal(size=(4000, 6)).astype(np.float32)
    y = X[:, 0] * X[:, 1] + np.sin(2 * X[:, 2]) + 2 * random.normal(size=4000)
    if criterion == "squared_error":
        return X, y, random.uniform(1, 2, 4000), DecisionTreeRegressor
    return (
        X,
        np.digitize(y, [-1, 1][: 1 + seed % 2]),
        random.uniform(1, 2, 4000),
        DecisionTreeClassifier,
    )


def both(criterion, seed, ours=None, theirs=None):
    X, y, w, estimator = continuous(criterion, seed)
    peer = estimator(
        criterion=criterion, min_weight_fraction_leaf=40 / w.sum(), random_state=0, **(theirs or {})
    )
    learner = ft.CART(criterion=criterion, min_samples_leaf=40, **(ours or {}))
    return ft.fit(X, y, learner, weights=w), peer.fit(X, y, w), (X, y, w)


def assert_same_tree(model, peer):
    ours, theirs = model.nodes[0], ft.from_sklearn(peer).nodes[0]
    assert np.array_equal(ours.feature, theirs.feature)
    for field in ("threshold", "weight", "impurity", "answer", "share"):
        assert getattr(ours, field) == pytest.approx(getattr(theirs, field), abs=1e-6)


CASES = [
    (criterion, seed) for criterion in ("gini", "entropy", "squared_error") for seed in range(2)
]


@pytest.mark.parametrize(("criterion", "seed"), CASES)
def test_the_tree_is_scikit_learns(criterion, seed):
    assert_same_tree(*both(criterion, seed)[:2])
    assert_same_tree(*both(criterion, seed, {"max_leaves": 17}, {"max_leaf_nodes": 17})[:2])


@pytest.mark.parametrize(("criterion", "seed"), CASES)
def test_the_pruning_path_is_scikit_learns(criterion, seed):
    model, peer, training = both(criterion, seed)
    ours, theirs = ft.cost_complexity_path(model), peer.cost_complexity_pruning_path(*training)
    # Rounding can make scikit-learn split a pure node, which adds a step of no width.
    steps = slice(np.count_nonzero(theirs.ccp_alphas < 1e-12) - 1, None)
    assert ours.alphas == pytest.approx(theirs.ccp_alphas[steps])
    assert ours.impurities == pytest.approx(theirs.impurities[steps])
    for step in (5, len(ours.alphas) - 4):
        alpha = theirs.ccp_alphas[steps][step]
        pruned = ft.prune(model, ft.CostComplexity(alpha))
        assert pruned.leaf_count == ours.leaves[step]
        assert_same_tree(pruned, peer.set_params(ccp_alpha=alpha * (1 + 1e-9)).fit(*training))


@pytest.mark.parametrize(
    "name",
    [
        "weather-nominal",
        "weather-numeric",
        "contact-lenses",
        "iris",
        "wine",
        "wdbc",
        "credit-g",
        "letter",
        "abalone",
    ],
)
def test_the_training_error_is_rparts(name):
    X, y = reference_set(name)
    expected = reference_json("expected.json")["sets"][name]
    learner = ft.CART(min_samples_split=20, min_samples_leaf=7, max_depth=4)
    answered = ft.predict(ft.fit(X, y, learner, task=expected["task"]), X)
    if expected["task"] == "regression":
        assert ((answered - y) ** 2).sum() == pytest.approx(expected["rpart"]["train_sse"])
    else:
        assert (answered != y).sum() == expected["rpart"]["train_wrong"]
