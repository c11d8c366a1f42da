"""What workbooks, Parquet, packed files and odd layouts hold comes back as it was."""

import csv
import gzip
import io
import lzma
import zipfile

import numpy as np
import pandas as pd
import pytest

import functree as ft
from functree.data.files import delimited
from functree.data.files.options import Reading
from functree.data.files.read import read_batches
from tests.tables.reading import answers, fitted, read, workbook

pytestmark = pytest.mark.filterwarnings("ignore::functree.FunctreeNotice")


@pytest.mark.parametrize("marker", ["?", "N/A", "NULL", "nan", "#N/A"])
def test_what_is_missing_among_numbers_is_missing_among_words(marker):
    text = "size,job,y\n1,cook,a\n{0},smith,b\n3,{0},b\n1,{0},b\n"
    assert fitted(text.format(marker)) == fitted(text.format(""))


@pytest.mark.parametrize("marker", ["#N/A", "nan", "NaN", "N/A", "NA", "?", "null", "#DIV/0!"])
@pytest.mark.parametrize("learner", [ft.CART(), ft.ID3()], ids=["CART", "ID3"])
def test_a_marker_in_the_target_is_missing(marker, learner):
    table = read(f"x,y\n1,None\n2,{marker}\n3,some\n")
    with pytest.warns(ft.FunctreeNotice, match="left out 1 row with no 'y'"):
        model = ft.fit(table, "y", learner)
    assert (model.schema.classes, ft.evaluate(model, table).rows) == (("None", "some"), 2)
    assert marker in ft.fit(table, "y", learner, categorical="y").schema.classes


def test_a_marker_that_is_a_models_category_stays_one():
    model = ft.fit({"job": ["?", "cook", None, None]}, list("abcc"), ft.CART())
    assert answers(model, "size,job\n?, ?\n1,cook\n2,\n") == list("abc")


def test_a_remark_does_not_make_one_column_of_two():
    with pytest.raises(ft.FunctreeError, match="looks like data"):
        read("# counts\n1,2\n3,4\n")


def test_na_is_a_class_among_codes():
    assert fitted("x,y\n1,EU\n2,NA\n3,APAC\n").schema.classes == ("APAC", "EU", "NA")


@pytest.mark.parametrize("other", [2.345, "2,345", None])
def test_a_sheets_numbers_are_not_read_by_the_decimal_mark(other):
    table = read(workbook(data=[["x", "y"], [1.234, "a"], [other, "b"]]), decimal=",")
    np.testing.assert_array_equal(table["x"], [1.234, 2.345 if other else np.nan])


def test_a_sheets_text_is_read_by_it_beside_its_numbers():
    content = workbook(data=[["x"], [1.234], ["1.234"], ["n/a"]])
    np.testing.assert_array_equal(read(content, decimal=",")["x"], [1.234, 1234, np.nan])


def test_a_sheets_cell_may_hold_what_would_end_a_row():
    cell = "Smith,Ann\nLeeds"
    assert read(workbook(data=[["who", "n"], [cell, 1], ["Bo", 2]]))["who"][0] == cell


def with_formula(cell):
    """A workbook whose formula is written as the cell's type, then its stored value."""
    plain = zipfile.ZipFile(io.BytesIO(workbook(data=[["x", "y"], [1, "a"], ["=A2*2", "b"]])))
    with plain, zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        for name in plain.namelist():
            before, found, after = plain.read(name).decode().partition('<c r="A3">')
            written = f'<c r="A3"{cell[0]}><f>A2*2</f>{cell[1]}{after[after.find("</c>") :]}'
            archive.writestr(name, before + written if found else before)
    return content.getvalue()


@pytest.mark.parametrize("value", ["", "<v/>", "<v></v>", "<v>0</v>"])
def test_a_formula_that_was_never_worked_out_is_refused(value):
    with pytest.raises(ft.FunctreeError, match="cell A3 has a formula but no stored value"):
        read(with_formula(("", value)))


def test_a_formulas_stored_value_is_read_even_if_it_is_empty_text():
    assert read(with_formula(("", "<v>2</v>"))).row(1) == {"x": 2, "y": "b"}
    assert read(with_formula((' t="str"', "<v></v>"))).row(1) == {"x": None, "y": "b"}


@pytest.mark.parametrize("header", ["price", "price (£)", "Größe"])
@pytest.mark.parametrize("cell", ["£{}.42", "¥{}", "{}.42 €", "{}°", "{} µg", "{}\xa0100"])
def test_a_sign_beside_numbers_is_western(header, cell):
    text = f"{header},y\n" + "".join(f"{cell.format(n)},no\n" for n in range(60, 90))
    assert read(text.encode("cp1252"))[header].tolist() == read(text)[header].astype(float).tolist()


@pytest.mark.parametrize(
    ("words", "encoding"), [(["да", "нет"], "cp1251"), (["男", "女"], "gb18030")]
)
def test_a_few_short_words_still_tell_their_encoding(words, encoding):
    text = "a,b\n" + "".join(f"{word},1\n" for word in words * 20)
    assert read(text.encode(encoding))["a"][:2].tolist() == words


