"""The integer-coded teaching format: a line for each column, then a line for each sample."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from functree import limits
from functree.data.columns import Coded
from functree.data.table import Table, positional_names
from functree.errors import FunctreeError

CLASS = "class"


def read_coded(path: Path) -> Table:
    """Features x0, x1 and so on, then "class", all as categories."""
    with path.open(encoding="utf-8-sig", errors="replace") as text:
        lines = ((number, line.split()) for number, line in enumerate(text, 1) if line.strip())
        sizes = _column_sizes(lines)
        names = (*positional_names(len(sizes) - 1), CLASS)
        samples = [_sample(number, words, names, sizes) for number, words in lines]
    codes = np.array(samples, np.intp).reshape(-1, len(sizes))
    return Table(
        dict(zip(names, map(Coded, map(range, sizes), codes.T), strict=True)), from_file=True
    )


def _column_sizes(lines: Iterator[tuple[int, list[str]]]) -> list[int]:
    sizes = []
    for number, words in lines:
        if len(words) != 2 or not _is_code(words[0]) or words[1] not in ("0", "1"):
            raise FunctreeError(
                f"line {number} must give a column's number of values, then 1 for the class "
                f"column or 0 for another; it has {' '.join(words)!r:.60}"
            )
        sizes.append(int(words[0]))
        limits.require_at_most(sizes[-1], limits.CATEGORIES, f"values on line {number}")
        if words[1] == "1":
            return sizes
    raise FunctreeError("no line marks the class column with a 1")


def _sample(number: int, words: list[str], names: tuple[str, ...], sizes: list[int]) -> list[int]:
    if len(words) - len(sizes) not in (0, 1):
        raise FunctreeError(
            f"line {number} has {len(words)} numbers, but a sample has {len(sizes)}, or one extra"
        )
    for word, name, size in zip(words, names, sizes, strict=False):
        if not _is_code(word) or int(word) >= size:
            raise FunctreeError(
                f"line {number}, column {name!r}: {word!r:.20} is not a code from 0 to {size - 1}"
            )
    return list(map(int, words[: len(sizes)]))


def _is_code(word: str) -> bool:
    return word.isascii() and word.isdigit() and len(word) < 20
