"""Reading a column's distinct cells in the one way that fits them all, or saying why not."""

from __future__ import annotations

import datetime as dt
import re
from contextlib import suppress
from functools import cached_property
from typing import Any, NoReturn, TypeAlias

import numpy as np
from attrs import evolve, frozen
from numpy.typing import NDArray

from functree.data.arrow import arrow_texts
from functree.data.columns import Dates, Numbers
from functree.data.files import calendar, numerals
from functree.data.files.gaps import GAPS
from functree.data.files.options import Habits
from functree.data.forms import clock_form
from functree.data.notices import notice
from functree.data.objects import exact_numbers
from functree.data.values import clock
from functree.errors import FunctreeError, Option
from functree.schema import Form

Parts: TypeAlias = tuple[object, ...]
Mask: TypeAlias = NDArray[np.bool_]

_WHICH_MARK = (
    *("could have a decimal mark or a thousands mark: say ", Option("decimal", ".")),
    *(" or ", Option("decimal", ",")),
)
_WHICH_ORDER = (
    *("could have the day or the month first: say ", Option("day_first", True)),
    *(" or ", Option("day_first", False)),
)
_BOOLEANS = {"false": "0", "true": "1"}
# A year to come, this far from others in its column, is as likely to be a century earlier.
_WIDE_YEARS = 40


