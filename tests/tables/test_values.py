"""A value means one thing in a batch, in a row and in the Python export."""

import datetime as dt
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from attrs import evolve

import functree as ft
from functree.exporters.python import python_source
from tests.tables.reading import answers, fitted, read

pytestmark = pytest.mark.filterwarnings("error::functree.FunctreeNotice")

LABELS = list("abc")
MOMENTS = pd.Series(pd.to_datetime(["2024-01-01 00:00", "2024-02-01 10:30", "2024-03-01 00:00"]))
COLUMNS = {
    "intervals": pd.Series(pd.cut([1, 5, 9], [0, 3, 6, 10])),
    "times": MOMENTS,
    "fine times": MOMENTS + pd.to_timedelta([1, 1000, 1_000_000], "us"),
    "zoned": MOMENTS.dt.tz_localize("Asia/Tokyo"),
    "dates": MOMENTS.dt.date,
    "times of day": pd.Series([dt.time(1), dt.time(8, 30), dt.time(23, 0, 0, 5)]),
    "decimals": pd.Series([Decimal("1.10"), Decimal("2.50"), Decimal(3)]),
    "months": MOMENTS.dt.to_period("M"),
    "quarters": pd.Series(pd.period_range("2024Q1", periods=3, freq="Q")),
    "durations": pd.Series(pd.to_timedelta([1, 90, 86400], "s").as_unit("ns")),
    "mixed": pd.Series(pd.Categorical(["low", 2, 3.5])),
}


def exported(model):
    exec(python_source(model), names := {})
    return names["predict"]


def assert_all_agree(model, frame, labels):
    assert ft.predict(model, frame).tolist() == labels
    records, predict = frame.to_dict("records"), exported(model)
    assert ft.predict(model, records).tolist() == labels
    for rows in (records, [row for _, row in frame.iterrows()], list(map(list, frame.to_numpy()))):
        assert [ft.predict_one(model, row) for row in rows] == labels
        assert list(map(predict, rows)) == labels


@pytest.mark.parametrize("how", ["as it is", "categorical=", "a categorical type"])
@pytest.mark.parametrize("column", COLUMNS.values(), ids=COLUMNS)
def test_batches_rows_and_the_export_agree(column, how):
    frame = pd.DataFrame({"x": column.astype("category") if "type" in how else column})
    model = ft.fit(frame, LABELS, ft.CART(), categorical=["x"] * (how == "categorical="))
    assert_all_agree(model, frame, LABELS)
    assert_all_agree(model, frame.astype(object), LABELS)
    assert ft.predict(model, pd.DataFrame({"x": column})).tolist() == LABELS


@pytest.mark.parametrize("name", ["intervals", "times", "months", "decimals"])
def test_categories_that_are_the_text_of_such_values(name):
    frame = pd.DataFrame({"x": COLUMNS[name].astype("category")})
    model = ft.fit({"x": list(map(str, frame["x"]))}, LABELS, ft.CART())
    assert_all_agree(model, frame, LABELS)


def test_pandas_durations_match_their_text():
    column = COLUMNS["durations"].astype("category")
    model = ft.fit({"x": list(map(str, column))}, LABELS, ft.CART())
    assert ft.predict(model, {"x": column}).tolist() == LABELS
    assert [ft.predict_one(model, [x]) for x in column] == LABELS


@pytest.mark.parametrize("name", ["intervals", "times", "months", "decimals"])
def test_such_categories_are_found_in_the_frames_csv(name):
    frame = pd.DataFrame({"x": COLUMNS[name].astype("category"), "y": LABELS})
    assert answers(ft.fit(frame, "y", ft.CART()), frame.to_csv(index=False)) == LABELS


def test_unseen_values_may_join_the_pooled_ones():
    model = ft.fit({"x": list("pppqqr")}, list("aaabbb"), ft.CART(), max_categories=2)
    pooling = evolve(model.schema.features[0], pools_unseen=True)
    model = evolve(model, schema=evolve(model.schema, features=[pooling]))
    assert_all_agree(model, pd.DataFrame({"x": ["p", "new", "r", None]}), list("abba"))


