"""Files as people save them give the clean file's model, or an error that names the cause."""

import csv
import datetime as dt
import io
import re
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import functree as ft
from functree.data.files import delimited
from functree.data.files.options import Reading
from functree.data.files.read import read_batches
from tests.support import PENGUINS
from tests.tables.reading import read, workbook

pytestmark = pytest.mark.filterwarnings("ignore::functree.FunctreeNotice")

CLEAN = """town,joined,spend,visits,plan
Besançon,2023-01-05,1234.5,3,gold
Málaga,2023-02-17,88.25,12,basic
Köln,2023-11-30,20450.75,7,gold
São Paulo,2024-03-02,15.5,,basic
Köln,2024-12-25,-0.5,1,trial
"""
ROWS = list(csv.reader(io.StringIO(CLEAN)))


def column(*cells, **options):
    """The values of a column beside another, in a file with semicolons."""
    text = "x;y\n" + "".join(f"{cell};k\n" for cell in cells)
    return [None if x != x else x for x in read(text, **options)["x"].tolist()]


def written(rows=ROWS, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(rows)
    return text.getvalue()


def dated(spelling):
    return written(
        [ROWS[0]]
        + [[r[0], dt.date.fromisoformat(r[1]).strftime(spelling), *r[2:]] for r in ROWS[1:]]
    )


def clean_frame():
    return pd.read_csv(io.StringIO(CLEAN), parse_dates=["joined"])


TYPED_ROWS = [ROWS[0], *clean_frame().itertuples(index=False)]
SAVED = {
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "thousands points": CLEAN.replace(",", ";").replace(".", ",").replace("1234", "1.234"),
    "thousands commas": CLEAN.replace("1234.5", '"1,234.5"'),
    "currency": re.sub(r"(\d+\.\d+)", r"$\1", CLEAN),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "spaces": written(delimiter=" ").replace("  ", " ? ").replace(" 2", "    2"),
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "no last newline": CLEAN.strip(),
    "BOM": CLEAN.encode("utf-8-sig"),
    "UTF-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "UTF-16 without BOM": CLEAN.encode("utf-16-le"),
    "cp1252": CLEAN.encode("cp1252"),
    "split accents": CLEAN.replace("ö", "o\u0308", 1),
    "all quoted": written(quoting=csv.QUOTE_ALL),
    "padded quotes": written(quoting=csv.QUOTE_ALL).replace(",", ", "),
    "padded cells": CLEAN.replace(",", " , ").replace("\n", "\xa0\n"),
    "titles": "Members, by town\nExported today\n\n" + CLEAN,
    "titles with delimiters": "Members,,,,\n,,,,\n" + CLEAN,
    "export details": "Exported:,today,noon\nBy:,me\n" + CLEAN,
    "groups above the header": "Who,,How much,,What\n" + CLEAN,
    "a separator line": "sep=;\n" + CLEAN.replace(",", ";"),
    "blank rows": "\n" + CLEAN.replace("gold\n", "gold\n\n  \n") + ",,,,\n\n",
    "trailing column": CLEAN.replace("\n", ",\n"),
    "trailing delimiter on rows": CLEAN.replace("\n", ",\n").replace("plan,", "plan"),
    "totals": CLEAN + "Total,,21788.5,23,gold\n",
    "row numbers": clean_frame().to_csv(),
    "question mark": CLEAN.replace(",,", ",?,"),
    "NA": CLEAN.replace(",,", ",NA,"),
    "N/A": CLEAN.replace(",,", ", N/A ,"),
    **{
        x: dated(x)
        for x in (
            "%d/%m/%Y",
            "%m/%d/%y",
            "%d.%m.%Y",
            "%Y/%m/%d",
            "%d-%b-%y",
            "%B %d, %Y",
            "%m/%d/%Y 12:00 AM",
        )
    },
    "xlsx": workbook(data=TYPED_ROWS),
    "xlsx with a title": workbook(data=[["Members"], [], *TYPED_ROWS]),
    "Parquet": clean_frame().set_index(pd.Index([4, 9, 2, 0, 1])).to_parquet(),
}


@pytest.mark.parametrize("content", SAVED.values(), ids=SAVED)
def test_the_usual_ways_of_saving_give_the_clean_files_model_and_answers(content):
    clean = ft.fit(clean_frame(), "plan", ft.CART())
    table = read(content)
    assert ft.fit(table, "plan", ft.CART()) == clean
    np.testing.assert_array_equal(table["spend"], clean_frame()["spend"])
    np.testing.assert_array_equal(table["joined"], clean_frame()["joined"])
    assert ft.predict(clean, table).tolist() == [row[-1] for row in ROWS[1:]]


def test_penguins_read_as_pandas_reads_them():
    ours, theirs = ft.read_table(PENGUINS), pd.read_csv(PENGUINS)
    assert ft.fit(ours, "species", ft.CART()) == ft.fit(theirs, "species", ft.CART())


def test_an_encoding_that_is_not_unicode_is_named_and_can_be_set():
    text = "城市,温度\n北京,1\n上海,2\n广州,3\n"
    with pytest.warns(ft.FunctreeNotice, match="gb18030.*encoding="):
        assert read(text.encode("gb18030"))["城市"].tolist() == ["北京", "上海", "广州"]
    assert read("a,b\nŁódź,1\n".encode("cp1250"), encoding="cp1250")["a"][0] == "Łódź"


def test_an_accent_far_into_the_file_still_decides_the_encoding():
    assert (
        read(("a,b\n" + "plain,1\n" * 200_000 + "crème,2\n").encode("cp1252"))["a"][-1] == "crème"
    )


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("titles", "skipped 2 rows above the table"),
        ("blank rows", "skipped 1 empty row below"),
        ("totals", "left out row 7, which holds totals"),
        ("row numbers", "left out the first column"),
    ],
)
def test_nothing_is_left_out_in_silence(name, message):
    with pytest.warns(ft.FunctreeNotice, match=message):
        read(SAVED[name])


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["US", "NA", "DE", ""], ["US", "NA", "DE", None]),
        (["None", "Some", "?"], ["None", "Some", "?"]),
        (["+", "-"], ["+", "-"]),
        (["01234", "01235", "10115"], ["01234", "01235", "10115"]),
        (["10115"] * 100 + ["01234"], ["10115"] * 100 + ["01234"]),
        (["1"] * 100 + ["2.5"], [1] * 100 + [2.5]),
        (["0", "1", "2", "3+", "3+"], ["0", "1", "2", "3+", "3+"]),
        (["0x1A", "0x2B"], ["0x1A", "0x2B"]),
        (["1.2.10", "1.2.11"], ["1.2.10", "1.2.11"]),
        (["'t Hart", "Smit", "Cole Jr'"], ["'t Hart", "Smit", "Cole Jr'"]),
        (['5" pipe', "rod", '6" pipe'], ['5" pipe', "rod", '6" pipe']),
        (['"two\nlines"', '"a; ""b"""'], ["two\nlines", 'a; "b"']),
        (["1", "?", "NA", "N/A", "", "-inf"], [1, None, None, None, None, -np.inf]),
        (["1.5"] * 100 + ["n/a", " 2 "], [1.5] * 100 + [None, 2]),
        (["12,5%", "−3%"], [0.125, -0.03]),
        (["1.234", "2,5"], [1234, 2.5]),
        (["1.234", "2.5"], [1.234, 2.5]),
        (["1 234", "5"], [1234, 5]),
        ([2**60 + 1, 2**60], [2**60 + 1, 2**60]),
        (["2024-01-31T10:00:00+02:00"], [dt.datetime(2024, 1, 31, 8)]),
        (["31/1/24 1:05 pm", "NA"], [dt.datetime(2024, 1, 31, 13, 5), None]),
    ],
)
def test_a_column_is_typed_by_its_cells(cells, values):
    assert column(*cells) == values


