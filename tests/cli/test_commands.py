"""Each command does what the library function beneath it does."""

import csv
import io
import subprocess
from pathlib import Path

import numpy as np
import pytest

import functree as ft
from functree.cli import fit
from functree.data.files import delimited
from tests.support import CLASSIFICATION_SETS, REGRESSION_SETS, reference_json, reference_path

pytestmark = pytest.mark.filterwarnings("ignore::functree.FunctreeNotice")


def rows_of(outcome):
    return list(csv.reader(io.StringIO(outcome.out, newline="")))


def test_fit_says_what_it_read_chose_and_scored(functree):
    out = functree("fit data.csv --target species -o new.json --ignore year,sex").out
    table = ft.read_table("data.csv").drop("year", "sex")
    assert ft.load("new.json") == (model := ft.fit(table, "species"))
    assert "Read 344 rows of 8 columns" in out
    assert "not used    sex, year" in out
    assert ft.to_text(model) in out
    assert f"Held-out accuracy: {ft.cross_validate(table, 'species').score:.1%}" in out


@pytest.mark.parametrize(
    ("flags", "learner"),
    [
        ("--max-depth 2 --criterion entropy", ft.CART(max_depth=2, criterion="entropy")),
        ("--learner C4.5 --confidence 0.1", ft.C45(confidence=0.1)),
        ("--learner c45 --prune none", ft.C45(prune=None)),
        ("--learner id3 --bins 3", ft.ID3(bins=3)),
        ("--alpha 0.05", ft.CART(prune=ft.CostComplexity(0.05))),
        ("--prune error-based", ft.CART(prune="error-based")),
        ("--class-weight Adelie=2,Gentoo=0.5", ft.CART(class_weight={"Adelie": 2, "Gentoo": 0.5})),
        ("--trees 3 --max-features 2 --seed 7", ft.Forest(trees=3, max_features=2, seed=7)),
    ],
)
def test_learner_options(functree, flags, learner):
    functree(f"fit data.csv -t species -o new.msgpack --no-score {flags}")
    assert ft.load("new.msgpack") == ft.fit(ft.read_table("data.csv"), "species", learner)


@pytest.mark.parametrize("limit", [50, 10_000])
def test_the_held_out_score_of_noise_is_chance(functree, monkeypatch, limit):
    monkeypatch.setattr(fit, "CROSS_VALIDATED_ROWS", limit)
    random = np.random.default_rng(0)
    lines = (f"{random.random()},{random.integers(2)}\n" for _ in range(1000))
    Path("noise.csv").write_text("x,y\n" + "".join(lines))
    facts = functree("fit noise.csv -t y --learner cart -o new.json --json").json
    assert 0.4 < facts["held_out"]["score"] < 0.6
    assert functree("evaluate new.json noise.csv --json").json["accuracy"] == 1


def test_one_row_still_gives_a_model(functree):
    Path("one.csv").write_text("x,y\n1,a\n")
    assert functree("fit one.csv -t y -o new.json --json").json["held_out"] is None
    assert ft.load("new.json").leaf_count == 1


def test_the_coded_format_needs_no_target(functree):
    Path("coded.txt").write_text("6 0\n3 0\n3 1\n0 0 2 0\n1 1 1 0\n2 1 0 1\n")
    functree("fit coded.txt --format coded --learner id3 -o new.json")
    assert functree("predict new.json coded.txt --format coded").out == "class\n2\n1\n0\n"


def test_predict_writes_a_row_for_each_row_across_batches(functree, model, monkeypatch):
    monkeypatch.setattr(delimited, "_BLOCK_BYTES", 4096)
    table, given = ft.read_table("data.csv"), Path("data.csv").read_text().splitlines()
    assert functree("predict model.json data.csv").out.split() == [
        "species",
        *ft.predict(model, table),
    ]
    header, *rows = rows_of(functree("predict model.json data.csv --keep --proba"))
    assert header[7:] == ["year", "predicted_species", "p_Adelie", "p_Chinstrap", "p_Gentoo"]
    assert [",".join(row[:8]) for row in rows] == given[1:]
    np.testing.assert_array_equal(
        np.array(rows)[:, 9:].astype(float), ft.predict_proba(model, table)
    )
    answers = functree("predict model.json data.csv --json").json
    assert answers == [{"species": label} for label in ft.predict(model, table)]


