"""Text in a file: what is padding, and which spellings may be the same word."""

from __future__ import annotations

import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence

from functree.data.arrow import arrow_texts
from functree.data.columns import Coded
from functree.data.files import numerals
from functree.data.files.calendar import date_parts, looks_like_date, parsed_dates
from functree.data.table import folded
from functree.data.values import label
from functree.errors import FunctreeError, Option
from functree.schema import Label

PADDING = " \t\r\n\v\f\0\xa0\u2007\u2009\u200b\u202f\u3000\ufeff"


def cleaned(text: str) -> str:
    """Text without padding, and with each accented letter as one character."""
    return unicodedata.normalize("NFC", text.strip(PADDING))


def _alike(labels: Iterable[Label]) -> dict[str, list[Label]]:
    groups = defaultdict(list)
    for category in labels:
        groups[folded(category)].append(category)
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


def matched(texts: Sequence[str], known: Collection[Label], decimal: str) -> dict[str, Label]:
    """The known category that each text is another spelling of, where there is just one."""
    meant: Iterable[Label | None] = [None] * len(texts)
    if not isinstance(first := next(iter(known)), str):
        meant = numerals.parsed(arrow_texts(texts), decimal).tolist()
    elif looks_like_date(first):
        moments = parsed_dates([date_parts(x) if x[:4].isdigit() else None for x in texts], True)
        meant = (when and label(when) for when in moments.tolist())
    alike = _alike(known)
    return {
        text: x for text, x in zip(texts, meant, strict=True) if x is not None and x in known
    } | {text: found[0] for text in texts if len(found := alike.get(folded(text), [])) == 1}
