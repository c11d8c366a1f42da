"""An imported estimator answers as scikit-learn does, at every edge."""

import numpy as np
import pandas as pd
import pytest
from sklearn import ensemble, linear_model, model_selection, tree

import functree as ft
from functree.importers import sklearn_trees
from functree.sklearn import TreeClassifier
from tests.importers.samples import (
    assert_as_sklearn,
    frame,
    gains,
    numbers,
    probes,
    strangers,
    target,
)
from tests.support import reference_set

X, SIGNAL = numbers(0)
FULL = numbers(0, gaps=False)[0]
LABELS = np.array(["low", "middle", "top"])[target(SIGNAL, 3)]
BOOSTING = {"n_estimators": 6, "random_state": 0}
BINNED = {"max_iter": 6, "min_samples_leaf": 5}


def named(estimator):
    return f"{type(estimator).__name__} {getattr(estimator, 'loss', '')}"


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(
    "estimator",
    [
        tree.DecisionTreeClassifier(),
        tree.DecisionTreeClassifier(max_leaf_nodes=30, class_weight="balanced"),
        tree.DecisionTreeClassifier(min_samples_split=1000),
        tree.ExtraTreeClassifier(min_samples_leaf=2),
        tree.DecisionTreeRegressor(),
        ensemble.RandomForestClassifier(7, min_samples_leaf=3),
        ensemble.ExtraTreesClassifier(6, max_depth=3),
        ensemble.RandomForestRegressor(5),
        ensemble.RandomForestRegressor(1),
        ensemble.ExtraTreesRegressor(5),
        ensemble.HistGradientBoostingClassifier(**BINNED),
        ensemble.HistGradientBoostingRegressor(**BINNED),
        ensemble.IsolationForest(n_estimators=7),
        ensemble.IsolationForest(n_estimators=7, max_features=2, contamination=0.25),
    ],
    ids=named,
)
def test_answers_are_identical(estimator, dtype):
    estimator.set_params(random_state=0)
    estimator.fit(X, LABELS if hasattr(estimator, "predict_proba") else SIGNAL)
    model = ft.from_sklearn(estimator)
    assert_as_sklearn(model, estimator, np.vstack([X, probes(model, X)]).astype(dtype))


@pytest.mark.parametrize(
    ("estimator", "classes"),
    [
        (ensemble.GradientBoostingClassifier(**BOOSTING), 2),
        (ensemble.GradientBoostingClassifier(**BOOSTING, subsample=0.5), 3),
        (ensemble.GradientBoostingClassifier(**BOOSTING, loss="exponential", init="zero"), 2),
        (ensemble.GradientBoostingRegressor(**BOOSTING, loss="huber"), 0),
        (ensemble.GradientBoostingRegressor(**BOOSTING, n_iter_no_change=1, learning_rate=1), 0),
        (ensemble.HistGradientBoostingClassifier(**BINNED, early_stopping=True), 2),
        (ensemble.HistGradientBoostingRegressor(**BINNED, loss="poisson"), 0),
        (ensemble.HistGradientBoostingRegressor(**BINNED, loss="quantile", quantile=0.2), 0),
        (ensemble.RandomForestRegressor(3, monotonic_cst=[0, 0, 1, 0], random_state=0), 0),
    ],
    ids=named,
)
def test_every_loss(estimator, classes):
    model = ft.from_sklearn(estimator.fit(FULL, target(SIGNAL, classes)))
    assert_as_sklearn(model, estimator, probes(model, FULL, gaps=False))


@pytest.mark.parametrize(
    "kind", [ensemble.GradientBoostingClassifier, ensemble.HistGradientBoostingClassifier]
)
def test_a_score_of_zero_gives_the_class_that_the_source_does(kind):
    estimator = kind().fit([[0.0]] * 4, [0, 1, 0, 1])
    assert estimator.decision_function([[0.0]]) == 0
    assert_as_sklearn(ft.from_sklearn(estimator), estimator, np.zeros((1, 1)))


def test_a_binned_boosting_keeps_its_categories():
    table, signal = frame(1)
    estimator = ensemble.HistGradientBoostingClassifier(
        **BINNED, categorical_features=["colour", "grade"]
    )
    model = ft.from_sklearn(estimator.fit(table, target(signal, 3)))
    rows = strangers(probes(model, table))
    assert model.schema.features[5].categories == (10, 20, 30, 70)
    assert_as_sklearn(model, estimator, rows)


def test_a_forest_of_many_classes_gives_every_label():
    table, letters = reference_set("letter")
    forest = ensemble.RandomForestClassifier(30, max_depth=8, random_state=0).fit(table, letters)
    assert_as_sklearn(ft.from_sklearn(forest), forest, table)


def test_a_forest_keeps_a_rare_class():
    random = np.random.default_rng(0)
    rows, labels = random.random((10_000, 2)), np.arange(10_000) < 2
    forest = ensemble.RandomForestClassifier(5, min_samples_leaf=2000, random_state=0)
    assert_as_sklearn(ft.from_sklearn(forest.fit(rows, labels)), forest, rows)


