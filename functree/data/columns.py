"""The kinds of column."""

from __future__ import annotations

import datetime as dt
from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from attrs import evolve, frozen
from numpy.typing import NDArray

from functree.data.values import plain
from functree.errors import Option
from functree.schema import Feature, Form, Label

Picked: TypeAlias = NDArray[np.integer[Any]]

# Every integer up to this size is a float64.
EXACT_INTEGERS = 2**53
OR_RETYPE = (", or name the column in ", Option("categorical"), " or ", Option("ignore"))


@frozen(eq=False)
class Numbers:
    """Floats with NaN for missing, or integers with a mask of the `gaps`."""

    values: NDArray[Any]
    gaps: NDArray[np.bool_] | None = None
    form: Form | None = None
    suffix: str = ""
    durations: NDArray[np.timedelta64] | None = None  # what the values are the seconds of

    def __len__(self) -> int:
        return len(self.values)

    def take(self, rows: Picked) -> Numbers:
        gaps = None if self.gaps is None else self.gaps[rows]
        durations = None if self.durations is None else self.durations[rows]
        return Numbers(self.values[rows], gaps, self.form, self.suffix, durations)

    def array(self) -> NDArray[Any]:
        return self.values if self.gaps is None else np.where(self.gaps, np.nan, self.values)

    def coded(self) -> Coded:
        distinct, codes = np.unique(self.values, return_inverse=True)
        if self.gaps is not None:
            codes[self.gaps] = len(distinct)
        return Coded([*(x if x == x else None for x in distinct.tolist()), None], codes)


@frozen(eq=False)
class Dates:
    """Moments as `datetime64`, with NaT for missing. Those that were `zoned` are in UTC."""

    values: NDArray[np.datetime64]
    zoned: bool = False
    form: Form | None = None

    def __len__(self) -> int:
        return len(self.values)

    def take(self, rows: Picked) -> Dates:
        return Dates(self.values[rows], self.zoned, self.form)

    def array(self) -> NDArray[Any]:
        return self.values

    def coded(self) -> Coded:
        distinct, codes = np.unique(self.values.astype("datetime64[us]"), return_inverse=True)
        texts = np.datetime_as_string(distinct, unit="auto").tolist()
        return Coded([None if text == "NaT" else text for text in texts], codes)

    def moments(self) -> Coded:
        """The column with a `datetime` for each level, as a row would hold it."""
        distinct, codes = np.unique(self.values.astype("datetime64[us]"), return_inverse=True)
        zone = dt.UTC if self.zoned else None
        levels = (
            x.replace(tzinfo=zone) if isinstance(x, dt.datetime) else x for x in distinct.tolist()
        )
        return Coded(list[Any](levels), codes)


@frozen(eq=False)
class Coded:
    """Row `i` holds `levels[codes[i]]`. Levels may repeat or go unused, and None is missing."""

    levels: Sequence[Label | None]
    codes: NDArray[np.integer[Any]]

    def __len__(self) -> int:
        return len(self.codes)

    def take(self, rows: Picked) -> Coded:
        return Coded(self.levels, self.codes[rows])

    def array(self) -> NDArray[Any]:
        return np.array(self.levels, object).take(self.codes)

    def coded(self) -> Coded:
        return self

    def counts(self) -> dict[Label, int]:
        """How many rows hold each value that occurs."""
        counts: dict[Label, int] = {}
        for level, count in zip(self.levels, np.bincount(self.codes).tolist(), strict=False):
            if count and level is not None:
                counts[level] = counts.get(level, 0) + count
        return counts

    def recoded(
        self, codes: dict[Label, int], dtype: type = np.float32, unseen: float = np.nan
    ) -> NDArray[Any]:
        """Each row's entry in `codes`, or else `unseen`; NaN where it is missing."""
        entries = [np.nan if x is None else codes.get(x, unseen) for x in self.levels]
        return np.array(entries, dtype).take(self.codes)


Typed: TypeAlias = Numbers | Dates | Coded


class Memory(NamedTuple):
    """How a column of the training file was read. Its `peers` had the same decimal mark."""

    decimal: str | None = None
    day_first: bool | None = None
    missing: tuple[str, ...] = ()
    peers: frozenset[str] = frozenset()


class Written(ABC):
    """Cells as they were written, usually in a file. What they mean can depend on the model."""

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def typed(self) -> Typed:
        """The column, by the look of its cells."""

    @abstractmethod
    def coded(self) -> Coded:
        """The column as categories, whatever it looks like."""

    @abstractmethod
    def read_as(self, feature: Feature) -> Typed:
        """The column as a model's feature."""

    def labels(self, classes: bool) -> Typed:
        """The column as a target, which may be known to hold `classes`."""
        return self.coded() if classes else self.typed()

    def memory(self) -> Memory:
        """What typing the column settled, and a model should keep."""
        return Memory()

    def recalling(self, memory: Memory) -> Written:
        """The column, to be read as that of the training file was where its cells leave doubt."""
        return self

    def array(self) -> NDArray[Any]:
        return self.typed().array()

    def take(self, rows: Picked) -> Written:
        return _Taken(self, np.arange(len(self))[rows])


@frozen(eq=False)
class _Taken(Written):
    """Some rows of a file's column, which mean what they do in the whole of it."""

    whole: Written
    rows: NDArray[np.intp]

    def __len__(self) -> int:
        return len(self.rows)

    def typed(self) -> Typed:
        return self.whole.typed().take(self.rows)

    def coded(self) -> Coded:
        return self.whole.coded().take(self.rows)

    def read_as(self, feature: Feature) -> Typed:
        return self.whole.read_as(feature).take(self.rows)

    def labels(self, classes: bool) -> Typed:
        return self.whole.labels(classes).take(self.rows)

    def memory(self) -> Memory:
        return self.whole.memory()

    def recalling(self, memory: Memory) -> Written:
        return _Taken(self.whole.recalling(memory), self.rows)


Column: TypeAlias = Typed | Written


def typed(column: Column) -> Typed:
    return column if isinstance(column, Typed) else column.typed()


def cell_at(column: Column, row: int) -> Any:
    """One cell as a built-in value, or None."""
    cell = typed(column.take(np.array([row])))
    return plain((cell.moments() if isinstance(cell, Dates) else cell).array()[0])


def without_values(column: Typed, missing: Sequence[str]) -> Typed:
    """The column with gaps where it had one of these texts, or a number that one of them spells."""
    if isinstance(column, Numbers):
        return without_numbers(column, missing)
    if not missing or isinstance(column, Dates):
        return column
    absent = {*missing, *_numbers_among(missing, ".")}
    return Coded(
        [None if type(x) is not bool and x in absent else x for x in column.levels], column.codes
    )


def without_numbers(column: Numbers, missing: Sequence[str], decimal: str = ".") -> Numbers:
    if not (numbers := _numbers_among(missing, decimal)):
        return column
    values = column.values
    if values.dtype.kind == "f":
        gaps = np.isin(values, np.array(numbers, values.dtype))
        return evolve(column, values=np.where(gaps, np.nan, values))
    gaps = np.isin(values, numbers) | (False if column.gaps is None else column.gaps)
    return evolve(column, values=values * ~gaps, gaps=gaps) if gaps.any() else column


def _numbers_among(texts: Sequence[str], decimal: str) -> list[float]:
    numbers = []
    for text in texts:
        with suppress(ValueError):
            numbers.append(float(text.replace(decimal, ".")))
    return numbers
