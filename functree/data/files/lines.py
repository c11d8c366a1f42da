"""A text file's first lines, and how they split into cells."""

from __future__ import annotations

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path

from functree import limits
from functree.data.files.calendar import looks_like_clock, looks_like_date
from functree.data.files.gaps import GAPS
from functree.data.files.numerals import looks_like_number, unit_of
from functree.data.files.spelling import cleaned
from functree.errors import FunctreeError, Option

_DELIMITERS = (",", ";", "\t", "|")
SAMPLE_LINES = 200
_LONGEST_LINE = 2**22


def head_lines(path: Path, skip_rows: int | None) -> list[str]:
    """The first lines, with their ends."""
    lines: list[str] = []
    wanted, size = skip_rows or 0, 0
    with path.open(encoding="utf-8", errors="surrogateescape", newline="") as text:
        while len(lines) < wanted + (SAMPLE_LINES if size < 2**18 else 10):
            if not (line := text.readline(_LONGEST_LINE)):
                break
            limits.require_at_most(len(line) + 1, _LONGEST_LINE, "or more characters in a line")
            lines.append(line)
            size += len(line)
    if not any(map(cleaned, lines[wanted:])):
        raise FunctreeError("the file is empty" + " after the skipped rows" * bool(wanted))
    return lines


def detected_delimiter(lines: list[str], has_header: bool) -> str:
    """The delimiter, which is " " for runs of white space."""
    filled = [line.strip("\ufeff\r\n ") for line in lines if cleaned(line)]
    # Of remarks above the table, only the last may be its header.
    if remarks := next((i for i, line in enumerate(filled) if not is_remark(line)), 0):
        filled = [filled[remarks - 1].lstrip("# "), *filled[remarks:]]
    if _is_one_column(*filled, has_header=has_header and not remarks):
        return ";" if any("," in line for line in filled) else ","
    filled = filled[bool(remarks and len(filled) > 2) :]
    candidates = [x for x in _DELIMITERS if 2 * sum(x in line for line in filled) >= len(filled)]
    if len(candidates) > 1:
        candidates = [x for x in candidates if _splits_evenly(filled, x)] or candidates
    if len(candidates) > 1:
        import clevercsv

        # Its time grows fast with the sample.
        sample = "\n".join(filled[: max(4, min(30, 4000 // len(filled[-1])))])[:100_000].replace(
            "\0", ""
        )
        dialect = clevercsv.Detector().detect(sample, delimiters=candidates)
        if dialect is None or not dialect.delimiter:
            listed = " or ".join(map(repr, candidates))
            raise FunctreeError(
                f"cannot tell whether {listed} separates cells: set ", Option("delimiter")
            )
        return str(dialect.delimiter)
    if candidates:
        return candidates[0]
    rows = list(split_lines(filled, " "))
    width, count = Counter(map(len, rows)).most_common(1)[0]
    regular = width > 1 and count > max(1, 0.8 * len(rows) - 1)
    # One column of names such as "New York" is regular too, but its header is not.
    return " " if regular and (len(rows[0]) == width or any(map(is_value, rows[-1]))) else ","


def _is_one_column(first: str, *others: str, has_header: bool) -> bool:
    """Whether each line under the first is one value, though it may hold a space or a comma."""
    cells = [cell for cell in others if cell.casefold() not in GAPS]
    if not cells or any(x in first for x in _DELIMITERS) or any("\t" in cell for cell in cells):
        return False
    if not has_header and any("," in cell for cell in cells):
        return False
    if all(map(looks_like_number, cells)):  # Under "p q", 1 234 is two numbers.
        return {len(cell.split()) for cell in cells} != {len(first.split())} or " " not in first
    units = set(map(unit_of, cells))
    return all(map(is_value, cells)) or (len(units) == 1 and all(units))


def _splits_evenly(lines: list[str], delimiter: str) -> bool:
    first, *others = map(len, split_lines(lines, delimiter))
    # The sample may end inside a quoted cell.
    return first > 1 and all(x == first for x in others[: max(1, len(others) - 1)])


def split_lines(lines: Iterable[str], delimiter: str) -> Iterator[list[str]]:
    """Rows by the standard library's parser, which is slow, but allows padding before a quote."""
    if delimiter == " ":
        lines = (line.replace("\t", " ").strip() for line in lines)
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    while True:
        usual = csv.field_size_limit(_LONGEST_LINE)  # It is the whole program's, so it is put back.
        try:
            row = next(reader, None)
        except csv.Error as error:
            raise FunctreeError(
                f"cannot split the file into cells ({error}): is a quote left open?"
            ) from None
        finally:
            csv.field_size_limit(usual)
        if row is None:
            return
        yield row


def is_remark(line: str) -> bool:
    """Whether it starts with a # that is no part of a value, as that of #1 or #N/A is."""
    return bool(re.match(r"#(?!\d|N/A|[0-9a-fA-F]{6}\b|\S*[!?]$)", line))


def is_value(cell: str) -> bool:
    cell = cell.strip()
    return looks_like_number(cell) or looks_like_date(cell) or looks_like_clock(cell)
