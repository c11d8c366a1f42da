"""What one cell means. Rows, batches and Python exports all convert values with these functions.

An export holds their source, less the annotations. So they keep to Python 3.8, `datetime` and
`re`, and have their signatures on one line.
"""

from __future__ import annotations

import datetime
import re
from typing import Any


def plain(value: Any) -> Any:
    """A cell as Python's own value where that loses nothing, and None if it is missing."""
    if type(value).__module__ == "numpy" and getattr(value, "ndim", None) == 0:
        if value.dtype.kind == "m":
            return value if value == value else None
        value = (value.astype("datetime64[us]") if value.dtype.kind == "M" else value).item()
    if isinstance(value, bytes):
        value = value.decode(errors="backslashreplace")
    if isinstance(value, str):
        return str.__str__(value) or None
    return None if type(value).__name__ == "NAType" or (value != value) is True else value


def amount(value: Any) -> float:
    """A number. A duration or a time of day is its seconds."""
    if isinstance(value, datetime.time):
        value = datetime.datetime.combine(datetime.date.min, value, None) - datetime.datetime.min
    if isinstance(value, datetime.timedelta):
        return value / datetime.timedelta(seconds=1)
    return float(value / type(value)(1, "s") if type(value).__name__ == "timedelta64" else value)


def ticks(value: Any) -> Any:
    """A duration as the count of its own unit, as other libraries take it; else the value."""
    if hasattr(value, "to_timedelta64"):
        value = value.to_timedelta64()
    if isinstance(value, datetime.timedelta):
        return value // datetime.timedelta(microseconds=1)
    return int(value.astype("int64")) if type(value).__name__ == "timedelta64" else value


def measure(value: Any, suffix: str) -> float:
    """A number, which as text may end in its unit."""
    if isinstance(value, str) and value.endswith(suffix.strip()):
        value = value[: -len(suffix.strip())]
    return amount(value)


def clock(value: Any, form: str) -> float:
    """Seconds, which as text are a clock's reading. Only in the form mm:ss is 08:30 minutes."""
    if not isinstance(value, str):
        return amount(value)
    pattern = r"(-?)(?:(\d+):)?(\d+):([0-5]\d)([.,]\d+)? ?([ap]m)?"
    found = re.fullmatch(pattern, value.lower(), re.ASCII)
    if not found or (found[2] and int(found[3]) > 59):
        raise ValueError(value)
    sign, hours, minutes, seconds, fraction, half = found.groups("")
    if not (hours or fraction) and (half or form != "mm:ss"):
        hours, minutes, seconds = minutes, seconds, "0"
    hour = int(hours or 0) % 12 + 12 * (half == "pm") if half else int(hours or 0)
    return float(f"{sign}{hour * 3600 + int(minutes) * 60 + int(seconds)}.{fraction[1:]}")


def moment(value: Any, zoned: bool | None = None) -> datetime.datetime:
    """A date, a period's start or ISO 8601 text, in UTC. It has a zone just if `zoned` says so."""
    if hasattr(value, "to_timestamp"):
        value = value.to_timestamp()
    if isinstance(value, str):
        if value.isdigit() and len(value) != 8:
            raise ValueError(value)
        is_month = len(value) == 7 and value[4] == "-"
        value = datetime.datetime.fromisoformat(value.replace("Z", "+00:00") + "-01" * is_month)
    if not isinstance(value, datetime.datetime):
        value = datetime.datetime.combine(value, datetime.time())
    offset = value.utcoffset()
    if zoned == (offset is None):
        raise ValueError(value)
    return datetime.datetime.combine(value.date(), value.time()) - (offset or datetime.timedelta())


def units(value: Any, epoch: str, microseconds: int, zoned: bool | None = None) -> float:
    """Whole units of that many microseconds since the epoch. Numbers pass through."""
    if not (isinstance(value, (str, datetime.date)) or hasattr(value, "to_timestamp")):
        return float(value)
    return float((moment(value, zoned) - moment(epoch)) // datetime.timedelta(0, 0, microseconds))


def label(value: Any) -> Any:
    """The category that training makes of a value: text, a boolean or a number."""
    if isinstance(value, (str, int, float)):
        return value
    if isinstance(value, datetime.date):
        text = moment(value).isoformat(timespec="microseconds")
        return re.sub(r"(((T00:00)?:00)?\.000)?000$", "", text)
    is_duration = isinstance(value, datetime.timedelta) or type(value).__name__ == "timedelta64"
    if is_duration or hasattr(value, "as_integer_ratio"):
        return amount(value)
    return str(value)


def look_up(value: Any, known: dict[Any, Any], unseen: Any) -> Any:
    """The entry for a value's category. Text matches exactly, and anything else by its text too."""
    if value in known or isinstance(value, str):
        return known.get(value, unseen)
    spellings = [label(value), str(value)]
    if isinstance(value, float) and value.is_integer():
        spellings.append(str(int(value)))
    if isinstance(value, datetime.date) or hasattr(value, "to_timestamp"):
        spellings += [label(moment(value)), str(moment(value))]
    return next((known[spelling] for spelling in spellings if spelling in known), unseen)
