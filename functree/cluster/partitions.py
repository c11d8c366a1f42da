"""Running something on each partition of a Dask DataFrame."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import dask

from functree.errors import Option, require

_MERGED_AT_ONCE = 4


def with_columns(frame: Any, **given: Any) -> tuple[Any, list[str | None]]:
    """The frame with any series among `given` as columns, and each one's name."""
    names = []
    for option, column in given.items():
        if hasattr(column, "dask"):
            name = str(column.name or option)
            frame, column = frame.assign(**{name: column}), name
        named = column is None or isinstance(column, str)
        require(named, Option(option), "a column of the Dask DataFrame, or its name", column)
        names.append(column)
    return frame, names


def each_partition(work: Callable[..., Any], frame: Any, *shared: Any) -> list[Any]:
    """Delayed results of `work(rows, number, *shared)`, or of None where there are no rows."""
    once = [dask.delayed(value, traverse=False) for value in shared]
    parts = enumerate(frame.to_delayed())
    return [dask.delayed(_if_any)(work, rows, number, *once) for number, rows in parts]


def _if_any(work: Callable[..., Any], rows: Any, *others: Any) -> Any:
    return work(rows, *others) if len(rows) else None


def reduced(merge: Callable[..., Any], results: list[Any]) -> Any:
    """Delayed results merged a few at a time, so that no worker holds them all."""
    while len(results) > 1:
        starts = range(0, len(results), _MERGED_AT_ONCE)
        groups = (results[start : start + _MERGED_AT_ONCE] for start in starts)
        results = [dask.delayed(_merged)(merge, *group) for group in groups]
    return results[0].compute()


def _merged(merge: Callable[..., Any], *results: Any) -> Any:
    found = [result for result in results if result is not None]
    return merge(*found) if found else None
