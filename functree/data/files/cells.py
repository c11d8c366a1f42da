"""A file's column of text, and the rules by which it is numbers, dates or categories."""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import cached_property
from typing import Any, NoReturn, TypeAlias

import numpy as np
import pyarrow.compute as pc
from attrs import field, frozen
from numpy.typing import NDArray

from functree.data.arrow import arrow_texts, dictionary_column, flags
from functree.data.columns import OR_RETYPE, Coded, Dates, Numbers, Typed, Written
from functree.data.features import is_identifier
from functree.data.files import numerals
from functree.data.files.calendar import iso_dates, looks_like_date, parsed_dates
from functree.data.files.numerals import GAPS, looks_like_number
from functree.data.files.options import Reading
from functree.data.files.spelling import cleaned, matched, with_one_spelling
from functree.data.notices import notice
from functree.data.objects import exact_numbers
from functree.errors import FunctreeError, Option
from functree.schema import Feature, Label

Parts: TypeAlias = tuple[object, ...]

_WHICH_MARK = (
    "could have a decimal mark or a thousands mark: say ",
    Option("decimal", "."),
    " or ",
    Option("decimal", ","),
)
_WHICH_ORDER = (
    "could have the day or the month first: say ",
    Option("day_first", True),
    " or ",
    Option("day_first", False),
)
# A column is judged by this many of its distinct cells, evenly spread.
_SAMPLE = 200
_FEW = 10
_CODE = re.compile(r"0\d+|\d{20,}")
_MISTYPED = re.compile(r"[-+]?[\d.,]+|#.*[!?]")


def _is_number_or_gap(word: str) -> bool:
    return looks_like_number(word) or word.casefold() in GAPS


@frozen(eq=False)
class Habits:
    """What is known of how a file writes things.

    When a file is read in batches, `settled` carries what each column has shown to later ones.
    """

    reading: Reading
    decimal: str | None
    delimiter: str
    settled: dict[tuple[str, str], Any] = field(factory=dict)


