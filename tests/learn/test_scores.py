"""Scores of probabilities, and what stands beside every score."""

import numpy as np
import pytest
from sklearn import metrics
from sklearn.dummy import DummyClassifier

import functree as ft
from functree.analysis import evaluation


def table(classes, rows=400):
    random = np.random.default_rng(classes)
    X = random.random((rows, 3))
    return X, np.minimum((X[:, 0] + random.random(rows)) ** 2 * classes // 3, classes - 1).astype(
        int
    )


def theirs(y, chances):
    own = chances[:, 1] if chances.shape[1] == 2 else chances
    return {
        "auc": metrics.roc_auc_score(y, own, multi_class="ovr"),
        "log_loss": metrics.log_loss(y, chances),
        "brier": ((own - (y if own.ndim == 1 else np.eye(own.shape[1])[y])) ** 2).sum() / len(y),
    }


def boosted(model):
    def leaf(amount):
        return ft.Leaf(ft.Stats(1, 0, amount))

    stumps = [
        ft.Split(ft.Threshold(0, cut), [leaf(-1.0), leaf(0.5)], 0, ft.Stats(2, 0, 0.0))
        for cut in (0.25, 0.75)
    ]
    return ft.Model(model.schema, stumps, ft.Sum(0.0, "logistic"), ft.Cutoff(1, 0.3))


@pytest.mark.parametrize("cells", [2**23, 150])
@pytest.mark.parametrize("classes", [2, 4])
def test_probabilities_are_scored_as_scikit_learn_scores_them(classes, cells, monkeypatch):
    monkeypatch.setattr(evaluation, "_BLOCK_CELLS", cells)
    X, y = table(classes)
    models = [ft.fit(X[:200], y[:200], one) for one in (ft.CART(), ft.Forest(trees=5))]
    for model in [*models, boosted(models[0])] if classes == 2 else models:
        scores = ft.evaluate(model, X, y)
        for name, figure in theirs(y, ft.predict_proba(model, X)).items():
            assert getattr(scores, name) == pytest.approx(figure), name
    constant = theirs(y, DummyClassifier().fit(X, y).predict_proba(X))
    constant |= {"accuracy": np.bincount(y).max() / len(y), "balanced_accuracy": 1 / classes}
    assert scores.baseline == pytest.approx(constant)


def test_cross_validation_pools_the_folds_probabilities():
    (X, y), folds = table(3), np.arange(400) % 4
    result, chances = ft.cross_validate(X, y, ft.CART(max_depth=3), folds=folds), np.empty((400, 3))
    for fold, model in enumerate(result.models):
        chances[folds == fold] = ft.predict_proba(model, X[folds == fold])
    for name, figure in theirs(y, chances).items():
        assert getattr(result.pooled, name) == pytest.approx(figure), name


def test_a_label_that_the_model_lacks_has_no_probability():
    model = ft.fit([[0], [1]], ["a", "b"], ft.CART())
    scores = ft.evaluate(model, [[0], [1], [1]], ["a", "b", "c"])
    assert (scores.brier, scores.auc) == pytest.approx((2 / 3, (1 + 0.75) / 2))
    assert ft.evaluate(model, [[0]], ["a"]).auc is None


def test_a_high_accuracy_is_shown_beside_the_constant_answer_and_the_rare_class():
    X, y = np.arange(200)[:, None], ["ok"] * 198 + ["<b>$"] * 2
    result = ft.cross_validate(X, y, ft.CART(max_depth=0))
    assert "accuracy 99.0% (constant 99.0%)" in repr(result)
    assert "recall of <b>$ is 0.0%" in repr(result)
    assert "<th>&lt;b&gt;$</th><td>2</td><td>0.0%</td><td>0.0%</td>" in result._repr_html_()
    held_out = ft.fit(X, y, ft.Forest(ft.CART(max_depth=0), trees=30)).validation
    assert held_out == ft.Validation("out-of-bag", 0.99, 0.99, ((0, 0.0),))


def test_a_regressions_baseline_is_the_best_constants():
    X, y = np.arange(4)[:, None], [0.5, 0.5, 1.5, 5.5]
    scores = ft.evaluate(ft.fit(X, y, ft.CART()), X, y)
    assert scores.baseline == pytest.approx({"rmse": np.std(y), "mae": 1.5, "r2": 0})
