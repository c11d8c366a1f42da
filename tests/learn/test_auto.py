"""The default learner."""

import numpy as np
import pytest

import functree as ft
from functree.learn import auto
from tests.support import CLASSIFICATION_SETS, REGRESSION_SETS, reference_json, reference_set


def step(rows, noise):
    random = np.random.default_rng(0)
    X = random.random((rows, 4))
    return X, 1 * ((X[:, 2] > 0.4) ^ (random.random(rows) < noise))


@pytest.mark.parametrize("task", ["classification", "regression"])
@pytest.mark.parametrize("large", [False, True])
def test_noise_is_pruned_away(task, large, monkeypatch):
    if large:
        monkeypatch.setattr(auto, "LARGE_CELLS", 0)
    model = ft.fit(*step(2000, 0.15), task=task)
    assert (model.leaf_count, model.tree.test.feature) == (2, 2)


def test_detail_that_is_real_is_kept():
    x = np.arange(1200) % 60
    assert ft.predict(ft.fit(x[:, None], x % 3), x[:, None]).tolist() == (x % 3).tolist()


def test_it_says_what_it_chose_and_that_learner_gives_the_same_tree():
    X, y = step(300, 0.1)
    model = ft.fit(X, y)
    assert model.learner.name == "Auto"
    chosen = eval(
        str(dict(model.learner.options)["chosen"]),
        {n: getattr(ft, n) for n in dir(ft) if n[0].isupper()},
    )
    assert ft.fit(X, y, chosen).tree == model.tree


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
    return ft.cross_validate(X, y, folds=np.arange(len(y)) % 5, task=task).score


def test_mean_accuracy_on_the_reference_sets():
    sets = reference_json("expected.json")["sets"]
    names = [name for name in CLASSIFICATION_SETS if sets[name]["rows"] >= 100]
    assert np.mean([five_fold(name, "classification") for name in names]) >= 0.911


@pytest.mark.parametrize("name", REGRESSION_SETS)
def test_regression_is_no_worse_than_rpart(name):
    assert (
        five_fold(name, "regression")
        <= reference_json("expected.json")["sets"][name]["cv5"]["rpart"]["rmse"]
    )
