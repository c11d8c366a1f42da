"""An imported XGBoost model answers as XGBoost does, at every edge."""

import json

import numpy as np
import pandas as pd
import pytest
import xgboost as xgb

import functree as ft
from tests.importers.samples import assert_answers_as, frame, gains, numbers, probes, target

X, SIGNAL = numbers(0)
SMALL = {"n_estimators": 6, "max_depth": 4, "n_jobs": 1}
MODES = [
    {},
    {"tree_method": "exact", "gamma": 2},
    {"tree_method": "approx", "grow_policy": "lossguide", "max_leaves": 7},
    {"booster": "dart", "rate_drop": 0.4},
    {"num_parallel_tree": 3, "subsample": 0.6},
    {"missing": 0},
    {"missing": -1.0},
    {"gamma": 1e9},
]


def assert_as_estimator(estimator, rows, model=None):
    model = model or ft.from_xgboost(estimator)
    assert_answers_as(model, rows, scores=estimator.predict(rows, output_margin=True))
    if model.schema.classes:
        assert_answers_as(model, rows, labels=estimator.predict(rows))
    if estimator.objective not in ("binary:logitraw", "binary:hinge"):
        answer = estimator.predict_proba if model.schema.classes else estimator.predict
        assert_answers_as(model, rows, linked=answer(rows))


@pytest.mark.parametrize("mode", MODES, ids=str)
@pytest.mark.parametrize("classes", [0, 2, 3])
def test_every_way_of_boosting(mode, classes):
    kind = xgb.XGBClassifier if classes else xgb.XGBRegressor
    estimator = kind(**SMALL, **mode).fit(X, target(SIGNAL, classes))
    rows = probes(ft.from_xgboost(estimator), X, extra=[-1] * 20 + [0] * 20)
    assert_as_estimator(estimator, rows)
    booster = estimator.get_booster()
    scores = booster.predict(xgb.DMatrix(rows), output_margin=True)
    assert_answers_as(ft.from_xgboost(booster), rows, scores=scores)


@pytest.mark.parametrize(
    ("estimator", "y"),
    [
        *(
            (xgb.XGBRegressor(objective=name), target(SIGNAL, 0))
            for name in (
                *("reg:squaredlogerror", "reg:pseudohubererror", "reg:absoluteerror"),
                *("count:poisson", "reg:gamma", "reg:tweedie", "survival:cox"),
            )
        ),
        (xgb.XGBRegressor(objective="reg:quantileerror", quantile_alpha=0.8), SIGNAL),
        (xgb.XGBRegressor(objective="reg:logistic"), 1 / (1 + np.exp(SIGNAL))),
        (xgb.XGBRFRegressor(), SIGNAL),
        (xgb.XGBClassifier(objective="binary:logitraw"), target(SIGNAL, 2)),
        (xgb.XGBClassifier(objective="binary:hinge"), target(SIGNAL, 2)),
        (xgb.XGBClassifier(objective="multi:softmax"), target(SIGNAL, 4)),
        (xgb.XGBClassifier(multi_strategy="multi_output_tree"), target(SIGNAL, 3)),
        (xgb.XGBRFClassifier(), target(SIGNAL, 3)),
    ],
    ids=lambda x: getattr(x, "objective", ""),
)
def test_every_objective(estimator, y):
    estimator.set_params(**SMALL).fit(X, y)
    assert_as_estimator(estimator, probes(ft.from_xgboost(estimator), X))


