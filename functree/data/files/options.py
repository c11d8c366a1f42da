"""How to read a file, where looking at it is not enough, and what looking at it has shown."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any, Literal

from attrs import field, frozen

from functree.errors import FunctreeError, Option, suggestion

_CHOICES = {"format": ("coded",), "decimal": (".", ","), "case": ("merge", "keep")}


def _texts(texts: Iterable[str] | str) -> tuple[str, ...]:
    return tuple(map(str, [texts] if isinstance(texts, str | int | float) else texts))


@frozen(kw_only=True)
class Reading:
    """The options of `read_table`. None means: tell from the file, or refuse if it is unclear."""

    encoding: str | None = None
    delimiter: str | None = None
    sheet: str | int | None = None
    header: bool | None = None
    skip_rows: int | None = None
    missing: tuple[str, ...] = field(default=(), converter=_texts)
    decimal: str | None = None
    day_first: bool | None = None
    case: Literal["merge", "keep"] | None = None
    format: Literal["coded"] | None = None

    def __attrs_post_init__(self) -> None:
        for option, choices in _CHOICES.items():
            if (value := getattr(self, option)) not in (None, *choices):
                raise FunctreeError(
                    Option(option), f" cannot be {value!r}: {suggestion(value, choices)}"
                )
        if self.delimiter is not None and (
            len(self.delimiter.encode()) != 1 or self.delimiter in '"\r\n'
        ):
            raise FunctreeError(
                Option("delimiter"), f" must be one character such as ';'; got {self.delimiter!r}"
            )
        if self.skip_rows is not None and self.skip_rows < 0:
            raise FunctreeError(Option("skip_rows"), f" must be 0 or more; got {self.skip_rows}")


@frozen(eq=False)
class Habits:
    """What is known of how a file writes things.

    `marks` has the decimal marks that each column's first cells show beyond doubt. When a file is
    read in batches, `settled` carries what each column has shown to later ones.
    """

    reading: Reading
    decimal: str | None
    delimiter: str
    marks: Mapping[str, set[str]]
    settled: dict[tuple[str, str], Any] = field(factory=dict)