def test_a_tree_keeps_its_statistics():
    estimator = tree.DecisionTreeClassifier(max_depth=4, class_weight="balanced").fit(X, SIGNAL > 2)
    model, theirs = ft.from_sklearn(estimator), estimator.tree_
    assert gains(model) / gains(model).sum() == pytest.approx(estimator.feature_importances_)
    assert model.nodes[0].impurity == pytest.approx(theirs.impurity)
    assert model.nodes[0].weight == pytest.approx(theirs.weighted_n_node_samples)
    assert model.nodes[0].rows.tolist() == theirs.n_node_samples.tolist()


def test_names_and_label_types_carry_over():
    table = pd.DataFrame(X, columns=list("abcd"))
    model = ft.from_sklearn(tree.DecisionTreeClassifier().fit(table, (SIGNAL > 0).astype(np.int8)))
    assert model.schema.names == tuple("abcd")
    assert ft.predict(model, table[list("dcba")]).tolist() == (SIGNAL > 0).tolist()
    assert ft.predict(model, table).dtype == np.int8


@pytest.mark.parametrize("unit", ["s", "ms", "ns"])
def test_a_duration_counts_its_ticks_as_it_does_there(unit):
    table = pd.DataFrame({"wait": pd.to_timedelta(np.arange(40), "min").as_unit(unit)})
    estimator = tree.DecisionTreeClassifier().fit(table, np.arange(40) // 10)
    model, labels = ft.from_sklearn(estimator), estimator.predict(table).tolist()
    assert ft.predict(model, table).tolist() == labels
    assert [ft.predict_one(model, {"wait": wait}) for wait in table["wait"]] == labels


def test_the_target_is_never_named_as_a_feature_is():
    table = pd.DataFrame(X, columns=["x", "y", "y_", "z"])
    estimator = tree.DecisionTreeRegressor(max_depth=2).fit(table, SIGNAL)
    assert ft.from_sklearn(estimator).schema.target == "y__"
    assert ft.from_sklearn(estimator, target="x").schema.target == "x_"


@pytest.mark.parametrize(
    "estimator",
    [
        tree.DecisionTreeRegressor(max_depth=1, random_state=0),
        ensemble.ExtraTreesRegressor(5, random_state=0),
        ensemble.HistGradientBoostingRegressor(**BINNED),
    ],
    ids=named,
)
def test_whole_inputs_are_refused_where_thresholds_show_fractions(estimator, tmp_path):
    level = np.random.default_rng(0).random(200)
    model = ft.from_sklearn(estimator.fit(level[:, None], level > 0.3), feature_names=["level"])
    with pytest.raises(ft.FunctreeError, match="'level'"):
        ft.export(model, tmp_path / "m.c", inputs="int16")
    model = ft.from_sklearn(estimator.fit((level[:, None] * 50).round(), level > 0.3))
    ft.export(model, tmp_path / "m.c", inputs="int16")


def test_a_search_gives_its_best_estimator():
    search = model_selection.GridSearchCV(
        tree.DecisionTreeClassifier(), {"max_depth": [1, 3]}, cv=2
    )
    with pytest.raises(ft.FunctreeError, match="GridSearchCV has no best estimator"):
        ft.from_sklearn(search)
    assert ft.from_sklearn(search.fit(X, LABELS)) == ft.from_sklearn(search.best_estimator_)


def test_our_own_estimator_gives_its_model():
    estimator = TreeClassifier(ft.CART(max_depth=2)).fit(X, LABELS)
    assert ft.from_sklearn(estimator) is estimator.model_
    assert ft.from_sklearn(estimator, feature_names=list("abcd")).schema.names == tuple("abcd")


def test_a_misread_source_is_refused(monkeypatch):
    monkeypatch.setattr(sklearn_trees, "widened", lambda cuts: cuts + 1e-3)
    with pytest.raises(ft.FunctreeError, match=r"exactly: its scores differ .* such as x0="):
        ft.from_sklearn(tree.DecisionTreeRegressor(max_depth=3).fit(X, SIGNAL))


@pytest.mark.parametrize(
    ("estimator", "message"),
    [
        (ensemble.AdaBoostClassifier(), "cannot import AdaBoostClassifier"),
        (ensemble.IsolationForest(), "not fitted"),
        (TreeClassifier(), "not fitted"),
        (tree.DecisionTreeRegressor().fit([[0]], [[0, 1]]), "2 outputs"),
        (
            ensemble.GradientBoostingRegressor(**BOOSTING, init=linear_model.Ridge()).fit(
                FULL, SIGNAL
            ),
            "starts from a Ridge",
        ),
        ("model.pkl", "cannot import str"),
    ],
)
def test_anything_else_is_refused_by_name(estimator, message):
    with pytest.raises(ft.FunctreeError, match=message):
        ft.from_sklearn(estimator)
