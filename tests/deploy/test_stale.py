"""An export of another model fails, however alike the two answer; a graph is read, not trusted."""

import re

import numpy as np
import onnx
import onnxruntime
import pytest
from attrs import evolve
from onnx import numpy_helper

import functree as ft
from functree import Feature, Leaf, Split, Threshold
from functree.analysis.witnesses import witnesses
from functree.exporters.fingerprint import fingerprint
from functree.exporters.onnx.feed import matrix_feed, ports
from functree.exporters.onnx.reading import own_model, prove
from functree.prediction.batch import answers
from tests.exports.running import needs_node
from tests.exports.samples import classifier, mean, regression_forest, vote

FILES = ["m.c", "m.h", "m.py", "m.onnx", "m.sql", "m.json", pytest.param("m.js", marks=needs_node)]
SCHEMA = ft.Schema([Feature("x"), Feature("z")], "y", ["a", "b"])
A, B = Leaf(vote(1, 0)), Leaf(vote(0, 1))


def split(feature, cut, *children):
    return Split(Threshold(feature, cut), children, 0, vote(1, 1))


def with_leaf(leaf):
    return ft.Model(SCHEMA, [split(0, 0.5, leaf, B)])


def unstamp(path):
    """Make the export as those were that had no stamp."""
    if path.suffix == ".onnx":
        proto = onnx.load(path)
        proto.doc_string = ""
        del proto.metadata_props[:]
        onnx.save(proto, path)
    for file in path.parent.glob("m.[!o]*"):
        file.write_text(re.sub("functree fingerprint", "", file.read_text()))


@pytest.mark.parametrize("name", FILES)
def test_a_retrained_model_s_export_fails_though_no_row_shows_it(tmp_path, name):
    sliver = split(1, 7.25, A, split(1, 7.25 + 2**-20, B, A))
    ft.export(with_leaf(sliver), tmp_path / name)
    report = ft.verify(with_leaf(A), tmp_path / name)
    assert (report.ok, report.disagreements, report.proved) == (False, 0, False)
    assert "is not this model" in str(report)


@pytest.mark.parametrize("name", ["m.c", "m.py", "m.onnx"])
def test_without_a_stamp_an_export_passes_and_a_further_split_is_found(tmp_path, name):
    ft.export(with_leaf(A), path := tmp_path / name)
    unstamp(path)
    report = ft.verify(with_leaf(A), path)
    assert (report.ok, report.stamped) == (True, False)
    assert report.proved or "no fingerprint" in str(report)
    ft.export(with_leaf(split(1, 2.0**40, A, B)), path)
    unstamp(path)
    assert ft.verify(with_leaf(A), path).first_disagreement.row["z"] > 2.0**40


def test_without_a_stamp_a_graph_is_still_read(tmp_path):
    ft.export(
        with_leaf(split(1, 7.25, A, split(1, 7.25 + 2**-20, B, A))), path := tmp_path / "m.onnx"
    )
    unstamp(path)
    assert "tree 0 has 7 nodes" in ft.verify(with_leaf(A), path).mismatch


def test_the_fingerprint_covers_what_answers_and_nothing_else(tmp_path):
    model = classifier()
    ft.save(model, tmp_path / "m.json")
    heavier = evolve(model.tree, stats=evolve(model.tree.stats, weight=99.0))
    alike = ft.load(tmp_path / "m.json"), evolve(model, learner=None, trees=[heavier])
    assert {fingerprint(other) for other in alike} == {fingerprint(model)} == {"cb315c795fccc482"}
    schema, first = model.schema, model.schema.features[0]
    others = [
        model,
        evolve(model, decision=ft.Costs([1, 2, 3])),
        evolve(model, trees=[model.tree] * 2),
        evolve(model, trees=[model.tree] * 2, combine=ft.Mean()),
        evolve(model, trees=[evolve(model.tree, default=1)]),
        evolve(model, schema=evolve(schema, classes=("ant", "bee", "cow"))),
        evolve(model, schema=evolve(schema, precision="float64")),
        evolve(
            model, schema=evolve(schema, features=[evolve(first, name="l"), *schema.features[1:]])
        ),
    ]
    assert len(set(map(fingerprint, others))) == len(others)


def test_inexact_values_are_reported_with_the_largest_difference(tmp_path):
    model = ft.Model(ft.Schema([Feature("x")]), [Leaf(mean(0.1)), Leaf(mean(0.7))])
    ft.export(model, tmp_path / "m.c", outputs="float")
    report = ft.verify(model, tmp_path / "m.c")
    assert report.ok
    assert 0 < report.largest_difference < 1e-7
    assert f"the largest difference is {report.largest_difference:.2g}" in str(report)
    ft.export(model, tmp_path / "m.c", outputs="double")
    assert "difference" not in str(ft.verify(model, tmp_path / "m.c"))


