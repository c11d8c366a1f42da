"""Strings that a notebook displays as what they spell, and not in quotes with escapes."""

from __future__ import annotations

from typing import Any


class Text(str):
    __slots__ = ()

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        printer.text(self)


class Svg(str):
    __slots__ = ()

    def _repr_svg_(self) -> str:
        return str(self)

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        printer.text(f"<SVG of {len(self):,} characters>")
