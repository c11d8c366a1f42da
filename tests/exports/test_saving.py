"""Saved models come back equal, and damaged files are refused with the place of the damage."""

import json
import math
import re

import jsonschema
import msgpack
import pytest
from attrs import evolve
from hypothesis import given
from hypothesis import strategies as st

import functree as ft
from functree.exporters.document import to_document, write_meaning
from functree.exporters.document_reading import from_document, read_meaning
from functree.testing import COMBINES, models
from tests.exports.samples import GOLDEN, chain, classifier, regression_forest
from tests.exports.version_2_samples import decided_forest, summed
from tests.support import ROOT

both_encodings = pytest.mark.parametrize("suffix", [".json", ".msgpack"])
VERSION_1 = {"v1-classifier": classifier, "v1-regression-forest": regression_forest}
VERSION_2 = {"v2-classifier": classifier, "v2-votes": decided_forest, "v2-sum": summed}
SHAPE = jsonschema.Draft202012Validator(json.loads((ROOT / "specs/model.schema.json").read_text()))


def strict_json(path):
    return json.loads(path.read_bytes().decode(), parse_constant=pytest.fail)


@given(models(combines=COMBINES, decisions=True))
def test_both_encodings_hold_one_document_and_give_back_the_same_model(tmp_path, model):
    for path in (tmp_path / "m.json", tmp_path / "m.msgpack"):
        ft.save(model, path)
        first, loaded = path.read_bytes(), ft.load(path)
        assert loaded == model
        assert loaded.trees == model.trees
        assert repr(loaded.schema) == repr(model.schema)  # equality confuses 1, 1.0 and True
        ft.save(loaded, path)
        assert path.read_bytes() == first
    document = strict_json(tmp_path / "m.json")
    assert document == msgpack.unpackb((tmp_path / "m.msgpack").read_bytes())
    SHAPE.validate(document)


@both_encodings
@pytest.mark.parametrize("name", VERSION_1 | VERSION_2)
def test_golden_files_load_whole(name, suffix):
    loaded, built = ft.load(GOLDEN / (name + suffix)), (VERSION_1 | VERSION_2)[name]()
    assert (loaded, loaded.trees, repr(loaded.schema)) == (built, built.trees, repr(built.schema))


@both_encodings
@pytest.mark.parametrize("name", VERSION_2)
def test_golden_files_are_still_what_is_written(tmp_path, name, suffix):
    ft.save(VERSION_2[name](), path := tmp_path / (name + suffix))
    assert path.read_bytes() == (GOLDEN / path.name).read_bytes()


@pytest.mark.filterwarnings("ignore::functree.FunctreeNotice")
@pytest.mark.parametrize("name", [*VERSION_1, "v1-classifying-forest"])
def test_version_1_files_answer_as_the_release_that_wrote_them_did(name):
    recorded = json.loads((GOLDEN / "v1-answers.json").read_text())
    model, rows, answers = ft.load(GOLDEN / f"{name}.json"), recorded["rows"], recorded[name]
    assert ft.predict(model, rows).tolist() == answers["predict"]
    assert [ft.predict_one(model, row) for row in rows] == answers["predict"]
    if model.schema.classes:
        assert ft.predict_proba(model, rows).tolist() == answers["predict_proba"]


@pytest.mark.parametrize("name", VERSION_2)
def test_golden_files_fit_the_json_schema(name):
    SHAPE.check_schema(SHAPE.schema)
    SHAPE.validate(strict_json(GOLDEN / f"{name}.json"))


def test_the_specification_s_example_loads():
    example = re.search(r"```json\n(.*?)```", (ROOT / "specs/file-format.md").read_text(), re.S)[1]
    SHAPE.validate(json.loads(example))
    model = from_document(json.loads(example))
    assert [ft.predict_one(model, [x]) for x in (2.5, 2.6, None)] == ["no", "yes", "no"]


@both_encodings
def test_the_sign_of_zero_survives(suffix):
    stump = ft.load(GOLDEN / f"v1-regression-forest{suffix}").trees[1]
    assert math.copysign(1, stump.children[0].stats.answer) == -1


