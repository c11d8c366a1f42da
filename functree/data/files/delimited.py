"""The cells of a delimited file, parsed by Arrow and checked for lost or merged rows."""

from __future__ import annotations

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
from numpy.typing import NDArray

from functree.data.arrow import arrow_integers, flags, text_bytes
from functree.data.files.layout import Layout
from functree.data.notices import notice, plural
from functree.errors import FunctreeError

_BLOCK_BYTES = 2**22


class Block(NamedTuple):
    """An Arrow record batch of text, and each row's number in the file."""

    cells: Any
    rows: NDArray[np.intp]


def blocks(path: Path, layout: Layout, delimiter: str, missing: tuple[str, ...]) -> Iterator[Block]:
    """The file's rows that hold anything, a few megabytes at a time."""
    if layout.start >= path.stat().st_size:
        return
    blank_lines: list[int] = []
    ragged: list[Any] = []

    def on_ragged(row: Any) -> str:
        if row.text.strip(f" \t\x1a{delimiter}"):
            ragged.append(row)
            return "error"
        blank_lines.append(row.number - 1 - len(blank_lines))
        return "skip"

    read = inner_blanks = trailing_blanks = 0
    with pa.OSFile(bytes(path)) as stream:
        stream.seek(layout.start)
        try:
            for cells in _reader(stream, len(layout.names), delimiter, missing, on_ragged):
                places = read + np.arange(len(cells))
                read += len(cells)
                rows = layout.first_row + places + np.searchsorted(blank_lines, places, "right")
                block = Block(cells, rows)
                _refuse_swallowed_rows(block, layout, delimiter)
                if len(layout.names) > 1 and len(blank := _blank_rows(cells)):
                    kept = np.delete(np.arange(len(cells)), blank)
                    block = Block(cells.take(arrow_integers(kept)), rows[kept])
                    trailing_blanks += len(blank)
                if len(block.rows):
                    after = int(np.count_nonzero(rows > block.rows[-1]))
                    inner_blanks, trailing_blanks = inner_blanks + trailing_blanks - after, after
                    yield block
        except pa.ArrowInvalid as error:
            raise _parse_error(error, ragged, layout) from None
    if inner_blanks:
        notice(f"skipped {plural(inner_blanks, 'empty row')}")


def _reader(
    stream: Any, width: int, delimiter: str, missing: tuple[str, ...], on_ragged: Any
) -> Any:
    names = list(map(str, range(width)))
    return pyarrow.csv.open_csv(
        stream,
        # Arrow knows the number of a ragged row only when it reads on one thread.
        pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=_BLOCK_BYTES),
        pyarrow.csv.ParseOptions(
            delimiter=delimiter,
            newlines_in_values=True,
            ignore_empty_lines=width == 1,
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
        return FunctreeError("the file is not UTF-8 text throughout: set encoding=")
    if "straddl" in str(error):
        return FunctreeError("a row runs on for megabytes: is a quote left open?")
    return FunctreeError(f"cannot split the file into cells: {error}")


def _blank_rows(cells: Any) -> NDArray[np.intp]:
    rows = np.arange(len(cells))
    for column in cells.columns:
        picked = column if len(rows) == len(cells) else column.take(arrow_integers(rows))
        rows = rows[flags(picked.is_null()) | flags(pc.ascii_is_space(picked))]
        if not len(rows):
            break
    return rows


def _refuse_swallowed_rows(block: Block, layout: Layout, delimiter: str) -> None:
    """A stray quote makes one cell of all the rows up to the next, which no parser can notice."""
    for name, column in zip(layout.names, block.cells.columns, strict=True):
        data = text_bytes(column)[1].tobytes()
        if b"\n" not in data and b"\r" not in data:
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
