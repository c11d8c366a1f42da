"""The default learner."""

import numpy as np
import pytest
from sklearn.datasets import load_wine

import functree as ft
from functree.learn import auto, smoothing
from tests.support import CLASSIFICATION_SETS, REGRESSION_SETS, reference_json, reference_set


def step(rows, noise):
    random = np.random.default_rng(0)
    X = random.random((rows, 4))
    return X, 1 * ((X[:, 2] > 0.4) ^ (random.random(rows) < noise))


@pytest.mark.parametrize("task", ["classification", "regression"])
@pytest.mark.parametrize("large", [False, True])
def test_noise_is_pruned_away(task, large, monkeypatch):
    if large:
        monkeypatch.setattr(auto, "ENOUGH_CELLS", 1000)
    model = ft.fit(*step(2000, 0.15), task=task)
    assert (model.leaf_count, model.tree.test.feature) == (2, 2)


def test_detail_that_is_real_is_kept():
    x = np.arange(1200) % 60
    assert ft.predict(ft.fit(x[:, None], x % 3), x[:, None]).tolist() == (x % 3).tolist()


@pytest.mark.parametrize(
    "learner",
    [ft.Auto(), ft.Auto(metric="balanced_accuracy", max_leaves=4), ft.Auto(metric="auc")],
    ids=str,
)
def test_it_says_what_it_chose_and_that_learner_gives_the_same_tree(learner):
    X, y = load_wine(return_X_y=True)
    model = ft.fit(X, y, learner)
    assert model.learner.name == "Auto"
    names = {name: getattr(ft, name) for name in ("CART", "C45", "CostComplexity", "ErrorBased")}
    chosen = eval(str(dict(model.learner.options)["chosen"]), names)
    assert ft.fit(X, y, chosen).tree == model.tree
    assert ft.Model(model.schema, model.trees).leaf_count <= (learner.max_leaves or 20)


def rare(rows, seed):
    """One row in a hundred is positive, nearly all of them above a threshold, and still rare."""
    random = np.random.default_rng(seed)
    X = random.random((rows, 5))
    return X, 1 * (random.random(rows) < np.where(X[:, 1] > 0.9, 0.09, 0.001))


@pytest.mark.parametrize("metric", [None, "auc", "log_loss", "brier"])
def test_a_split_that_changes_no_label_is_kept_for_its_probabilities(metric):
    model = ft.fit(*rare(6000, 0), ft.Auto(metric=metric))
    scores = ft.evaluate(model, *rare(20_000, 1))
    assert scores.auc >= 0.85
    assert scores.log_loss < scores.baseline["log_loss"]
    assert model.leaf_count < 12


@pytest.mark.parametrize("options", [{"metric": "balanced_accuracy"}, {"class_weight": {1: 50}}])
def test_a_rare_class_can_be_made_to_count(options):
    model = ft.fit(*rare(6000, 0), ft.Auto(**options))
    assert ft.evaluate(model, *rare(20_000, 1)).recall[1] > 0.8


@pytest.mark.parametrize("task", ["classification", "regression"])
def test_monotone_survives_smoothing(task):
    X, y = step(600, 0.3)
    y, monotone = y ^ (X[:, 0] > 0.8), {"x0": "increasing", "x2": "increasing"}
    smooth = [ft.CART(monotone=monotone, smoothing=amount) for amount in (0.5, 30)]
    for learner in [ft.Auto(monotone=monotone), *smooth]:
        model = ft.fit(X, y, learner, task=task)
        assert model.leaf_count > 1
        assert all(ft.is_monotone(model, name, "increasing") for name in monotone)


def test_looking_ahead_is_chosen_where_it_pays():
    random = np.random.default_rng(0)
    X = random.random((300, 3))
    y = (X[:, 0] > 0.5) ^ (X[:, 1] > 0.5)
    X[:, 2] += y / 3
    model = ft.fit(X, y, ft.Auto(max_leaves=4))
    assert "lookahead=True" in str(model.learner)
    assert ft.evaluate(model, X, y).accuracy == 1


@pytest.mark.parametrize("task", ["classification", "regression"])
def test_smoothing_mixes_each_answer_with_those_above_it(task):
    def answers(node):
        return np.array(getattr(node.stats.answer, "proportions", node.stats.answer))

    X, y = step(200, 0.3)
    plain, smooth = (ft.fit(X, y, ft.CART(smoothing=amount), task=task).tree for amount in (0, 3))
    pending = [(plain, smooth, answers(plain))]
    while pending:
        raw, node, expected = pending.pop()
        assert answers(node) == pytest.approx(expected)
        for own, child in zip(*(getattr(n, "children", ()) for n in (raw, node)), strict=True):
            trust = own.stats.weight / (own.stats.weight + 3)
            pending.append((own, child, expected + trust * (answers(own) - answers(raw))))


def test_a_large_tree_of_many_classes_drops_its_faintest_proportions(monkeypatch):
    monkeypatch.setattr(smoothing, "MOST_SHARES", 2000)
    x = np.arange(4000) % 100
    model = ft.fit(x[:, None], x, ft.CART(smoothing=0.25, criterion="entropy"))
    assert len(ft.Model(model.schema, model.trees).nodes[0].share) < 5000
    assert ft.evaluate(model, x[:, None], x).log_loss < 0.01


def test_jitter_prefers_a_wide_margin_and_reports_the_real_rows():
    y = np.arange(40) // 20
    X = np.column_stack([np.arange(40), np.arange(40) + 30 * y])
    assert ft.fit(X, y, ft.CART()).tree.test.feature == 0
    tree = ft.fit(X, y, ft.CART(jitter=0.3)).tree
    assert tree.test == ft.Threshold(1, 34.5)
    assert [leaf.stats.weight for leaf in ft.leaves(tree)] == [20, 20]


@pytest.mark.parametrize(
    "y",
    [
        [0, 0, 1, 1, 2],
        [0.5, 0.5, 1.5, 1.5, 9.0],
        [0, 0, 1e-250, 1e-250, 3e-250],
        [0, 0, 1e250, 1e250, 3e250],
    ],
)
def test_five_rows_are_fitted_with_the_smallest_tree(y):
    model = ft.fit({"x": range(5)}, y, task="regression" if isinstance(y[-1], float) else None)
    assert (model.leaf_count, ft.predict(model, {"x": range(5)}).tolist()) == (3, y)


def test_progress_runs_to_its_end():
    calls = []
    ft.fit(*step(100, 0.1), progress=lambda *call: calls.append(call))
    assert calls == [(done + 1, len(calls)) for done in range(len(calls))]


def five_fold(name, task):
    X, y = reference_set(name)
    return ft.cross_validate(X, y, folds=np.arange(len(y)) % 5, task=task).pooled


def test_mean_accuracy_on_the_reference_sets():
    sets = reference_json("expected.json")["sets"]
    names = [name for name in CLASSIFICATION_SETS if sets[name]["rows"] >= 100]
    found = [five_fold(name, "classification") for name in names]
    assert np.mean([scores.accuracy for scores in found]) >= 0.911
    assert all(scores.log_loss < scores.baseline["log_loss"] for scores in found)


@pytest.mark.parametrize("name", REGRESSION_SETS)
def test_regression_is_no_worse_than_rpart(name):
    assert (
        five_fold(name, "regression").rmse
        <= reference_json("expected.json")["sets"][name]["cv5"]["rpart"]["rmse"]
    )