def test_progress_runs_to_the_end(tmp_path):
    ft.export(model := regression_forest(), tmp_path / "m.py")
    shares = []
    ft.verify(model, tmp_path / "m.py", progress=lambda done, total: shares.append(done / total))
    assert shares == sorted(shares)
    assert shares[0] < shares[-1] == 1


def boosted():
    """The second tree's first two leaves are alike, so no row can show where its last cut is."""
    first, second, third = (Leaf(mean(x)) for x in (0.1, 0.3, -0.7))
    trees = [split(0, 0.5, first, third), split(1, 2.0, split(0, 9.0, second, second), third)]
    trees = [
        ft.fold(t, lambda leaf: leaf, lambda s, c: evolve(s, children=c, stats=mean(0.0)))
        for t in trees
    ]
    return ft.Model(SCHEMA, trees, ft.Sum(0.25, "logistic"))


def attribute(proto, name):
    return next(own for own in proto.graph.node[0].attribute if own.name == name)


def change(name, place, value):
    def changed(proto):
        own = attribute(proto, name)
        (own.floats or own.ints or own.strings)[place] = value

    return changed


def nudge_an_amount(proto):
    table = next(own for own in proto.graph.initializer if own.name == "amounts")
    values = np.nextafter(numpy_helper.to_array(table), 1)
    table.CopyFrom(numpy_helper.from_array(values, table.name))


def loosen_the_comparison(proto):
    next(node for node in proto.graph.node if node.op_type == "Greater").op_type = "GreaterOrEqual"


def move_the_cut(proto):
    name = next(node for node in proto.graph.node if node.op_type == "Greater").input[1]
    next(c for c in proto.graph.initializer if c.name == name).raw_data = np.float64(1e-9).tobytes()


@pytest.mark.parametrize(
    ("plant", "found"),
    [
        (change("nodes_values", 4, 9.5), "node 1 of tree 1 has another test"),
        (change("nodes_featureids", 4, 1), "node 1 of tree 1 has another test"),
        (change("nodes_missing_value_tracks_true", 4, 0), "node 1 of tree 1 has another test"),
        (change("nodes_modes", 4, b"BRANCH_LT"), "not of the kind x <= value"),
        (change("target_weights", -1, 1), "leaf 4 of tree 1 holds other amounts"),
        (change("target_ids", -1, 1), "operator 0, TreeEnsembleRegressor, is not"),
        (nudge_an_amount, "start from another base"),
        (loosen_the_comparison, "GreaterOrEqual, is not the model's"),
        (move_the_cut, "its constants are not the model's"),
    ],
)
def test_a_change_to_a_graph_is_found_by_reading_it(tmp_path, plant, found):
    ft.export(model := boosted(), path := tmp_path / "m.onnx")
    assert "on every input, as reading it back proves" in str(ft.verify(model, path))
    plant(proto := onnx.load(path))
    onnx.save(proto, path)
    report = ft.verify(model, path)
    assert (report.ok, report.proved, report.stamped) == (False, False, True)
    assert found in report.mismatch


def test_a_graph_is_read_back_as_it_is_or_not_at_all(tmp_path):
    ft.export(boosted(), tmp_path / "m.onnx")
    change("nodes_values", 0, 0.75)(proto := onnx.load(tmp_path / "m.onnx"))
    assert own_model(proto).trees[0].test == Threshold(0, 0.75)
    loosen_the_comparison(proto)
    with pytest.raises(ft.FunctreeError, match="not as functree wrote it: operator"):
        own_model(proto)
    del proto.metadata_props[:]
    assert own_model(proto) is None


def test_any_one_change_to_the_branches_is_refused_or_changes_no_route(tmp_path):
    ft.export(model := classifier(), tmp_path / "m.onnx")
    whole, X = onnx.load(tmp_path / "m.onnx"), witnesses(model)
    ensemble = next(node for node in whole.graph.node if node.op_type.endswith("Classifier"))
    refused = 0
    for own in (own for own in ensemble.attribute if own.name.startswith("nodes_") and own.ints):
        for place, old in enumerate(list(own.ints)):
            own.ints[place] = old ^ 1
            try:
                prove(model, whole)
            except ft.FunctreeError:
                refused += 1
            else:
                assert_answers_alike(model, whole, X)
            own.ints[place] = old
    assert refused > 100


def assert_answers_alike(model, proto, X):
    try:
        session = onnxruntime.InferenceSession(proto.SerializeToString())
    except onnxruntime.capi.onnxruntime_pybind11_state.Fail:
        return  # verify runs the graph too
    (labels,) = session.run(["label"], matrix_feed(model.schema, X, ports(model.schema)))
    assert labels.tolist() == model.schema.labels[answers(model, X)].tolist()