@both_encodings
def test_a_chain_4999_deep(tmp_path, suffix):
    ft.save(model := chain(4999), tmp_path / f"m{suffix}")
    assert ft.load(tmp_path / f"m{suffix}").tree == model.tree


def edited(place, value, name="v1-classifier"):
    document = json.loads((GOLDEN / f"{name}.json").read_text())
    *parents, last = [int(key) if key.isdigit() else key for key in place.split(".")]
    holder = document
    for key in parents:
        holder = holder[key]
    if value is ...:
        del holder[last]
    else:
        holder[last] = value
    return document


@both_encodings
@pytest.mark.parametrize(
    ("place", "value", "message"),
    [
        ("format", "other", "not a functree model"),
        ("version", 3, "version 3 is newer .* upgrade"),
        ("version", True, "version must be from 1 to 2, not True"),
        ("version", 2, "the model has no field 'combine'"),
        ("decision", None, "version 1 has the unknown field 'decision'"),
        ("resolution", 0, "resolution must be a positive int"),
        ("resolution", ..., "the model has no field 'resolution'"),
        ("extra", 1, "unknown field 'extra'"),
        ("trees", [], "number of trees must be 1 or more"),
        ("learner", "CART", "learner must be a Recipe"),
        ("learner.options.x", {"float": "nan"}, "learner: float must be one of"),
        ("learner.options.x", json.loads("[" * 20 + "]" * 20), "at most 16 levels deep"),
        ("validation", {"method": "m", "score": "high"}, r"score\[0\] must be a number"),
        ("schema.precision", "float16", "precision must be one of"),
        ("schema.label_type", "object", "label_type must be one of"),
        ("schema.classes", ["b", "a", "c"], "classes must be sorted and distinct"),
        ("schema.classes", ["a", "b"], "node 1: there is no class 2|there is no class 2"),
        ("schema.classes.0", 1, "classes must be all str"),
        ("schema.features.1.name", "length", "feature name 'length' is repeated"),
        ("schema.features.1.pooled", ["red"], "feature 1: the category 'red' is repeated"),
        ("schema.features.1.categories.0", "", "feature 1: .* empty string is missing"),
        ("schema.features.2.epoch", "soon", "feature 2: epoch must be a date"),
        ("schema.features.2.kind", ["date"], "feature 2: kind must be one of"),
        ("trees.0.kind", [], "tree 0: the number of nodes must be 1 or more"),
        ("trees.0.kind.3", 9, "tree 0: node 3: there is no kind 9"),
        ("trees.0.weight.3", ..., "the length of weight must be 18, not 17"),
        ("trees.0.arity.0", 3, "node 0: .* cannot have 3 children"),
        ("trees.0.arity.1", 4, "ends after 18 nodes with 1 still to come"),
        ("trees.0.arity.1", 2, "node 13: the tree is complete before this node"),
        ("trees.0.arity.1", 1, "node 1: .* cannot have 1 children"),
        ("trees.0.feature.1", 6, "node 1: there is no feature 6"),
        ("trees.0.feature.1", -1, "node 1: there is no feature -1"),
        ("trees.0.feature.1", 0, "node 1: feature 0 has no categories"),
        ("trees.0.feature.0", 1, "node 0: feature 1 is a category"),
        ("trees.0.feature.4", 1, "node 4: a leaf cannot test"),
        ("trees.0.feature.1", 2**32 + 1, r"feature\[1\] is 4294967297"),
        ("trees.0.feature.1", 0.5, r"feature\[1\] is 0.5"),
        ("trees.0.feature.1", True, r"feature\[1\] must be a number, not True"),
        ("trees.0.default.1", 3, "node 1: there is no child 3"),
        ("trees.0.default.13", 0, "node 13: a Missing test's default is 1"),
        ("trees.0.threshold.0", 0.1, "node 0: the threshold 0.1 is not a float32"),
        ("trees.0.threshold.0", "nan", r"threshold\[0\] must be a number"),
        ("trees.0.threshold.4", 1, "node 4: .* no threshold"),
        ("trees.0.weight.2", -1, "node 2: -1 is not a valid weight"),
        ("trees.0.answer.4", 2, "node 4: the label 2 is not a heaviest class"),
        ("trees.0.answer.4", 1e9, "node 4: the label 1000000000 is not"),
        ("trees.0.share_count.0", -1, "node 0: a count of -1"),
        ("trees.0.share_class.1", 0, "node 0: class 0 is out of order"),
        ("trees.0.share.0", 0.9, "node 0: the proportions add up to 1.23"),
        ("trees.0.operand.2", 4, "node 1: its feature has no category 4"),
        ("trees.0.operand.1", 0, "node 1: 0 is repeated"),
        ("trees.0.operand.10", 18000, "node 7: 18000 is repeated or out of order"),
        ("trees.0.operand.10", 19500.0001, "node 7: the cut 19500.0001 is not a float32"),
        ("trees.0.operand_branch.0", 3, "node 1: .* cannot lead to child 3"),
        ("trees.0.operand_branch.8", 1, "node 7: .* cannot lead to child 1"),
    ],
)
def test_an_edited_file_is_refused_with_the_place(tmp_path, suffix, place, value, message):
    document, path = edited(place, value), tmp_path / f"m{suffix}"
    path.write_bytes(
        json.dumps(document).encode() if suffix == ".json" else msgpack.packb(document)
    )
    with pytest.raises(ft.FunctreeError, match=f"cannot load .*m{suffix}: .*({message})"):
        ft.load(path)