@pytest.mark.parametrize(
    ("cells", "message", "options", "values"),
    [
        (
            ["1.5", "12..5"],
            "row 3, column 'x': '12..5' is not a number",
            {"missing": "12..5"},
            [1.5, None],
        ),
        (["1", "2", "three"], "row 4, column 'x': 'three'", {"missing": ["three"]}, [1, 2, None]),
        (["1.234", "5.678"], "row 2.*decimal=", {"decimal": ","}, [1234, 5678]),
        (["1,234", "5,678"], "row 2.*decimal=", {"decimal": ","}, [1.234, 5.678]),
        (
            ["01/01/2024", "01/02/2024"],
            "row 3.*day_first=",
            {"day_first": True},
            [dt.datetime(2024, 1, 1), dt.datetime(2024, 2, 1)],
        ),
        (
            ["Yes", "yes", "YES", "yes"],
            "'YES' .*'Yes' .*'yes' .*case=",
            {"case": "merge"},
            ["yes"] * 4,
        ),
        (["A", "a"], "case='keep'", {"case": "keep"}, ["A", "a"]),
    ],
)
def test_a_doubtful_column_is_refused_until_an_option_settles_it(cells, message, options, values):
    with pytest.raises(ft.FunctreeError, match=message):
        column(*cells)
    assert column(*cells, **options) == values


