"""The cells of a delimited file, parsed by Arrow and checked for lost or merged rows."""

from __future__ import annotations

import mmap
import re
from collections.abc import Generator, Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
from numpy.typing import NDArray

from functree.data.arrow import arrow_integers, flags, text_bytes
from functree.data.files.layout import Layout
from functree.data.files.lines import split_lines
from functree.data.notices import notice, plural
from functree.errors import FunctreeError, Option

_BLOCK_BYTES = 2**22


class Block(NamedTuple):
    """An Arrow record batch of text, and each row's number in the file."""

    cells: Any
    rows: NDArray[np.intp]


def blocks(
    path: Path, layout: Layout, delimiter: str, missing: tuple[str, ...], whole: bool
) -> Iterator[Block]:
    """The file's rows, a few megabytes at a time unless `whole`. Blank lines are not rows."""
    if (size := _data_end(path, delimiter) - layout.start) <= 0:
        return
    padding_lines: list[int] = []
    ragged: list[Any] = []

    def on_ragged(row: Any) -> str:
        if row.text.strip(f" \t{delimiter}"):
            ragged.append(row)
            return "error"
        padding_lines.append(row.number - 1 - len(padding_lines))
        return "skip"

    def batches(file: Any) -> Any:
        # Threads are quicker, but only on one does Arrow know the number of a faulty row.
        if whole and size > _BLOCK_BYTES and pa.cpu_count() > 1:
            with suppress(pa.ArrowInvalid):
                stream = file.get_stream(layout.start, size)
                return list(
                    pyarrow.csv.read_csv(stream, *_options(width, delimiter, missing)).to_batches()
                )
        stream = file.get_stream(layout.start, size)
        return pyarrow.csv.open_csv(stream, *_options(width, delimiter, missing, on_ragged))

    read, width = 0, len(layout.names)
    with pa.OSFile(bytes(path)) as file, closing(_blank_lines(path, layout, delimiter)) as blanks:
        try:
            for cells in batches(file):
                places = read + np.arange(len(cells))
                read += len(cells)
                if padding_lines:
                    places += np.searchsorted(padding_lines, places, "right")
                block = Block(cells, layout.first_row + places)
                _refuse_swallowed_rows(block, layout, delimiter)
                yield block if width == 1 else _without_blank_lines(block, blanks)
        except pa.ArrowInvalid as error:
            raise _parse_error(error, ragged, layout) from None


def _data_end(path: Path, delimiter: str) -> int:
    """Where the last row with anything in it ends. Spreadsheets leave empty ones below it."""
    mark, filler = delimiter.encode(), f" \t\r\n\x1a{delimiter}".encode()
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        end, piece = len(data), b""
        while end and not piece:
            start = max(0, end - 2**16)
            piece = data[start:end].rstrip(filler)
            end = start + len(piece)
        rest, *below = data[end:].splitlines() or [b""]
    if count := sum(mark in line for line in below):
        notice(f"skipped {plural(count, 'empty row')} below the table")
    return end + len(rest)


def _options(
    width: int, delimiter: str, missing: tuple[str, ...], on_ragged: Any = None
) -> tuple[Any, Any, Any]:
    names = list(map(str, range(width)))
    return (
        pyarrow.csv.ReadOptions(
            column_names=names, use_threads=not on_ragged, block_size=_BLOCK_BYTES
        ),
        pyarrow.csv.ParseOptions(
            delimiter=delimiter,
            newlines_in_values=True,  # Quicker without, but a cut in such a cell goes unnoticed.
            ignore_empty_lines=False,
            invalid_row_handler=on_ragged,
        ),
        pyarrow.csv.ConvertOptions(
            column_types=dict.fromkeys(names, pa.string()),
            null_values=["", *missing],
            strings_can_be_null=True,
        ),
    )


def _parse_error(error: Exception, ragged: list[Any], layout: Layout) -> FunctreeError:
    if ragged:
        row, names = ragged[0], layout.names
        found = row.actual_columns
        place = (
            f"a cell after the last column, {names[-1]!r}"
            if found > len(names)
            else f"nothing for column {names[found]!r}"
        )
        cause = "; a quote may be left open" if row.text.count('"') % 2 else ""
        return FunctreeError(
            f"row {layout.first_row + row.number - 1} has {plural(found, 'cell')} instead of "
            f"{len(names)}, with {place}{cause}: {row.text!r:.80}"
        )
    if "UTF8" in str(error):
        return FunctreeError("the file is not UTF-8 text throughout: set ", Option("encoding"))
    if "straddl" in str(error):
        return FunctreeError("a row runs on for megabytes: is a quote left open?")
    return FunctreeError(f"cannot split the file into cells: {error}")


def _blank_lines(
    path: Path, layout: Layout, delimiter: str
) -> Generator[tuple[int, bool], None, None]:
    """Each row's number, and whether it is a blank line. Slow, and so read only on demand."""
    with path.open(encoding="utf-8", errors="replace", newline="") as text:
        text.seek(layout.start)
        for number, cells in enumerate(split_lines(text, delimiter), layout.first_row):
            yield number, not cells


def _without_blank_lines(block: Block, blanks: Iterator[tuple[int, bool]]) -> Block:
    """Arrow gives a blank line just as it gives ",,", which is a row of missing values."""
    empty = np.ones(len(block.rows), bool)
    for column in block.cells.columns:
        if not column.null_count or not (empty := empty & flags(column.is_null())).any():
            return block
    for index in np.flatnonzero(empty):
        empty[index] = next(
            (is_blank for row, is_blank in blanks if row == block.rows[index]), True
        )
    return Block(block.cells.take(arrow_integers(np.flatnonzero(~empty))), block.rows[~empty])


def _refuse_swallowed_rows(block: Block, layout: Layout, delimiter: str) -> None:
    """A stray quote makes one cell of all the rows up to the next, which no parser can notice."""
    for name, column in zip(layout.names, block.cells.columns, strict=True):
        if text_bytes(column)[1].min(initial=255) > ord("\r"):
            continue
        for index in np.flatnonzero(flags(pc.match_substring_regex(column, "[\r\n]"))):
            cell = column[index].as_py().rstrip("\r\n")
            breaks = len(re.findall("\r\n?|\n", cell))
            marks = cell.count(delimiter)
            if marks and marks == breaks * (len(layout.names) - 1) and f"{delimiter} " not in cell:
                raise FunctreeError(
                    f"row {block.rows[index]}, column {name!r}: a quote opens here and takes in "
                    f"the next {plural(breaks, 'row')}: close it, or remove it"
                )
