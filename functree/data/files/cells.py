"""A file's column of text, and the rules by which it is numbers, dates or categories."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Iterable
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow.compute as pc
from attrs import evolve, field, frozen
from numpy.typing import NDArray

from functree.data.arrow import arrow_texts, blanked, dictionary_column, flags
from functree.data.columns import (
    OR_RETYPE,
    Coded,
    Dates,
    Memory,
    Numbers,
    Typed,
    Written,
    without_numbers,
)
from functree.data.features import is_identifier
from functree.data.files import numerals
from functree.data.files.calendar import iso_dates, looks_like_clock, looks_like_date, month_of
from functree.data.files.gaps import GAPS, MARKERS, NEVER_WORDS, is_sheet_error
from functree.data.files.numerals import looks_like_number, unit_of
from functree.data.files.options import Habits
from functree.data.files.spelling import cleaned, matched, with_one_spelling
from functree.data.files.words import Parts, Words
from functree.data.notices import notice
from functree.schema import Feature, Label

# A column is judged by this many of its distinct cells, evenly spread.
_SAMPLE = 200
_FEW = 10
_CODE = re.compile(r"0\d+|\d{20,}")
_MISTYPED = re.compile(r"[-+]?[\d.,]+|#.*[!?]")


def _is_number_or_gap(word: str) -> bool:
    return looks_like_number(word) or word.casefold() in GAPS


@frozen(eq=False)
class Cells(Written):
    """`text` is a chunked Arrow array, null where missing. `rows` are the file's row numbers.

    A workbook's number cells are `stored` as they are, with NaN in the other rows, and their text
    is only to show. It is `timed` if it has cells of time. The `implied` words are missing by
    the look of the file, and not by an option.
    """

    name: str
    text: Any
    rows: NDArray[np.intp]
    habits: Habits
    stored: NDArray[np.float64] | None = None
    timed: bool = False
    implied: frozenset[str] = frozenset()
    recalled: Memory = field(factory=Memory)

    def __len__(self) -> int:
        return len(self.rows)

    def without_last_row(self) -> Cells:
        stored = None if self.stored is None else self.stored[:-1]
        return evolve(self, text=self.text[:-1], rows=self.rows[:-1], stored=stored)

    def also_missing(self, words: Iterable[str]) -> Cells:
        """The column with these cells missing too, unless they are among a model's categories."""
        return evolve(self, implied=self.implied | added) if (added := frozenset(words)) else self

    def recalling(self, memory: Memory) -> Cells:
        habits, missing = self.habits, memory.missing
        if not missing and memory.decimal in (None, habits.decimal) and memory.day_first is None:
            return self
        reading = evolve(habits.reading, missing=(*habits.reading.missing, *missing))
        text = blanked(self.text, missing) if missing else self.text
        return evolve(self, text=text, habits=evolve(habits, reading=reading), recalled=memory)

    def memory(self) -> Memory:
        column, habits = self.typed(), self.habits
        if isinstance(column, Dates):
            return Memory(
                day_first=habits.settled.get((self.name, "date"), habits.reading.day_first)
            )
        if not isinstance(column, Numbers) or column.form:
            return Memory()
        said = habits.settled.get((self.name, "number"), habits.reading.decimal)
        has_points = (
            self.stored is None and self.quick is column and column.values.dtype.kind == "f"
        )
        mark = "." if has_points else said or habits.decimal
        # Points need no remembering where they are the rule.
        return Memory(mark if said or mark == "," or habits.delimiter == ";" else None)

    @cached_property
    def decimal(self) -> str | None:
        """The decimal mark to go by, if the cells themselves allow either."""
        habits, own = self.habits, self.recalled.decimal
        if habits.reading.decimal or own in (None, habits.decimal):
            return habits.decimal
        shown = {mark for name in self.recalled.peers for mark in habits.marks.get(name, ())}
        return shown.pop() if len(shown) == 1 else own

    @cached_property
    def quick(self) -> Typed | None:
        """The column, if it is plainly numbers or dates."""
        if self.stored is None:
            numbers = numerals.plain_numbers(self.text, self.decimal)
        else:
            stored = np.where(flags(self.text.is_null()), np.nan, self.stored)
            all_stored = np.count_nonzero(np.isnan(stored)) == self.text.null_count
            numbers = numerals.narrowed(stored) if all_stored else None
        return iso_dates(self.text) if numbers is None else self._known(numbers)

    def _known(self, numbers: Numbers) -> Numbers:
        """Without the numbers that stand for missing, however they are spelt."""
        return without_numbers(numbers, self.habits.reading.missing, self.decimal or ".")

    @cached_property
    def raw(self) -> Coded:
        return dictionary_column(self.text)

    @cached_property
    def words(self) -> list[str]:
        """The distinct cells, without padding, and "" for those that are missing."""
        missing = self.implied.union(self.habits.reading.missing)
        words = [cleaned(str(level or "")) for level in self.raw.levels]
        return ["" if word in missing else word for word in words] if missing else words

    def _reader(self, hint: Parts = ()) -> Words:
        return Words(self.name, self.words, self.raw.codes, self.rows, self.habits, hint)

    def has_among_numbers(self, marker: str) -> bool:
        """Whether this way of saying missing stands among numbers or dates."""
        if self.quick is not None:
            return bool(flags(pc.is_in(self.text, value_set=arrow_texts([marker]))).any())
        filled = (word for word in self.words if word.casefold() not in GAPS)
        values = (looks_like_number(word) or looks_like_date(word) for word in filled)
        return marker in self.words and next(values, False) and all(values)

    def markers_among_words(self) -> set[str]:
        """The ways of saying missing that stand among text. Among country codes, NA is one."""
        if self.quick is not None:
            return set()
        found = MARKERS.intersection(self.words)
        is_code = (2 <= len(x) <= 4 and x.isupper() for x in self.words if x and x not in found)
        return set(found - {"NA"} if "NA" in found and all(is_code) else found)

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
            return self._reader(OR_RETYPE).dates(self.recalled.day_first)
        if self._mostly(looks_like_number, sample):
            numbers = self._numbers(hint=OR_RETYPE)
            values = numbers.array()
            if (np.floor(values) < values).any() or not any(map(_CODE.fullmatch, self.words)):
                return numbers
        elif self._wholly(looks_like_clock, sample):
            return self._reader(OR_RETYPE).clocks(timed=self.timed)
        elif self._wholly(month_of, sample):
            return self._reader(OR_RETYPE).months()
        elif suffix := self._suffix(sample):
            return self._numbers(suffix, OR_RETYPE)
        return self.also_missing(NEVER_WORDS.intersection(self.words))._categories

    def _mostly(self, fits: Callable[[str], object], sample: list[str]) -> bool:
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

    def _wholly(self, fits: Callable[[str], object], sample: list[str]) -> bool:
        """The same, for forms that a few names may have by chance, as 4th and 5th do."""
        if len(sample) > 2 * _FEW:
            return self._mostly(fits, sample)
        return bool(sample) and all(map(fits, sample))

    def _suffix(self, sample: list[str]) -> str:
        """The one unit that the cells end in, or ""."""
        units = Counter(filter(None, map(unit_of, sample)))
        suffix = max(units, key=units.__getitem__, default="")
        fits = suffix and self._wholly(
            lambda word: word == "0" or unit_of(word).strip() == suffix.strip(), sample
        )
        spaced = sorted(unit[1:] for unit in units if unit[0] == " ")
        if not fits and len(spaced) > 1 and units.total() == len(sample):
            mixed = " and ".join(spaced[:2])
            notice(f"read column {self.name!r} as categories, since it mixes {mixed}")
        return suffix if fits else ""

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

    def labels(self, classes: bool) -> Typed:
        absent = self.markers_among_words()
        if self.quick is None and not any(map(looks_like_number, self.words[:_SAMPLE])):
            absent.update(filter(is_sheet_error, self.words))
        column = self.also_missing(absent)
        return column.coded() if classes else column.typed()

    def read_as(self, feature: Feature) -> Typed:
        if feature.kind == "category":
            cells = evolve(self, implied=frozenset()) if self.implied else self
            return Coded(cells._known_levels(feature.codes), cells.raw.codes)
        if feature.kind == "date":
            if isinstance(self.quick, Dates):
                return self.quick
            if feature.form and all(month_of(x) or x.casefold() in GAPS for x in self.words):
                return self._reader().months()
            return self._reader().dates(self.recalled.day_first)
        if feature.form or self.timed:
            return self._reader().clocks(feature.form, self.timed)
        return self.quick if isinstance(self.quick, Numbers) else self._numbers(feature.suffix)

    def amounts(self) -> NDArray[Any]:
        """The column as numbers, whatever their unit."""
        last = cleaned(self.text[-1].as_py() or "") if len(self) else ""
        return self.read_as(Feature(self.name, suffix=unit_of(last))).array()

    def _known_levels(self, known: dict[Label, int]) -> list[Label | None]:
        """Each distinct cell as one of a model's categories, where it can be just one."""
        found: dict[str, Label | None] = {"": None}
        if strange := [word for word in self.words if word and word not in known]:
            are_text = isinstance(next(iter(known)), str)
            gaps = (x for x in strange if x in MARKERS or is_sheet_error(x))
            found |= dict.fromkeys(
                gaps if are_text else (x for x in strange if x.casefold() in GAPS)
            )
            mark = self.decimal if self.stored is None else "."
            found |= matched(strange, known, mark or ".")
        pairs = zip(self.raw.levels, self.words, strict=True)
        return [level if level in known else found.get(word, word) for level, word in pairs]

    def _numbers(self, suffix: str = "", hint: Parts = ()) -> Numbers:
        if self.stored is None:
            numbers = self._reader(hint).numbers(self.decimal, suffix)
        else:
            is_stored = ~np.isnan(self.stored) & ~flags(self.text.is_null())
            texts = self._reader(hint).without(is_stored).numbers(self.decimal, suffix)
            numbers = numerals.narrowed(np.where(is_stored, self.stored, texts.array()))
        return evolve(self._known(numbers), suffix=suffix)
