"""Importing a model, self-check included, beside the time that its source took to fit."""

from functools import partial

import lightgbm as lgb
import onnxmltools
import xgboost as xgb
from onnxmltools.convert.common.data_types import FloatTensorType
from sklearn import ensemble, preprocessing
from sklearn.pipeline import make_pipeline

import functree as ft
from benchmarks.tables import continuous, text, with_missing
from benchmarks.timing import heading, race, report

SHAPES = {
    "100 trees": ({}, {}),
    "100 deep trees": ({"max_depth": 14}, {"num_leaves": 255, "min_child_samples": 5}),
    "1,000 trees": ({"n_estimators": 1000}, {"n_estimators": 1000}),
}


def boosters(classifies, shape):
    deep, leafy = SHAPES[shape]
    kinds = xgb.XGBClassifier, lgb.LGBMClassifier
    first, second = kinds if classifies else (xgb.XGBRegressor, lgb.LGBMRegressor)
    yield "XGBoost", first(n_jobs=1, **deep), ft.from_xgboost
    yield "LightGBM", second(n_jobs=1, verbose=-1, **leafy), ft.from_lightgbm


def compare(work, estimator, bring, X, y):
    (theirs, _), (ours, _) = race(
        partial(estimator.fit, X, y), partial(bring, estimator), budget=0.15
    )
    report(work, ours, {"its fit": theirs})
    return theirs


def run(quick):
    heading("Importing, on one thread")
    rows = 4_000 if quick else 10_000
    X, y = with_missing(rows, 16)
    for shape in SHAPES:
        for name, estimator, bring in boosters(True, shape):
            compare(f"{name}, {shape}", estimator, bring, X, y)
    X, y = continuous(rows, 8, classes=0)
    for name, estimator, bring in boosters(False, "100 trees"):
        fit = compare(f"{name}, regression", estimator, bring, X, y)
    graph = onnxmltools.convert_lightgbm(
        estimator, initial_types=[("X", FloatTensorType([None, 8]))]
    )
    report("that model's ONNX", race(partial(ft.from_onnx, graph))[0][0], {"its fit": fit})
    for estimator in (
        ensemble.HistGradientBoostingRegressor(early_stopping=False),
        ensemble.GradientBoostingRegressor(),
        ensemble.RandomForestRegressor(20),
        ensemble.IsolationForest(),
    ):
        compare(type(estimator).__name__, estimator, ft.from_sklearn, X, y)
    scaled = make_pipeline(preprocessing.StandardScaler(), ensemble.RandomForestRegressor(20))
    compare("a scaler and that forest", scaled, ft.from_sklearn, X.astype(float), y)
    coded = make_pipeline(preprocessing.OneHotEncoder(), xgb.XGBClassifier(n_jobs=1))
    compare("a one-hot encoder and XGBoost", coded, ft.from_sklearn, *text(rows, 10))