@pytest.mark.parametrize(("own", "other"), [("zoned", "times"), ("times", "zoned")])
def test_times_must_have_a_zone_just_if_trainings_did(own, other):
    model = ft.fit({"x": COLUMNS[own]}, LABELS, ft.CART())
    frame = pd.DataFrame({"x": COLUMNS[other], "y": LABELS})
    for table in (frame, pa.table(frame), read(frame.to_csv(index=False)), frame.astype(str)):
        with pytest.raises(ft.FunctreeError, match=r"'x' needs .* zone, as in training"):
            ft.predict(model, table)
    with pytest.raises(ft.FunctreeError, match="zone, as in training"):
        ft.predict_one(model, [frame["x"][0]])
    with pytest.raises(ValueError, match="column 'x' cannot hold"):
        exported(model)([frame["x"][0]])
    with pytest.raises(ft.FunctreeError, match=r"mixes .*time with a zone"):
        ft.fit({"x": [COLUMNS[own][0], COLUMNS[other][1]]}, ["a", "b"])


def test_a_zoned_row_of_a_table_keeps_its_zone():
    table = read("x,y\n2024-01-01T10:00+02:00,a\n2024-01-01T09:00Z,b\n")
    model = ft.fit(table, "y", ft.CART())
    assert [ft.predict_one(model, table.row(i)) for i in (0, 1)] == ["a", "b"]


@pytest.mark.parametrize("spelling", [("True", "False"), ("TRUE", "false")])
def test_booleans_in_a_file_are_numbers_to_a_number_feature(spelling):
    model = ft.fit(pd.get_dummies(["red", "blue"]).astype(float), ["r", "b"], ft.CART())
    assert answers(model, "blue,red\n{1},{0}\n{0},{1}\n".format(*spelling)) == ["r", "b"]


@pytest.mark.parametrize("junk", ["text", [1, 2], dt.date(2024, 1, 1), ...])
def test_a_column_that_no_tree_tests_may_hold_anything_or_be_absent(junk):
    training = {"empty": [None] * 3, "same": ["k"] * 3, "x": [1, 2, 3]}
    model = ft.fit(training, LABELS, ft.CART())
    others = {} if junk is ... else {"empty": [junk] * 3, "same": [junk] * 3}
    frame = pd.DataFrame(others | {"x": [1, 2, 3]})
    rows = frame.to_dict("records")
    assert ft.predict(model, frame).tolist() == answers(model, frame.to_csv(index=False)) == LABELS
    assert (
        [ft.predict_one(model, row) for row in rows] == list(map(exported(model), rows)) == LABELS
    )
    assert ft.evaluate(model, frame.assign(y=LABELS)).accuracy == 1
    with pytest.raises(ft.FunctreeError, match="needs a column 'x'"):
        ft.predict(model, {"empty": [1], "same": ["k"]})


@pytest.mark.parametrize("dtype", [pl.Object, pl.Int128])
def test_polars_own_types_give_their_values(dtype):
    frame = pl.DataFrame([pl.Series("x", [1, 5, 9], dtype=dtype)])
    assert ft.fit(frame, LABELS, ft.CART()) == ft.fit({"x": [1, 5, 9]}, LABELS, ft.CART())
    with pytest.raises(ft.FunctreeError, match="column 'x' has <object"):
        ft.fit(pl.DataFrame([pl.Series("x", [object()], dtype=pl.Object)]), ["a"])


def test_integer_labels_are_labels_before_they_are_positions():
    frame = pd.DataFrame({1: [7, 8, 9], 2: [1, 2, 3], 3: [0, 0, 0]})
    model = ft.fit(frame, LABELS, ft.CART(), ignore=[1])
    assert model.schema.names == ("2", "3")
    assert ft.predict(model, frame[[3, 1, 2]]).tolist() == LABELS
    for row in (frame.loc[2, [3, 2]], {3: 0, 2: 3}):
        assert ft.predict_one(model, row) == exported(model)(row) == "c"
    assert ft.fit(frame, 1, ft.CART()).schema.names == ("2", "3")
    with pytest.warns(ft.FunctreeNotice, match="the target itself"):
        assert ft.fit(frame, frame[1], ft.CART()).schema.names == ("2", "3")
    with pytest.raises(ft.FunctreeError, match="no column '0'"):
        ft.fit(frame, LABELS, ignore=[0])


