"""Running independent fits on threads, or wherever the user has sent joblib."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import chain
from typing import Any, TypeVar

from attrs import frozen

from functree.data.dataset import Dataset
from functree.learn.rows import Rows
from functree.runtime.threads import thread_results

Item = TypeVar("Item")
Result = TypeVar("Result")


@frozen(eq=False)
class Shared:
    """What every task needs. Dask sends a large argument to each worker only once."""

    data: Dataset
    rows: Rows
    learner: Any
    sampler: Any = None  # a forest's

    def __sizeof__(self) -> int:  # how Dask tells what is large
        return self.data.values.nbytes + self.data.keys.nbytes + self.rows.entries.nbytes


def spread(
    task: Callable[[Shared, Item], Result], shared: Shared, items: Sequence[Item], threads: int
) -> Iterator[Result]:
    """`task(shared, item)` for each item, in order."""
    workers = _other_processes()
    if workers <= 1:
        # On a tiny table the time goes to Python, where threads would only queue.
        threads = threads if shared.data.keys.size >= 5000 and not workers else 1
        return thread_results(partial(task, shared), items, threads)
    from joblib import Parallel, delayed

    # One batch a worker: between batches, a cluster may drop the table and send it again.
    size = -(-len(items) // workers)
    batches = (items[start : start + size] for start in range(0, len(items), size))
    streams = _backend()[0].supports_return_generator
    parallel = Parallel(workers, batch_size=1, return_as="generator" if streams else "list")
    return chain.from_iterable(parallel(delayed(_run)(task, shared, batch) for batch in batches))


def _other_processes() -> int:
    """How many workers `joblib.parallel_config` has chosen elsewhere, if any."""
    if "joblib" not in sys.modules:
        return 0
    backend, jobs = _backend()
    if getattr(backend, "supports_sharedmem", False):
        return 0
    return int(backend.effective_n_jobs(-1 if jobs is None else jobs))


def _backend() -> Any:
    return sys.modules["joblib"].parallel.get_active_backend(prefer="threads")


def _run(
    task: Callable[[Shared, Item], Result], shared: Shared, items: Sequence[Item]
) -> list[Result]:
    return [task(shared, item) for item in items]
