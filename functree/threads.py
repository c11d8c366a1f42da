"""Running kernels, which release the GIL, on several threads."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from numbers import Integral
from typing import TypeVar

from functree.errors import FunctreeError

Item = TypeVar("Item")
Result = TypeVar("Result")


@cache
def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def thread_count(threads: int | None) -> int:
    """What the `threads=` option asks for: every core, when it is None."""
    if threads is None:
        return _cores()
    if not isinstance(threads, int | Integral) or threads < 1:
        raise FunctreeError(f"threads must be 1 or more, or None for every core, not {threads!r}")
    return int(threads)


@contextmanager
def thread_pool(threads: int) -> Iterator[ThreadPoolExecutor]:
    """A pool that lives for one job, so `fork` is safe, and that drops queued work on Ctrl-C."""
    pool = ThreadPoolExecutor(threads)
    try:
        yield pool
    finally:
        pool.shutdown(cancel_futures=True)


def thread_map(work: Callable[[Item], Result], items: Sequence[Item], threads: int) -> list[Result]:
    if threads == 1 or len(items) <= 1:
        return [work(item) for item in items]
    with thread_pool(threads) as pool:
        return list(pool.map(work, items))
