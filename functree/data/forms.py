"""Numbers and dates in the form that they were typed in: 12 kg, 08:30, 2024-03."""

from __future__ import annotations

import datetime as dt
import math
from decimal import Decimal
from typing import Any

import numpy as np
from numpy.typing import NDArray

from functree.data.dates import number_date
from functree.schema import Feature, Form


def as_typed(feature: Feature, x: float, number: str) -> str:
    """A value of an ordered feature as its column had them. `number` is the text of `x` itself.

    A date is the last that is no later than `x`.

    >>> as_typed(Feature("start", form="hh:mm"), 30600.0, "30600")
    '08:30'
    """
    if not math.isfinite(x):
        return number
    if feature.kind != "date":
        return clock_text(number, feature.form) if feature.form else number + feature.suffix
    if not isinstance(when := number_date(feature, math.floor(x)), dt.date):
        return number
    return when.isoformat()[:7] if feature.form else str(when)


def clock_text(number: str, form: Form) -> str:
    """The text of a number of seconds as a clock's reading, with nothing rounded."""
    whole, point, fraction = f"{Decimal(number.lstrip('-')):f}".partition(".")
    minutes, second = divmod(int(whole), 60)
    parts = [minutes, second] if form == "mm:ss" else [*divmod(minutes, 60), second]
    if form == "hh:mm" and not (second or fraction):
        parts.pop()
    return "-" * number.startswith("-") + ":".join(f"{x:02}" for x in parts) + point + fraction


def clock_form(seconds: NDArray[np.float64], of_day: bool = False) -> Form:
    """The shortest form that holds these times."""
    if not (seconds % 60 > 0).any():
        return "hh:mm"
    return "hh:mm:ss" if of_day or (abs(seconds) >= 3600).any() else "mm:ss"


def period_form(periods: Any) -> Form | None:
    """The form of a pandas period, or of an array of them."""
    is_monthly = hasattr(periods, "to_timestamp") and periods.freqstr == "M"
    return "yyyy-mm" if is_monthly else None
