"""Telling users what was done to their data."""

import sys
import warnings
from pathlib import Path
from types import FrameType

from functree.errors import FunctreeNotice

_PACKAGE = str(Path(__file__).parent.parent)


def notice(*parts: object) -> None:
    """Warn, from the user's own line of code."""
    level = 1
    frame: FrameType | None = sys._getframe()
    while frame and frame.f_code.co_filename.startswith(_PACKAGE):
        level, frame = level + 1, frame.f_back
    warnings.warn(FunctreeNotice(*parts), stacklevel=level)


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}" + "s" * (count != 1)
