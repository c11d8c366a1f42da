"""What only the whole of a file can show: its totals, its filler, and what it means by NA."""

from __future__ import annotations

import re
from contextlib import suppress
from typing import TypeAlias

import numpy as np
from attrs import evolve

from functree.data.columns import Numbers
from functree.data.files.cells import Cells
from functree.data.files.layout import UNNAMED
from functree.data.notices import notice
from functree.data.table import Table
from functree.errors import FunctreeError
from functree.schema import Feature

Columns: TypeAlias = list[Cells]

_TOTAL = re.compile(r"\s*(grand )?(totals?|totale|sum|summe|gesamt|somme):?\s*", re.IGNORECASE)


def tidied(table: Table) -> Table:
    columns = [column for column in table.columns.values() if isinstance(column, Cells)]
    if not columns or not len(table):
        return table
    columns = _without_filler(_with_na_as_missing(_without_totals(columns)), table.named)
    return evolve(table, columns={column.name: column for column in columns})


def _without_totals(columns: Columns) -> Columns:
    """Without a last row that says "Total" and adds up a column."""
    labels = (column.text[-1].as_py() or "" for column in columns[:3])
    if len(columns[0]) < 3 or not any(map(_TOTAL.fullmatch, labels)):
        return columns
    for column in columns:
        with suppress(FunctreeError):
            *amounts, last = column.read_as(Feature(column.name)).array()
            if last and np.isclose(np.nansum(amounts), last, rtol=1e-3):
                notice(f"left out row {column.rows[-1]}, which holds totals")
                return [evolve(c, text=c.text[:-1], rows=c.rows[:-1]) for c in columns]
    return columns


def _with_na_as_missing(columns: Columns) -> Columns:
    """A file that writes NA for a missing number, as R does, means the same by it among words."""
    wordy = set(filter(Cells.has_na_among_words, columns))
    if not wordy or not any(map(Cells.has_na_among_numbers, columns)):
        return columns
    reading = columns[0].habits.reading
    habits = evolve(columns[0].habits, reading=evolve(reading, missing=(*reading.missing, "NA")))
    return [evolve(column, habits=habits) if column in wordy else column for column in columns]


def _without_filler(columns: Columns, named: bool) -> Columns:
    """Without the columns that have no name, and hold nothing or only number the rows."""
    if columns[0].name.startswith(UNNAMED) and _numbers_rows(columns[0]):
        notice("left out the first column, which has no name and numbers the rows")
        columns = columns[1:]

    def is_filler(column: Cells) -> bool:
        nameless = column.name.startswith(UNNAMED) if named else column is columns[-1]
        return nameless and column.text.null_count == len(column)

    return [column for column in columns if not is_filler(column)]


def _numbers_rows(column: Cells) -> bool:
    if not isinstance(numbers := column.quick, Numbers) or numbers.gaps is not None:
        return False
    return numbers.values.dtype.kind == "i" and len(np.unique(numbers.values)) == len(column)