@pytest.mark.parametrize(
    ("name", "place", "value", "message"),
    [
        ("votes", "resolution", 8, "unknown field 'resolution'"),
        ("votes", "combine", None, "combine must be an object"),
        ("votes", "combine.kind", "boost", "combine's kind must be one of"),
        ("votes", "combine", {"kind": "single"}, "trees in a Single must be 1, not 2"),
        ("votes", "combine.kind", "mean", "combine has the unknown field 'resolution'"),
        ("votes", "combine.resolution", 0.5, "resolution must be a positive int"),
        ("votes", "decision.label", 2, "the index of a threshold's class must be one of"),
        ("votes", "decision.threshold", 0, "a threshold must be above 0"),
        ("votes", "validation.baseline", "low", r"baseline\[0\] must be a number"),
        ("votes", "validation.recall.0.0", 2, "index in recall must be one of the 2 classes"),
        ("votes", "validation.recall.0.1", 1.5, "a recall must be from 0 to 1"),
        ("votes", "trees.0.rows", [1], "tree 0: the length of rows must be 3, not 1"),
        ("votes", "trees.0.rows.1", -1, "node 1: -1 is not a number of rows"),
        ("votes", "trees.0.by_hand", [3], "by_hand must be ascending nodes"),
        ("votes", "trees.0.by_hand", [1, 1], "by_hand must be ascending nodes"),
        ("votes", "schema.ticks", 1, "ticks must be one of"),
        ("votes", "schema.missing.0", -999, "a spelling of missing must be text"),
        ("votes", "schema.decimals.0.1", ";", "a value in decimals must be one of"),
        ("votes", "schema.day_first.0", "seen", "day_first must be pairs"),
        ("votes", "schema.features.0.suffix", "\n", "feature 0: suffix must be"),
        ("votes", "schema.features.0.zoned", True, "feature 0: zoned must be one of None"),
        ("votes", "schema.features.1.form", "yyyy-mm", "feature 1: a number's form must be"),
        ("votes", "schema.features.3.pooled", [], "feature 3: pools_unseen must be one of False"),
        ("sum", "combine.base", [0, 0], "the length of base must be 3, not 2"),
        ("sum", "combine.base.0", 0.1, "base must be finite float32 numbers"),
        ("sum", "combine.base.0", 2.0**127, "a total could reach"),
        ("sum", "combine.link", "exp", "this sum's link must be one of"),
        ("sum", "combine.arithmetic", "whole", "base must be finite whole numbers"),
        ("sum", "combine.divisor", 0, "divisor must be above 0"),
        ("sum", "combine.cut", 1, "cut must be 0 unless"),
        ("sum", "combine.link", "logistic", "no decision between them is exact"),
        ("sum", "decision.costs", [1, 2], "the number of costs must be 3"),
        ("sum", "trees.0.answer.1", 0, "node 1: Scores were due"),
        ("sum", "trees.0.share.1", 0.1, "node 1: the score 0.1 is not a float32"),
    ],
)
def test_damage_to_what_version_2_holds_is_named(name, place, value, message):
    with pytest.raises(ft.FunctreeError, match=message):
        from_document(edited(place, value, f"v2-{name}"))