@pytest.mark.parametrize(("gap", "missing"), [("NA", True), (" NA ", True), ("", False)])
def test_na_among_words_is_missing_only_if_it_is_among_numbers_too(gap, missing):
    table = read(f"size,sex,country\n1,male,US\n{gap},NA,NA\n3,female,DE\n")
    assert (table["sex"][1], table["country"][1]) == (None if missing else "NA", "NA")


def test_one_column_settles_the_decimal_mark_of_another():
    assert read("a;b\n1.234;0,5\n5.678;1,5\n")["a"].tolist() == [1234, 5678]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (
            "a,b\n1,2\n\n \n3,4,5\n6,7\n",
            "row 5 has 3 cells instead of 2.*after the last column, 'b'",
        ),
        ("Title\n\na,b,c\n1,2,3\n4,5\n6,7,8\n", "row 5 has 2 cells instead of 3.*column 'c'"),
        ("a,b\n1,2,3\n4,5,6\n", "row 2 has 3 cells instead of 2"),
        ("a,b,c\n1,2\n4,5\n", "row 2 has 2 cells instead of 3"),
        ('a,b,c\n1,"x,2\n3,y",4\n5,z,6\n', "row 2, column 'b': a quote opens"),
        ('a,b\n1,x\n2,"y\n3,z\n', "row 3, column 'b': a quote opens"),
        ("a,b\n1,2\n \n\n3,4\n12..5,6\n", "row 6, column 'a'"),
        ("a,b\n13/01/2024,1\n01/13/2024,2\n", "is not a date"),
        ("a,b\n2024-01-30,1\n2024-01-31,1\n2024-02-30,2\n", "row 4, column 'a': '2024-02-30'"),
        ("a,b\n$1,1\n€2,2\n", r"mixes \$ and €"),
        ("a,a\n1,2\n", "2 columns are named 'a'"),
        ("5.1,3.5,setosa\n4.9,3.0,setosa\n", "looks like data.*header=False"),
        ("p,x,s\ne,x,s\np,b,y\n", "looks like data.*header=False"),
        ("", "empty"),
        (bytes(range(256)) * 4, "not text"),
        (b"PK\x03\x04 cut short", "as a workbook"),
        (b"\x1f\x8b\x08\x00", "gzip"),
        (b"PAR1 cut short", "as Parquet"),
        (workbook(first=ROWS, second=ROWS), "'first', 'second'.*sheet="),
        (
            workbook(data=[["a", "b"], [1, 1], [2, 1], ["#DIV/0!", 2]]),
            "row 4, column 'a': '#DIV/0!'",
        ),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) else "binary",
)
def test_a_broken_file_is_refused_by_row_and_column(content, message):
    with pytest.raises(ft.FunctreeError, match=message):
        dict(read(content))


