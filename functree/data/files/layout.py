"""Where the table is in a file: its header, and the titles above it."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from attrs import frozen

from functree import limits
from functree.data.files.gaps import GAPS
from functree.data.files.lines import is_remark, is_value, split_lines
from functree.data.files.options import Reading
from functree.data.files.spelling import cleaned
from functree.data.notices import notice, plural
from functree.data.table import positional_names, require_unique
from functree.errors import FunctreeError, Option

UNNAMED = "unnamed "
_MOST_TITLES = 30
_LONGEST_UNIT = 12


@frozen
class Layout:
    """The data starts at byte `start`, in `first_row`. The `sample` is its first rows."""

    names: tuple[str, ...]
    start: int
    first_row: int
    sample: list[list[str]]


class Row(NamedTuple):
    number: int
    end: int
    cells: list[str]


def find_layout(lines: list[str], delimiter: str, reading: Reading) -> Layout:
    skip = reading.skip_rows or 0
    return layout_of(_rows(lines, delimiter, skip), _skipped(lines, skip), reading)


def layout_of(rows: list[Row], skipped: Row, reading: Reading) -> Layout:
    """The layout of the first rows that hold anything, after the last that is `skipped`."""
    if not rows:
        raise FunctreeError("the file is empty")
    remarks = next((i for i, row in enumerate(rows) if not is_remark(row.cells[0])), 0)
    widths = Counter(len(row.cells) for row in rows[remarks:])
    width = max(widths.items(), key=lambda x: (x[1], x[0]))[0]
    limits.require_at_most(width, limits.FEATURES, "columns")
    if (
        remarks
        and reading.header is not False
        and (header := _remarked_header(rows, remarks, width))
    ):
        titles = remarks - 1
        rows[titles] = rows[titles]._replace(cells=header)
    elif reading.skip_rows is None:
        titles = remarks + _title_count(rows[remarks:], width, reading.header)
    else:
        titles = 0
    if titles:
        shown = " ".join(filter(None, rows[0].cells))
        notice(
            f"skipped {plural(titles, 'row')} above the table, starting {shown!r:.50}: ",
            Option("skip_rows"),
            " says how many",
        )
    first, body = rows[titles], [row.cells for row in rows[titles + 1 :]]
    if reading.header is False:
        before = rows[titles - 1] if titles else skipped
        return Layout(positional_names(width), before.end, before.number + 1, [first.cells, *body])
    if reading.header is None and _is_data(first.cells, body):
        raise FunctreeError(
            f"row {first.number} ({', '.join(first.cells):.60}) looks like data, not column names: "
            "say ",
            Option("header", False),
            " if the file has no header, or ",
            Option("header", True),
            " if this is it",
        )
    names = _header_names(first.cells, body, width)
    require_unique(names)
    if len(body) > 2 and _gives_units(rows[titles + 1], body[1:], reading.missing):
        first, body = rows[titles + 1], body[1:]
    return Layout(names, first.end, first.number + 1, body)


def _remarked_header(rows: list[Row], remarks: int, width: int) -> list[str] | None:
    """The names in the last of the rows that start with #, unless others follow it."""
    first, *others = rows[remarks - 1].cells
    below, *body = (row.cells for row in rows[remarks:])
    is_apart = first.strip() == "#" and len(others) == width
    if len(others) + 1 - is_apart != width:
        return None
    over_values = any(
        not is_value(x) and x.strip().casefold() not in GAPS for x in _over_values(below, body)
    )
    is_prose = first.startswith("# ") and body and not any(map(is_value, below))
    if (over_values or is_prose) and not _is_data(below, body):
        return None
    # The sign may be a name, or short for "number".
    name = first if re.fullmatch(r"#\s*|# of .*", first) else first.lstrip("# ")
    return others if is_apart else [name, *others]