def test_a_models_meaning_can_travel_without_its_trees():
    for model in (decided_forest(), summed()):
        meaning = json.loads(json.dumps(write_meaning(model)))
        assert read_meaning(meaning, len(model.trees)) == (
            model.schema,
            model.combine,
            model.decision,
        )


def places(value, prefix=""):
    items = (
        value.items()
        if isinstance(value, dict)
        else enumerate(value[: 4 if prefix.endswith("features.") else 2])
    )
    for key, item in items:
        yield f"{prefix}{key}"
        if isinstance(item, dict | list):
            yield from places(item, f"{prefix}{key}.")


@pytest.mark.parametrize("name", ["v2-votes", "v2-sum"])
@pytest.mark.parametrize("value", [..., None, True, -1, 0.5, "x", [], [[]], {}, 10**400], ids=str)
def test_whatever_the_json_schema_refuses_the_loader_refuses_too(name, value):
    for place in places(edited("version", 2, name)):
        if place.startswith("trees.1."):
            continue
        document = edited(place, value, name)
        try:
            from_document(document)
        except ft.FunctreeError:
            continue
        SHAPE.validate(document)


@both_encodings
@given(st.data())
def test_a_truncated_file_is_refused(tmp_path, suffix, data):
    whole = (GOLDEN / f"v1-classifier{suffix}").read_bytes().rstrip()
    (tmp_path / f"m{suffix}").write_bytes(whole[: data.draw(st.integers(0, len(whole) - 1))])
    with pytest.raises(ft.FunctreeError, match=r"not valid JSON|cut short"):
        ft.load(tmp_path / f"m{suffix}")


@pytest.mark.parametrize(
    ("name", "contents", "message"),
    [
        ("m.json", b'{"a": NaN}', "NaN is not allowed"),
        ("m.json", b'{"a": 1, "a": 2}', "field 'a' is repeated"),
        ("m.json", b"[" * 100_000, "not valid JSON"),
        ("m.json", b'{\n"a": }', "line 2 column 6"),
        ("m.json", b"[]", "not a functree model"),
        ("m.msgpack", b"\x91" * 100_000, "not a model in msgpack"),
        ("m.msgpack", b"\xc1", "not a model in msgpack"),
        ("m.msgpack", b"\x80\x00", "extra data"),
        ("m.pickle", b"", "must be .json or .msgpack"),
    ],
    ids=range(9),
)
def test_other_files_are_refused(tmp_path, name, contents, message):
    (tmp_path / name).write_bytes(contents)
    with pytest.raises(ft.FunctreeError, match=message):
        ft.load(tmp_path / name)


def test_a_path_that_is_not_a_file_is_named(tmp_path):
    with pytest.raises(ft.FunctreeError, match=r"m\.json: No such file"):
        ft.load(tmp_path / "m.json")
    (tmp_path / "m.json").mkdir()
    with pytest.raises(ft.FunctreeError, match="not a regular file"):
        ft.load(tmp_path / "m.json")


def test_what_could_not_be_loaded_is_not_saved(tmp_path, monkeypatch):
    monkeypatch.setattr("functree.limits.FILE_BYTES", 100)
    with pytest.raises(ft.FunctreeError, match="bytes is more than the limit"):
        ft.save(classifier(), tmp_path / "m.json")
    assert not list(tmp_path.iterdir())


def test_a_custom_criterion_is_kept_by_name_only():
    model = evolve(classifier(), learner=ft.Recipe("CART", (("criterion", "os.system"),)))
    assert from_document(to_document(model)).learner.options == (("criterion", "os.system"),)
