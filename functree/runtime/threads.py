"""Running kernels, which release the GIL, on several threads."""

from __future__ import annotations

import os
import threading
from collections.abc import Callable, Generator, Iterator, Sequence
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


class _Abandoned(BaseException):
    """Ends a worker whose result nobody is waiting for."""


class _Job:
    """A pool's work. Only the main thread hears Ctrl-C, and this is how it tells the others."""

    def __init__(self) -> None:
        self.over = bytearray(1)  # a byte, so that a running kernel can watch it
        self.parts: list[_Job] = []

    def end(self) -> None:
        self.over[0] = True
        for part in self.parts:
            part.end()


class _Worker(threading.local):
    job: _Job | None = None


_worker = _Worker()


def abandonment() -> bytearray:
    """One byte, which is set once nobody is waiting for this thread's work."""
    return (_worker.job or _Job()).over


def stop_if_abandoned() -> None:
    if _worker.job and _worker.job.over[0]:
        raise _Abandoned


@contextmanager
def thread_pool(threads: int) -> Iterator[ThreadPoolExecutor]:
    """A pool that lives for one job, so that `fork` is safe, and that stops when the job does."""
    job = _Job()
    if _worker.job:
        _worker.job.parts.append(job)
        stop_if_abandoned()  # in case that ended before it had this part
    pool = ThreadPoolExecutor(threads, initializer=lambda: setattr(_worker, "job", job))
    try:
        yield pool
    finally:
        job.end()
        pool.shutdown(cancel_futures=True)


def thread_results(
    work: Callable[[Item], Result], items: Sequence[Item], threads: int
) -> Iterator[Result]:
    """`work(item)` for each item, in order, as they become ready."""
    if threads == 1 or len(items) <= 1:
        yield from map(work, items)
    else:
        with thread_pool(threads) as pool:
            yield from pool.map(work, items)


def one_ahead(items: Iterator[Item], threads: int) -> Generator[Item, None, None]:
    """The same items, none of them None, each made by another thread while the last is in use."""
    if threads == 1:
        yield from items
        return
    item = next(items, None)  # on this thread, where Ctrl-C can end a wait for standard input
    with thread_pool(1) as pool:
        while item is not None:
            coming = pool.submit(next, items, None)
            yield item
            item = coming.result()


def thread_map(work: Callable[[Item], Result], items: Sequence[Item], threads: int) -> list[Result]:
    """The same as a list. This thread works too, since a short job is over before another wakes."""
    if threads == 1 or len(items) <= 1:
        return [work(item) for item in items]
    results: dict[int, Result] = {}
    waiting = enumerate(items)

    def drain() -> None:
        for place, item in waiting:
            results[place] = work(item)

    with thread_pool(threads - 1) as pool:
        helpers = [pool.submit(drain) for _ in range(min(threads, len(items)) - 1)]
        drain()
        for helper in helpers:
            helper.result()
    return [results[place] for place in range(len(items))]
