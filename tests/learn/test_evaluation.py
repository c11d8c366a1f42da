"""Scores, cross-validation and importances, beside scikit-learn's."""

import numpy as np
import pytest
from sklearn import metrics
from sklearn.datasets import load_diabetes, load_wine
from sklearn.model_selection import KFold
from sklearn.tree import DecisionTreeClassifier

import functree as ft

X, Y = load_wine(return_X_y=True)
STUMP = ft.CART(max_depth=1)


def test_classification_scores():
    model = ft.fit(X, Y, STUMP)
    answered, scores = ft.predict(model, X), ft.evaluate(model, X, Y)
    precision, recall, *_ = metrics.precision_recall_fscore_support(Y, answered, zero_division=0)
    assert scores.accuracy == pytest.approx(metrics.accuracy_score(Y, answered))
    assert scores.balanced_accuracy == pytest.approx(metrics.balanced_accuracy_score(Y, answered))
    assert np.array_equal(scores.confusion, metrics.confusion_matrix(Y, answered))
    assert [*scores.precision.values(), *scores.recall.values()] == pytest.approx(
        [*precision, *recall]
    )


def test_regression_scores():
    x, y = load_diabetes(return_X_y=True)
    model = ft.fit(x, y, ft.CART(max_depth=3))
    scores, answered = ft.evaluate(model, x, y), ft.predict(model, x)
    expected = metrics.root_mean_squared_error, metrics.mean_absolute_error, metrics.r2_score
    assert (scores.rmse, scores.mae, scores.r2) == pytest.approx([f(y, answered) for f in expected])


def test_a_label_that_the_model_never_saw_counts_as_wrong():
    table = {"x": [0, 1], "kind": ["a", "b"]}
    scores = ft.evaluate(ft.fit(table, "kind", STUMP), table | {"kind": ["a", "new"]})
    assert (scores.accuracy, scores.classes, scores.recall["new"]) == (0.5, ("a", "b", "new"), 0)
    assert scores.balanced_accuracy == 0.5


def test_folds_are_stratified_and_seeded():
    first, again, other = (ft.cross_validate(X, Y, STUMP, seed=seed) for seed in (0, 0, 1))
    assert first.models == again.models != other.models
    sizes = np.array([np.sum(fold.confusion, axis=1) for fold in first.folds])
    assert np.ptp(sizes, axis=0).max() <= 1
    assert sizes.sum(axis=0).tolist() == np.bincount(Y).tolist()


def test_given_folds_score_as_separate_fits_do():
    pairs = list(KFold(4, shuffle=True, random_state=0).split(X))
    numbers = np.empty(len(X), int)
    for fold, (_, test) in enumerate(pairs):
        numbers[test] = fold
    expected = tuple(ft.evaluate(ft.fit(X[a], Y[a], ft.C45()), X[b], Y[b]) for a, b in pairs)
    for folds in (pairs, numbers):
        assert ft.cross_validate(X, Y, ft.C45(), folds=folds).folds == expected


def test_given_folds_count_rows_without_a_target():
    result = ft.cross_validate(
        [[0], [1], [2], [3], [4]], [None, "a", "b", "a", "b"], STUMP, folds=[0, 0, 1, 1, 1]
    )
    assert [fold.rows for fold in result.folds] == [1, 3]


@pytest.mark.parametrize("folds", [1, 1000, [0, 1], [0] * len(X), "five"], ids=lambda f: str(f)[:9])
def test_impossible_folds_are_refused(folds):
    with pytest.raises(ft.FunctreeError, match="fold"):
        ft.cross_validate(X, Y, STUMP, folds=folds)


def test_impurity_importances_are_scikit_learns():
    peer = DecisionTreeClassifier(random_state=0).fit(X, Y)
    assert list(ft.importances(ft.from_sklearn(peer)).values()) == pytest.approx(
        peer.feature_importances_
    )


@pytest.mark.parametrize("task", ["classification", "regression"])
def test_shuffling_matters_only_for_the_feature_that_is_used(task):
    table = dict(zip("ab", np.random.default_rng(0).random((2, 2000)), strict=True))
    y = (table["b"] > 0.5) * 1
    found = ft.importances(ft.fit(table, y, STUMP, task=task), table, y)
    assert found == {
        "a": 0,
        "b": pytest.approx(0.5 if task == "classification" else 0.5**0.5, abs=0.03),
    }
