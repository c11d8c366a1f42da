"""An imported LightGBM model answers as LightGBM does, at every edge."""

import re

import lightgbm as lgb
import numpy as np
import pandas as pd
import pytest

import functree as ft
from functree.data.inputs import input_matrix, input_row
from functree.importers import building
from tests.importers.samples import (
    assert_answers_as,
    frame,
    gains,
    numbers,
    probes,
    strangers,
    target,
)

pytestmark = pytest.mark.filterwarnings("ignore:X does not have valid feature names")

X, SIGNAL = numbers(0)
SMALL = {"n_estimators": 6, "num_leaves": 9, "min_child_samples": 5, "n_jobs": 1, "verbose": -1}
GROUPS = {"min_data_per_group": 3, "cat_smooth": 1}
FOREST = {"boosting_type": "rf", "subsample": 0.6, "subsample_freq": 1}
EDGES = [0, np.inf, -np.inf, *(np.float32(1e-35) * np.array([1, -1, 1.001, -1.001]))] * 10


def assert_as_estimator(estimator, rows, theirs=None, model=None):
    model, theirs = model or ft.from_lightgbm(estimator), rows if theirs is None else theirs
    answers = estimator.predict(theirs)
    if model.combine.link == "identity":
        assert_answers_as(model, rows, scores=answers)
    else:
        assert_answers_as(model, rows, scores=estimator.predict(theirs, raw_score=True))
    if model.schema.classes:
        assert_answers_as(model, rows, labels=answers, linked=estimator.predict_proba(theirs))
    else:
        assert_answers_as(model, rows, linked=answers)


@pytest.mark.parametrize(
    "mode",
    [
        {},
        {"zero_as_missing": True},
        {"use_missing": False},
        {"boosting_type": "dart", "drop_rate": 0.5},
        FOREST,
        {"extra_trees": True},
        {"min_split_gain": 1e9},
    ],
    ids=str,
)
@pytest.mark.parametrize("classes", [0, 2, 3])
def test_every_way_of_boosting(mode, classes):
    kind = lgb.LGBMClassifier if classes else lgb.LGBMRegressor
    estimator = kind(**SMALL, **mode).fit(X, target(SIGNAL, classes))
    assert_as_estimator(estimator, probes(ft.from_lightgbm(estimator), X, extra=EDGES))


@pytest.mark.parametrize(
    ("estimator", "y"),
    [
        *(
            (lgb.LGBMRegressor(objective=name), target(SIGNAL, 0))
            for name in ("l1", "huber", "fair", "quantile", "mape", "poisson", "gamma", "tweedie")
        ),
        (lgb.LGBMRegressor(reg_sqrt=True), SIGNAL),
        (lgb.LGBMRegressor(objective="poisson", **FOREST), target(SIGNAL, 0)),
        (lgb.LGBMRegressor(objective=lambda y, p: (p - y, np.ones(len(y)))), SIGNAL),
        (lgb.LGBMRegressor(objective="xentropy"), 1 / (1 + np.exp(SIGNAL))),
        (lgb.LGBMRegressor(objective="xentlambda"), 1 / (1 + np.exp(SIGNAL))),
        (lgb.LGBMClassifier(sigmoid=0.7), np.array(["no", "yes"])[target(SIGNAL, 2)]),
        (lgb.LGBMClassifier(objective="multiclassova", sigmoid=2), target(SIGNAL, 3) * 10),
    ],
    ids=lambda x: str(getattr(x, "objective", ""))[:20],
)
def test_every_objective(estimator, y):
    estimator.set_params(**SMALL).fit(X, y)
    assert_as_estimator(estimator, probes(ft.from_lightgbm(estimator), X))


def test_a_ranker():
    ranker = lgb.LGBMRanker(**SMALL).fit(X, target(SIGNAL, 4), group=[20] * 12)
    assert_as_estimator(ranker, probes(ft.from_lightgbm(ranker), X))


def test_early_stopping_takes_the_trees_that_predict_does():
    booster = lgb.train(
        {"learning_rate": 0.8, "verbose": -1, "num_threads": 1},
        lgb.Dataset(X[:150], SIGNAL[:150]),
        valid_sets=[lgb.Dataset(X[150:], SIGNAL[150:])],
        callbacks=[lgb.early_stopping(3, verbose=False)],
        keep_training_booster=True,
    )
    model = ft.from_lightgbm(booster)
    assert len(model.trees) == booster.best_iteration < booster.num_trees()
    assert_answers_as(model, X, scores=booster.predict(X))


