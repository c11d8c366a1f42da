"""What is particular to ONNX: its inputs, ties, threads, depth and older runtimes."""

import subprocess
import sys
from unittest import mock

import numpy as np
import onnx
import onnxruntime
import pytest
from hypothesis import given
from onnx.reference import ReferenceEvaluator

import functree as ft
from functree.analysis.witnesses import witnesses
from functree.exporters.onnx import branches as onnx_branches
from functree.exporters.onnx.feed import matrix_feed, ports
from functree.testing import models
from tests.exports import graph_cases
from tests.exports.running import assert_onnx_outputs, onnx_session
from tests.exports.samples import chain, classifier, vote
from tests.support import PENGUINS, ROOT


def assert_replays(named_models, folder):
    """They agree on one and two threads, in batches of several sizes, on a small stack."""
    graph_cases.write(folder / "cases", named_models)
    script = ROOT / "tests" / "exports" / "replay_graphs.py"
    ran = subprocess.run([sys.executable, script, folder / "cases"], capture_output=True, text=True)
    assert not ran.returncode, ran.stdout + ran.stderr


def described(values):
    return [(value.name, value.type, value.shape) for value in values]


def test_an_all_numeric_model_takes_one_matrix(tmp_path):
    session = onnx_session(chain(2), tmp_path)
    assert described(session.get_inputs()) == [("X", "tensor(float)", ["N", 1])]
    assert described(session.get_outputs()) == [
        ("label", "tensor(int64)", ["N"]),
        ("probabilities", "tensor(float)", ["N", 2]),
    ]
    assert session.run(None, {"X": np.empty((0, 1), np.float32)})[1].shape == (0, 2)


def test_a_model_with_categories_takes_each_column_under_its_name(tmp_path):
    model = classifier()
    session = onnx_session(model, tmp_path)
    types = ["float", "string", "float", "string", "double", "double"]
    assert described(session.get_inputs()) == [
        (name, f"tensor({kind})", ["N", 1])
        for name, kind in zip(model.schema.names, types, strict=True)
    ]
    feed = ft.onnx_inputs(model, [[1, None, "1970-01-03", 2**60 + 1, True, 0.1]])
    assert [x.item() for x in feed.values()] == [1, "", 2, str(2**60 + 1), 1, 0.1]


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("threads", [1, 2])
def test_a_forest_s_ties_go_to_the_first_class_on_any_number_of_threads(tmp_path, classes, threads):
    random, trees = np.random.default_rng(0), []
    for _ in range(50):
        # Each stump's twin gives the same shares to the other class, which makes every row a tie.
        counts, cut = random.integers(1, 30, (2, 2)), float(np.float32(random.random()))
        for pairs in (counts.tolist(), counts[:, ::-1].tolist()):
            leaves = [ft.Leaf(vote(*[0] * (classes - 2), *pair)) for pair in pairs]
            trees.append(ft.Split(ft.Threshold(0, cut), leaves, 0, leaves[0].stats))
    model = ft.Model(ft.Schema([ft.Feature("x")], "y", range(classes)), random.permutation(trees))
    session = onnx_session(model, tmp_path, threads)
    for size in (1, 100, 2000):
        labels, _ = session.run(None, {"X": random.random((size, 1), np.float32)})
        assert set(labels) == {classes - 2}


@pytest.mark.parametrize("threads", [1, 2])
def test_a_regression_forest_is_bit_identical_on_any_number_of_threads(tmp_path, threads):
    random = np.random.default_rng(0)
    X = random.random((300, 3))
    model = ft.fit(X, random.lognormal(0, 5, 300), ft.Forest(ft.CART(max_depth=4), trees=100))
    outputs = onnx_session(model, tmp_path, threads).run(None, ft.onnx_inputs(model, X))
    assert_onnx_outputs(model, X, outputs)


