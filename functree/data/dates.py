"""Dates as numbers: whole days, seconds, milliseconds or microseconds since an epoch, in UTC."""

from __future__ import annotations

import datetime as dt

import numpy as np
from numpy.typing import NDArray

from functree.schema import DateUnit, Feature

EPOCH = "1970-01-01"
MICROSECONDS: dict[DateUnit, int] = {"D": 86_400_000_000, "s": 1_000_000, "ms": 1_000, "us": 1}


def date_unit(moments: NDArray[np.datetime64]) -> DateUnit:
    """The largest unit that loses nothing of these moments."""
    ticks = moments[~np.isnat(moments)].astype("datetime64[us]").view(np.int64)
    return next(unit for unit, size in MICROSECONDS.items() if not (ticks % size).any())


def date_numbers(feature: Feature, moments: NDArray[np.datetime64]) -> NDArray[np.float64]:
    """Whole units since the feature's epoch, rounded down, and NaN for NaT."""
    epoch, size = date_scale(feature)
    ticks = (moments.astype("datetime64[us]") - np.datetime64(epoch, "us")).view(np.int64)
    return np.where(np.isnat(moments), np.nan, ticks // size)


def number_date(feature: Feature, x: float) -> dt.date | float:
    """The date that a number stands for, or the number itself if it stands for none exactly."""
    epoch, size = date_scale(feature)
    try:
        when = dt.datetime.fromisoformat(epoch) + dt.timedelta(microseconds=int(x) * size)
    except OverflowError:
        return x
    if x != int(x):
        return x
    if feature.zoned:
        return when.replace(tzinfo=dt.UTC)
    return when.date() if feature.unit == "D" else when


def date_scale(feature: Feature) -> tuple[str, int]:
    """The feature's epoch, and the microseconds in its unit."""
    return feature.epoch or EPOCH, MICROSECONDS[feature.unit or "D"]
