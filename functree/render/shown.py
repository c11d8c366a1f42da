"""Strings that a notebook displays as what they spell, and not in quotes with escapes."""

from __future__ import annotations

from html import escape
from typing import Any


class Text(str):
    __slots__ = ()

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        printer.text(self)


class _Markup(str):
    __slots__ = ()

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        printer.text(f"<{type(self).__name__} of {len(self):,} characters>")


class Svg(_Markup):
    __slots__ = ()

    def _repr_svg_(self) -> str:
        return str(self)


class Page(_Markup):
    __slots__ = ()

    def _repr_html_(self) -> str:
        """In a frame of its own, which keeps its styles and scripts from the notebook's."""
        return (
            f'<iframe sandbox="allow-scripts" title="The model" srcdoc="{escape(self)}" style="'
            'width: 100%; height: 560px; border: 1px solid #8884; border-radius: 8px"></iframe>'
        )
