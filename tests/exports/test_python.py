"""The Python export reads well, takes rows as people have them, and works at any size."""

import ast
import datetime as dt
import math
from unittest import mock

import numpy as np
import pandas as pd
import pytest
from hypothesis import given

import functree as ft
from functree.exporters import python
from functree.testing import models
from tests.exports.running import python_module
from tests.exports.samples import chain, classifier


def test_a_small_model_is_nested_ifs_in_the_user_s_names():
    X = {"bill length": [0.001, 0.002, 0.002, 0.002], "island": ["a", "a", "a", "b"]}
    source = python.python_source(ft.fit(X, [1.5, 20.5, 20.5, 21.5], ft.CART()))
    assert (
        """
def tree_0(x):
    if x['bill length'] <= number(0.0015):
        return 1.5
    else:
        if x['island'] == 'b':
            return 21.5
        else:
            return 20.5
"""
        in source
    )


@given(models())
def test_the_table_form_of_any_model_agrees(tmp_path, model):
    with mock.patch.object(python, "NESTED_SIZE", 0):
        ft.export(model, tmp_path / "m.py")
    assert "def tree_0" not in (tmp_path / "m.py").read_text()
    assert ft.verify(model, tmp_path / "m.py").ok


@pytest.mark.parametrize("depth", [python.NESTED_DEPTH, python.NESTED_DEPTH + 1])
def test_both_forms_parse_as_python_3_8(depth):
    source = python.python_source(chain(depth))
    assert ast.parse(source, feature_version=(3, 8))
    assert ("def tree_0" in source) == (depth == python.NESTED_DEPTH)


def test_the_widest_split_that_is_nested_compiles(tmp_path):
    cuts = range(python.NESTED_SIZE * 9 // 10)
    leaves = [ft.Leaf(ft.Stats(1, 0, float(x))) for x in range(len(cuts) + 1)]
    tree = ft.Split(ft.Ranges(0, cuts), leaves, 0, leaves[0].stats)
    module = python_module(ft.Model(ft.Schema([ft.Feature("x")]), [tree]), tmp_path)
    assert module["tree_0"]({"x": 500}) == 500


@pytest.mark.parametrize(
    "seen",
    [
        dt.date(2022, 1, 8),
        dt.datetime(2022, 1, 8, 23, 59),
        "2022-01-09",
        "2022-01-08T23:30:00-02:00",
        "2022-01-09T00:30:00Z",
        np.datetime64("2022-01-08T12", "ns"),
        pd.Timestamp("2022-01-09 00:30", tz="Europe/Paris"),
        19000,
        *[None, "", math.nan, np.float32("nan"), pd.NA, pd.NaT, np.datetime64("NaT")],
    ],
    ids=repr,
)
def test_cells_are_read_as_the_model_reads_them(tmp_path, seen):
    model = classifier()
    predict_proba = python_module(model, tmp_path)["predict_proba"]
    row = [np.float32(1), np.str_("red"), seen, np.int64(7), np.True_, 2]
    expected = ft.predict_proba(model, [row])[0].tolist()
    assert predict_proba(row) == expected
    assert predict_proba(pd.Series(row, model.schema.names).iloc[::-1]) == expected


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ([1, 2], "a row must hold 6 values"),
        ("abcdef", "a row must hold 6 values"),
        ({"length": 1}, "no column 'colour'"),
        (["long", *[None] * 5], "column 'length' cannot hold 'long'"),
        ([1, None, "soon", *[None] * 3], "column 'seen' cannot hold 'soon'"),
    ],
)
def test_a_bad_row_is_refused_by_name(tmp_path, row, message):
    with pytest.raises(ValueError, match=message):
        python_module(classifier(), tmp_path)["predict"](row)
