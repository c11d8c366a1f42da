"""Running independent fits through joblib: on threads, or wherever the user has sent it."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from itertools import chain
from typing import Any, TypeVar

from attrs import frozen

from functree.data.dataset import Dataset
from functree.learn.rows import Rows

Item = TypeVar("Item")
Result = TypeVar("Result")


@frozen(eq=False)
class Shared:
    """What every task needs. Dask sends a large argument to each worker only once."""

    data: Dataset
    rows: Rows
    learner: Any
    order: Any = None  # in which a forest draws from the rows

    def __sizeof__(self) -> int:  # how Dask tells what is large
        return self.data.values.nbytes + self.data.keys.nbytes + self.rows.entries.nbytes


def spread(
    task: Callable[[Shared, Item], Result], shared: Shared, items: Sequence[Item], threads: int
) -> Iterator[Result]:
    """`task(shared, item)` for each item, in order."""
    from joblib import Parallel, delayed, effective_n_jobs
    from joblib.parallel import get_active_backend

    backend, jobs = get_active_backend(prefer="threads")
    size = 1
    if not getattr(backend, "supports_sharedmem", False):
        # One batch a worker: between batches, a cluster may drop the table and send it again.
        threads = effective_n_jobs(jobs if jobs not in (None, 1) else -1)
        size = -(-len(items) // threads)
    batches = (items[start : start + size] for start in range(0, len(items), size))
    parallel = Parallel(threads, prefer="threads", batch_size=1, return_as="generator")
    return chain.from_iterable(parallel(delayed(_run)(task, shared, batch) for batch in batches))


def _run(
    task: Callable[[Shared, Item], Result], shared: Shared, items: Sequence[Item]
) -> list[Result]:
    return [task(shared, item) for item in items]