def _gives_units(row: Row, body: list[list[str]], missing: tuple[str, ...]) -> bool:
    """Whether the row under the header has only short words, and has them over numbers."""
    cells = [cell for cell in map(cleaned, row.cells) if cell]
    if len(cells) < 2 or any(is_value(x) or len(x) > _LONGEST_UNIT or x in missing for x in cells):
        return False
    if len(list(filter(None, _over_values(row.cells, body)))) < len(cells):
        return False
    if set(cells) == {"-"}:
        notice(f"read row {row.number} as a row of missing values: delete it if it gives units")
    # One word throughout more likely says that the values are unknown.
    if len(set(cells)) == 1 or all(cell.casefold() in GAPS for cell in cells):
        return False
    notice(f"left out row {row.number}, which gives units: {', '.join(cells):.60}")
    return True


def _skipped(lines: list[str], count: int) -> Row:
    return Row(count, sum(len(x.encode(errors="surrogateescape")) for x in lines[:count]), [])


def _rows(lines: list[str], delimiter: str, skip: int) -> list[Row]:
    """The rows that hold anything."""
    end = _skipped(lines, skip).end

    def counted() -> Iterator[str]:
        nonlocal end
        for line in lines[skip:]:
            end += len(line.encode(errors="surrogateescape"))
            yield line.removeprefix("\ufeff")

    numbered = enumerate(split_lines(counted(), delimiter), skip + 1)
    return [Row(number, end, cells) for number, cells in numbered if "".join(cells).strip()]


def _filled(cells: list[str]) -> int:
    return sum(1 for cell in cells if cell.strip())


def _title_count(rows: list[Row], width: int, header: bool | None) -> int:
    """How many rows lie above the table."""
    head = rows[:_MOST_TITLES]
    fullest = max(_filled(row.cells) for row in rows if len(row.cells) == width)
    # Words that fill a row over values, or after a gap, are a header, whatever comes before.
    for index, (above, row, below) in enumerate(zip(head, head[1:], head[2:], strict=False), 1):
        if _filled(above.cells) >= fullest - (not above.cells[0].strip()) or header is False:
            break
        words = not any(is_value(x) or x.strip().casefold() in GAPS for x in row.cells[:fullest])
        set_off = row.number > above.number + 1 or any(map(is_value, below.cells))
        if words and set_off and _filled(row.cells) == fullest:
            return index

    def is_title(cells: list[str]) -> bool:
        if len(cells) < width:
            return _filled(cells) <= fullest / 2 or cells[0].startswith("#")
        return header is not False and _filled(cells) <= (fullest - (not cells[0].strip())) / 2

    count = next((i for i, row in enumerate(head) if not is_title(row.cells)), 0)
    # If that lands on data, then the last row passed was a header with few names.
    if count and header is None and _filled(head[count - 1].cells) > 1:
        return count - _is_data(head[count].cells, [row.cells for row in rows[count + 1 :]])
    return count


def _columns(first: list[str], body: list[list[str]]) -> list[tuple[str, ...]]:
    alike = (row for row in body[:50] if len(row) == len(first))
    return list(islice(zip(first, *alike, strict=True), 100))


def _over_values(first: list[str], body: list[list[str]]) -> list[str]:
    """The cells of the first row that stand above numbers, dates or times."""
    tops = ((top, cells[:5]) for top, *cells in _columns(first, body))
    return [top.strip() for top, cells in tops if 2 * sum(map(is_value, cells)) > len(cells)]


def _is_data(first: list[str], body: list[list[str]]) -> bool:
    """Whether the first row is like those below: numbers over numbers, or repeated categories."""
    columns, over_values = _columns(first, body), _over_values(first, body)
    if over_values or len(columns[0]) == 1:
        tops = over_values or first
        return any(map(is_value, tops)) and all(
            is_value(top) or top.casefold() in GAPS for top in tops
        )
    return 2 * sum(top in cells for top, *cells in columns if top) > len(columns)


def _header_names(header: list[str], body: list[list[str]], width: int) -> tuple[str, ...]:
    """The names, allowing for a delimiter that ends only the header, or only the other rows."""
    names = list(map(cleaned, header))
    if re.search("[\udc80-\udcff]", "".join(names)):
        raise FunctreeError("the header is not UTF-8 text: set ", Option("encoding"))
    if not any(names[width:]) and not any(_filled(row[len(names) :]) for row in body):
        names = (names + [""] * width)[:width]
    return tuple(name or f"{UNNAMED}{number}" for number, name in enumerate(names, 1))
