"""Where the table is in a text file: its delimiter, its header, and the titles above it."""

from __future__ import annotations

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import islice, pairwise
from pathlib import Path
from typing import NamedTuple

from attrs import frozen

from functree import limits
from functree.data.files.calendar import looks_like_date
from functree.data.files.numerals import GAPS, decimal_mark, looks_like_number
from functree.data.files.options import Reading
from functree.data.files.spelling import cleaned
from functree.data.notices import notice, plural
from functree.data.table import positional_names, require_unique
from functree.errors import FunctreeError

UNNAMED = "unnamed "
_DELIMITERS = (",", ";", "\t", "|")
_SAMPLE_LINES = 200
_LONGEST_LINE = 2**22


@frozen
class Layout:
    """The data starts at byte `start`, in `first_row`."""

    names: tuple[str, ...]
    start: int
    first_row: int
    decimal: str | None


class _Row(NamedTuple):
    number: int
    end: int
    cells: list[str]


def head_lines(path: Path, skip_rows: int | None) -> list[str]:
    """The first lines, with their ends."""
    lines: list[str] = []
    wanted, size = skip_rows or 0, 0
    with path.open(encoding="utf-8", errors="surrogateescape", newline="") as text:
        while len(lines) < wanted + (_SAMPLE_LINES if size < 2**18 else 10):
            if not (line := text.readline(_LONGEST_LINE)):
                break
            limits.require_at_most(len(line) + 1, _LONGEST_LINE, "or more characters in a line")
            lines.append(line)
            size += len(line)
    if not any(map(cleaned, lines[wanted:])):
        raise FunctreeError("the file is empty" + " after the skipped rows" * bool(wanted))
    return lines


def detected_delimiter(lines: list[str]) -> str:
    """The delimiter, which is " " for runs of white space."""
    filled = [line.strip("\ufeff\r\n ") for line in lines if cleaned(line)]
    candidates = [x for x in _DELIMITERS if 2 * sum(x in line for line in filled) >= len(filled)]
    if len(candidates) > 1:
        import clevercsv

        # Its time grows fast with the sample.
        sample = "\n".join(filled[: max(4, min(30, 4000 // len(filled[-1])))]).replace("\0", "")
        dialect = clevercsv.Detector().detect(sample, delimiters=candidates)
        if dialect is None or not dialect.delimiter:
            listed = " or ".join(map(repr, candidates))
            raise FunctreeError(f"cannot tell whether {listed} separates cells: set delimiter=")
        return str(dialect.delimiter)
    if candidates:
        return candidates[0]
    widths = Counter(len(row) for row in split_lines(filled, " "))
    width, count = widths.most_common(1)[0]
    return " " if width > 1 and count > 0.8 * len(filled) - 1 and count > 1 else ","


def split_lines(lines: Iterable[str], delimiter: str) -> Iterator[list[str]]:
    """Rows by the standard library's parser, which is slow, but allows padding before a quote."""
    if delimiter == " ":
        lines = (line.replace("\t", " ").strip() for line in lines)
    try:
        yield from csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    except csv.Error as error:
        raise FunctreeError(
            f"cannot split the file into cells ({error}): is a quote left open?"
        ) from None


def find_layout(lines: list[str], delimiter: str, reading: Reading) -> Layout:
    rows = _rows(lines, delimiter, reading.skip_rows or 0)
    if not rows:
        raise FunctreeError("the file is empty")
    width = max(Counter(len(row.cells) for row in rows).items(), key=lambda x: (x[1], x[0]))[0]
    limits.require_at_most(width, limits.FEATURES, "columns")
    titles = 0 if reading.skip_rows is not None else _title_count(rows, width, reading.header)
    if titles:
        shown = " ".join(filter(None, rows[0].cells))
        notice(
            f"skipped {plural(titles, 'row')} above the table, starting {shown!r:.50}: "
            "skip_rows= says how many"
        )
    first, body = rows[titles], [row.cells for row in rows[titles + 1 :]]
    decimal = reading.decimal or decimal_mark(body or [first.cells], delimiter)
    if reading.header is False:
        before = rows[titles - 1] if titles else _skipped(lines, reading.skip_rows or 0)
        return Layout(positional_names(width), before.end, before.number + 1, decimal)
    if reading.header is None and _is_data(first.cells, body):
        raise FunctreeError(
            f"row {first.number} ({', '.join(first.cells):.60}) looks like data, not column names: "
            "say header=False if the file has no header, or header=True if this is it"
        )
    names = _header_names(first.cells, body, width)
    require_unique(names)
    return Layout(names, first.end, first.number + 1, decimal)


def _skipped(lines: list[str], count: int) -> _Row:
    return _Row(count, sum(len(x.encode(errors="surrogateescape")) for x in lines[:count]), [])


def _rows(lines: list[str], delimiter: str, skip: int) -> list[_Row]:
    """The rows that hold anything."""
    end = _skipped(lines, skip).end

    def counted() -> Iterator[str]:
        nonlocal end
        for line in lines[skip:]:
            end += len(line.encode(errors="surrogateescape"))
            yield line.removeprefix("\ufeff")

    numbered = enumerate(split_lines(counted(), delimiter), skip + 1)
    return [_Row(number, end, cells) for number, cells in numbered if "".join(cells).strip()]


def _filled(cells: list[str]) -> int:
    return sum(1 for cell in cells if cell.strip())


def _title_count(rows: list[_Row], width: int, header: bool | None) -> int:
    """How many leading rows are too empty to be the header, or set apart from a fuller row."""
    fullest = max(
        _filled(row.cells) for row in rows[:30] if len(row.cells) == width or row is rows[0]
    )
    for count, (row, below) in enumerate(pairwise(rows[:31])):
        filled, short = _filled(row.cells), len(row.cells) < width
        under_an_index = len(row.cells) == 2 == width and not row.cells[0].strip()
        sparse = filled <= fullest / 2 and not under_an_index and (short or header is not False)
        apart = (
            below.number > row.number + 1
            and filled < _filled(below.cells)
            and not any(map(_is_value, below.cells))
        )
        if not (
            sparse or (apart and header is not False) or (short and row.cells[0].startswith("#"))
        ):
            return count
    return len(rows) - 1 if len(rows) <= 30 and _filled(rows[-1].cells) == fullest else 0


def _is_value(cell: str) -> bool:
    return looks_like_number(cell := cell.strip()) or looks_like_date(cell)


def _is_data(first: list[str], body: list[list[str]]) -> bool:
    """Whether the first row is like those below: numbers over numbers, or repeated categories."""
    columns = list(
        islice(zip(first, *(row for row in body[:50] if len(row) == len(first)), strict=True), 100)
    )
    over_values = [
        top.strip()
        for top, *cells in columns
        if 2 * sum(map(_is_value, cells[:5])) > len(cells[:5])
    ]
    if over_values or len(columns[0]) == 1:
        tops = over_values or first
        return any(map(_is_value, tops)) and all(
            _is_value(top) or top.casefold() in GAPS for top in tops
        )
    return 2 * sum(top in cells for top, *cells in columns if top) > len(columns)


def _header_names(header: list[str], body: list[list[str]], width: int) -> tuple[str, ...]:
    """The names, allowing for a delimiter that ends only the header, or only the other rows."""
    names = list(map(cleaned, header))
    if re.search("[\udc80-\udcff]", "".join(names)):
        raise FunctreeError("the header is not UTF-8 text: set encoding=")
    if not any(names[width:]) and not any(_filled(row[len(names) :]) for row in body):
        names = (names + [""] * width)[:width]
    return tuple(name or f"{UNNAMED}{number}" for number, name in enumerate(names, 1))
