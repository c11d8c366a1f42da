"""Text in a file: what is padding, and which spellings may be the same word."""

from __future__ import annotations

import unicodedata
from collections import defaultdict
from collections.abc import Iterable

from functree.data.columns import Coded
from functree.data.table import folded
from functree.errors import FunctreeError, Option
from functree.schema import Label

PADDING = " \t\r\n\v\f\0\xa0\u2007\u2009\u200b\u202f\u3000\ufeff"


def cleaned(text: str) -> str:
    """Text without padding, and with each accented letter as one character."""
    return unicodedata.normalize("NFC", text.strip(PADDING))


def _alike(labels: Iterable[Label]) -> dict[str, list[Label]]:
    groups = defaultdict(list)
    for label in labels:
        groups[folded(label)].append(label)
    return groups


def with_one_spelling(name: str, column: Coded, merge: bool) -> Coded:
    """Merge spellings that differ only in case or spacing into the commonest, or refuse them."""
    counts = column.counts()
    commonest: dict[Label | None, Label] = {}
    for spellings in _alike(sorted(counts)).values():
        if len(spellings) > 1 and not merge:
            listed = ", ".join(
                f"{spelling!r:.40} ({counts[spelling]:,})" for spelling in spellings[:6]
            )
            raise FunctreeError(
                f"column {name!r} has {listed}: say ",
                Option("case", "merge"),
                " if these are one category, or ",
                Option("case", "keep"),
                " if they differ",
            )
        commonest |= dict.fromkeys(spellings, max(spellings, key=counts.__getitem__))
    return Coded([commonest.get(level) for level in column.levels], column.codes)


def matched(texts: Iterable[str], known: Iterable[Label]) -> dict[str, Label]:
    """The known category that each text is another spelling of, where there is just one."""
    alike = _alike(known)
    return {text: found[0] for text in texts if len(found := alike.get(folded(text), [])) == 1}
