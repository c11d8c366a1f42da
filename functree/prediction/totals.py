"""Adding up the leaves that each row of an input matrix reaches, a chunk of rows at a time."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from functree.arrays import flat
from functree.arrays.flat import Floats
from functree.model import Model
from functree.prediction.descend import ENTRY, Payout, add_leaves, add_row
from functree.prediction.lowering import lowered
from functree.prediction.router import Router, router
from functree.prediction.sweep import scratch_for, sweep_leaves
from functree.prediction.sweep_plan import Plan, sweep_plan
from functree.runtime.compiled import unchecked
from functree.runtime.threads import thread_count, thread_map

Finish: TypeAlias = Callable[[NDArray[Any]], NDArray[Any]]

_EVERY_TREE = np.empty((0, 0), np.uint8)
_NO_ENTRIES = np.empty(0, ENTRY)
# A dense table is worth this many cells for each further class in a leaf, whose link is a guess.
_DENSE_CELLS = 64
# With fewer, planning a sweep takes longer than it saves.
_SWEPT_TREES, _SWEPT_ROWS = 4, 1000
# In larger trees most of a path lies below what is swept, and a plain descent is quicker.
_SWEPT_LEAVES = 400


def totalled(
    model: Model,
    matrix: NDArray[Any],
    finish: Finish,
    threads: int | None,
    voting: NDArray[np.uint8] = _EVERY_TREE,
) -> NDArray[Any]:
    """`finish` of the rows' totals. With `voting`, a tree counts only where its bit is set."""
    base = np.array(lowered(model).base, lowered(model).dtype)
    sweeps = len(model.trees) >= _SWEPT_TREES and len(matrix) >= _SWEPT_ROWS and not len(voting)
    plan = model.derived(_plan) if sweeps else None
    payout = model.derived(_payout)
    return _summed(matrix, paths_of(model), payout, base, finish, threads, voting, plan)


def row_totals(model: Model) -> Callable[[list[float]], list[float]]:
    """A function from one line of an input matrix to its totals."""
    paths, payout, base = paths_of(model), model.derived(_payout), list(lowered(model).base)
    add, trees, first = unchecked(add_row), len(model.trees), -len(base)

    def totals(x: list[float]) -> list[float]:
        add(line := np.array(x + base, np.float64), paths, payout, np.empty(trees, np.int32))
        return line[first:].tolist()  # type: ignore[no-any-return]

    return totals


def leaf_values(
    paths: Router, values: Floats, matrix: NDArray[Any], threads: int | None
) -> NDArray[np.intp]:
    """In a single tree, the whole number that `values` has for the step at which each row ends."""
    payout = Payout(values.reshape(-1, 1), _NO_ENTRIES, False)
    return _summed(matrix, paths, payout, np.zeros(1), lambda t: t[:, 0].astype(np.intp), threads)


def paths_of(model: Model) -> Router:
    return model.derived(_paths)


def _summed(
    matrix: NDArray[Any],
    paths: Router,
    payout: Payout,
    base: NDArray[Any],
    finish: Finish,
    threads: int | None,
    voting: NDArray[np.uint8] = _EVERY_TREE,
    plan: Plan | None = None,
) -> NDArray[Any]:
    threads = thread_count(threads)
    size = _chunk_size(paths, len(matrix), len(base), threads)

    def chunk(start: int) -> NDArray[Any]:
        rows, own = matrix[start : start + size], voting[:, start // 8 : (start + size) // 8].copy()
        totals = np.full((len(rows), len(base)), base if base.any() else base[0], np.float64)
        if plan:
            sweep_leaves(rows, plan, paths, payout, totals, scratch_for(plan, paths, len(rows)))
        else:
            add_leaves(rows, paths, payout, own, totals, np.empty((4, len(rows) + 1), np.uint32))
        return finish(totals.astype(base.dtype, copy=False))

    parts = thread_map(chunk, range(0, max(len(matrix), 1), size), threads)
    return np.concatenate(parts) if len(parts) > 1 else parts[0]


def _chunk_size(paths: Router, rows: int, width: int, threads: int) -> int:
    """Few enough rows to stay in cache, unless fetching a forest's large trees again costs more."""
    trees = len(paths.roots)
    if trees == 1:
        return 8192 if width < 32 else 4096
    # The second bound keeps the totals small, and the third keeps Ctrl-C prompt.
    most = max(4096, min(8 * len(paths.steps) // trees, 2**20 // width, 2**23 // trees))
    chunks = threads * -(-max(rows, 1) // (most * threads))
    return max(1024, rows // chunks // 8 * 8 + 8)  # whole bytes of `voting`


def _paths(model: Model) -> Router:
    return router(model.nodes, model.schema.precision)


def _plan(model: Model) -> Plan | None:
    is_small = model.leaf_count <= _SWEPT_LEAVES * len(model.trees)
    return sweep_plan(model, paths_of(model)) if is_small else None


def _payout(model: Model) -> Payout:
    meaning, preorder = lowered(model), paths_of(model).preorder
    (counts, outputs, amounts), width = meaning.payments, len(meaning.base)
    narrow, further = meaning.arithmetic == "float32", len(amounts) - np.count_nonzero(counts)
    if width == 1 or not len(amounts) or len(preorder) * width <= _DENSE_CELLS * further:
        dense = np.zeros((len(preorder), width))
        dense[flat.owners(counts), outputs] = amounts
        return Payout(dense.take(preorder, axis=0), _NO_ENTRIES, narrow)
    entries = np.zeros(len(amounts) + 1, ENTRY)  # the last, of nothing, is for nodes with none
    entries["amount"][:-1], entries["column"][:-1] = amounts, outputs
    entries["more"][:-1] = np.arange(len(preorder) + 1, len(preorder) + len(entries))
    entries["more"][meaning.starts[1:] - 1] = 0
    packed = entries.view(np.complex128)  # NumPy moves plain types far faster than records
    firsts = packed.take(np.where(counts, meaning.starts[:-1], -1).take(preorder))
    return Payout(np.empty((0, width)), np.concatenate([firsts, packed]).view(ENTRY), narrow)