def test_a_row_of_missing_values_is_a_row_but_a_blank_line_is_not():
    np.testing.assert_array_equal(read("a,b\n1,2\n\n,\n\n3,4\n\n")["a"], [1, np.nan, 3])
    np.testing.assert_array_equal(read('a\n1\n\n3\n""\n\n')["a"], [1, np.nan, 3, np.nan])


def test_a_sparse_header_or_one_column_of_names_is_not_a_title():
    assert read("a,,,y\n1,2,3,p\n4,5,6,q\n").names == ("a", "unnamed 2", "unnamed 3", "y")
    assert read("city\nNew York\nSan Jose\nEl Paso\nSan Diego\n")["city"][0] == "New York"


def test_a_stray_cell_in_the_far_corner_of_a_sheet_is_refused():
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["XFD1048576"] = "x"
    book.save(content := io.BytesIO())
    with pytest.raises(ft.FunctreeError, match="reaches XFD1048576"):
        read(content.getvalue())


def test_a_cell_merged_down_several_rows_belongs_to_each():
    book = openpyxl.Workbook()
    for row in (["Sales"], [], ["region", "n"], ["north", 1], [None, 2], [None, 3], ["south", 4]):
        book.active.append(row)
    for cells in ("A1:B2", "A4:A5", "A7:A9", "D20:D21"):
        book.active.merge_cells(cells)
    book.save(content := io.BytesIO())
    with pytest.warns(ft.FunctreeNotice) as notices:
        table = read(content.getvalue())
    assert [table.row(i)["region"] for i in range(len(table))] == ["north", "north", None, "south"]
    assert any("filled 1 cell from" in str(notice.message) for notice in notices)


def opendocument(rows_spanned):
    cell = '<table:table-cell office:value-type="string" {}><text:p>{}</text:p></table:table-cell>'
    span = f'table:number-rows-spanned="{rows_spanned}"'
    cells = [cell.format("", "region"), cell.format(span, "north"), cell.format("", "south")]
    rows = "".join(f"<table:table-row>{one}</table:table-row>" for one in cells)
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        archive.writestr("content.xml", f'<table:table table:name="a">{rows}</table:table>')
    return content.getvalue()


def test_an_opendocument_is_read_unless_it_has_cells_merged_down_rows():
    assert read(opendocument(1)).row(1) == {"region": "south"}
    with pytest.raises(ft.FunctreeError, match="save it as xlsx"):
        read(opendocument(12))


def test_options_say_what_the_file_does_not():
    assert read(workbook(a=ROWS, b=[["k"], ["v"]]), sheet="b").row(0) == {"k": "v"}
    assert read("x,2019,2020\na,1,2\n", header=True).names == ("x", "2019", "2020")
    assert read("by,me\na,b\n1,2\n", skip_rows=1).row(0) == {"a": 1, "b": 2}
    assert read("a:b\n1:2\n", delimiter=":").row(0) == {"a": 1, "b": 2}


def test_a_file_with_no_header_predicts_with_or_without_its_target():
    model = ft.fit(read("p,1,a\nq,9,a\n", header=False), "x0", ft.CART())
    for text in ("q,2,a\np,8,a\n", "2,a\n8,a\n"):
        assert ft.predict(model, read(text, header=False)).tolist() == ["p", "q"]


def test_a_file_is_read_by_the_models_schema():
    table = {"outlook": ["sunny", "rain", "rain"], "code": ["7", "7", "x"], "play": ["a", "b", "c"]}
    model = ft.fit(table, "play", ft.CART())
    shouted = read(" Code ,OUTLOOK,notes,Play\n7, SUNNY ,1,A\n7,Rain,12..5,b\n")
    assert ft.predict(model, shouted).tolist() == ["a", "b"]
    assert ft.evaluate(model, shouted).accuracy == 1


def test_case_is_forgiven_only_when_the_match_is_unique():
    model = ft.fit({"c": ["Ab", "aB"]}, [0, 1], ft.CART())
    assert ft.predict(model, read("c\nAb\naB\n")).tolist() == [0, 1]
    with pytest.warns(ft.FunctreeNotice, match="'AB'"):
        ft.predict(model, read("c\nAB\n"))


