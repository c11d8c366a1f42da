"""Tables in memory, as training sees them."""

import datetime as dt
import zlib

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import functree as ft
from functree.data.training import training_data

COLUMNS = {
    "size": [1.5, None, 3.25, 4.0],
    "count": [1, 2, None, 4],
    "colour": ["red", "", None, "blue"],
    "ripe": [True, None, False, True],
    "picked": [dt.datetime(1970, 1, 3), None, dt.datetime(1969, 12, 31), dt.datetime(1970, 1, 1)],
    "kind": ["b", "a", "b", "a"],
}
MATRIX = [
    [1.5, 1, 1, 1, 2],
    [np.nan, 2, *[np.nan] * 3],
    [3.25, np.nan, np.nan, 0, -1],
    [4, 4, 0, 1, 0],
]
TABLES = {
    "mapping": dict,
    "records": lambda c: [dict(zip(c, row, strict=True)) for row in zip(*c.values(), strict=True)],
    "Table": ft.Table,
    "pandas": pd.DataFrame,
    "objects": lambda c: pd.DataFrame(c, dtype=object),
    "nullable": lambda c: pd.DataFrame(c).convert_dtypes(),
    "arrow-backed": lambda c: pd.DataFrame(c).convert_dtypes(dtype_backend="pyarrow"),
    "categorical": lambda c: pd.DataFrame(c).astype(
        {"colour": pd.CategoricalDtype(["red", "unused", "", "blue"]), "kind": "category"}
    ),
    "polars": pl.DataFrame,
    "polars categorical": lambda c: pl.DataFrame(c).cast(
        {"colour": pl.Categorical, "picked": pl.Date}
    ),
    "arrow": pa.table,
    "arrow slices": lambda c: pa.concat_tables([pa.table(c)[:1], pa.table(c)[1:]]),
    "arrow offset": lambda c: pa.table({k: v[1:] + v for k, v in c.items()})[3:],
}


@pytest.mark.parametrize("make", TABLES.values(), ids=TABLES)
def test_every_kind_of_table_gives_the_same_data(make):
    data = training_data(make(COLUMNS), "kind")
    assert data.features == (
        ft.Feature("size"),
        ft.Feature("count"),
        ft.Feature("colour", "category", ("blue", "red")),
        ft.Feature("ripe", "category", (False, True)),
        ft.Feature("picked", "date", unit="D", epoch="1970-01-01"),
    )
    np.testing.assert_array_equal(data.values, MATRIX)
    assert (data.values.dtype, data.values.flags.f_contiguous) == (np.float32, True)
    assert (data.target, data.classes, data.targets.tolist()) == ("kind", ("a", "b"), [1, 0, 1, 0])


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("order", "CF")
def test_a_float_array_is_not_copied(dtype, order):
    X = np.eye(3, dtype=dtype, order=order)
    assert training_data(X, np.array([0, 1, 1])).values is X


def test_values_that_float32_would_change_stay_float64():
    assert training_data({"x": [0.1, 0.2]}, [0, 1]).values.tolist() == [[0.1], [0.2]]
    assert training_data(np.array([[2**24], [2**24 + 1]]), [0, 1]).values[1, 0] == 2**24 + 1


@pytest.mark.parametrize(
    ("y", "classes", "label_type"),
    [
        (["b", "a", "B"], ("B", "a", "b"), "str"),
        (np.array(["b", "a", "a"]), ("a", "b"), "str"),
        ([True, False, True], (False, True), "bool"),
        (np.array([7, 2, 7], np.uint8), (2, 7), "uint8"),
        (np.array([-1, 1, 1], np.int32), (-1, 1), "int32"),
        ([2**60, 2**60 + 1, 0], (0, 2**60, 2**60 + 1), "int64"),
        (np.array([0, 1, 1], np.float32), (0.0, 1.0), "float32"),
        (pd.Series([3, 1, 1], dtype="Int16"), (1, 3), "int16"),
        (np.array([[0], [1], [1]]), (0, 1), "int64"),
        ([0.5, 1, 2], (), "float64"),
    ],
)
def test_the_target_decides_the_task_and_keeps_its_type(y, classes, label_type):
    data = training_data(np.eye(3), y)
    assert (repr(data.classes), data.label_type) == (repr(classes), label_type)


