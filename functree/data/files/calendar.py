"""Dates as people write them."""

from __future__ import annotations

import datetime as dt
import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from functree.data.arrow import arrow_column
from functree.data.columns import Typed, typed
from functree.data.values import moment

_MONTHS = "january february march april may june july august september october november december"
_MONTH_NUMBERS = {
    name[:length]: number
    for number, name in enumerate(_MONTHS.split(), 1)
    for length in (3, 4, len(name))
}
_YEAR = r"(?P<year>\d{4}|\d\d)"
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th)?"
_TIME = (
    r"(?:(?:T|,? +)(?P<hour>\d\d?)(?P<rest>(?::\d\d){1,2}(?:[.,]\d+)?) ?(?P<half>[ap]m)?"
    r" ?(?P<zone>Z|UTC|[-+]\d\d(?::?\d\d)?)?)?"
)
# `one` and `two` are a day and a month, in an order that only the whole column can tell.
_SPELLINGS = [
    re.compile(date + _TIME, re.IGNORECASE | re.ASCII)
    for date in (
        r"(?P<year>\d{4})([-/.])(?P<month>\d\d?)\2(?P<day>\d\d?)",
        rf"(?P<one>\d\d?)([-/])(?P<two>\d\d?)\2{_YEAR}",
        r"(?P<day>\d\d?)\. ?(?P<month>\d\d?)\. ?(?P<year>\d{4})",
        r"(?P<day>\d\d)\.(?P<month>\d\d)\.(?P<year>\d\d)",
        rf"{_DAY}[-. ]+(?P<month>[a-z]{{3,9}})[-., ]+{_YEAR}",
        rf"(?P<month>[a-z]{{3,9}})\.? {_DAY},? {_YEAR}",
    )
]
_ISO = re.compile(r"\d{4}-\d\d-\d\d")


def _parts(text: str) -> dict[str, str] | None:
    matches = (spelling.fullmatch(text) for spelling in _SPELLINGS)
    return next((match.groupdict() for match in matches if match), None)


def looks_like_date(text: str) -> bool:
    return any(_date(text, day_first) for day_first in (True, False))


def parsed_dates(texts: Sequence[str], day_first: bool) -> NDArray[np.datetime64]:
    """Each text as a moment, or NaT."""
    return np.array([_date(text, day_first) for text in texts], "datetime64[us]")


def _date(text: str, day_first: bool) -> dt.datetime | None:
    if (parts := _parts(text)) is None:
        return None
    if "one" in parts:
        parts["day"], parts["month"] = (parts["one"], parts["two"])[:: 1 if day_first else -1]
    year, hour = int(parts["year"]), int(parts["hour"] or 0)
    if len(parts["year"]) == 2:
        year += 1900 if year >= 69 else 2000  # As strptime has it.
    if parts["half"]:
        hour = hour % 12 + 12 * (parts["half"].lower() == "pm")
    try:
        month = _MONTH_NUMBERS.get(parts["month"].lower()) or int(parts["month"])
        time = f"{hour:02}{parts['rest'] or ''}{(parts['zone'] or '').upper().replace('UTC', 'Z')}"
        return moment(f"{year:04}-{month:02}-{int(parts['day']):02}T{time}")
    except (ValueError, OverflowError):
        return None


def iso_dates(cells: Any) -> Typed | None:
    """The quick way, for a column that holds nothing but ISO 8601 dates or times."""
    sample = [cell for cell in cells.slice(0, 64).to_pylist() if cell]
    if sample and all(map(_ISO.match, sample)):
        for kind in (pa.timestamp("us"), pa.timestamp("us", "UTC")):
            try:
                cells.slice(0, 64).cast(kind)  # A cast that fails in every row is slow.
                return typed(arrow_column("", cells.cast(kind)))
            except pa.ArrowInvalid:
                continue
    return None
