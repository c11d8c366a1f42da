"""An imported estimator answers as scikit-learn does, at every edge."""

import numpy as np
import pandas as pd
import pytest
from sklearn import ensemble, tree

import functree as ft

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(400, 4)).round(2)
SIGNAL = X[:, 0] * X[:, 1] + RANDOM.normal(size=400) / 2
X[(RANDOM.random(X.shape) < 0.15) & [True, True, False, False]] = np.nan
LABELS = np.array(["low", "middle", "top"])[np.digitize(SIGNAL, [-0.3, 0.3])]


def probes(estimator):
    """Rows that reach each split, moved onto its threshold, to either side, and to NaN."""
    rows = []
    for member in getattr(estimator, "estimators_", [estimator]):
        reaching = member.decision_path(X.astype(np.float32)).toarray().argmax(axis=0)
        for row, feature, cut in zip(
            X[reaching], member.tree_.feature, member.tree_.threshold, strict=True
        ):
            exact = [np.float64(cut), np.float32(cut)] if feature >= 0 and np.isfinite(cut) else []
            beside = [
                np.nextafter(x, type(x)(toward)) for x in exact for toward in (-np.inf, np.inf)
            ]
            rows += [np.where(np.arange(4) == feature, x, row) for x in (*exact, *beside, np.nan)]
    return np.array(rows)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(
    "estimator",
    [
        tree.DecisionTreeClassifier(random_state=0),
        tree.DecisionTreeClassifier(max_leaf_nodes=30, class_weight="balanced", random_state=0),
        tree.ExtraTreeClassifier(min_samples_leaf=2, random_state=0),
        tree.DecisionTreeRegressor(random_state=0),
        ensemble.RandomForestRegressor(5, random_state=0),
        ensemble.ExtraTreesRegressor(5, random_state=0),
    ],
    ids=lambda estimator: type(estimator).__name__,
)
def test_answers_are_identical(estimator, dtype):
    estimator.fit(X, LABELS if hasattr(estimator, "predict_proba") else SIGNAL)
    rows = probes(estimator).astype(dtype)
    assert ft.predict(ft.from_sklearn(estimator), rows).tolist() == estimator.predict(rows).tolist()


@pytest.mark.parametrize("forest", [ensemble.RandomForestClassifier, ensemble.ExtraTreesClassifier])
def test_a_forest_differs_only_within_the_votes_resolution(forest):
    estimator = forest(12, min_samples_leaf=3, random_state=0).fit(X, LABELS)
    model, rows = ft.from_sklearn(estimator), probes(estimator)
    expected = estimator.predict_proba(rows)
    assert np.abs(ft.predict_proba(model, rows) - expected).max() < 1 / model.resolution
    top_two = np.sort(expected)[ft.predict(model, rows) != estimator.predict(rows), -2:]
    assert (np.diff(top_two) < 2 / model.resolution).all()


def test_names_and_label_types_carry_over():
    frame = pd.DataFrame(X, columns=list("abcd"))
    model = ft.from_sklearn(tree.DecisionTreeClassifier().fit(frame, (SIGNAL > 0).astype(np.int8)))
    assert model.schema.names == tuple("abcd")
    assert ft.predict(model, frame[list("dcba")]).tolist() == (SIGNAL > 0).tolist()
    assert ft.predict(model, frame).dtype == np.int8


@pytest.mark.parametrize(
    ("estimator", "message"),
    [
        (ensemble.GradientBoostingClassifier(), "cannot import GradientBoostingClassifier"),
        (ensemble.IsolationForest(), "cannot import IsolationForest"),
        (tree.DecisionTreeClassifier(), "not fitted"),
        (tree.DecisionTreeRegressor().fit([[0]], [[0, 1]]), "2 outputs"),
    ],
)
def test_anything_else_is_refused_by_name(estimator, message):
    with pytest.raises(ft.FunctreeError, match=message):
        ft.from_sklearn(estimator)