@pytest.mark.parametrize("order", [[0, 1], [1, 0]])
def test_labels_that_count_from_zero_may_come_in_any_order(order):
    frame = pd.DataFrame({0: [1, 2, 3], 1: [0, 0, 0]})
    model, other = ft.fit(frame[order], LABELS, ft.CART()), frame[order[::-1]]
    assert ft.predict(model, other).tolist() == LABELS
    for row in (other.loc[2], other.loc[2].to_dict()):
        assert ft.predict_one(model, row) == exported(model)(row) == "c"


def test_names_that_a_model_cannot_check_get_a_notice():
    model = ft.fit(np.array([[1.0, 0], [2, 0], [3, 0]]), LABELS, ft.CART())
    frame = pd.DataFrame({"age": [1.0, 2, 3], "size": 0.0})
    with pytest.warns(ft.FunctreeNotice, match="no names.*in the order given: age, size"):
        assert ft.predict(model, frame).tolist() == LABELS
    with pytest.warns(ft.FunctreeNotice, match="in the order given"):
        assert ft.predict_one(model, frame.loc[1]) == "b"


@pytest.mark.parametrize(
    ("y", "task"),
    [
        ([150_000 + 7_500 * n for n in range(15)], "regression"),
        ([41, 95, 120, 120, 230, 310, 480, 800], "regression"),
        ([100, 200, 300, 404, 500] * 3, "classification"),
        (list(range(15)), "classification"),
        ([10, 50, 90], "classification"),
    ],
)
def test_whole_numbers_that_are_far_apart_and_seldom_recur_are_amounts(y, task):
    for target in (y, np.array(y, float)):
        assert ft.fit(np.eye(len(y)), target, ft.CART()).schema.task == task


def test_labels_with_no_class_in_common_are_refused():
    model = fitted("x,y\n1,FALSE\n2,TRUE\n")
    for table in (read("x,y\n1,0\n2,1\n"), {"x": [1, 2], "y": [0, 1]}):
        with pytest.raises(ft.FunctreeError, match=r"0'?, '?1'?, but .* 'FALSE', 'TRUE'"):
            ft.evaluate(model, table)


@pytest.mark.parametrize(("unit", "size"), [("s", 1), ("ns", 10**9)])
def test_another_librarys_model_counts_a_durations_ticks(unit, size):
    model = ft.fit({"x": [size, 90 * size, 86400 * size]}, LABELS, ft.CART())
    model = evolve(model, schema=evolve(model.schema, ticks=True))
    frame = pd.DataFrame({"x": COLUMNS["durations"].dt.as_unit(unit)})
    assert_all_agree(model, frame, LABELS)
    assert ft.predict(model, pa.table(frame)).tolist() == LABELS
    assert ft.predict(model, {"x": list(frame["x"].to_numpy())}).tolist() == LABELS


def test_spaces_may_stand_for_a_names_underscores():
    model = ft.fit({"mean_radius": [1, 2, 3]}, LABELS, ft.CART())
    assert_all_agree(model, pd.DataFrame({"mean radius": [1, 2, 3]}), LABELS)


@pytest.mark.parametrize("cell", ["{} kg", "0{}:30", "2024-0{}", "2024-01-01T0{}:00+02:00"])
def test_a_saved_model_and_its_export_take_text_as_the_file_had_it(tmp_path, cell):
    cells = [cell.format(n) for n in (1, 5, 9)]
    model = fitted("x,y\n" + "".join(f"{x},{y}\n" for x, y in zip(cells, LABELS, strict=True)))
    ft.save(model, tmp_path / "m.json")
    assert_all_agree(ft.load(tmp_path / "m.json"), pd.DataFrame({"x": cells}), LABELS)
    ft.export(model, tmp_path / "m.py")
    assert ft.verify(model, tmp_path / "m.py")