def test_predict_gives_regression_values_exactly(functree):
    functree("fit data.csv -t body_mass_g -o new.json --max-depth 3")
    functree("predict new.json data.csv -o out.csv")
    expected = ft.predict(ft.load("new.json"), ft.read_table("data.csv"))
    assert np.loadtxt("out.csv", skiprows=1).tolist() == expected.tolist()


def test_predict_on_no_rows_writes_the_header(functree):
    Path("none.csv").write_text(Path("data.csv").read_text().splitlines()[0])
    assert functree("predict model.json none.csv").out == "species\n"
    assert functree("predict model.json none.csv --json").json == []


def test_unseen_categories_are_counted_once_across_batches(functree, monkeypatch):
    monkeypatch.setattr(delimited, "_BLOCK_BYTES", 4096)
    Path("new.csv").write_text(Path("data.csv").read_text().replace("Dream", "Mars"))
    (line,) = functree("predict model.json new.csv").err.splitlines()
    assert "124 values never seen in training" in line


def test_predict_writes_nothing_that_a_spreadsheet_would_run(functree):
    labels = ["=1+1", "@x", "-2+3", "-1", "+", "a\r=b"]
    ft.save(ft.fit({"x": range(6), "=y": labels}, "=y", ft.CART()), "new.json")
    Path("new.csv").write_text("x,note\n0,-1.5\n1, =cmd\n2,\n3,\n4,\n5,\n")
    escaped = functree("predict new.json new.csv --keep")
    assert [row[2] for row in rows_of(escaped)] == ["'=y", "'=1+1", "'@x", "'-2+3", *labels[3:]]
    assert [row[1] for row in rows_of(escaped)[1:3]] == ["-1.5", "' =cmd"]
    assert "5 cells" in escaped.err
    assert rows_of(functree("predict new.json new.csv --raw")) == [[x] for x in ["=y", *labels]]


def test_a_failed_predict_leaves_the_old_output(functree, monkeypatch):
    monkeypatch.setattr(delimited, "_BLOCK_BYTES", 4096)
    Path("out.csv").write_text("old")
    Path("bad.csv").write_text(Path("data.csv").read_text() + "too,short\n")
    before = set(Path().iterdir())
    assert "row 346" in functree("predict model.json bad.csv -o out.csv", status=2).err
    assert (Path("out.csv").read_text(), set(Path().iterdir())) == ("old", before)


def test_show(functree, model):
    assert functree("show model.json --max-depth 1").out == ft.to_text(model, max_depth=1) + "\n"
    assert functree("show model.json --format rules").out == f"{ft.rules(model)}\n"
    assert "flipper_length_mm" in functree("show model.json --format importances").out
    assert functree("show model.json --json").json["leaves"] == model.leaf_count
    functree("show model.json -o tree.dot")
    functree("show model.json -o tree.html")
    assert Path("tree.dot").read_text().startswith("digraph")
    assert "</html>" in Path("tree.html").read_text()


def test_explain_a_files_row_or_typed_values(functree, model):
    row = ft.read_table("data.csv").row(199)
    assert functree("explain model.json data.csv --row 200").out == f"{ft.explain(model, row)}\n"
    facts = functree("explain model.json flipper_length_mm=220 island=Mars --json").json
    given = dict.fromkeys(row) | {"flipper_length_mm": 220, "island": "Mars"}
    assert facts["answer"] == ft.predict_one(model, given)
    assert [x["status"] for x in facts["paths"][0]] == [
        x.status for x in ft.explain(model, given).steps
    ]


def test_evaluate(functree, model):
    assert "Adelie                 152" in functree("evaluate model.json data.csv").out
    facts = functree("evaluate model.json data.csv --importances --json").json
    assert facts["importances"] == ft.importances(model, ft.read_table("data.csv"))
    functree("fit data.csv -t body_mass_g -o new.json --max-depth 2")
    rmse = ft.evaluate(ft.load("new.json"), ft.read_table("data.csv")).rmse
    assert f"{rmse:.4g}" in functree("evaluate new.json data.csv").out


def test_compare(functree):
    id3, *others = functree("compare data.csv -t species --json").json["learners"]
    assert [x["learner"] for x in others] == ["C4.5", "CART", "CART, pruned"]
    assert id3["score"] == ft.cross_validate(ft.read_table("data.csv"), "species", ft.ID3()).score
    assert min(id3["seconds"], id3["peak_bytes"], id3["leaves"], id3["depth"]) > 0
    assert "5-fold RMSE" in functree("compare data.csv -t body_mass_g").out


