"""The three results of an exact question, and the clock that brings about the third."""

from __future__ import annotations

import math
import time
from numbers import Real
from typing import Literal, TypeAlias

from functree.combine import Single
from functree.errors import Option, Undecided, require
from functree.model import Model

Status: TypeAlias = Literal["holds", "fails", "undecided"]

SECONDS = 10.0


class Verdict:
    """True if it holds and false if it fails. The truth of an undecided one is an error."""

    __slots__ = ()

    @property
    def status(self) -> Status:
        raise NotImplementedError

    def __bool__(self) -> bool:
        if self.status == "undecided":
            raise Undecided(f"{self!r}: allow more ", Option("seconds"), ", or read .status")
        return self.status == "holds"


def status_of(counterexample: object, undecided: str | None) -> Status:
    return "fails" if counterexample else "undecided" if undecided else "holds"


class OutOfTime(Exception):
    """Ends a search. The question then reports what had been reached."""


class Clock:
    """By default there are ten seconds, and no limit for single trees."""

    def __init__(self, seconds: float | None, *models: Model) -> None:
        if seconds is None:
            lone = all(isinstance(model.combine, Single) for model in models)
            seconds = math.inf if lone else SECONDS
        require(isinstance(seconds, Real) and seconds >= 0, Option("seconds"), "0 or more", seconds)
        self.seconds, self._end = seconds, time.monotonic() + seconds

    @property
    def left(self) -> float:
        return self._end - time.monotonic()

    def check(self) -> None:
        if self.left <= 0:
            raise OutOfTime

    def share(self, parts: int) -> Clock:
        """A clock for one of several searches that are still to come."""
        return Clock(max(self.left, 0) / parts)

    def __str__(self) -> str:
        return f"undecided after {self.seconds:g} s"