def test_a_file_matches_categories_that_are_not_text():
    model = ft.fit(
        {"zip": [1, 1, 2], "ok": [True, False, True]}, list("abc"), ft.CART(), categorical="zip"
    )
    assert ft.predict(model, read("zip,ok\n1,TRUE\n1.0,false\n2,True\n")).tolist() == list("abc")


def test_categorical_keeps_what_a_number_would_lose():
    table = read("v,n,y\n1.1,1,a\n1.10,12..5,b\n")
    features = ft.fit(table, "y", ft.CART(), categorical=["v", "n"]).schema.features
    assert [f.categories for f in features] == [("1.1", "1.10"), ("1", "12..5")]


def test_rows_with_no_target_are_left_out_and_counted():
    with pytest.warns(ft.FunctreeNotice, match="left out 2 rows with no 'y'"):
        model = ft.fit(read("x,y\n1,0\n2,\n3,NA\n4,1\n"), "y", ft.CART())
    assert (model.schema.classes, model.schema.label_type, model.tree.stats.weight) == (
        (0, 1),
        "int64",
        2,
    )


def test_a_file_of_many_blocks_reads_alike_on_threads(monkeypatch):
    monkeypatch.setattr(delimited, "_BLOCK_BYTES", 64)
    text = "n,note\n" + "".join(f'{n},"two\nlines"\n\n' for n in range(50))
    assert read(text)["n"].tolist() == list(range(50))
    with pytest.raises(ft.FunctreeError, match="row 102 has 1 cell"):
        read(text + "short\n")


def test_batches_keep_row_numbers_and_the_order_of_day_and_month(monkeypatch):
    monkeypatch.setattr(delimited, "_BLOCK_BYTES", 64)
    text = "d,n\n13/01/2024,1\n" + "01/02/2024,1\n \n" * 20 + "01/13/2024,1\n"
    *good, bad = read_batches(io.StringIO(text), Reading())
    assert len(good) > 2
    assert {table["d"][-1].item() for table in good} == {dt.datetime(2024, 2, 1)}
    with pytest.raises(ft.FunctreeError, match="row 43, column 'd'"):
        bad.columns["d"].read_as(ft.Feature("d", "date", unit="D"))


@given(
    st.lists(
        st.tuples(st.floats(allow_nan=False), st.text("ab'\",;|\t é", max_size=6)), min_size=1
    ),
    st.sampled_from(",;\t"),
)
def test_what_the_csv_module_writes_comes_back(rows, delimiter):
    rows = [(x, f"<{text}>") for x, text in rows]
    text = written([("x", "text"), *rows], delimiter=delimiter)
    table = read(text, decimal=".", case="keep")
    assert list(zip(table["x"].tolist(), table["text"], strict=True)) == rows


@given(st.text('a1,;. "\n\r\t-é/\0', max_size=40), st.sampled_from([None, True, False]))
def test_any_text_is_a_table_or_a_functree_error(text, header):
    try:
        table = read(text, header=header)
        lengths = {len(values) for values in dict(table).values()}
    except ft.FunctreeError:
        return
    assert lengths <= {len(table)}


CODED = "6 0\n3 0\n3 1\n0 0 2 0\n1 1 1 0\n2 1 0 1\n"


def test_the_coded_format():
    table = read(CODED, format="coded")
    assert {name: table[name].tolist() for name in table.names} == {
        "x0": [0, 1, 2],
        "x1": [0, 1, 1],
        "class": [2, 1, 0],
    }
    model = ft.fit(table, "class", ft.ID3())
    assert model.tree.test == ft.Categories(0, ((0,), (1,), (2,)))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CODED + "0 3 0\n", "line 7, column 'x1': '3' is not a code from 0 to 2"),
        (CODED + "0 -1 0\n", "'-1' is not a code"),
        (CODED + "0 1\n", "line 7 has 2 numbers"),
        ("6 0\n3 0\n", "no line marks the class"),
        ("a,b\n", "line 1 must give"),
    ],
)
def test_mistakes_in_the_coded_format(text, message):
    with pytest.raises(ft.FunctreeError, match=message):
        read(text, format="coded")
