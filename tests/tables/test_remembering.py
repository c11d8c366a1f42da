"""A model reads later files as its training file was read."""

import pandas as pd
import pytest

import functree as ft
from functree.cli.main import main
from tests.tables.reading import answers, fitted, read, workbook

pytestmark = pytest.mark.filterwarnings("error::functree.FunctreeNotice")

SENTINEL = "x,y\n1,low\n2,low\n8,high\n9,high\n-999,high\n"
COMMAS = 'x,y\n"1,250",low\n"1,500",low\n"8,250",high\n"9,750",high\n'
DAYS = "day,y\n13/01/2024,early\n20/01/2024,early\n13/06/2024,late\n20/06/2024,late\n"


@pytest.mark.parametrize(
    ("training", "options", "cell", "label"),
    [
        (SENTINEL, {"missing": -999}, "-999", "high"),
        (SENTINEL, {"missing": -999}, "-999.0", "high"),
        (SENTINEL.replace("-999", "unknown"), {"missing": "unknown"}, "unknown", "high"),
        (COMMAS, {"decimal": ","}, "1,250", "low"),
        (COMMAS.replace("1,500", "1,5"), {}, "1,250", "low"),
        ("x;y\n1,5;low\n8,5;high\n", {}, "1,250", "low"),
        ("x;y\n1.250;low\n8.250;high\n", {"decimal": "."}, "1,250", "high"),
        (DAYS, {}, "02/07/2024", "late"),
        (DAYS, {}, "07/02/2024", "early"),
    ],
)
def test_every_command_reads_as_training_did(tmp_path, capsys, training, options, cell, label):
    ft.save(fitted(training, **options), saved := str(tmp_path / "m.json"))
    model, name = ft.load(saved), training[: training.index("y\n") - 1]
    (data := tmp_path / "new.csv").write_text(f'{name},y\n"{cell}",{label}\n')
    assert ft.predict(model, ft.read_table(data)).tolist() == [label]
    assert ft.evaluate(model, ft.read_table(data).take([0])).accuracy == 1
    assert main(["predict", saved, str(data)]) == main(["explain", saved, f"{name}={cell}"]) == 0
    assert capsys.readouterr().out.count(label) >= 2


def test_a_target_is_read_as_it_was():
    model = fitted('x,y\n1,"1,250"\n2,"8,500"\n', decimal=",", missing="-1")
    with pytest.warns(ft.FunctreeNotice, match="left out 1 row"):
        assert ft.evaluate(model, read('x,y\n1,"1,250"\n2,-1\n')).rmse == 0


def test_what_a_file_shows_or_an_option_says_comes_first():
    model = fitted("x;z;y\n1,5;0,5;low\n8,5;0,5;high\n")
    assert answers(model, "x\n1.5\n1.250\n") == ["low", "low"]
    assert answers(model, "x,z\n1.250,0.5\n") == ["low"]
    assert answers(model, "x\n1.250\n", decimal=".") == ["low"]
    with pytest.warns(ft.FunctreeNotice, match="read 1.250 .* as 1250, as in training.*decimal="):
        assert answers(model, "x,note\n1.250,a\n") == ["high"]
    assert answers(fitted(DAYS), "day\n01/13/2024\n") == ["early"]


def test_a_column_that_is_no_number_does_not_overrule_the_model():
    text = "x;release;y\n1.250;1.5;low\n8.250;2.5;high\n"
    model = ft.fit(read(text, decimal=","), "y", ft.CART(), ignore="release")
    assert answers(model, text) == ["low", "high"]


@pytest.mark.parametrize("kind", ["parquet", "xlsx"])
def test_typed_files_take_the_spelling_of_missing(kind):
    rows = [[1, "low"], [2, "low"], [8, "high"], [9, "high"], [-999, "high"]]
    frame = pd.DataFrame(rows, columns=["x", "y"])
    content = frame.to_parquet() if kind == "parquet" else workbook(data=[["x", "y"], *rows])
    assert fitted(content, missing=-999) == (model := fitted(SENTINEL, missing=-999))
    assert answers(model, content) == frame["y"].tolist()