@frozen(eq=False)
class Words:
    """Row `i`, which is `rows[i]` of the file, holds `words[codes[i]]`. A `hint` ends errors."""

    name: str
    words: list[str]
    codes: NDArray[Any]
    rows: NDArray[np.intp]
    habits: Habits
    hint: Parts

    def without(self, rows: Mask) -> Words:
        """The column with these rows missing."""
        used, codes = np.unique(np.where(rows, -1, self.codes), return_inverse=True)
        return evolve(self, words=["" if i < 0 else self.words[i] for i in used], codes=codes)

    @cached_property
    def _filled(self) -> Mask:
        return np.array([word.casefold() not in GAPS for word in self.words], bool)

    def numbers(self, decimal: str | None, suffix: str = "") -> Numbers:
        habits, words = self.habits, self.words
        if unit := suffix.strip():
            words = [word.removesuffix(unit).rstrip() for word in words]
        elif all(
            word.casefold() in _BOOLEANS or word.casefold() in GAPS or word in "01"
            for word in words
        ):
            words = [_BOOLEANS.get(word.casefold(), word) for word in words]
        texts = arrow_texts(words)
        readings = {mark: numerals.parsed(texts, mark) for mark in habits.reading.decimal or ".,"}
        # Points are the rule, except where semicolons hint at a country that writes commas.
        by_point = habits.delimiter != ";" and not any("," in word for word in words)
        floats = self._one_reading(
            f"number of {unit}" if unit else "number",
            readings,
            decimal or ("." if by_point else None),
            _WHICH_MARK,
        )
        if decimal == "," and habits.delimiter != ";" and not habits.reading.decimal:
            self._note_thousands(words, readings, floats)
        if len(signs := numerals.currencies(words)) > 1:
            raise FunctreeError(f"column {self.name!r} mixes {' and '.join(signs)}: convert to one")
        if not numerals.holds_long_integers(floats):
            return numerals.narrowed(floats).take(self.codes)
        exact = [
            int(word) if re.fullmatch(r"[-+]?\d{1,19}", word) else x if x == x else None
            for word, x in zip(words, floats.tolist(), strict=True)
        ]
        return exact_numbers(self.name, exact).take(self.codes)

    def _note_thousands(self, words: list[str], readings: dict[str, Any], floats: Any) -> None:
        """Training's decimal comma may be at odds with a file where points are the rule."""
        if self.habits.decimal != "," and not np.isnan(readings["."][self._filled]).any():
            for word, x, other in zip(words, floats.tolist(), readings["."], strict=True):
                if "." in word and x == x and x != other:
                    notice(
                        f"read {word} in column {self.name!r} as {x:.15g}, as in training: say ",
                        *(Option("decimal", "."), " if this file has decimal points"),
                    )
                    return

    def dates(self, recalled: bool | None) -> Dates:
        day_first = self.habits.reading.day_first
        orders = (True, False) if day_first is None else (day_first,)
        parts = list(map(calendar.date_parts, self.words))
        moments = self._one_reading(
            "date",
            {order: calendar.parsed_dates(parts, order) for order in orders},
            recalled if day_first is None else day_first,
            _WHICH_ORDER,
        )
        zoned = np.array([bool(part and part["zone"]) for part in parts], bool)
        if zoned.any() and (naive := self._filled & ~zoned).any():
            self._refuse(naive, "has no time zone, though other cells do: give it one")
        short = np.array([bool(part and len(part["year"]) == 2) for part in parts], bool)
        if short.any():
            self._check_century(short, moments.astype("datetime64[Y]").view(np.int64) + 1970)
        return Dates(moments[self.codes], bool(zoned.any()))

    def _check_century(self, short: Mask, years: NDArray[np.int64]) -> None:
        first, last = years[self._filled].min(), years[short].max()
        latest, ahead = short & (years == last), last - dt.date.today().year
        if ahead > 0 and last - first >= _WIDE_YEARS:
            self._refuse(
                latest,
                f"has a two-digit year that could be {last - 100} or {last}, in a column that "
                f"goes back to {first}: write years with four digits",
            )
        if ahead > 10:
            notice(
                f"read the two-digit year of {self.words[latest.argmax()]!r} in column "
                f"{self.name!r} as {last}: write years with four digits if it is {last - 100}"
            )

    def months(self) -> Dates:
        moments = np.array(list(map(calendar.month_of, self.words)), "datetime64[us]")
        self._require_fit("month", self._filled & np.isnat(moments))
        return Dates(moments[self.codes], form="yyyy-mm")

    def clocks(self, form: Form | None = None, timed: bool = False) -> Numbers:
        """Seconds. Without a `form`, the cells say whether 08:30 is hours or minutes."""
        own, seconds = form or self._clock_form(), np.full(len(self.words), np.nan)
        for index in np.flatnonzero(self._filled):
            with suppress(ValueError):
                seconds[index] = clock(self.words[index], own)
        self._require_fit("time", self._filled & np.isnan(seconds))
        return Numbers(seconds[self.codes], form=clock_form(seconds) if timed else own)

    def _clock_form(self) -> Form:
        parts = np.array([word.count(":") + 1 for word in self.words]) * self._filled
        short = [word for word, count in zip(self.words, parts, strict=True) if count == 2]
        if any(re.search(r"^-?(2[5-9]|[3-9]\d|\d{3,}):|[.,]", word) for word in short):
            return "mm:ss"
        if not (parts == 3).any():
            return "hh:mm"
        if not all(word[-1] in "mM" for word in short):
            self._refuse(
                parts == 2, "could start with hours or with minutes: write all three parts"
            )
        return "hh:mm:ss"

    def _one_reading(
        self, kind: str, readings: dict[Any, NDArray[Any]], usual: Any, doubt: Parts
    ) -> NDArray[Any]:
        """The way of reading the distinct cells that fits them all, if there is just one."""
        question = self.name, kind.split()[0]
        if (settled := self.habits.settled.get(question)) is not None:
            readings = {settled: readings[settled]}
        misfits = {way: self._filled & np.isnan(values) for way, values in readings.items()}
        self._require_fit(kind, min(misfits.values(), key=np.count_nonzero))
        way, *others = (way for way, misfit in misfits.items() if not misfit.any())
        if others:
            if not (differing := self._filled & np.not_equal(*readings.values())).any():
                return readings[way]
            if (way := usual) is None:
                self._refuse(differing, *doubt)
        self.habits.settled[question] = way
        return readings[way]

    def _require_fit(self, kind: str, misfits: Mask) -> None:
        if misfits.any():
            self._refuse(
                misfits,
                f"is not a {kind} like the rest: correct it or list it in ",
                *(Option("missing"), *self.hint),
            )

    def _refuse(self, words: Mask, *complaint: object) -> NoReturn:
        first = words[self.codes].argmax()
        word = self.words[self.codes[first]]
        raise FunctreeError(
            f"row {self.rows[first]}, column {self.name!r}: {word!r:.60} ", *complaint
        )
