"""Running independent fits through joblib: on threads, or wherever the user has sent it."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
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
    from joblib import Parallel, delayed
    from joblib.parallel import get_active_backend

    backend, jobs = get_active_backend(prefer="threads")
    if not getattr(backend, "uses_threads", False) or not getattr(
        backend, "supports_sharedmem", False
    ):
        threads = -1  # every worker that the backend has
    parallel = Parallel(
        jobs if jobs not in (None, 1) else threads, prefer="threads", return_as="generator"
    )
    return parallel(delayed(task)(shared, item) for item in items)  # type: ignore[no-any-return]
