"""Reading a table from CSV, other delimited text, a workbook or Parquet."""

from __future__ import annotations

from collections.abc import Generator, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Literal

import numpy as np
import pyarrow as pa

from functree import limits
from functree.data.files.cells import Cells, Habits
from functree.data.files.coded import read_coded
from functree.data.files.delimited import Block, blocks
from functree.data.files.layout import find_layout
from functree.data.files.lines import detected_delimiter, head_lines, split_lines
from functree.data.files.options import Reading
from functree.data.files.sources import Source, as_csv, as_utf8, on_disk
from functree.data.files.tidying import tidied
from functree.data.files.workbooks import workbook_rows
from functree.data.table import Table, as_table
from functree.errors import FunctreeError, Option

_GZIP = b"\x1f\x8b"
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
        if magic.startswith(_GZIP):
            raise FunctreeError("the file is compressed with gzip: unpack it, or pipe it in")
        if magic in _WORKBOOKS:
            path = as_csv(workbook_rows(path, reading.sheet), folder / "sheet")
            yield from _text_tables(path, ",", reading, whole, folder)
        elif reading.sheet is not None:
            raise FunctreeError(Option("sheet"), " is for workbooks, and this file is not one")
        elif magic == _PARQUET:
            yield from _parquet_tables(path, whole)
        elif reading.format == "coded":
            yield read_coded(as_utf8(path, reading.encoding, folder))
        else:
            path = as_utf8(path, reading.encoding, folder)
            yield from _text_tables(path, reading.delimiter, reading, whole, folder)


def _parquet_tables(path: Path, whole: bool) -> Iterator[Table]:
    import pyarrow.parquet

    try:
        with pyarrow.parquet.ParquetFile(path) as file:
            names = [x for x in file.schema_arrow.names if not x.startswith("__index_level_")]
            streamed = not whole and file.metadata.num_rows
            for batch in file.iter_batches(columns=names) if streamed else [file.read(names)]:
                yield Table(as_table(batch).columns, from_file=True)
    except (pa.ArrowException, OSError) as error:
        raise FunctreeError(f"cannot read the file as Parquet: {error}") from None


def _text_tables(
    path: Path, delimiter: str | None, reading: Reading, whole: bool, folder: Path
) -> Iterator[Table]:
    lines = head_lines(path, reading.skip_rows)
    delimiter = found = delimiter or detected_delimiter(lines[reading.skip_rows or 0 :])
    if found == " " or any(f'{found} "' in line for line in lines):
        delimiter = "\t" if found == " " else found
        with path.open(encoding="utf-8-sig", errors="surrogateescape", newline="") as text:
            path = as_csv(split_lines(text, found), folder / "unpadded", delimiter)
        lines = head_lines(path, reading.skip_rows)
    layout = find_layout(lines, delimiter, reading)
    habits = Habits(reading, layout.decimal, delimiter)
    parsed = blocks(path, layout, delimiter, reading.missing, whole)
    if whole:
        yield _table(list(parsed), layout.names, habits)
        return
    table = None
    for block in parsed:
        yield (table := _table([block], layout.names, habits))
    if table is None:
        yield _table([], layout.names, habits)


def _table(parts: list[Block], names: tuple[str, ...], habits: Habits) -> Table:
    rows = np.concatenate([np.empty(0, np.intp), *(part.rows for part in parts)])
    texts = [
        pa.chunked_array([part.cells.column(i) for part in parts], pa.string())
        for i in range(len(names))
    ]
    columns = {k: Cells(k, text, rows, habits) for k, text in zip(names, texts, strict=True)}
    return Table(columns, named=habits.reading.header is not False, from_file=True)


def _parse_columns(table: Table) -> None:
    """Do the bulk of the typing now, which Arrow does without the interpreter's lock."""

    def parse(column: object) -> object:
        return isinstance(column, Cells) and (column.quick or column.raw)

    if len(table) * len(table.columns) >= _THREADED_CELLS:
        with ThreadPoolExecutor(pa.cpu_count()) as pool:
            list(pool.map(parse, table.columns.values()))
