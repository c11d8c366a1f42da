"""A sheet's cells as columns. Numbers keep their values, whatever marks the options speak of."""

from __future__ import annotations

import datetime as dt
from collections.abc import Sequence
from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa

from functree.data.arrow import arrow_texts, blanked
from functree.data.files.cells import Cells
from functree.data.files.layout import Row, layout_of
from functree.data.files.lines import SAMPLE_LINES
from functree.data.files.numerals import decimal_mark, shown_marks
from functree.data.files.options import Habits, Reading
from functree.data.forms import clock_text

# A sheet has no delimiter. As between tabs, points are the rule, and a comma needs evidence.
_LIKE_TABS = "\t"


def sheet_columns(rows: list[list[Any]], reading: Reading) -> list[Cells]:
    """The table among a sheet's rows, of which those with nothing in them are empty lists."""
    skipped = reading.skip_rows or 0
    numbers = [i for i, row in enumerate(rows, 1) if row and i > skipped]
    spelt = (Row(i, i, list(map(_spelt, rows[i - 1]))) for i in numbers)
    head = islice((row for row in spelt if "".join(row.cells).strip()), SAMPLE_LINES)
    layout = layout_of(list(head), Row(skipped, skipped, []), reading)
    numbers = [i for i in numbers if i >= layout.first_row]
    body = [rows[i - 1] for i in numbers]
    texts = [[x if isinstance(x, str) else "" for x in row] for row in body[:SAMPLE_LINES]]
    marks = shown_marks(layout.names, texts)
    habits = Habits(reading, reading.decimal or decimal_mark(marks, _LIKE_TABS), _LIKE_TABS, marks)
    places = np.array(numbers, np.intp)
    return [
        _column(name, [row[index] for row in body], places, habits)
        for index, name in enumerate(layout.names)
    ]


def _column(name: str, cells: Sequence[Any], rows: Any, habits: Habits) -> Cells:
    types, stored = set(map(type, cells)), None
    if types & {int, float}:
        stored = np.array([x if type(x) in (int, float) else np.nan for x in cells], np.float64)
    text = pa.chunked_array([arrow_texts(list(map(_spelt, cells)))])
    timed = bool(types & {dt.time, dt.timedelta})
    return Cells(name, blanked(text, ("", *habits.reading.missing)), rows, habits, stored, timed)


def _spelt(cell: Any) -> str:
    """A cell as text. That of a date or a time can be read back in only one way."""
    match cell:
        case bool():
            return "TRUE" if cell else "FALSE"
        case float() if cell.is_integer() and abs(cell) < 1e16:
            return str(int(cell))
        case dt.timedelta():
            return clock_text(repr(cell.total_seconds()).removesuffix(".0"), "hh:mm:ss")
        case _:
            return str(getattr(cell, "value", cell))  # An error, such as #DIV/0!, has a value.