@pytest.mark.parametrize("freq", ["M", "Q", "W", "D"])
def test_a_frames_parquet_file_gives_the_frames_model(freq):
    frame = pd.DataFrame(
        {
            "when": pd.period_range("2024-01", periods=4, freq=freq),
            "zone": pd.Categorical([10, 30, 20, 10]),
            "y": list("abcd"),
        },
        pd.Index([7, 8, 9, 10], name="id"),
    )
    model = ft.fit(frame, "y", ft.CART())
    with pytest.warns(ft.FunctreeNotice, match="left out 'id', which was the index"):
        assert fitted(frame.to_parquet()) == model
    (batch,) = read_batches(io.BytesIO(frame.to_parquet()), Reading())
    assert ft.predict(model, batch).tolist() == list("abcd")


def test_a_list_column_matters_only_if_it_is_used():
    content = pd.DataFrame({"x": [1, 2], "tags": [[1], [2, 3]], "y": ["a", "b"]}).to_parquet()
    assert answers(ft.fit(read(content), "y", ft.CART(), ignore="tags"), content) == ["a", "b"]
    with pytest.raises(ft.FunctreeError, match=r"'tags' must hold single values.*ignore="):
        fitted(content)


@pytest.mark.parametrize("name", ["x", "net value"])
@pytest.mark.parametrize(
    "cell", ["2024-01-0{} 10:00:00", "{}.5 kg", "15{},5", "January {}, 2024", "{}:30 PM"]
)
def test_one_column_stays_one(name, cell):
    low, high = cell.format(1), cell.format(9)
    model = fitted(f"{name};y\n{low};a\n{high};b\n")
    assert answers(model, f"{name}\n{high}\n{low}\n") == ["b", "a"]
    assert answers(model, f"{name}\n{high}\n") == ["b"]


@pytest.mark.parametrize("rows", [1, 3])
@pytest.mark.parametrize("delimiter", " ,\t")
@pytest.mark.parametrize("above", ["", "logged by unit 3\n"])
def test_numpys_header(above, delimiter, rows):
    header = above + delimiter.join("pqr")
    np.savetxt(text := io.StringIO(), np.eye(3)[:rows], header=header, delimiter=delimiter)
    table = read(text.getvalue())
    assert (table.row(0), len(table)) == ({"p": 1, "q": 0, "r": 0}, rows)


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("# site: A, unit 3\nx,y\n1,a\n2,b\n", ("x", "y")),
        ("#site: A, unit 3\n#by: me, today\nx,y\n1,a\n2,b\n", ("x", "y")),
        ("# site: A, unit 3\nx,y\nred,a\nblue,b\n", ("x", "y")),
        ("# logged today\nx y z\n1 2 3\n4 5 6\n", ("x", "y", "z")),
        ("#x,y\nred,a\nblue,b\n", ("x", "y")),
        ("#,y\n1,a\n2,b\n", ("#", "y")),
        ("# of rooms,y\n1,a\n2,b\n", ("# of rooms", "y")),
    ],
)
def test_a_remark_is_told_from_a_header(text, names):
    table = read(text)
    assert (table.names, len(table)) == (names, 2)


@pytest.mark.parametrize("cell", ["a;b;c;d;e", "long, " * 24_000], ids=["semicolons", "long"])
def test_awkward_quoted_cells(cell):
    limit = csv.field_size_limit()
    assert read(f'x,note\n1,"{cell}."\n2,"{cell}."\n')["note"].tolist() == [f"{cell}."] * 2
    assert csv.field_size_limit() == limit


@pytest.mark.parametrize("block", [64, 2**22])
@pytest.mark.parametrize(("total", "rows"), [(45, 9), (46, 10)])
def test_totals_are_left_out_of_batches_too(monkeypatch, block, total, rows):
    monkeypatch.setattr(delimited, "_BLOCK_BYTES", block)
    text = "day,n\n" + "".join(f"2024-01-0{n},{n}\n" for n in range(1, 10)) + f"Total,{total}\n"
    assert sum(map(len, read_batches(io.StringIO(text), Reading()))) == rows == len(read(text))


@pytest.mark.parametrize("packing", [gzip, lzma], ids=["gzip", "xz"])
def test_a_packed_file_is_read_within_the_limit(monkeypatch, packing):
    content = packing.compress(b"x,y\n" + b"1,a\n" * 1000)
    assert read(content).row(999) == {"x": 1, "y": "a"}
    with pytest.raises(ft.FunctreeError, match="cannot unpack"):
        read(content[:-9])
    monkeypatch.setattr("functree.limits.FILE_BYTES", 1000)
    with pytest.raises(ft.FunctreeError, match="unpacked file is more than the limit"):
        read(content)


@pytest.mark.parametrize(
    ("second", "rows", "message"),
    [("kg,[m/s],", 3, "left out row 2, which gives units"), ("-,-,", 4, "if it gives units")],
)
def test_a_row_of_units_is_never_a_row_in_silence(second, rows, message):
    with pytest.warns(ft.FunctreeNotice, match=message):
        assert len(read(f"mass,speed,y\n{second}\n1,2,a\n3,4,b\n5,6,a\n")["mass"]) == rows


@pytest.mark.parametrize("padding", range(0, 64, 8))
def test_a_late_cell_of_many_lines_stays_whole_wherever_the_blocks_end(monkeypatch, padding):
    monkeypatch.setattr(delimited, "_BLOCK_BYTES", 64)
    cell = "p, q\n" * 6 + "r, s"
    table = read("n,note\n" + "1,a\n" * (250 + padding // 4) + f'2,"{cell}"\n3,b\n')
    assert table["note"][-3:].tolist() == ["a", cell, "b"]
