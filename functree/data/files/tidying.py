"""What only the whole of a file can show: its totals, its filler, and what it means by NA."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import islice
from typing import TypeAlias

import numpy as np
from attrs import evolve

from functree.data.columns import Numbers
from functree.data.files.cells import Cells
from functree.data.files.layout import UNNAMED
from functree.data.notices import notice
from functree.data.table import Table
from functree.errors import FunctreeError

Columns: TypeAlias = list[Cells]

_TOTAL = re.compile(r"\s*(grand )?(totals?|totale|sum|summe|gesamt|somme):?\s*", re.IGNORECASE)


def tidied(table: Table) -> Table:
    if not (columns := _cells(table)) or not len(table):
        return table
    return _with(table, _without_filler(_with_markers_as_missing(columns), table.named))


def _cells(table: Table) -> Columns:
    return [column for column in table.columns.values() if isinstance(column, Cells)]


def _with(table: Table, columns: Columns) -> Table:
    return evolve(table, columns={column.name: column for column in columns})


def without_totals(batches: Callable[[], Iterator[Table]]) -> Iterator[Table]:
    """A file's batches, without a last row that says "Total" and adds up a column."""
    last, count = None, 0
    for table in batches():
        if last and table:
            count += 1
            yield last
        last = table or last or table
    assert last is not None
    columns = _cells(last)
    if len(last) and any(_TOTAL.fullmatch(x.text[-1].as_py() or "") for x in columns[:3]):
        earlier = islice(filter(len, batches()), count) if count else ()
        if (count or len(last) > 2) and _adds_up(columns, earlier):
            notice(f"left out row {columns[0].rows[-1]}, which holds totals")
            last = _with(last, [column.without_last_row() for column in columns])
    yield last


def _adds_up(columns: Columns, earlier: Iterable[Table]) -> bool:
    """Whether the last cell of some column is the sum of those above it."""
    totals, sums = {}, {}
    for index, column in enumerate(columns):
        with suppress(FunctreeError):
            amounts = column.amounts().astype(np.float64)
            totals[index], sums[index] = amounts[-1], np.nansum(amounts[:-1])
    for cells in map(_cells, earlier):
        for index in sums:
            with suppress(FunctreeError):
                sums[index] += np.nansum(cells[index].amounts())
    return any(total and np.isclose(sums[k], total, rtol=1e-3) for k, total in totals.items())


def _with_markers_as_missing(columns: Columns) -> Columns:
    """A file that writes NA or ? for a missing number, as R and Weka do, means the same in text."""
    found = [column.markers_among_words() for column in columns]
    markers = {x for x in set().union(*found) if any(c.has_among_numbers(x) for c in columns)}
    return [c.also_missing(own & markers) for c, own in zip(columns, found, strict=True)]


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
