"""Dates and times as people write them."""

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
from functree.data.values import clock, moment

_MONTHS = "january february march april may june july august september october november december"
_MONTH_NUMBERS = {
    name[:length]: number
    for number, name in enumerate(_MONTHS.split(), 1)
    for length in (3, 4, len(name))
}
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]{0,6}\.?,? +)?"
_YEAR = r"(?P<year>\d{4}|\d\d)"
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th)?"
_TIME = (
    r"(?:(?:T|,? +)(?P<hour>\d\d?)(?P<rest>(?::\d\d){1,2}(?:[.,]\d+)?) ?(?P<half>[ap]m)?"
    r" ?(?P<zone>Z|UTC|GMT|[-+]\d\d(?::?\d\d)?)?)?"
)
# `one` and `two` are a day and a month, in an order that only the whole column can tell.
_SPELLINGS = [
    re.compile(_WEEKDAY + date + _TIME, re.IGNORECASE | re.ASCII)
    for date in (
        r"(?P<year>\d{4})([-/.])(?P<month>\d\d?)\2(?P<day>\d\d?)",
        rf"(?P<one>\d\d?)([-/])(?P<two>\d\d?)\2{_YEAR}",
        r"(?P<day>\d\d?)\. ?(?P<month>\d\d?)\. ?(?P<year>\d{4})",
        r"(?P<day>\d\d)\.(?P<month>\d\d)\.(?P<year>\d\d)",
        rf"{_DAY}[-. ]+(?P<month>[a-z]{{3,9}})[-., ]+{_YEAR}",
        rf"(?P<month>[a-z]{{3,9}})\.? {_DAY},? {_YEAR}",
        r"(?P<year>\d{4})(?P<month>\d\d)(?P<day>\d\d)",
    )
]
_NEAR_YEAR = r"(?P<year>(?:1[89]|2[01])\d\d)"  # Other digits are more likely a code.
_MONTH_SPELLINGS = [
    re.compile(month, re.IGNORECASE | re.ASCII)
    for month in (
        rf"{_NEAR_YEAR}[-/](?P<month>\d\d)",
        rf"(?P<month>\d\d)[-/]{_NEAR_YEAR}",
        rf"(?P<month>[a-z]{{3,9}})\.?[- ]{_NEAR_YEAR}",
    )
]
_ISO = re.compile(r"\d{4}-\d\d-\d\d")


def date_parts(text: str) -> dict[str, str] | None:
    matches = (spelling.fullmatch(text) for spelling in _SPELLINGS)
    return next((match.groupdict() for match in matches if match), None)


def looks_like_date(text: str) -> bool:
    """Digits alone are a date only where one is expected."""
    parts = None if text.isdigit() else date_parts(text)
    return any(_date(parts, day_first) for day_first in (True, False))


def looks_like_clock(text: str) -> bool:
    try:
        clock(text, "hh:mm")
    except ValueError:
        return False
    return True


def month_of(text: str) -> dt.date | None:
    """The first day of a month such as 2024-03, 03/2024 or March 2024."""
    found = next(filter(None, (spelling.fullmatch(text) for spelling in _MONTH_SPELLINGS)), None)
    try:
        return found and dt.date(int(found["year"]), _month(found["month"]), 1)
    except ValueError:
        return None


def parsed_dates(parts: Sequence[dict[str, str] | None], day_first: bool) -> NDArray[np.datetime64]:
    """What `date_parts` found in each text as a moment, or NaT."""
    return np.array([_date(own, day_first) for own in parts], "datetime64[us]")


def _month(text: str) -> int:
    return _MONTH_NUMBERS.get(text.lower()) or int(text)


def _date(parts: dict[str, str] | None, day_first: bool) -> dt.datetime | None:
    if parts is None:
        return None
    if "one" in parts:
        parts["day"], parts["month"] = (parts["one"], parts["two"])[:: 1 if day_first else -1]
    year, hour = int(parts["year"]), int(parts["hour"] or 0)
    if len(parts["year"]) == 2:
        year += 1900 if year >= 69 else 2000  # As strptime has it.
    if parts["half"]:
        hour = hour % 12 + 12 * (parts["half"].lower() == "pm")
    try:
        month, zone = _month(parts["month"]), re.sub("UTC|GMT", "Z", (parts["zone"] or "").upper())
        time = f"{hour:02}{parts['rest'] or ''}{zone}"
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