def test_a_ranker():
    ranker = xgb.XGBRanker(**SMALL).fit(X, target(SIGNAL, 4), qid=np.arange(len(X)) // 20)
    assert_as_estimator(ranker, probes(ft.from_xgboost(ranker), X))


def test_the_label_turns_where_a_float32_probability_passes_a_half():
    estimator = xgb.XGBClassifier(**SMALL).fit(X, target(SIGNAL, 2))
    cut = np.float32(ft.from_xgboost(estimator).combine.cut)
    document = json.loads(estimator.get_booster()[:1].save_raw("json"))
    document["learner"]["learner_model_param"]["base_score"] = "[5E-1]"
    tree = document["learner"]["gradient_booster"]["model"]["trees"][0]
    leaves = np.flatnonzero(np.array(tree["left_children"]) < 0)
    for place, leaf in enumerate(leaves):
        tree["split_conditions"][leaf] = float(np.nextafter(cut, 1) if place % 2 else cut)
    estimator.load_model(bytearray(json.dumps(document).encode()))
    assert cut > 0
    assert set(estimator.predict(X)) == {0, 1}
    assert_as_estimator(estimator, X)


def test_early_stopping_takes_the_trees_that_predict_does():
    estimator = xgb.XGBRegressor(n_jobs=1, early_stopping_rounds=3, learning_rate=0.8)
    estimator.fit(X[:150], SIGNAL[:150], eval_set=[(X[150:], SIGNAL[150:])], verbose=False)
    assert len(ft.from_xgboost(estimator).trees) == estimator.best_iteration + 1
    assert_as_estimator(estimator, X)
    with pytest.warns(ft.FunctreeNotice, match=rf"booster\[:{estimator.best_iteration + 1}\]"):
        assert len(ft.from_xgboost(estimator.get_booster()).trees) == estimator.best_iteration + 4


@pytest.mark.parametrize("one_hot_below", [1, 10])
@pytest.mark.parametrize("suffix", ["json", "ubj"])
def test_categories_keep_their_names_in_a_file(one_hot_below, suffix, tmp_path):
    table, signal = frame(1)
    types = {"colour": pd.CategoricalDtype(table["colour"].dropna().unique()), "grade": "category"}
    estimator = xgb.XGBClassifier(**SMALL, enable_categorical=True, max_cat_to_onehot=one_hot_below)
    estimator.fit(table.astype(types), target(signal, 3)).save_model(tmp_path / f"m.{suffix}")
    model = ft.from_xgboost(tmp_path / f"m.{suffix}")
    assert model == ft.from_xgboost(estimator)
    assert model.schema.features[5].categories == (10, 20, 30, 70)
    rows = probes(model, table)
    assert_answers_as(model, rows, scores=estimator.predict(rows.astype(types), output_margin=True))


def test_an_unseen_code_is_not_a_missing_one():
    codes = np.column_stack([X[:, 0], np.where(np.isnan(X[:, 1]), np.nan, X[:, 1] + 1)])
    estimator = xgb.XGBRegressor(**SMALL, enable_categorical=True, feature_types=["q", "c"])
    estimator.fit(codes, SIGNAL)
    assert_as_estimator(estimator, [[x, c] for x in (-1, 1.0) for c in (*range(-2, 40), np.nan)])


def test_names_that_xgboost_garbles_must_be_given():
    table = pd.DataFrame({"town": pd.Categorical(["Köln", "Ulm", "Zürich"] * 20)})
    estimator = xgb.XGBRegressor(**SMALL, enable_categorical=True).fit(table, [1, 5, 3] * 20)
    with pytest.raises(ft.FunctreeError, match=r"not ASCII.*'town'.*categories="):
        ft.from_xgboost(estimator)
    model = ft.from_xgboost(estimator, categories={"town": table["town"].cat.categories})
    assert_as_estimator(estimator, table, model)


def test_classes_can_be_named():
    estimator = xgb.XGBClassifier(**SMALL).fit(X, target(SIGNAL, 2))
    model = ft.from_xgboost(estimator, classes=["no", "yes"])
    assert_answers_as(model, X, labels=np.array(["no", "yes"])[estimator.predict(X)])
    with pytest.raises(ft.FunctreeError, match="sorted order"):
        ft.from_xgboost(estimator, classes=["yes", "no"])
    with pytest.raises(ft.FunctreeError, match="2 names"):
        ft.from_xgboost(estimator, classes=["a", "b", "c"])


def test_splits_remove_the_total_gains_and_cover_is_not_rows():
    estimator = xgb.XGBClassifier(**SMALL).fit(X, target(SIGNAL, 2))
    model, theirs = ft.from_xgboost(estimator), estimator.get_booster().get_score("", "total_gain")
    assert gains(model) == pytest.approx([theirs.get(f"f{i}", 0) for i in range(4)], rel=1e-5)
    root = model.trees[0]
    weights, answers = zip(*((c.stats.weight, c.stats.answer) for c in root.children), strict=True)
    assert root.stats.answer == pytest.approx(np.average(answers, weights=weights))
    assert root.stats.rows == 0


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: xgb.XGBRegressor(), "XGBRegressor is not fitted"),
        (lambda: xgb.XGBRegressor(booster="gblinear", n_estimators=1).fit(X, SIGNAL), "gblinear"),
        (lambda: xgb.XGBRegressor(**SMALL).fit(X, X[:, 2:]), "2 outputs"),
        (lambda: [], "not a list"),
        (lambda: "absent.json", "cannot read absent.json"),
        (lambda: "README.md", "XGBoost cannot read README.md"),
    ],
)
def test_what_cannot_be_exact_is_refused_by_name(make, message):
    with pytest.raises(ft.FunctreeError, match=message):
        ft.from_xgboost(make())
