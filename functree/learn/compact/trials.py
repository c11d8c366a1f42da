"""Choosing a sum's format, size and ridge on held-out rows."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from itertools import chain
from typing import NamedTuple, TypeAlias

import numpy as np

from functree.learn.compact.course import Course
from functree.learn.compact.growing import Stage, stages
from functree.learn.compact.pricing import Format, formats
from functree.runtime.threads import thread_map

Advance: TypeAlias = Callable[[float], None]  # by a share of the whole fit

# Formats race up to this many bytes.
_RACE_BYTES = 256
# Growth ends once it has gone this many times past the size that did best.
_PATIENCE = 2.0
# A larger sum is better only if it loses this much less.
_WORTHWHILE = 0.002
# A sum is short of bytes, not of rows, if it loses less than this beside one of half its size.
_HUNGRY = 0.9
# With fewer rows, a closer fit to them is no better on others, so the search is hastier.
_MANY_ROWS = 3_000


class Trial(NamedTuple):
    """Each fold's sum at the size that did best, and whether it gained much over half that."""

    form: Format
    folds: list[Stage]
    hungry: bool


def tried(course: Course, room: float, threads: int, advance: Advance) -> Trial:
    """Grow a sum in each fold until the room is full or the held-out loss stops falling."""
    outputs, rows = course.wanted.shape
    sizes, each = _sizes(room, outputs, rows), max(threads // len(course.folds), 1)
    entrants = formats(outputs, room)[: None if rows >= _MANY_ROWS else 2]

    def path(form: Format, fold: int, entry: int) -> Iterator[Stage]:
        return stages(course.lesson(form, fold), form, sizes, (course.seed, fold, entry), each)

    def race(entry: int) -> tuple[float, int, Iterator[Stage]]:
        rest = path(entrants[entry], 0, entry)
        first = [next(rest) for size in sizes if size <= _RACE_BYTES + outputs]
        advance(0.2 / len(entrants))
        return (
            sum(stage.held_out + stage.trained for stage in first[-2:]),
            entry,
            chain(first, rest),
        )

    # On a small table the time goes to Python, where threads would only queue.
    threads = threads if rows >= _MANY_ROWS else 1
    thread_map(course.grids, sorted({form.marks for form in entrants}), threads)
    _, entry, winner = min(thread_map(race, range(len(entrants)), threads))
    form, best, least = entrants[entry], list[Stage](), math.inf
    paths = [winner, *(path(form, fold, entry) for fold in range(1, len(course.folds)))]
    losses = []
    for size in sizes:
        reached = thread_map(next, paths, threads)
        advance(0.5 * size / sum(sizes))
        losses.append(sum(stage.held_out for stage in reached))
        if losses[-1] < least * (1 - _WORTHWHILE):
            best, least = reached, losses[-1]
        elif size > _PATIENCE * best[0].bytes + 64:
            break
    at_half = np.interp(best[0].bytes / 2, sizes[: len(losses)], losses)
    return Trial(form, best, bool(least < _HUNGRY * at_half))


def _sizes(room: float, outputs: int, rows: int) -> list[float]:
    """The same sizes whatever the room, so that a larger budget passes through a smaller's sums.

    Small sums grow slowly: their rounds are quick, and all later rules hang from their choices.
    """
    sizes, pace = [24.0 + outputs], min(max(_MANY_ROWS / rows, 1 if outputs == 1 else 1.7), 4)
    while (size := sizes[-1]) < room:
        sizes.append(size + min(pace * (3 + size / 50) + size**2 / 14_000, size / 4))
    return [*sizes[:-1], room]
