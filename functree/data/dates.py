"""Dates as numbers: whole days, seconds, milliseconds or microseconds since an epoch, in UTC."""

from __future__ import annotations

import datetime as dt
from typing import Any

import numpy as np
from numpy.typing import NDArray

from functree.schema import DateUnit, Feature

EPOCH = "1970-01-01"
MICROSECONDS: dict[DateUnit, int] = {"D": 86_400_000_000, "s": 1_000_000, "ms": 1_000, "us": 1}


def moment(value: Any) -> dt.datetime | None:
    """A date, a time or ISO 8601 text as a `datetime` in UTC, without a zone."""
    if isinstance(value, np.datetime64):
        value = value.astype("datetime64[us]").item()
    if isinstance(value, str):
        value = dt.datetime.fromisoformat(value)
    if value is None:
        return None
    if not isinstance(value, dt.datetime):
        return dt.datetime.combine(value, dt.time())
    return value.astimezone(dt.UTC).replace(tzinfo=None) if value.tzinfo else value


def date_feature(name: str, moments: NDArray[np.datetime64]) -> Feature:
    """A feature counted in the largest unit that loses nothing of these moments."""
    ticks = moments[~np.isnat(moments)].astype("datetime64[us]").view(np.int64)
    unit = next(unit for unit, size in MICROSECONDS.items() if not (ticks % size).any())
    return Feature(name, "date", unit=unit, epoch=EPOCH)


def date_numbers(feature: Feature, moments: NDArray[np.datetime64]) -> NDArray[np.float64]:
    """Whole units since the feature's epoch, rounded down, and NaN for NaT."""
    epoch, size = _scale(feature)
    ticks = (moments.astype("datetime64[us]") - epoch).view(np.int64)
    return np.where(np.isnat(moments), np.nan, ticks // size)


def number_date(feature: Feature, x: float) -> dt.date | float:
    """The date that a number stands for, or the number itself if it stands for none exactly."""
    epoch, size = _scale(feature)
    try:
        when: dt.datetime = epoch.item() + dt.timedelta(microseconds=int(x) * size)
    except OverflowError:
        return x
    return x if x != int(x) else when.date() if feature.unit == "D" else when


def _scale(feature: Feature) -> tuple[Any, int]:
    return np.datetime64(feature.epoch or EPOCH, "us"), MICROSECONDS[feature.unit or "D"]