def test_prune_and_diff(functree, model):
    step = functree("prune model.json --json").json["path"][-3]
    functree(f"prune model.json --alpha {step['alpha']} -o a.json")
    functree(f"prune model.json --max-leaves {step['leaves']} -o b.json")
    assert ft.load("a.json") == ft.load("b.json")
    assert ft.load("a.json").leaf_count == step["leaves"]
    assert functree("prune model.json --data data.csv --json").json["leaves"] == model.leaf_count
    functree("prune model.json --simplify -o same.json")
    assert functree("diff model.json same.json --json").json["equivalent"]
    (first,) = functree("diff model.json a.json --limit 1 --json", status=1).json["differences"]
    answers = [ft.predict_one(m, first["example"]) for m in (model, ft.load("a.json"))]
    assert answers == first["answers"]


@pytest.mark.parametrize("name", ["m.c", "m.h", "m.py", "m.onnx", "m.msgpack"])
def test_export_and_verify(functree, name):
    functree(f"export model.json -o {name}")
    assert "agrees with the model" in functree(f"verify model.json {name} --data data.csv").out


def test_an_export_is_pruned_to_fit_and_verifies_against_the_saved_model(functree):
    whole = functree("export model.json -o m.c --cc cc --json").json
    assert whole["flash_bytes"] > whole["table_bytes"] > 0
    budget = whole["table_bytes"] // 2
    assert (
        functree(f"export model.json -o m.c --max-bytes {budget} --json").json["table_bytes"]
        <= budget
    )
    assert not functree("verify model.json m.c --json", status=1).json["ok"]
    functree("verify m.pruned.json m.c --emit-test check.c")
    subprocess.run(["cc", "-DFUNCTREE_SELF_TEST_MAIN", "check.c", "m.c", "-o", "check"], check=True)
    subprocess.run(["./check"], check=True)


@pytest.mark.parametrize("name", CLASSIFICATION_SETS + REGRESSION_SETS)
def test_each_reference_set_goes_from_fit_to_verified_c_and_onnx(functree, name):
    about = reference_json("index.json")[name]
    data = reference_path(about["file"])
    facts = functree(f"fit {data} -t {about['target']} -o new.json --no-score --json").json
    assert (facts["task"], facts["rows"]) == (about["task"], about["rows"])
    assert {k for k, kind in facts["features"].items() if kind == "category"} == set(
        about["categorical"]
    ) - {*about["categorical_that_look_numeric"], *about["all_missing_columns"]}
    for export in ("new.c", "new.onnx"):
        functree(f"export new.json -o {export}")
        assert functree(f"verify new.json {export} --data {data} --json").json["ok"]


def test_a_class_with_a_comma_can_be_weighted_and_costed(functree):
    Path("commas.csv").write_text('x,y\n1,"a,b"\n2,c\n3,c\n')
    functree("fit commas.csv -t y --class-weight a,b=5 --max-depth 0 --no-score -o m.json")
    assert ft.predict_one(ft.load("m.json"), [3]) == "a,b"
    assert functree("decide m.json --costs a,b=2 --json").json["decision"] == {"costs": [2, 1]}


def test_fit_does_not_call_the_weights_or_groups_unused(functree):
    out = functree("fit data.csv -t species --max-depth 1 --weights year --groups island").out
    assert "weights     year\n  groups      island\n" in out
    assert "not used" not in out


def test_a_feature_with_an_equals_sign_can_be_typed_in(functree):
    Path("hot.csv").write_text("city=Oslo,y\n0,far\n1,near\n")
    functree("fit hot.csv -t y --learner cart --no-score -o m.json")
    assert functree("explain m.json city=Oslo=1 --json").json["answer"] == "near"


def test_a_huge_count_is_no_limit(functree):
    functree(f"diff model.json model.json --limit {10**20}")
    functree(f"fit data.csv -t species --max-depth 1 --no-score --threads {10**11}")


def test_a_file_name_that_is_not_text_can_title_a_page(functree):
    Path("model.json").rename("\udcff.json")
    functree("show \udcff.json -o tree.html")
    assert "udcff.json" in Path("tree.html").read_text("utf-8")
