"""`verify` can fail: one threshold, leaf or default branch that is wrong in a file is caught."""

import json

import msgpack
import numpy as np
import onnx
import pytest

import functree as ft
from functree import Categories, Feature, Leaf, Split, Threshold
from functree.exporters.fingerprint import stamp
from tests.exports.samples import chain, classifier, mean, vote

SCHEMA = ft.Schema(
    [Feature("x"), Feature("colour", "category", ["blue", "red"], pooled=["mauve", "teal"])],
    "y",
    ["a", "b", "c"],
)
ABOVE = float(np.nextafter(np.float32(2.5), np.float32(3)))
FAULTS = {"threshold": {"cut": ABOVE}, "leaf": {"last": (0, 1, 0)}, "default": {"default": 1}}


def build(cut=2.5, last=(0, 0, 1), default=0):
    leaves = [Leaf(vote(*counts)) for counts in [(1, 0, 0), (0, 1, 0), last]]
    colours = Split(Categories(1, [[0], [1, 2]]), leaves[1:], 0, vote(0, 1, 1))
    return ft.Model(
        SCHEMA, [Split(Threshold(0, cut), [leaves[0], colours], default, vote(1, 1, 1))]
    )


MODEL = build()


def exported(path, model=MODEL, **options):
    ft.export(model, path, **options)
    return path


def assert_caught(path, fault):
    report = ft.verify(MODEL, path)
    assert not report.ok
    assert report.failure is None
    first = report.first_disagreement
    assert first.expected == ft.predict_one(MODEL, first.row) != first.found
    assert first.found == ft.predict_one(build(**FAULTS[fault]), first.row)
    assert str(first.row) in str(report)


@pytest.mark.parametrize("name", ["m.json", "m.msgpack", "m.py", "m.onnx", "m.c", "m.h"])
def test_a_sound_export_passes_with_every_leaf_covered(tmp_path, name):
    report = ft.verify(MODEL, exported(tmp_path / name))
    assert (report.ok, report.leaves_covered, report.first_disagreement) == (True, 3, None)
    assert str(report).endswith(f"on {report.rows} rows, covering 3 of 3 reachable leaves")


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize("codec", [json, msgpack], ids=["json", "msgpack"])
def test_tampering_with_a_saved_model(tmp_path, codec, fault):
    path = exported(tmp_path / f"m.{codec.__name__}")
    document = codec.loads(path.read_bytes())
    edits = {
        "threshold": [("threshold", 0, ABOVE)],
        "leaf": [("answer", -1, 1), ("share_class", -1, 1)],
        "default": [("default", 0, 1)],
    }
    for column, node, value in edits[fault]:
        document["trees"][0][column][node] = value
    (path.write_text if codec is json else path.write_bytes)(codec.dumps(document))
    assert_caught(path, fault)


def replace_once(path, old, new):
    assert path.read_text().count(old) == 1
    path.write_text(path.read_text().replace(old, new))


@pytest.mark.parametrize(
    ("fault", "old", "new"),
    [
        ("threshold", "> 2.5:", f"> {ABOVE}:"),
        ("leaf", "return 'c',", "return 'b',"),
        ("default", "x['x'] > 2.5", "not x['x'] <= 2.5"),
    ],
)
def test_tampering_with_python(tmp_path, fault, old, new):
    replace_once(path := exported(tmp_path / "m.py"), old, new)
    assert_caught(path, fault)


@pytest.mark.parametrize(
    ("fault", "name", "place", "value"),
    [
        ("threshold", "nodes_values", 0, ABOVE),
        ("leaf", "class_ids", -1, 1),
        ("default", "nodes_missing_value_tracks_true", 0, 0),
    ],
)
def test_tampering_with_onnx(tmp_path, fault, name, place, value):
    proto = onnx.load(path := exported(tmp_path / "m.onnx"))
    attribute = next(a for a in proto.graph.node[-1].attribute if a.name == name)
    (attribute.floats or attribute.ints)[place] = value
    onnx.save(proto, path)
    assert_caught(path, fault)


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize("optimize", ["size", "speed"])
def test_tampering_with_c(tmp_path, optimize, fault):
    """The files are those of a model with the one fault, under the right model's stamp."""
    path = exported(tmp_path / "m.c", faulty := build(**FAULTS[fault]), optimize=optimize)
    for file in (path, path.with_suffix(".h")):
        file.write_text(file.read_text().replace(stamp(faulty), stamp(MODEL)))
    assert_caught(path, fault)


@pytest.mark.parametrize(
    ("old", "new", "colour"),
    [("'teal'", "'tea1'", "teal"), ("unseen=MISSING", "unseen='red'", "unseen")],
)
def test_pooled_and_unseen_categories_are_tried(tmp_path, old, new, colour):
    replace_once(path := exported(tmp_path / "m.py"), old, new)
    assert ft.verify(MODEL, path).first_disagreement.row["colour"] == colour


@pytest.mark.parametrize("name", ["m.json", "m.py", "m.onnx", "m.c"])
def test_wrong_probabilities_under_the_right_label_are_caught(tmp_path, name):
    first = ft.verify(MODEL, exported(tmp_path / name, build(last=(0, 1, 3)))).first_disagreement
    assert (first.expected, first.found) == ([0, 0, 1], [0, 0.25, 0.75])


@pytest.mark.parametrize("name", ["m.json", "m.py", "m.onnx"])
def test_the_last_bit_of_a_regression_value_counts(tmp_path, name):
    ours, theirs = (ft.Model(ft.Schema([Feature("x")]), [Leaf(mean(x))]) for x in (0.3, 0.1 + 0.2))
    assert not ft.verify(ours, exported(tmp_path / name, theirs))


def test_data_adds_the_user_s_rows(tmp_path):
    path = exported(tmp_path / "m.py")
    replace_once(path, "x['x'] > 2.5", "x['x'] > 2.5 and x['x'] != 77")
    plain, more = ft.verify(MODEL, path), ft.verify(MODEL, path, {"x": [77], "colour": ["red"]})
    assert (plain.ok, more.ok, more.rows) == (True, False, plain.rows + 1)
    assert more.first_disagreement.row == {"x": 77, "colour": "red"}


@pytest.mark.parametrize("name", ["m.json", "m.msgpack", "m.py", "m.onnx", "m.c"])
def test_a_broken_file_or_another_model_s_fails_with_the_reason(tmp_path, name):
    path = exported(tmp_path / name, chain(2))
    assert not ft.verify(classifier(), path).ok
    exported(path).write_bytes(path.read_bytes()[:-20])
    assert str(ft.verify(MODEL, path)).startswith(f"{path} failed: ")


def test_mistakes_in_the_request_are_errors(tmp_path):
    with pytest.raises(ft.FunctreeError, match="there is no file"):
        ft.verify(MODEL, tmp_path / "m.py")
    with pytest.raises(ft.FunctreeError, match="cc= is for C"):
        ft.verify(MODEL, exported(tmp_path / "m.py"), cc="gcc")
