"""The immutable value that growing recurses over."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from functree.arrays.flat import Floats
from functree.data.dataset import Dataset, read_only
from functree.errors import FunctreeError
from functree.learn.kernels.records import ROW


class Rows(NamedTuple):
    """The rows at a node: a read-only array of each one's index, class and weight.

    `seed` picks a forest's features here. It comes from the path, not from the order of work.
    """

    entries: NDArray[Any]
    depth: int = 0
    seed: int = 0
    bounds: tuple[float, float] = (-math.inf, math.inf)  # on the answer here, under `monotone`

    @property
    def indices(self) -> NDArray[np.uint32]:
        return self.entries["index"]

    @property
    def weights(self) -> Floats:
        return self.entries["weight"]

    def where(self, chosen: NDArray[Any]) -> Rows:
        return self._replace(entries=read_only(_taken(self.entries, chosen.nonzero()[0])))

    def weighing(self, weights: Floats) -> Rows:
        """The same rows with other weights, less those that now weigh nothing."""
        kept = (weights > 0).nonzero()[0]
        entries = _taken(self.entries, kept)
        entries["weight"] = weights.take(kept)
        return self._replace(entries=read_only(entries))

    def averaging_one(self) -> Rows:
        """Weights that average under 1 rescaled, so that a built-in minimum keeps its meaning."""
        if self.weights.mean() >= 1:
            return self
        relative = self.weights / self.weights.max()  # so that equal weights become exactly 1
        return self.weighing(relative / relative.mean())


def all_rows(data: Dataset) -> Rows:
    entries = np.empty(len(data), ROW)
    entries["index"], entries["weight"] = np.arange(len(data), dtype=np.uint32), 1.0
    entries["label"] = data.targets if data.schema.classes else 0
    rows = Rows(read_only(entries))
    if data.weights is None:
        return rows
    if not 1e-60 < (largest := data.weights.max()) < 1e60:
        raise FunctreeError(
            f"the largest weight is {largest:g}: scale it to between 1e-60 and 1e60"
        )
    return rows.weighing(data.weights)


def chosen_rows(data: Dataset, indices: Sequence[int]) -> Rows:
    """The rows that a tuple of indices names. An index that repeats counts each time."""
    given = np.asarray(indices)
    if given.ndim != 1 or given.dtype.kind not in "iu":
        raise FunctreeError("rows must be a tuple of one or more whole-number row indices")
    if (outside := given[(given < 0) | (given >= len(data))]).size:
        raise FunctreeError(f"row {outside[0]} is not in a dataset of {len(data)} rows")
    rows = all_rows(data)
    rows = rows.weighing(
        rows.weights * np.bincount(given.astype(np.intp), minlength=len(data))[rows.indices]
    )
    if not len(rows.entries):
        raise FunctreeError("every one of these rows has a weight of zero")
    return rows


def _taken(entries: NDArray[Any], places: NDArray[np.intp]) -> NDArray[Any]:
    return entries.view(np.complex128).take(places).view(ROW)  # far faster than as records