@frozen(eq=False)
class Cells(Written):
    """`text` is a chunked Arrow array, null where missing. `rows` are the file's row numbers."""

    name: str
    text: Any
    rows: NDArray[np.intp]
    habits: Habits

    def __len__(self) -> int:
        return len(self.rows)

    @cached_property
    def quick(self) -> Typed | None:
        """The column, if it is plainly numbers or dates."""
        if (numbers := numerals.plain_numbers(self.text, self.habits.decimal)) is not None:
            return numbers
        return iso_dates(self.text)

    @cached_property
    def raw(self) -> Coded:
        return dictionary_column(self.text)

    @cached_property
    def words(self) -> list[str]:
        """The distinct cells, without padding, and "" for those that are missing."""
        missing = self.habits.reading.missing
        words = [cleaned(str(level or "")) for level in self.raw.levels]
        return ["" if word in missing else word for word in words] if missing else words

    def has_na_among_numbers(self) -> bool:
        if self.quick is not None:
            return bool(flags(pc.is_in(self.text, value_set=arrow_texts(["NA"]))).any())
        numbers = (looks_like_number(x) for x in self.words if x.casefold() not in GAPS)
        return "NA" in self.words and next(numbers, False) and all(numbers)

    def has_na_among_words(self) -> bool:
        """Whether NA stands among text that, unlike country codes, it does not resemble."""
        if self.quick is not None or "NA" not in self.words:
            return False
        return not all(2 <= len(word) <= 4 and word.isupper() for word in self.words if word)

    def typed(self) -> Typed:
        return self._typed

    @cached_property
    def _typed(self) -> Typed:
        if self.quick is not None:
            return self.quick
        spread = self.words[:: len(self.words) // _SAMPLE + 1]
        sample = [word for word in spread if word.casefold() not in GAPS]
        if not sample and len(set(self.words) - {""}) <= 1:
            return Numbers(np.full(len(self), np.nan))
        if self._mostly(looks_like_date, sample):
            return self._dates()
        if self._mostly(looks_like_number, sample):
            numbers = self._numbers()
            fractional = (np.floor(numbers.array()) < numbers.array()).any()
            if fractional or not any(map(_CODE.fullmatch, self.words)):
                return numbers
        return self._categories

    def _mostly(self, fits: Callable[[str], bool], sample: list[str]) -> bool:
        """Whether cells that do not fit are mistakes, rather than signs of a column of names."""
        odd = [word for word in sample if not fits(word)]
        fitting = len(sample) - len(odd)
        if not fitting or len(odd) > fitting:
            return False
        if all(map(_MISTYPED.fullmatch, odd)) and len(odd) <= _FEW:
            return True
        counts = Coded(self.words, self.raw.codes).counts()
        is_scale = fitting <= _FEW and all(counts[word] > 1 for word in odd)  # As in 1, 2, 3+.
        if is_scale or len(odd) == fitting or len(odd) > max(_FEW, fitting / 10):
            notice(f"read column {self.name!r} as categories, since it has {odd[0]!r:.40}")
            return False
        return True

    @cached_property
    def _categories(self) -> Coded:
        column = Coded([word or None for word in self.words], self.raw.codes)
        case = self.habits.reading.case
        if case == "keep" or is_identifier(column):
            return column
        return with_one_spelling(self.name, column, merge=case == "merge")

    def coded(self) -> Coded:
        if self.quick is None and not all(map(_is_number_or_gap, self.words)):
            return self._categories
        column = self.typed()
        if isinstance(column, Numbers) and column.values.dtype.kind == "f":
            # Kept as they are written, since version 1.10 is not version 1.1.
            return Coded([None if x.casefold() in GAPS else x for x in self.words], self.raw.codes)
        return column.coded()

    def read_as(self, feature: Feature) -> Typed:
        if feature.kind == "category":
            return Coded(self._known_levels(feature.codes), self.raw.codes)
        if feature.kind == "date":
            return self.quick if isinstance(self.quick, Dates) else self._dates(())
        return self.quick if isinstance(self.quick, Numbers) else self._numbers(())

    def _known_levels(self, known: dict[Label, int]) -> list[Label | None]:
        """Each distinct cell as one of a model's categories, where it can be just one."""
        found: dict[str, Label | None] = {"": None, "NA": "NA" if "NA" in known else None}
        if strange := [word for word in self.words if word and word not in known]:
            found |= matched(strange, known)
        if strange and not isinstance(next(iter(known)), str):
            numbers = numerals.parsed(arrow_texts(strange), self.habits.decimal or ".").tolist()
            found = {k: x for k, x in zip(strange, numbers, strict=True) if x in known} | found
            found = dict.fromkeys(x for x in strange if x.casefold() in GAPS) | found
        pairs = zip(self.raw.levels, self.words, strict=True)
        return [level if level in known else found.get(word, word) for level, word in pairs]

    def _numbers(self, hint: Parts = OR_RETYPE) -> Numbers:
        texts, habits = arrow_texts(self.words), self.habits
        marks = habits.reading.decimal or ".,"
        # Points are the rule, except where semicolons hint at a country that writes commas.
        by_point = habits.delimiter != ";" and not any("," in word for word in self.words)
        floats = self._one_reading(
            "number",
            {mark: numerals.parsed(texts, mark) for mark in marks},
            habits.decimal or ("." if by_point else None),
            _WHICH_MARK,
            hint,
        )
        if len(signs := numerals.currencies(self.words)) > 1:
            raise FunctreeError(f"column {self.name!r} mixes {' and '.join(signs)}: convert to one")
        if numerals.holds_long_integers(floats):
            pairs = zip(self.words, floats.tolist(), strict=True)
            exact = [int(k) if re.fullmatch(r"[-+]?\d{1,19}", k) else x for k, x in pairs]
            return exact_numbers(self.name, [x if x == x else None for x in exact]).take(
                self.raw.codes
            )
        return numerals.narrowed(floats).take(self.raw.codes)

    def _dates(self, hint: Parts = OR_RETYPE) -> Dates:
        day_first = self.habits.reading.day_first
        orders = (True, False) if day_first is None else (day_first,)
        moments = self._one_reading(
            "date",
            {order: parsed_dates(self.words, order) for order in orders},
            day_first,
            _WHICH_ORDER,
            hint,
        )
        return Dates(moments[self.raw.codes])

    def _one_reading(
        self, kind: str, readings: dict[Any, NDArray[Any]], usual: Any, doubt: Parts, hint: Parts
    ) -> NDArray[Any]:
        """The way of reading the distinct cells that fits them all, if there is just one."""
        if (settled := self.habits.settled.get((self.name, kind))) is not None:
            readings = {settled: readings[settled]}
        filled = np.array([word.casefold() not in GAPS for word in self.words], bool)
        misfits = {way: filled & np.isnan(values) for way, values in readings.items()}
        fitting = [way for way, misfit in misfits.items() if not misfit.any()]
        if not fitting:
            fewest = min(misfits.values(), key=np.count_nonzero)
            self._refuse(
                fewest,
                f"is not a {kind} like the rest: correct it or list it in ",
                Option("missing"),
                *hint,
            )
        if len(fitting) == 1:
            self.habits.settled[self.name, kind] = fitting[0]
        elif usual is not None:
            return readings[usual]
        elif (differing := filled & np.not_equal(*readings.values())).any():
            self._refuse(differing, *doubt)
        return readings[fitting[0]]

    def _refuse(self, words: NDArray[np.bool_], *complaint: object) -> NoReturn:
        first = words[self.raw.codes].argmax()
        word = self.words[self.raw.codes[first]]
        raise FunctreeError(
            f"row {self.rows[first]}, column {self.name!r}: {word!r:.60} ", *complaint
        )
