"""Numbers as people write them: decimal commas, grouped thousands, currencies, debts and units."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from functree.data.arrow import blanked, flags, numbers_column, text_bytes
from functree.data.columns import EXACT_INTEGERS, Numbers
from functree.data.files.gaps import GAPS

_SPACE = "[ \xa0\u202f'’]"
_CURRENCY = "[$€£¥]"


def _pattern(point: str, group: str) -> str:
    """A number with this decimal mark, in the syntax that Python's and Arrow's regexes share."""
    whole = rf"[0-9]+|[1-9][0-9]{{0,2}}(?:(?:[{group}]|{_SPACE})[0-9]{{3}})+"
    digits = rf"(?:(?:{whole})(?:[{point}][0-9]*)?|[{point}][0-9]+)"
    plain = rf"{digits}(?:[eE][-+]?[0-9]+)?|(?i:inf|infinity)"
    marked = rf"{_CURRENCY}{_SPACE}?-?{digits}|{digits}{_SPACE}?(?:{_CURRENCY}|%)"
    owed = (
        rf"{_CURRENCY}{_SPACE}?\({digits}\)|\({_CURRENCY}?{digits}(?:{_SPACE}?(?:{_CURRENCY}|%))?\)"
    )
    return rf"^(?:[-+−]?(?:{plain}|{marked})|{owed})$"


PATTERNS = {".": _pattern(".", ","), ",": _pattern(",", ".")}
_POINT, _COMMA = map(re.compile, PATTERNS.values())
_MEASURE = re.compile(
    rf"(?!0\d)((?:[-+−(\d.,]|{_SPACE}){{0,30}}[\d)])({_SPACE}?(?:[^\W\d_]|[°‰])\D{{0,11}}[23]?)"
)


def looks_like_number(text: str) -> bool:
    return bool(_POINT.match(text) or _COMMA.match(text))


def unit_of(text: str) -> str:
    """What follows the number in 12 kg or 20°C, with the space if there is one; else ""."""
    found = _MEASURE.fullmatch(text)
    is_measure = found and looks_like_number(found[1]) and not looks_like_number(text)
    unit = re.sub(_SPACE, " ", found[2]) if found and is_measure else ""
    return unit if unit.isprintable() else ""


def shown_marks(names: Sequence[str], rows: Iterable[list[str]]) -> dict[str, set[str]]:
    """By column, the decimal marks of those cells that can be read in only one way."""
    marks = defaultdict(set)
    for name, cell in {pair for row in rows for pair in zip(names[:100], row, strict=False)}:
        number = cell.strip().removesuffix(unit_of(cell.strip()))
        if (point := bool(_POINT.match(number))) != bool(_COMMA.match(number)):
            marks[name].add("." if point else ",")
    return dict(marks)


def decimal_mark(marks: Mapping[str, set[str]], delimiter: str) -> str | None:
    """The mark that a file's numbers use, if its delimiter or the cells that are clear say so."""
    shown = {"."} if delimiter == "," else set().union(*marks.values())
    return shown.pop() if len(shown) == 1 else None


def parsed(texts: Any, decimal: str) -> NDArray[np.float64]:
    """Each of an Arrow array's texts as a number with this decimal mark, or NaN."""
    fits = pc.match_substring_regex(texts, PATTERNS[decimal])
    group = "," if decimal == "." else "."
    plain = pc.replace_substring_regex(
        texts.filter(fits), f"[{group}]|{_SPACE}|{_CURRENCY}|[)]", ""
    )
    for old, new in ((decimal, "."), ("−", "-"), ("(", "-"), ("%", "e-2"), ("--", ""), ("+-", "-")):
        plain = pc.replace_substring(plain, old, new)
    numbers = np.full(len(texts), np.nan)
    numbers[flags(fits)] = numbers_column(plain.cast(pa.float64())).values
    return numbers


def currencies(texts: Iterable[str]) -> list[str]:
    return sorted(set(re.findall(_CURRENCY, "".join(texts))))


def plain_numbers(cells: Any, decimal: str | None) -> Numbers | None:
    """The quick way, for a column that holds nothing but numbers as programs write them."""
    sample = [cell for cell in cells.slice(0, 64).to_pylist() if cell]
    gaps = {cell for cell in sample if cell.casefold() in GAPS}
    if not all(cell in gaps or _POINT.match(cell) for cell in sample):
        return None
    # Unless a cell rules out a decimal comma, 1.234 may be a thousand and more.
    unclear = decimal != "." and all(cell in gaps or _COMMA.match(cell) for cell in sample)
    if unclear and any(ord(".") in text_bytes(chunk)[1] for chunk in cells.chunks):
        return None
    integers = all(cell in gaps or cell.lstrip("-").isdigit() for cell in sample)
    column = None if gaps else _cast(cells, integers)
    if column is None and (column := _cast(_without_gaps(cells), integers)) is None:
        return None
    if column.values.dtype.kind == "f":
        if holds_long_integers(column.values):
            return None
        column = narrowed(column.values)
    is_code = column.values.dtype.kind == "i" and any(map(_has_leading_zero, cells.chunks))
    return None if is_code else column


def _cast(cells: Any, integers: bool) -> Numbers | None:
    for kind in (pa.int64(), pa.float64())[not integers :]:
        with suppress(pa.ArrowInvalid):
            return numbers_column(cells.cast(kind))
    return None


def _without_gaps(cells: Any) -> Any:
    return blanked(cells, [spell(x) for x in GAPS for spell in (str.lower, str.upper, str.title)])


def _whole(floats: NDArray[np.float64]) -> bool:
    return not any((np.floor(part) < part).any() for part in (floats[:64], floats))


def holds_long_integers(floats: NDArray[np.float64]) -> bool:
    return _whole(floats) and bool((np.abs(floats) >= EXACT_INTEGERS).any())


def narrowed(floats: NDArray[np.float64]) -> Numbers:
    """Integers if every number is one, so that labels come back without a point."""
    if not _whole(floats) or holds_long_integers(floats):
        return Numbers(floats)
    if not (gaps := np.isnan(floats)).any():
        return Numbers(floats.astype(np.int64))
    return Numbers(np.where(gaps, 0, floats).astype(np.int64), gaps)


def _has_leading_zero(chunk: Any) -> bool:
    starts, data = text_bytes(chunk)
    starts = starts[:-1][np.diff(starts) > 1]
    second = data[starts[data[starts] == ord("0")] + 1]
    return bool((second != ord(".")).any())
