"""Reading a table from CSV, other delimited text, a workbook or Parquet."""

from __future__ import annotations

from collections.abc import Generator, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from pathlib import Path
from typing import Literal

import numpy as np
import pyarrow as pa

from functree import limits
from functree.data.files.cells import Cells
from functree.data.files.coded import read_coded
from functree.data.files.delimited import Block, blocks
from functree.data.files.layout import find_layout
from functree.data.files.lines import detected_delimiter, head_lines, split_lines
from functree.data.files.numerals import decimal_mark, shown_marks
from functree.data.files.options import Habits, Reading
from functree.data.files.sheets import sheet_columns
from functree.data.files.sources import Source, as_csv, as_utf8, on_disk
from functree.data.files.tidying import tidied, without_totals
from functree.data.files.workbooks import workbook_rows
from functree.data.table import Table
from functree.errors import FunctreeError, Option

_PARQUET = b"PAR1"
_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_THREADED_CELLS = 200_000


def read_table(
    source: Source,
    *,
    encoding: str | None = None,
    delimiter: str | None = None,
    sheet: str | int | None = None,
    header: bool | None = None,
    skip_rows: int | None = None,
    missing: Iterable[str] | str = (),
    decimal: str | None = None,
    day_first: bool | None = None,
    case: Literal["merge", "keep"] | None = None,
    format: Literal["coded"] | None = None,
) -> Table:
    """Read a path, an open file, or "-" for standard input. Options override what is detected.

    A column's cells are judged when it is used: by their look in training, and as the model's
    feature in prediction. So a bad cell is reported then, and not at all in an unused column.

    >>> import io
    >>> read_table(io.StringIO("size;zip\\n1,5;01234\\n?;01235\\n")).row(0)
    {'size': 1.5, 'zip': '01234'}
    """
    reading = Reading(
        encoding=encoding,
        delimiter=delimiter,
        sheet=sheet,
        header=header,
        skip_rows=skip_rows,
        missing=missing,
        decimal=decimal,
        day_first=day_first,
        case=case,
        format=format,
    )
    return read_whole(source, reading)


def read_whole(source: Source, reading: Reading) -> Table:
    (table,) = _tables(source, reading, whole=True)
    _parse_columns(table)
    return tidied(table)


def read_batches(source: Source, reading: Reading) -> Generator[Table, None, None]:
    """A file of any size as one table after another, and at least one."""
    return _tables(source, reading, whole=False)


def _tables(source: Source, reading: Reading, whole: bool) -> Generator[Table, None, None]:
    with on_disk(source) as (path, folder):
        if whole:
            limits.require_at_most(
                path.stat().st_size, limits.FILE_BYTES, "bytes in a table's file"
            )
        with path.open("rb") as stream:
            magic = stream.read(4)
        if magic in _WORKBOOKS:
            table = _table(sheet_columns(workbook_rows(path, reading.sheet), reading), reading)
            yield from without_totals(lambda: iter([table]))
        elif reading.sheet is not None:
            raise FunctreeError(Option("sheet"), " is for workbooks, and this file is not one")
        elif magic == _PARQUET:
            from functree.data.files.parquet import parquet_tables

            yield from parquet_tables(path, reading.missing, whole)
        elif reading.format == "coded":
            yield read_coded(as_utf8(path, reading.encoding, folder))
        else:
            yield from _text_tables(as_utf8(path, reading.encoding, folder), reading, whole, folder)


def _text_tables(path: Path, reading: Reading, whole: bool, folder: Path) -> Iterator[Table]:
    lines = head_lines(path, reading.skip_rows)
    delimiter = found = reading.delimiter or detected_delimiter(
        lines[reading.skip_rows or 0 :], has_header=reading.header is not False
    )
    if found == " " or any(f'{found} "' in line for line in lines):
        delimiter = "\t" if found == " " else found
        with path.open(encoding="utf-8-sig", errors="surrogateescape", newline="") as text:
            path = as_csv(split_lines(text, found), folder / "unpadded", delimiter)
        lines = head_lines(path, reading.skip_rows)
    layout = find_layout(lines, delimiter, reading)
    marks = shown_marks(layout.names, layout.sample)
    habits = Habits(reading, reading.decimal or decimal_mark(marks, delimiter), delimiter, marks)

    def batches() -> Iterator[Table]:
        parsed = blocks(path, layout, delimiter, reading.missing, whole)
        yield _text_table(list(parsed if whole else islice(parsed, 1)), layout.names, habits)
        yield from (_text_table([block], layout.names, habits) for block in parsed)

    return without_totals(batches)


def _text_table(parts: list[Block], names: tuple[str, ...], habits: Habits) -> Table:
    rows = np.concatenate([np.empty(0, np.intp), *(part.rows for part in parts)])
    texts = [
        pa.chunked_array([part.cells.column(i) for part in parts], pa.string())
        for i in range(len(names))
    ]
    columns = [Cells(name, text, rows, habits) for name, text in zip(names, texts, strict=True)]
    return _table(columns, habits.reading)


def _table(columns: list[Cells], reading: Reading) -> Table:
    named, by_name = reading.header is not False, {column.name: column for column in columns}
    return Table(by_name, named=named, from_file=True, missing=reading.missing)


def _parse_columns(table: Table) -> None:
    """Do the bulk of the typing now, which Arrow does without the interpreter's lock."""

    def parse(column: object) -> object:
        return isinstance(column, Cells) and (column.quick or column.raw)

    if len(table) * len(table.columns) >= _THREADED_CELLS:
        with ThreadPoolExecutor(pa.cpu_count()) as pool:
            list(pool.map(parse, table.columns.values()))
