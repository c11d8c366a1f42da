"""A text file's first lines, and how they split into cells."""

from __future__ import annotations

import csv
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path

from functree import limits
from functree.data.files.calendar import looks_like_date
from functree.data.files.numerals import looks_like_number
from functree.data.files.spelling import cleaned
from functree.errors import FunctreeError, Option

_DELIMITERS = (",", ";", "\t", "|")
_SAMPLE_LINES = 200
_LONGEST_LINE = 2**22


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


def is_value(cell: str) -> bool:
    return looks_like_number(cell := cell.strip()) or looks_like_date(cell)