def test_whole_numbers_classify_up_to_twenty_and_consecutive_codes_ask():
    X = np.zeros((26, 1))
    assert len(training_data(X, np.arange(26) % 20).classes) == 20
    assert training_data(X, np.arange(26) * 2).classes == ()
    with pytest.raises(ft.FunctreeError, match=r"from 0 to 25.*task="):
        training_data(X, np.arange(26))
    assert len(training_data(X, np.arange(26), task="classification").classes) == 26


@pytest.mark.parametrize(
    "y", [np.arange(50_000), np.arange(100) / 7, [f"id{i}" for i in range(2000)]]
)
def test_an_identifier_or_an_amount_is_refused_as_classes(y):
    with pytest.raises(ft.FunctreeError, match="too many to be classes"):
        training_data(np.zeros((len(y), 1)), y, task="classification")


def test_rows_with_no_target_are_left_out_and_counted():
    with pytest.warns(ft.FunctreeNotice, match="left out 2 rows with no 'y'") as caught:
        data = training_data({"c": list("pqrs")}, ["a", None, "", "b"], weights=[1, 2, 3, 0])
    assert caught[0].filename == __file__
    assert data.features[0].categories == ("p", "s")
    assert (data.weights.tolist(), data.kept.tolist()) == ([1, 0], [0, 3])


def test_a_column_given_as_the_target_is_not_learned_from():
    frame = pd.DataFrame({"x": [1.0, 2.0], "y": [0.0, 1.0]})
    with pytest.warns(ft.FunctreeNotice, match="the target itself"):
        assert [f.name for f in training_data(frame, frame["y"]).features] == ["x"]
    other = training_data(frame, [0, 1])
    assert ([f.name for f in other.features], other.target) == (["x", "y"], "y_")


def test_columns_are_chosen_by_name():
    table = {"zip": [9, 1], "junk": [object(), []], "w": [2, 3], "y": [0, 1]}
    data = training_data(table, "y", categorical="zip", ignore=["junk", "w"], weights="w")
    assert data.features == (ft.Feature("zip", "category", (1, 9)),)
    assert data.weights.tolist() == [2, 3]


def test_ignoring_an_unnamed_column_keeps_the_others_in_place():
    rows = [["ann", 5, 1.0], ["bob", 6, 2.0]]
    model = ft.fit(rows, ["p", "q"], ft.CART(), ignore=[0, 1])
    assert model.tree.test == ft.Threshold(2, 1.5)
    assert ft.predict(model, [["eve", 6, 1.0]]).tolist() == ["p"]


@pytest.mark.parametrize(
    ("moments", "unit", "numbers"),
    [
        (["1970-01-02", "1970-01-02T00:00:01"], "s", [86400, 86401]),
        (["1970-01-01", "1970-01-01T00:00:00.002"], "ms", [0, 2]),
        (["1970-01-01", "1970-01-01T00:00:00.000002"], "us", [0, 2]),
    ],
)
def test_dates_count_the_largest_unit_that_loses_nothing(moments, unit, numbers):
    data = training_data({"t": np.array(moments, "datetime64[ns]")}, [0, 1])
    assert (data.features[0].unit, data.values[:, 0].tolist()) == (unit, numbers)


def test_times_with_a_zone_are_taken_in_utc():
    times = pd.Series(pd.to_datetime(["1970-01-01T02:00:05+02:00"]))
    for column in (times, times.tolist(), pa.array(times)):
        assert training_data({"t": column}, [0]).values.tolist() == [[5]]


