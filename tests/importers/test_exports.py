"""Random small models of each real library: every export of the import answers as its source."""

import runpy

import lightgbm as lgb
import numpy as np
import onnxruntime
import pytest
import xgboost as xgb
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn import base, ensemble
from sklearn.pipeline import make_pipeline

import functree as ft
from tests.importers import samples
from tests.importers.samples import assert_answers_as, assert_as_sklearn

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

KINDS = {
    "xgboost": (xgb.XGBRegressor, xgb.XGBClassifier),
    "lightgbm": (lgb.LGBMRegressor, lgb.LGBMClassifier),
    "binned": (ensemble.HistGradientBoostingRegressor, ensemble.HistGradientBoostingClassifier),
    "forest": (ensemble.ExtraTreesRegressor, ensemble.RandomForestClassifier),
}
TREES, DEPTH = st.integers(1, 5), st.integers(1, 5)
OPTIONS = {
    "xgboost": {
        "n_estimators": TREES,
        "booster": st.sampled_from(["gbtree", "dart"]),
        "rate_drop": st.just(0.3),
        "num_parallel_tree": st.integers(1, 2),
        "missing": st.sampled_from([np.nan, 0.0]),
        "n_jobs": st.just(1),
    },
    "lightgbm": {
        "n_estimators": TREES,
        "boosting_type": st.sampled_from(["gbdt", "dart"]),
        "zero_as_missing": st.booleans(),
        "min_child_samples": st.integers(2, 30),
        "n_jobs": st.just(1),
        "verbose": st.just(-1),
    },
    "binned": {"max_iter": TREES, "max_bins": st.integers(2, 255)},
    "forest": {"n_estimators": TREES, "min_samples_leaf": st.integers(1, 9)},
}


@st.composite
def sources(draw, library):
    """A fitted estimator, alone or in a pipeline, and its training rows."""
    seed, classes = draw(st.integers(0, 999)), draw(st.sampled_from([0, 2, 3]))
    options = draw(st.fixed_dictionaries(OPTIONS[library] | {"max_depth": DEPTH}))
    estimator, (X, signal) = KINDS[library][bool(classes)](**options), samples.frame(seed, 150)
    estimator.set_params(random_state=seed)
    if draw(st.booleans()):
        X = X[samples.NUMBERS]
    else:
        steps = draw(st.sampled_from(samples.SCALINGS)), draw(st.sampled_from(samples.ENCODINGS))
        sparse = library in ("xgboost", "lightgbm") and draw(st.booleans())
        columns = samples.prepared(*steps, sparse_threshold=float(sparse))
        estimator = make_pipeline(base.clone(columns), estimator)
    return estimator.fit(X, samples.target(signal, classes)), X


def assert_as_source(model, source, rows):
    assert_answers_as(model, rows, labels=source.predict(rows))
    if model.combine == ft.Mean() or hasattr(source, "decision_function"):
        assert_as_sklearn(model, source, rows)
    elif model.schema.classes and isinstance(model.combine, ft.Sum):
        raw = "output_margin" if model.combine.arithmetic == "float32" else "raw_score"
        assert_answers_as(model, rows, scores=source.predict(rows, **{raw: True}))


def edges(model, X):
    rows = samples.probes(model, X, extra=[0] * 9, rows=200)
    return samples.strangers(rows) if "colour" in rows else rows


@pytest.mark.parametrize("library", KINDS)
@settings(max_examples=settings().max_examples // 2)
@given(data=st.data())
def test_the_model_answers_as_its_source(library, data):
    source, X = data.draw(sources(library))
    model = ft.from_sklearn(source)
    assert_as_source(model, source, edges(model, X))


@pytest.mark.parametrize("library", KINDS)
@settings(max_examples=settings().max_examples // 8)
@given(data=st.data())
def test_every_export_answers_as_the_source(library, data, tmp_path_factory):
    source, X = data.draw(sources(library))
    folder, model = tmp_path_factory.mktemp(library), ft.from_sklearn(source)
    rows = edges(model, X)
    assert_as_source(model, source, rows)
    for suffix in ["c", "onnx", "py", "js"] + ["sql"] * (library != "xgboost"):  # it has no float32
        ft.export(model, folder / f"m.{suffix}")
        assert (found := ft.verify(model, folder / f"m.{suffix}", rows)).ok, found
    ft.save(model, folder / "m.json")
    assert ft.load(folder / "m.json") == model
    expected, predict = source.predict(rows).tolist(), runpy.run_path(folder / "m.py")["predict"]
    assert [predict(row) for row in rows.to_dict("records")] == expected
    if model.schema.classes:
        session = onnxruntime.InferenceSession(folder / "m.onnx")
        assert session.run(None, ft.onnx_inputs(model, rows))[0].tolist() == expected


def test_float_inputs_are_exact_for_a_float64_model(tmp_path):
    X, signal = samples.numbers(0)
    source = lgb.LGBMClassifier(n_estimators=5, n_jobs=1, verbose=-1).fit(X, signal > 0)
    model = ft.from_lightgbm(source)
    rows = samples.probes(model, X).astype(np.float32)
    assert model.schema.precision == "float64"
    assert_as_source(model, source, rows)
    ft.export(model, tmp_path / "m.c", inputs="float")
    assert "const float" in (tmp_path / "m.h").read_text()
    assert ft.verify(model, tmp_path / "m.c", rows).ok