@pytest.mark.parametrize("zeros", [0, 1])
@pytest.mark.parametrize("label", [0, 1])
@pytest.mark.parametrize("lead", [0, 1e-9, -1e-9, 4e-7, -4e-7])
def test_a_leaf_s_own_label_wins_a_near_tie(tmp_path, zeros, label, lead):
    answer = ft.Vote([0.5 + lead, 0.5 - lead] + [0.0] * zeros, label)
    schema = ft.Schema([ft.Feature("x")], "y", [10, 20, 30][: 2 + zeros])
    model = ft.Model(schema, [ft.Leaf(ft.Stats(1, 0, answer))])
    outputs = onnx_session(model, tmp_path).run(None, ft.onnx_inputs(model, [[0]]))
    assert_onnx_outputs(model, [[0]], outputs)


def test_sums_and_links_at_their_extremes(tmp_path):
    assert_replays([*graph_cases.large_sums(), *graph_cases.links()], tmp_path)


def test_a_deep_tree_loads_on_a_small_stack(tmp_path):
    assert_replays([(side, chain(4999, deep_side=side)) for side in (0, 1)], tmp_path)


def test_two_classes_do_not_take_the_form_that_onnxruntime_1_26_misreads(tmp_path):
    ft.export(chain(2), tmp_path / "m.onnx")
    named = {own.name: own for own in onnx.load(tmp_path / "m.onnx").graph.node[0].attribute}
    assert len(named["classlabels_int64s"].ints) == 3


@given(models())
def test_any_model_agrees_when_it_is_loaded_in_stages(tmp_path, model):
    with mock.patch.object(onnx_branches, "STAGE_DEPTH", 2):
        ft.export(model, tmp_path / "m.onnx")
    assert ft.verify(model, tmp_path / "m.onnx").ok


def test_nested_subsets_grow_linearly(tmp_path):
    schema = ft.Schema([ft.Feature(str(i), "category", "abcdefgh") for i in range(60)], "y", (0, 1))
    tree = ft.Leaf(vote(1, 0))
    for i in range(60):
        test = ft.Categories(i, [[0, 2, 4, 6], [1, 3, 5, 7]])
        tree = ft.Split(test, [ft.Leaf(vote(i % 2, 1 - i % 2)), tree], 1, vote(1, 1))
    ft.export(model := ft.Model(schema, [tree]), tmp_path / "m.onnx")
    assert len(onnx_branches.branches(model.nodes[0]).true) < 60 * 20
    assert ft.verify(model, tmp_path / "m.onnx").ok


@given(models(precision="float32", kinds=["number"], extreme_values=False))
def test_the_reference_evaluator_agrees_too(tmp_path, model):
    ft.export(model, tmp_path / "m.onnx")
    X = witnesses(model)
    feed = matrix_feed(model.schema, X, ports(model.schema))
    found = ReferenceEvaluator(onnx.load(tmp_path / "m.onnx")).run(None, feed)[0]
    assert found.tolist() == ft.predict(model, X).tolist()


def test_the_serving_example(tmp_path):
    example = ROOT / "examples" / "serve_onnx.py"
    printed = subprocess.check_output([sys.executable, example], cwd=tmp_path, text=True)
    assert printed.splitlines()[0].startswith("Gentoo")
    assert f"agrees with the model on all {len(ft.read_table(PENGUINS))} penguins" in printed


@pytest.mark.parametrize("trees", [1, 7, 60])
def test_whole_amounts_with_every_bit_set_add_up_exactly(trees, tmp_path):
    low, high = (ft.Leaf(ft.Stats(1, 0, float(amount))) for amount in (2**25 - 1, 2**30 - 1))
    split = ft.Split(ft.Threshold(0, 0.5), [low, high], 0, ft.Stats(2, 0, 0.0))
    schema = ft.Schema([ft.Feature("x")], precision="float64")
    model = ft.Model(schema, [split] * trees, ft.Sum((0.0,), "identity", "whole"))
    ft.export(model, path := tmp_path / "sum.onnx")
    session = onnxruntime.InferenceSession(path)
    found = session.run(None, ft.onnx_inputs(model, [[0.0], [1.0]]))[0]
    assert found.ravel().tolist() == [trees * (2**25 - 1), trees * (2**30 - 1)]
