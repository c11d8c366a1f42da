"""Telling copies of a row from rows that are the same by chance.

A copy that is held out has been seen already, which flatters any score. But in a coarse table new
rows will often equal old ones, and it would mislead as much to hold all of those out together.
"""

from __future__ import annotations

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from functree.arrays.flat import Floats
from functree.data.dataset import Dataset
from functree.learn.rows import Rows

Codes: TypeAlias = NDArray[np.intp]

# A row has too many twins for chance when it has this many times the expected number.
SURPRISE = 3
# A column with fewer distinct numbers may be a list of levels, however they are spaced.
MANY_VALUES = 64
_PARTS = 4
_BLOCK_ROWS = 4096


def copy_codes(data: Dataset, rows: Rows) -> Codes | None:
    """A code for each row that only its copies share, or None if there are no copies."""
    if (data.columns["top"][~data.columns["categorical"]] == len(data)).any():
        return None
    parts = _digests(data, rows)
    whole = parts.sum(axis=0)
    if np.diff(np.sort(whole)).all():
        return None
    _, codes, counts = np.unique(whole, return_inverse=True, return_counts=True)
    alike = counts[codes]
    expected = np.maximum(_twins_by_parts(parts, alike), _twins_by_columns(data, rows, alike))
    surprising = alike - 1 > SURPRISE * expected
    # However rare a twin is, some rows of a long table will have one.
    if surprising.sum() <= 2 * (expected * np.exp(-expected)).sum():
        return None
    return np.where(surprising, codes, len(counts) + np.arange(len(codes)))


def _digests(data: Dataset, rows: Rows) -> NDArray[np.uint64]:
    """A line of hashes for each few adjacent columns, and one for the target."""
    width, indices = len(data.columns), rows.indices
    factors = np.random.default_rng(0).integers(2**63, size=width, dtype=np.uint64)
    edges = np.unique(np.arange(_PARTS) * width // _PARTS)
    parts = np.empty((len(edges) + 1, len(indices)), np.uint64)
    for start in range(0, len(indices), _BLOCK_ROWS):
        own = slice(start, start + _BLOCK_ROWS)
        parts[:-1, own] = np.add.reduceat(data.keys[indices[own]] * factors, edges, axis=1).T
    parts[-1] = (data.targets[indices] + 0.0).view(np.uint64)
    return parts


def _sharing(values: NDArray[Any]) -> Codes:
    _, codes, counts = np.unique(values, return_inverse=True, return_counts=True)
    return counts[codes]


def _twins_by_parts(parts: NDArray[np.uint64], alike: Codes) -> Floats:
    """The twins to expect, from the other rows that share a row's first columns or its last."""
    whole, expected = parts.sum(axis=0), np.zeros(len(alike))
    for first in parts[:-1].cumsum(axis=0):
        others = (_sharing(first) - alike) * (_sharing(whole - first) - alike)
        expected = np.maximum(expected, others / len(alike))
    return expected


def _twins_by_columns(data: Dataset, rows: Rows, alike: Codes) -> Floats:
    """The twins to expect if the columns were independent."""
    size = len(alike)
    expected = np.full(size, float(size))
    for feature, column in enumerate(data.columns):
        keys = data.keys[rows.indices, feature]
        holders = np.bincount(keys)[keys]
        is_fine = not column["categorical"] and column["top"] >= MANY_VALUES
        # That its own twins hold a value shows that it is common only if values are scarce.
        scarcity = _share_of_scale_used(data.values[rows.indices, feature]) if is_fine else 1.0
        expected *= (holders - alike * (1 - scarcity)) / size
        if expected.max() < 1e-6:
            break
    return expected


def _share_of_scale_used(values: NDArray[Any]) -> float:
    """Near 1 for counts and rounded readings, and near 0 for numbers with many digits."""
    gaps = np.diff(np.unique(values[np.isfinite(values)]).astype(np.float64) / 2)
    return float(gaps.min() / np.median(gaps)) if len(gaps) else 1.0