@pytest.mark.parametrize("ordered", [False, True])
def test_categories_keep_their_names_in_a_file(ordered, tmp_path):
    table, signal = frame(1)
    colours = pd.CategoricalDtype(table["colour"].dropna().unique(), ordered)
    estimator = lgb.LGBMClassifier(**SMALL, **GROUPS)
    estimator.fit(table.astype({"colour": colours, "grade": "category"}), target(signal, 3))
    estimator.booster_.save_model(tmp_path / "m.txt")
    model = ft.from_lightgbm(tmp_path / "m.txt")
    assert model.schema.features[5].categories == (10, 20, 30, 70)
    rows = strangers(probes(model, table))
    theirs = rows.astype({"colour": "category", "grade": "category"})
    assert_as_estimator(estimator, rows, theirs, model)


def test_codes_in_an_array_with_unseen_ones():
    codes = np.column_stack([X[:, 0], (X[:, 1] + 1) * 21])
    estimator = lgb.LGBMRegressor(**SMALL, **GROUPS).fit(codes, SIGNAL, categorical_feature=[1])
    rows = np.array([[x, code] for x in (-1, 1) for code in (*range(-2, 200), np.nan)])
    assert_as_estimator(estimator, rows)


def test_categories_whose_column_is_in_doubt_must_be_given():
    size = pd.Categorical.from_codes(target(SIGNAL, 2), ["small", "large"], ordered=True)
    table = pd.DataFrame({"flag": X[:, 3], "size": size})
    estimator = lgb.LGBMRegressor(**SMALL).fit(table, SIGNAL)
    with pytest.raises(ft.FunctreeError, match=r"'small'.*categories="):
        ft.from_lightgbm(estimator)
    model = ft.from_lightgbm(estimator, categories={"size": size.categories})
    assert_as_estimator(estimator, table, model=model)


def test_splits_remove_the_gains_and_rows_are_counted():
    estimator = lgb.LGBMClassifier(**SMALL).fit(X, target(SIGNAL, 2))
    model, theirs = ft.from_lightgbm(estimator), estimator.booster_.feature_importance("gain")
    assert gains(model) == pytest.approx(theirs, rel=1e-5)
    assert model.trees[0].stats.rows == len(X)


def test_repeating_subtrees_stops_at_its_limit(monkeypatch):
    monkeypatch.setattr(building, "REPEATED_NODES", 5)
    estimator = lgb.LGBMRegressor(**SMALL, zero_as_missing=True).fit(X, SIGNAL)
    with pytest.raises(ft.FunctreeError, match=r"zero, as missing.*limit of 5 nodes"):
        ft.from_lightgbm(estimator)


def test_a_damaged_file_is_an_error_and_not_a_crash(tmp_path):
    text = lgb.LGBMRegressor(**SMALL).fit(X, SIGNAL).booster_.model_to_string()
    for damaged in (text[: len(text) // 3], text.replace("left_child=", "left="), "{}"):
        (tmp_path / "m.txt").write_text(damaged)
        with pytest.raises(ft.FunctreeError, match=r"m\.txt"):
            ft.from_lightgbm(tmp_path / "m.txt")


@pytest.mark.parametrize(("child", "message"), [(0, "cycle"), (9999, "not in its tree")])
def test_links_that_make_no_tree_are_refused(child, message, tmp_path):
    text = lgb.LGBMRegressor(**SMALL).fit(X, SIGNAL).booster_.model_to_string()
    (tmp_path / "m.txt").write_text(re.sub(r"left_child=\S+", f"left_child={child}", text))
    with pytest.raises(ft.FunctreeError, match=message):
        ft.from_lightgbm(tmp_path / "m.txt")


def test_a_name_with_a_space_is_found():
    table = pd.DataFrame(X, columns=["mean radius", "b", "c", "d"])
    assert_as_estimator(lgb.LGBMRegressor(**SMALL).fit(table, SIGNAL), table)


def test_thousands_of_names_with_spaces_are_found_at_once():
    """To search the columns afresh for each name would take many minutes."""
    names = [f"band_{index}" for index in range(3000)]
    schema = ft.Schema(map(ft.Feature, names))
    row = {name.replace("_", " "): float(index) for index, name in enumerate(reversed(names))}
    columns, expected = {name: [x] for name, x in row.items()}, list(row.values())[::-1]
    assert input_row(schema, row) == expected
    for table in (ft.Table(columns), ft.Table(columns, from_file=True)):
        assert input_matrix(schema, table).tolist() == [expected]


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: lgb.LGBMRegressor(), "LGBMRegressor is not fitted"),
        (lambda: lgb.LGBMRegressor(**SMALL, linear_tree=True).fit(X, SIGNAL), "linear_tree"),
        (
            lambda: lgb.LGBMClassifier(**SMALL, objective=lambda y, p: (p - y, p * 0 + 1)).fit(
                X, SIGNAL > 0
            ),
            "objective 'custom'",
        ),
        (lambda: [], "not a list"),
    ],
)
def test_what_cannot_be_exact_is_refused_by_name(make, message):
    with pytest.raises(ft.FunctreeError, match=message):
        ft.from_lightgbm(make())
