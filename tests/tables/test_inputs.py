"""Rows to predict, as a model's trees see them."""

import datetime as dt

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import functree as ft
from functree.data.inputs import input_matrix, input_row, user_value
from functree.data.labelled import labelled_matrix
from functree.testing import models, rows

SCHEMA = ft.Schema(
    (
        ft.Feature("size"),
        ft.Feature("colour", "category", ("blue", "red"), pooled=("pink",)),
        ft.Feature("picked", "date", unit="D", epoch="1970-01-01"),
    ),
    "kind",
    ("a", "b"),
)
NUMBERS = ft.Schema((ft.Feature("p"), ft.Feature("q")))
ROW = {"size": 1.5, "colour": "pink", "picked": dt.date(1970, 1, 3)}


def test_columns_match_by_name_and_others_are_not_looked_at():
    frame = pd.DataFrame([ROW | {"junk": [1]}]).iloc[:, ::-1]
    assert input_matrix(SCHEMA, frame).tolist() == [[1.5, 2, 2]]
    assert input_matrix(NUMBERS, pd.DataFrame({"q": [1.0], "p": [2.0]})).tolist() == [[2, 1]]


@pytest.mark.parametrize("row", [ROW, list(ROW.values()), pd.Series(ROW)[::-1]])
def test_a_row_is_a_mapping_or_a_sequence(row):
    assert input_row(SCHEMA, row) == [1.5, 2, 2]


@pytest.mark.parametrize("gap", [None, np.nan, "", pd.NA, pd.NaT, np.datetime64("NaT")])
def test_every_way_of_being_missing(gap):
    assert np.isnan(input_row(SCHEMA, [gap] * 3)).all()
    assert np.isnan(input_row(NUMBERS, [gap] * 2)).all()
    assert np.isnan(input_matrix(SCHEMA, [[gap] * 3])).all()


@pytest.mark.parametrize(
    "when",
    [
        2,
        "1970-01-03",
        "1970-01-04T01:00+02:00",
        dt.datetime(1970, 1, 3, 23),
        np.datetime64("1970-01-03", "ns"),
    ],
)
def test_every_way_of_giving_a_date(when):
    assert input_row(SCHEMA, [0, "red", when])[2] == 2
    assert input_matrix(SCHEMA, [[0, "red", when]])[0, 2] == 2
    assert input_matrix(SCHEMA, [[0, "red", when], [0, "red", 2.5]])[:, 2].tolist() == [2, 2.5]


def test_unseen_categories_are_missing_and_counted_in_one_notice():
    with pytest.warns(ft.FunctreeNotice, match=r"3 values.*'RED' in 'colour' \(2\)") as caught:
        matrix = input_matrix(SCHEMA, [[0, colour, 0] for colour in ("RED", "red", "RED", "tan")])
    assert len(caught) == 1
    np.testing.assert_array_equal(matrix[:, 1], [np.nan, 1, np.nan, np.nan])


@pytest.mark.parametrize(
    ("read", "given", "message"),
    [
        (input_matrix, {"p": [1], "Q": [2]}, "needs a column 'q'.*is it 'Q'"),
        (input_matrix, np.zeros((1, 3)), "X has 3 columns, but the model has 2 features"),
        (input_matrix, [[1, "3"], [2, "big"]], "row 1: column 'q' needs a number, but has 'big'"),
        (input_matrix, [[1, 3], [2, "big"]], "row 1: column 'q' needs a number"),
        (input_matrix, [1, 2], r"one row as \[row\]"),
        (input_row, {"p": 1}, "needs a column 'q'"),
        (input_row, [1], "the row has 1 values"),
        (input_row, np.zeros((2, 2)), "a row must be a sequence"),
        (input_row, "12", "a row must be a sequence"),
    ],
)
def test_mistakes_are_named(read, given, message):
    with pytest.raises(ft.FunctreeError, match=message):
        read(NUMBERS, given)


def test_labels_that_the_model_lacks_follow_its_classes():
    table = [ROW | {"kind": label} for label in ("b", "z", None, "c")]
    with pytest.warns(ft.FunctreeNotice, match="left out 1 row"):
        matrix, targets, extra = labelled_matrix(SCHEMA, table)
    assert (len(matrix), targets.tolist(), extra) == (3, [1, 3, 2], ("c", "z"))


@pytest.mark.filterwarnings("ignore::functree.FunctreeNotice")
@given(st.data())
def test_rows_and_tables_agree_and_user_value_inverts_them(data):
    model = data.draw(models())
    schema, table = model.schema, data.draw(st.lists(rows(model), min_size=1, max_size=4))
    matrix = input_matrix(schema, table)
    np.testing.assert_array_equal(matrix, [input_row(schema, row) for row in table])
    again = [list(map(user_value, schema.features, line)) for line in matrix.tolist()]
    np.testing.assert_array_equal(matrix, [input_row(schema, row) for row in again])
