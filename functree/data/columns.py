"""The kinds of column, and how plain Python values and NumPy arrays become one."""

from __future__ import annotations

import datetime as dt
from abc import ABC, abstractmethod
from collections.abc import Sequence
from numbers import Number
from typing import Any, TypeAlias

import numpy as np
from attrs import frozen
from numpy.typing import NDArray

from functree.data.dates import moment
from functree.errors import FunctreeError, Option
from functree.schema import Feature, Label

Picked: TypeAlias = NDArray[np.integer[Any]]

# Every integer up to this size is a float64.
EXACT_INTEGERS = 2**53
OR_RETYPE = (", or name the column in ", Option("categorical"), " or ", Option("ignore"))


@frozen(eq=False)
class Numbers:
    """Floats with NaN for missing, or integers with a mask of the `gaps`."""

    values: NDArray[Any]
    gaps: NDArray[np.bool_] | None = None

    def __len__(self) -> int:
        return len(self.values)

    def take(self, rows: Picked) -> Numbers:
        return Numbers(self.values[rows], None if self.gaps is None else self.gaps[rows])

    def array(self) -> NDArray[Any]:
        return self.values if self.gaps is None else np.where(self.gaps, np.nan, self.values)

    def coded(self) -> Coded:
        distinct, codes = np.unique(self.values, return_inverse=True)
        if self.gaps is not None:
            codes[self.gaps] = len(distinct)
        return Coded([*(x if x == x else None for x in distinct.tolist()), None], codes)


@frozen(eq=False)
class Dates:
    """Moments as `datetime64`, with NaT for missing."""

    values: NDArray[np.datetime64]

    def __len__(self) -> int:
        return len(self.values)

    def take(self, rows: Picked) -> Dates:
        return Dates(self.values[rows])

    def array(self) -> NDArray[Any]:
        return self.values

    def coded(self) -> Coded:
        distinct, codes = np.unique(self.values, return_inverse=True)
        texts = np.datetime_as_string(distinct, unit="auto").tolist()
        return Coded([None if text == "NaT" else text for text in texts], codes)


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


Column: TypeAlias = Typed | Written


def typed(column: Column) -> Typed:
    return column if isinstance(column, Typed) else column.typed()


def plain(value: Any) -> Any:
    """A cell as a built-in value, with None for every way of saying that it is missing."""
    if isinstance(value, np.datetime64):
        return moment(value)
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, bytes):
        value = value.decode(errors="backslashreplace")
    if isinstance(value, str):
        return str.__str__(value) or None
    absent = type(value).__name__ == "NAType" or (
        isinstance(value, Number | dt.date) and value != value
    )
    return None if absent else value


def array_column(name: str, values: NDArray[Any]) -> Column:
    """A one-dimensional array as a column."""
    if type(values) is not np.ndarray and hasattr(values, "mask"):
        return values_column(name, values.tolist())
    match values.dtype.kind:
        case "f" | "i" | "u":
            return Numbers(values)
        case "b":
            return Coded((False, True), values.astype(np.uint8))
        case "M":
            return Dates(values)
        case "m":
            return Numbers(values / np.timedelta64(1, "s"))
        case _:
            return values_column(name, values.tolist())


def values_column(name: str, values: Sequence[Any]) -> Column:
    """Python values as a column. Work beyond hashing is done once for each distinct value."""
    if set(map(type, values)) <= {float, type(None)}:
        return Numbers(np.array(values, np.float64))
    try:
        index = {value: code for code, value in enumerate(dict.fromkeys(values))}
    except TypeError as error:
        raise FunctreeError(f"column {name!r} must hold single values ({error})") from None
    codes = np.fromiter(map(index.__getitem__, values), np.intp, len(values))
    levels = list(map(plain, index))
    kinds = _kinds(levels)
    if kinds.keys() <= {"number", "boolean"} and kinds.keys() != {"boolean"}:
        return _numbers(name, levels).take(codes)
    if kinds.keys() == {"date"}:
        return Dates(np.array(list(map(moment, levels)), "datetime64[us]")[codes])
    cells = Coded(levels, codes)
    return cells if len(kinds) == 1 and None not in kinds else _Mixed(name, cells)


def _kinds(levels: Sequence[Any]) -> dict[str | None, int]:
    """Each kind of value present, None for any that is no use, and the index of an example."""
    bases = {str: "text", bool: "boolean", complex: None, Number: "number", dt.date: "date"}
    types = {type(x): index for index, x in reversed(list(enumerate(levels))) if x is not None}
    return {
        next((kind for base, kind in bases.items() if issubclass(found, base)), None): index
        for found, index in types.items()
    }


@frozen(eq=False)
class _Mixed(Written):
    """Values of several kinds. A model can read them one by one, but they make no feature."""

    name: str
    cells: Coded

    def __len__(self) -> int:
        return len(self.cells)

    def read_as(self, feature: Feature) -> Typed:
        return self.cells

    def typed(self) -> Typed:
        return self.coded()

    def coded(self) -> Coded:
        levels, codes = self.cells.levels, self.cells.codes
        found = {
            k: f"{levels[i]!r:.60} in row {np.argmax(codes == i)}"
            for k, i in _kinds(levels).items()
        }
        if None in found:
            raise FunctreeError(
                f"column {self.name!r} has {found[None]}, which is not a number, text or a date"
            )
        mixed = " and ".join(f"{kind} ({cell})" for kind, cell in found.items())
        raise FunctreeError(
            f"column {self.name!r} mixes {mixed}: give it one type, and None for missing"
        )


def _numbers(name: str, levels: list[Any]) -> Numbers:
    present = [x for x in levels if x is not None]
    if present and all(isinstance(x, int) and -(2**63) <= x < 2**63 for x in present):
        gaps = np.array([x is None for x in levels]) if len(present) < len(levels) else None
        return Numbers(np.array([x or 0 for x in levels], np.int64), gaps)
    try:
        floats = np.array(levels, np.float64)
    except OverflowError:
        raise FunctreeError(f"column {name!r} has an integer too large for float64") from None
    require_distinct(name, [x for x in present if isinstance(x, int)])
    return Numbers(floats)


def require_distinct(name: str, integers: Sequence[int]) -> None:
    """Refuse integers that would become one and the same float64."""
    seen: dict[float, int] = {}
    for integer in integers:
        if (other := seen.setdefault(float(integer), integer)) != integer:
            raise FunctreeError(
                f"column {name!r} has {other} and {integer}, which float64 cannot tell apart: "
                "subtract an offset",
                *OR_RETYPE,
            )
