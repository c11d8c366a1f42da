"""Encoding a training table once, as ranks, and choosing its precision on the way."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from functree.data import rank_kernels
from functree.data.rank_kernels import COLUMN, SMALL, Columns, Keys
from functree.errors import FunctreeError
from functree.runtime.helper import start_helper
from functree.runtime.sorting import COUNTS, sort_by_key
from functree.runtime.threads import thread_map
from functree.runtime.units import awaits_caching
from functree.schema import Feature, Precision

# Columns are sorted a few at a time: enough to share each pass over the rows, few enough to
# keep the scratch small beside the table.
_SORTED_CELLS = 2**19
_LEAST_PASSES = 5
_THREADED_CELLS = 2**16


def encode(
    values: NDArray[Any], features: Sequence[Feature], precision: Precision | None, threads: int
) -> tuple[Keys, Columns, Precision]:
    """Each cell's key, each column's description, and the precision at which the keys hold."""
    if precision not in (None, "float32", "float64"):
        raise FunctreeError(f"precision must be 'float32' or 'float64', not {precision!r}")
    if threads > 1:
        _share_compiling()
    rows, width = values.shape
    keys, columns = np.empty((rows, width), np.uint32), np.zeros(width, COLUMN)
    for j, feature in enumerate(features):
        if feature.kind == "category":
            columns[j] = (feature.code_count, True, False, False, False, False, False)
    rank_kernels.rank_small(
        values,
        keys,
        columns,
        np.zeros((width, SMALL + 2), np.uint16),
        np.empty((width, 2), np.uint32),
    )

    def rank(chosen: NDArray[np.int64]) -> None:
        packed = np.empty((len(chosen), rows), np.uint64)
        rank_kernels.pack(values, chosen, columns, packed)
        rank_kernels.sort_packed(packed, np.empty(rows + COUNTS, np.uint64))
        ranks = np.empty(packed.shape, np.uint32)
        rank_kernels.rank_sorted(values, chosen, columns, packed, ranks)
        rank_kernels.spread_ranks(ranks, chosen, keys)

    (unranked,) = columns["unranked"].nonzero()
    threads = threads if len(unranked) * rows >= _THREADED_CELLS else 1
    size = max(
        1,
        min(_SORTED_CELLS // rows, -(-len(unranked) // threads)),
        width // _LEAST_PASSES // threads,
    )
    thread_map(rank, [unranked[at : at + size] for at in range(0, len(unranked), size)], threads)

    precision = precision or (
        "float64" if np.count_nonzero(columns["needs_float64"]) else "float32"
    )
    if precision == "float64":
        for j in columns["merged"].nonzero()[0].tolist():
            known = ~np.isnan(values[:, j])
            distinct, ranks = np.unique(values[known, j], return_inverse=True)
            keys[known, j], columns["top"][j] = ranks + 1, len(distinct)
    keys.setflags(write=False)
    columns.setflags(write=False)
    return keys, columns, precision


@cache
def _share_compiling() -> None:
    """Every fit starts here, so the first after installing sets another core to compiling."""
    if awaits_caching(sort_by_key):
        start_helper("functree.warm", "help_with_first_fit")