@pytest.mark.parametrize(
    ("X", "y", "options", "message"),
    [
        ([[1], [2]], [0, 1], {"weights": [1, -1]}, "weight of row 1 is -1"),
        ([[1], [2]], [0, 1], {"weights": [np.nan, 1]}, "weight of row 0 is nan"),
        ([[1], [2]], [0, 1], {"weights": [0, 0]}, "all zero"),
        ([[1], [2]], [0, 1], {"weights": [1]}, "weights has 1 values, but X has 2 rows"),
        ([[1], [2]], [0], {}, "y has 1 values, but X has 2 rows"),
        ([[1], [2]], [0.5, np.inf], {}, "is inf in row 1"),
        ([[1], [2]], ["a", "b"], {"task": "regression"}, "must be numbers, not text such as 'a'"),
        ([[1], [2]], [0, 1], {"task": "regresion"}, "did you mean 'regression'"),
        ([[1], [2]], [None, None], {}, "no row has a value"),
        ([[1], [2]], np.eye(2), {}, r"one value for each row; got shape \(2, 2\)"),
        ([[1], [2]], None, {}, "one value for each row; got None"),
        ([[1], [2]], [0, 1], {"max_categories": 1}, "2 or more"),
        ([[1, 2], [3]], [0, 1], {}, "row 1 has 1 values, but row 0 has 2"),
        ([1, 2], [0, 1], {}, "must be a table"),
        (np.zeros(2), [0, 1], {}, r"shape \(2,\)"),
        ("data.csv", "y", {}, "read_table"),
        (np.zeros((0, 2)), [], {}, "no rows"),
        (np.zeros((2, 0)), [0, 1], {}, "no columns"),
        (np.zeros((1, 100_001)), [0], {}, "more than the limit"),
        ({"a": [1, 2], "b": [1]}, [0, 1], {}, "'a' has 2, 'b' has 1"),
        ({"a": [1, "?"]}, [0, 1], {}, r"'a' mixes.*'\?' in row 1"),
        ({"a": [1j, 2j]}, [0, 1], {}, "not a number, text or a date"),
        ({"a": [[1], [2]]}, [0, 1], {}, "single values"),
        ({"size": [1], "y": [0]}, "y", {"ignore": ["sise"]}, "did you mean 'size'"),
        (pd.DataFrame([[1, 2]], columns=["a", "a"]), [0], {}, "2 columns are named 'a'"),
        (np.array([[2**53], [2**53 + 1]]), [0, 1], {}, "float64 cannot tell apart"),
        ([[2**53, 0.5], [2**53 + 1, 0.5]], [0, 1], {}, "float64 cannot tell apart"),
        ({"a": [2**70, 2**70 + 1]}, [0, 1], {}, "float64 cannot tell apart"),
        ({"a": pa.array([2**53, 2**53 + 1, None])}, [0, 1, 1], {}, "float64 cannot tell apart"),
    ],
)
def test_mistakes_are_named(X, y, options, message):
    with pytest.raises(ft.FunctreeError, match=message):
        training_data(X, y, **options)


def test_auto_leaves_out_identifiers_from_a_hundred_rows():
    table = ft.Table({"id": [f"r{i}" for i in range(100)], "x": range(100), "y": [0, 1] * 50})
    with pytest.warns(ft.FunctreeNotice, match="left out column 'id'"):
        assert ft.fit(table, "y").schema.names == ("x",)
    assert ft.fit(table, "y", categorical=["id"]).schema.names == ("id", "x")
    assert ft.fit(table.take(slice(99)), "y").schema.names == ("id", "x")
    assert ft.fit(table, "y", ft.CART()).schema.names == ("id", "x")


def test_max_categories_pools_the_rarest():
    data = training_data({"c": list("zzzbbcca")}, [0] * 8, max_categories=3)
    assert data.features == (ft.Feature("c", "category", ("b", "z"), pooled=("a", "c")),)
    assert data.values[:, 0].tolist() == [1, 1, 1, 0, 0, 2, 2, 2]


def test_hash_column_is_crc32_of_the_text():
    assert 0xCBF43926 % 1000 == 262  # The standard check value, of "123456789".
    assert ft.hash_column(["123456789", None, ""], 1000).tolist() == ["262", None, None]
    assert ft.hash_column([123456789.0, np.nan], 1000).tolist() == ["262", None]
    assert ft.hash_column(pd.Series(["é"]), 16)[0] == f"{zlib.crc32(bytes([0xC3, 0xA9])) % 16:02}"
    with pytest.raises(ft.FunctreeError, match="buckets"):
        ft.hash_column(["a"], 0)


@pytest.mark.parametrize("rows", [20, 21, 300, 2**17, 2**17 + 1])
def test_keys_are_the_ranks_of_the_values(rows):
    """The sizes stand on both sides of each change in the way of sorting."""
    random = np.random.default_rng(rows)
    columns = [
        random.normal(size=rows),
        random.integers(300, 305, rows),
        np.full(rows, 0.5),
        random.choice([np.inf, -np.inf, np.nan, -0.0, 0.0, 1e-45], rows),
        random.choice([-1, 1], rows) * 10.0 ** random.uniform(-44, 38, rows),
    ]
    X = np.column_stack(columns).astype(np.float32)
    for values, keys in zip(X.T, ft.dataset(X, np.arange(rows) % 2).keys.T, strict=True):
        ranks = np.unique(values, return_inverse=True)[1] + 1
        assert np.array_equal(keys, np.where(np.isnan(values), 0, ranks))
