"""Units, debts, times and months are ordered, and are shown and taken as they were typed."""

import datetime as dt

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import functree as ft
from functree.data.forms import as_typed, clock_text
from functree.data.values import clock
from tests.tables.reading import answers, fitted, read, workbook

LABELS = ["low", "low", "high", "high"]


def column(cells):
    return "x,y\n" + "".join(f'"{x}",{y}\n' for x, y in zip(cells, LABELS * 9, strict=False))


def cut_text(model):
    x = model.tree.test.value
    return as_typed(model.schema.features[0], x, f"{x:.15g}")


@pytest.mark.parametrize(
    ("cells", "cut", "others"),
    [
        (["9 kg", "12 kg", "20kg", "1,100.5 kg"], "16 kg", ["15.5 kg", "17"]),
        (["-5°C", "0", "20°C", "21.5°C"], "10°C", ["3 °C", "30°C"]),
        (["3 m²", "4 m²", "10 m²", "11 m²"], "7 m²", ["5 m²", "100 m²"]),
        (["(100.00)", "($20.50)", "$10.50", "300.00"], "-5", ["$(6.00)", "(4)"]),
        (["7:00", "08:30", "09:00", "23:59"], "08:45", ["08:44", "08:45:01"]),
        (["12:10 AM", "11:00 am", "12:00 PM", "1:30 PM"], "11:30", ["9:00 AM", "9:00 PM"]),
        (["00:00:05", "08:30:10", "08:30:20", "100:00:00"], "08:30:15", ["08:30", "9:00:00"]),
        (["03:45", "29:00", "31:00", "1:02:03"], "30:00", ["08:30", "01:00:00"]),
        (["1:02.5", "1:03.0", "1:04.0", "2:00.0"], "01:03.5", ["1:03.4", "1:03.6"]),
        (["2023-11", "2024-03", "2024-04", "2025-01"], "2024-03", ["2024-02", "2024-05"]),
        (["Nov 2023", "March 2024", "04/2024", "Jan-2025"], "2024-03", ["2020-12", "2024-12"]),
        (
            [f"{dt.date(2024, 1, day):%A, %B %d, %Y}" for day in (1, 2, 8, 9)],
            "2024-01-05",
            ["Wed, 03 Jan 2024", "20240107"],
        ),
    ],
)
def test_a_column_in_a_file(cells, cut, others):
    model = fitted(column(cells))
    assert cut_text(model) == cut
    assert f"<= {cut}" in ft.to_text(model).replace("≤", "<=")
    assert answers(model, column(cells)) == LABELS
    assert answers(model, column(others)) == ["low", "high"]
    assert ft.predict_one(model, [cut]) == "low"


@pytest.mark.parametrize(
    "cells",
    [
        ["1st", "2nd", "3rd", "4th"],
        ["01A", "02A", "03A", "04A"],
        ["2010-11", "2011-12", "2012-13", "2013-14"],
        ["4:3", "16:10", "16:9", "5:4"],
    ],
)
def test_names_that_look_like_them_stay_categories(cells):
    assert fitted(column(cells)).schema.features[0].categories == tuple(sorted(cells))


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        ([f"{n} kg" for n in range(30)] + ["3 lb"], "row 32.*'3 lb' is not a number of kg"),
        (["12:30", "1:02:03"], "'12:30' could start with hours or with minutes"),
        (["3/25/55", "3/25/75"], "'3/25/55' has a two-digit year that could be 1955 or 2055"),
        (["25.03.48", "25.03.02"], "two-digit year that could be 1948 or 2048"),
        (["2024-01-01 10:00Z", "2024-01-02 10:00"], "row 3.*has no time zone"),
    ],
)
def test_what_could_mean_two_things_is_refused(cells, message):
    with pytest.raises(ft.FunctreeError, match=message):
        fitted(column(cells))


def test_mixed_units_are_categories_with_a_notice():
    with pytest.warns(ft.FunctreeNotice, match="as categories, since it mixes kg and lb"):
        assert fitted(column(["2 kg", "3 lb", "4 kg"])).schema.features[0].kind == "category"


def test_two_digit_years_may_cross_the_century_and_far_ones_are_named():
    years = read(column(["3/25/75", "3/25/99", "3/25/01"]))["x"].astype("datetime64[Y]")
    assert years.astype(str).tolist() == ["1975", "1999", "2001"]
    with pytest.warns(ft.FunctreeNotice, match="as 2068: .* if it is 1968"):
        read(column(["3/25/68"]))["x"]


@pytest.mark.parametrize(
    ("training", "cell"), [("{} kg", "5 lb"), ("0{}:30", "830"), ("2024-01-0{}", "19723")]
)
def test_another_unit_is_refused_at_prediction(training, cell):
    with pytest.raises(ft.FunctreeError, match=f"row 2, column 'x': '{cell}' is not a"):
        answers(fitted(column(map(training.format, (1, 2, 8, 9)))), column([cell]))


def test_a_number_in_a_typed_file_is_a_date_or_an_error():
    model = fitted(column(f"2024-01-0{day}" for day in (1, 2, 8, 9)))
    days = [20240101, 20240109]
    for content in (pd.DataFrame({"x": days}).to_parquet(), workbook(a=[["x"], *zip(days)])):
        assert answers(model, content) == ["low", "high"]
    with pytest.raises(ft.FunctreeError, match="needs a date"):
        answers(model, pd.DataFrame({"x": [1701011210300]}).to_parquet())


@pytest.mark.parametrize(
    ("times", "cut"),
    [
        ([dt.time(7), dt.time(8, 30), dt.time(9), dt.time(23)], "08:45"),
        ([dt.time(0, 3, 45), dt.time(0, 4), dt.time(0, 4, 30), dt.time(0, 50)], "04:15"),
        ([dt.timedelta(hours=hours, seconds=1) for hours in (1, 24, 26, 99)], "25:00:01"),
    ],
)
def test_cells_of_time(times, cut):
    content = workbook(data=[["x", "y"], *zip(times, LABELS, strict=True)])
    sheet, memory = fitted(content), ft.fit({"x": times}, LABELS, ft.CART())
    assert cut_text(sheet) == cut
    assert sheet.tree == memory.tree
    for model in (sheet, memory):
        assert answers(model, content) == ft.predict(model, {"x": times}).tolist() == LABELS
        assert [ft.predict_one(model, [time]) for time in times] == LABELS


def test_minutes_and_seconds_in_a_sheet(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["x", "y"])
    for row, (seconds, label) in enumerate(zip((5, 225, 235, 3000), LABELS, strict=True), 2):
        book.active.append([seconds / 86400, label])
        book.active.cell(row, 1).number_format = "mm:ss"
    book.save(path := tmp_path / "laps.xlsx")
    assert cut_text(fitted(path.read_bytes())) == "03:50"


@given(st.floats(-1e7, 1e7), st.sampled_from(["hh:mm", "hh:mm:ss", "mm:ss"]))
def test_a_time_reads_back_from_its_text(seconds, form):
    assert clock(clock_text(np.format_float_positional(seconds, trim="-"), form), form) == seconds
