"""How Python values and NumPy arrays become a column."""

from __future__ import annotations

import datetime as dt
from collections.abc import Sequence
from numbers import Number
from typing import Any, NoReturn

import numpy as np
from attrs import frozen
from numpy.typing import NDArray

from functree.data.columns import OR_RETYPE, Coded, Column, Dates, Numbers, Typed, Written
from functree.data.forms import clock_form, period_form
from functree.data.values import amount, label, moment, plain
from functree.errors import FunctreeError, Option
from functree.schema import Feature, Label

_KINDS = {
    str: "text",
    bool: "boolean",
    complex: None,
    np.timedelta64: "duration",
    Number: "number",
    dt.date: "date",
    dt.time: "time of day",
    dt.timedelta: "duration",
}
_ZONED = "time with a zone"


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
            return Dates(values, form="yyyy-mm" if values.dtype == "datetime64[M]" else None)
        case "m":
            return duration_column(values)
        case _:
            return values_column(name, values.tolist())


def duration_column(durations: NDArray[np.timedelta64]) -> Numbers:
    return Numbers(durations / np.timedelta64(1, "s"), durations=durations)


def values_column(name: str, values: Sequence[Any]) -> Column:
    """Python values as a column. Work beyond hashing is done once for each distinct value."""
    if set(map(type, values)) <= {float, type(None)}:
        return Numbers(np.array(values, np.float64))
    try:
        index = {value: code for code, value in enumerate(dict.fromkeys(values))}
    except TypeError as error:
        return Unusable(len(values), name, f"must hold single values ({error})")
    codes = np.fromiter(map(index.__getitem__, values), np.intp, len(values))
    return levels_column(name, list(map(plain, index)), codes)


def levels_column(name: str, levels: list[Any], codes: NDArray[Any]) -> Column:
    """The column whose row `i` holds the plain value `levels[codes[i]]`."""
    cells, kinds = Coded(levels, codes), _kinds(levels).keys()
    if kinds == {"text"} or kinds == {"boolean"}:
        return cells
    if kinds <= {"number", "boolean"} and _all_labels(levels):
        return exact_numbers(name, levels).take(codes)
    return Objects(name, cells)


def categorical_column(name: str, levels: list[Any], codes: NDArray[Any]) -> Column:
    """The same, for values that are declared to be categories."""
    cells = Coded(levels, codes)
    as_they_are = _all_labels(levels) and len(_kinds(levels)) < 2
    return cells if as_they_are else Objects(name, cells, categorical=True)


def _all_labels(levels: Sequence[Any]) -> bool:
    return all(issubclass(kind, Label | None) for kind in set(map(type, levels)))


def _kinds(levels: Sequence[Any]) -> dict[str | None, int]:
    """Each kind of value present, None for any that is no use, and the index of an example."""
    examples = {
        (type(x), getattr(x, "tzinfo", None) is not None): index
        for index, x in reversed(list(enumerate(levels)))
        if x is not None
    }
    return {_kind(*traits): index for traits, index in examples.items()}


def _kind(found: type, zoned: bool) -> str | None:
    if hasattr(found, "to_timestamp"):
        return "period"
    kind = next((kind for base, kind in _KINDS.items() if issubclass(found, base)), None)
    return _ZONED if zoned and kind == "date" else kind


@frozen(eq=False)
class Objects(Written):
    """Values that are not plainly numbers or text. A model reads them one by one, as in a row."""

    name: str
    cells: Coded
    categorical: bool = False

    def __len__(self) -> int:
        return len(self.cells)

    def read_as(self, feature: Feature) -> Typed:
        return self.cells

    def typed(self) -> Typed:
        if self.categorical:
            return self.coded()
        levels, codes = self.cells.levels, self.cells.codes
        match kind := self._one_kind():
            case "number":
                return exact_numbers(self.name, levels).take(codes)
            case "duration" | "time of day":
                seconds = np.array([np.nan if x is None else amount(x) for x in levels])
                form = None if kind == "duration" else clock_form(seconds, of_day=True)
                return Numbers(seconds[codes], form=form)
        moments = np.array([x and moment(x) for x in levels], "datetime64[us]")
        return Dates(moments[codes], kind == _ZONED, period_form(next(filter(None, levels))))

    def coded(self) -> Coded:
        if not self.categorical:
            self._one_kind()
        labels = [x if x is None else label(x) for x in self.cells.levels]
        if len(types := set(map(type, labels)) - {type(None)}) > 1:
            alike = str if str in types else float
            labels = [x if x is None else alike(x) for x in labels]
        return Coded(labels, self.cells.codes)

    def _one_kind(self) -> str:
        levels, codes = self.cells.levels, self.cells.codes
        found = {
            k: f"{levels[i]!r:.60} in row {np.argmax(codes == i)}"
            for k, i in _kinds(levels).items()
        }
        if None in found:
            raise FunctreeError(
                f"column {self.name!r} has {found[None]}, which is not a number, text or a date"
            )
        if found.keys() == {"number", "boolean"}:
            return "number"
        if len(found) > 1:
            mixed = " and ".join(f"{kind} ({cell})" for kind, cell in found.items())
            raise FunctreeError(
                f"column {self.name!r} mixes {mixed}: give it one type, and None for missing"
            )
        return str(*found)


@frozen(eq=False)
class Unusable(Written):
    """A column that no model can read, which does no harm until one tries."""

    length: int
    name: str
    problem: str

    def __len__(self) -> int:
        return self.length

    def coded(self) -> NoReturn:
        raise FunctreeError(
            f"column {self.name!r} {self.problem}: convert it, or name it in ", Option("ignore")
        )

    def typed(self) -> Typed:
        return self.coded()

    def read_as(self, feature: Feature) -> Typed:
        return self.coded()


def exact_numbers(name: str, levels: Sequence[Any]) -> Numbers:
    """Python's numbers as integers if they all are, and else as floats."""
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
