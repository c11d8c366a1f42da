"""Names, text and numbers, written so that every database reads them alike."""

from __future__ import annotations

import math
import reprlib
import sys
from collections.abc import Sequence
from decimal import Decimal
from functools import lru_cache

from functree.errors import FunctreeError
from functree.schema import Label

# SQLite counts each operator of a chain towards its depth of 1,000, and so does DuckDB.
LONGEST_CHAIN = 32


def refusal(*reason: object) -> FunctreeError:
    return FunctreeError("SQL cannot answer as this model does: ", *reason)


def quoted(text: str, mark: str = "'") -> str:
    if "\0" in text:
        raise refusal(f"{reprlib.repr(text)} holds the character NUL")
    return mark + text.replace(mark, mark * 2) + mark


def literal(value: Label) -> str:
    match value:
        case str():
            return quoted(value)
        case bool():
            return "TRUE" if value else "FALSE"
        case int() if value >= 2**63:
            raise refusal(f"{value} is too large for its integers")
        case int():
            return str(value)
    if math.isinf(value):
        raise refusal(f"it has no way to write {value}")
    return double(value)


@lru_cache(maxsize=2**16)
def double(x: float) -> str:
    """A finite number with an exponent, without which it would be read as a decimal.

    SQLite's parser can be a little off, so the digits stay well clear of the next double, and the
    largest and smallest numbers are products of two that it reads well.
    """
    if x and not 1e-200 < abs(x) < 1e200:
        scale = 2.0**500 if abs(x) > 1 else 2.0**-500
        return f"({double(x / scale)} * {double(scale)})"
    text, gap = repr(x + 0.0), Decimal(math.ulp(math.nextafter(x, 0)))
    if 3 * abs(Decimal(text) - Decimal(x)) > gap:
        text = f"{x:.18g}"
    return text if "e" in text else f"{text.removesuffix('.0')}e0"


def largest() -> str:
    return double(sys.float_info.max)


def joined(operator: str, terms: Sequence[str]) -> str:
    """Terms under an operator that may be applied in any order, bracketed to keep them shallow."""
    while len(terms) > LONGEST_CHAIN:
        starts = range(0, len(terms), LONGEST_CHAIN)
        terms = [f"({operator.join(terms[i : i + LONGEST_CHAIN])})" for i in starts]
    return operator.join(terms)
