"""Saved files, Python, ONNX and C, compiled or run, answer as `ft.predict` does."""

import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import functree as ft
from functree.data.inputs import input_matrix
from functree.deploy.c_runner import run_c
from functree.testing import models, rows, tables
from tests.exports.running import as_table, assert_onnx_outputs, onnx_session, python_module
from tests.exports.samples import chain

pytestmark = pytest.mark.filterwarnings("ignore::functree.FunctreeNotice")
fewer = settings(max_examples=settings.default.max_examples // 5)
SUFFIXES = ("json", "msgpack", "py", "c", "onnx")


def assert_all_agree(model, queries, folder):
    X = as_table(model, queries)
    expected = ft.predict(model, X).tolist()
    for path in (folder / "m.json", folder / "m.msgpack"):
        ft.export(model, path)
        assert ft.predict(ft.load(path), X).tolist() == expected
    module = python_module(model, folder)
    assert repr([module["predict"](row) for row in queries]) == repr(expected)
    if model.schema.classes:
        assert [module["predict_proba"](row) for row in queries] == ft.predict_proba(
            model, X
        ).tolist()
    assert_onnx_outputs(model, X, onnx_session(model, folder).run(None, ft.onnx_inputs(model, X)))
    ft.export(model, folder / "m.c", outputs="double")
    found = run_c(model, folder / "m.c", input_matrix(model.schema, X)).answers[: len(X)]
    assert (model.schema.labels[found] if model.schema.classes else found).tolist() == expected


def assert_all_verify(model, folder, suffixes=SUFFIXES):
    for suffix in suffixes:
        ft.export(model, folder / f"m.{suffix}")
        report = ft.verify(model, folder / f"m.{suffix}")
        assert report.ok, str(report)
        assert report.leaves_covered == report.leaves_reachable


def some_rows(model):
    return st.lists(rows(model), min_size=8, max_size=8)


@given(models(), st.data())
def test_any_model_on_rows_at_thresholds_missing_and_unseen(tmp_path, model, data):
    assert_all_agree(model, data.draw(some_rows(model)), tmp_path)


@given(models())
def test_any_model_on_its_witnesses(tmp_path, model):
    assert_all_verify(model, tmp_path, ("py", "onnx"))


@pytest.mark.parametrize(
    ("learner", "task"),
    [
        (ft.CART(), "classification"),
        (ft.CART(), "regression"),
        (ft.ID3(), "classification"),
        (ft.C45(prune=None), "classification"),
        (ft.Auto(), None),
        (ft.Forest(ft.CART(), trees=4), "classification"),
        (ft.Forest(ft.CART(), trees=4), "regression"),
        (ft.Forest(ft.ID3(), trees=4), "classification"),
        (ft.Forest(ft.C45(), trees=4), "classification"),
    ],
)
@fewer
@given(data=st.data())
def test_models_from_every_learner(tmp_path, learner, task, data):
    model = data.draw(tables(task=task, min_rows=10, awkward_names=True)).fit(learner)
    assert_all_agree(model, data.draw(some_rows(model)), tmp_path)


@pytest.mark.parametrize(
    ("x", "y", "probes"),
    [
        ([1700000000, 1700000060], [0, 1], [1700000030, 1700000031]),
        ([2**24, 2**24 + 1], [0, 1], [2**24 + 0.5, 2**24 + 0.6]),
        ([-3e38, 3e38], [0, 1], [-1e300, 1e300]),
        ([0, math.inf], [0, 1], [3e38, -math.inf]),
        ([0.2, 0.4], [0, 1], [0.3, float(np.float32(0.3))]),
        ([1, 2, 8, 9, None], [0, 0, 1, 1, 0], [math.nan]),
        ([1, 2, None, None], [0, 0, 1, 1], [math.inf]),
        ([0] * 10, [3] * 7 + [5] * 3, [1]),
        ([0] * 10, [3] * 3 + [5] * 7, [1]),
        ([0, 0], ["a", "b"], [1]),
        ([0, 1], ["only", "only"], [2]),
        ([0], [7], [2]),
        ([None, None], [False, True], [2]),
        (["red"] * 4 + ["blue"] * 4, [0] * 4 + [1] * 4, ["green", ""]),
    ],
    ids=str,
)
def test_inputs_that_trip_other_exporters(tmp_path, x, y, probes):
    model = ft.fit({"x": x}, y, ft.CART(), task="classification")
    assert_all_agree(model, [[value] for value in x + probes], tmp_path)


def test_awkward_names_and_labels_stay_text(tmp_path):
    labels = [
        "*/",
        '"',
        "\\",
        "??/",
        "<b>",
        "a\nb",
        '"""',
        "'); raise SystemExit #",
        "\0",
        "\u2028",
    ]
    names = ["R&D", "a b", "a-b", "int", "1st", "温度", "label", "probabilities", "constant0", ""]
    X = {name: [float(i == j) for j in range(len(labels))] for i, name in enumerate(names)}
    model = ft.fit(X | {labels[-3]: labels}, labels, ft.CART())
    assert model.leaf_count == len(labels)
    assert_all_verify(model, tmp_path)


def test_a_chain_4999_deep(tmp_path):
    assert_all_agree(chain(4999), [[x] for x in range(0, 5000, 51)] + [[4999]], tmp_path)


def test_columns_are_matched_by_name(tmp_path):
    model = ft.fit({"a": [0, 0, 1, 1], "b": [5, 6, 5, 6]}, [0, 1, 2, 3], ft.CART())
    assert_all_agree(model, [{"b": 6, "a": 0}, {"b": 5, "a": 1}], tmp_path)
