"""CSV in which text stays text when a spreadsheet opens it."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from typing import TextIO

import numpy as np

from functree.data.columns import Coded
from functree.data.files.numerals import looks_like_number
from functree.data.notices import notice, plural

_FORMULA = re.compile(r"\s*[-+=@＝＋－＠]")
_SIGNS = re.compile(r"\s*[-+=]+\s*")
_NEEDS_QUOTES = re.compile('[",;\t\r\n]')


def write_csv(batches: Iterable[Mapping[str, Coded]], stream: TextIO, *, escape: bool) -> None:
    escaped = 0
    for index, batch in enumerate(batches):
        if index == 0:
            names, count = _cells(Coded(list(batch), np.arange(len(batch))), escape)
            stream.write(",".join(names) + "\n")
            escaped += count
        columns, counts = zip(*(_cells(column, escape) for column in batch.values()), strict=True)
        stream.write("\n".join([*map(",".join, zip(*columns, strict=True)), ""]))
        escaped += sum(counts)
    if escaped:
        notice(
            f"put ' before {plural(escaped, 'cell')} that a spreadsheet would run as a formula: "
            "--raw turns this off"
        )


def _cells(column: Coded, escape: bool) -> tuple[list[str], int]:
    """A column as CSV spells it, and how many cells were escaped. Each value is spelt once."""
    texts = ["" if level is None else str(level) for level in column.levels]
    formulas = [escape and _is_formula(text) for text in texts]
    spelt = [_quoted("'" * formula + text) for formula, text in zip(formulas, texts, strict=True)]
    count = np.count_nonzero(np.array(formulas, bool)[column.codes])
    return np.array(spelt, object)[column.codes].tolist(), int(count)


def _is_formula(text: str) -> bool:
    return bool(_FORMULA.match(text)) and not (
        _SIGNS.fullmatch(text) or looks_like_number(text.strip())
    )


def _quoted(text: str) -> str:
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text
