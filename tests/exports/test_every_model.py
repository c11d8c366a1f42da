"""Every way of combining trees, with and without a decision, through every export but C."""

from unittest import mock

import numpy as np
import onnx
from hypothesis import given, settings
from hypothesis import strategies as st

import functree as ft
from functree.analysis.witnesses import witnesses
from functree.exporters import python
from functree.exporters.onnx import totals
from functree.exporters.onnx.reading import own_model
from functree.prediction import batch
from functree.testing import COMBINES, models, rows
from tests.exports.running import as_table, needs_node, onnx_session, python_module

every_model = models(combines=COMBINES, decisions=True, max_depth=3)
# Sums have the most cases, and plain features leave the draws to them.
sums = models(combines=[ft.Sum], decisions=True, max_depth=2, max_trees=5, kinds=["number"])
more = settings(max_examples=2 * settings.default.max_examples)
fewer = settings(max_examples=settings.default.max_examples * 3 // 5)


def assert_verifies(model, path, **options):
    ft.export(model, path, **options)
    report = ft.verify(model, path)
    assert report.ok, str(report)
    assert report.stamped
    return report


@more
@given(every_model | sums)
def test_onnx_is_proved_and_agrees(tmp_path, model):
    with mock.patch.object(totals, "CELLS_AT_ONCE", 0), mock.patch.object(totals, "FEWEST", 2):
        report = assert_verifies(model, tmp_path / "m.onnx")
    assert report.proved
    assert report.leaves_covered == report.leaves_reachable
    onnx.checker.check_model(tmp_path / "m.onnx", full_check=True)


@given(every_model)
def test_a_graph_reads_back_as_a_model_that_answers_alike(tmp_path, model):
    ft.export(model, tmp_path / "m.onnx")
    back, X = own_model(onnx.load(tmp_path / "m.onnx")), witnesses(model)
    assert (back.schema, back.combine, back.decision) == (
        model.schema,
        model.combine,
        model.decision,
    )
    assert batch.answers(back, X).tobytes() == batch.answers(model, X).tobytes()
    assert np.array_equal(batch.leaf_numbers(back, X), batch.leaf_numbers(model, X))
    lone = isinstance(model.combine, ft.Single) and model.schema.classes
    np.testing.assert_allclose(batch.scores(back, X), batch.scores(model, X), 0, 3e-6 * bool(lone))


@given(every_model | sums, st.sampled_from([0, python.NESTED_SIZE]))
def test_python_agrees_in_both_forms(tmp_path, model, nested_size):
    with mock.patch.object(python, "NESTED_SIZE", nested_size):
        assert_verifies(model, tmp_path / "m.py")


@needs_node
@fewer
@given(every_model | sums)
def test_javascript_agrees(tmp_path, model):
    assert_verifies(model, tmp_path / "m.js")


@given(every_model | sums, st.data())
def test_sql_agrees_or_is_refused(tmp_path, model, data):
    asked = data.draw(st.sampled_from([None, None, *model.schema.classes]))
    try:
        assert_verifies(model, tmp_path / "m.sql", probability_of=asked)
    except ft.FunctreeError as error:
        reasons = "float32", "NUL", "too large", "no way to write", "is empty", "only in case"
        assert any(reason in str(error) for reason in reasons)


@fewer
@given(sums, st.data())
def test_scores_are_those_of_predict_scores(tmp_path, model, data):
    queries = data.draw(st.lists(rows(model), min_size=4, max_size=4))
    expected = ft.predict_scores(model, X := as_table(model, queries)).tolist()
    assert list(map(python_module(model, tmp_path)["predict_scores"], queries)) == expected
    (found,) = onnx_session(model, tmp_path).run(["scores"], ft.onnx_inputs(model, X))
    assert (found.tolist(), found.dtype) == (expected, np.float64)
