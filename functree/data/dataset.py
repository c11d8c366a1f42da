"""A training table, encoded once and read-only, that any number of trees can grow from."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from attrs import evolve, frozen
from numpy.typing import NDArray

from functree.arrays.flat import Floats
from functree.data.encoding import encode
from functree.data.training import TrainingData, training_data, training_schema
from functree.runtime.threads import thread_count
from functree.schema import Precision, Schema, Task


@frozen(eq=False, repr=False)
class Dataset:
    """`values` is the input matrix, and `keys` each value's rank in its column, 0 if missing."""

    schema: Schema
    values: NDArray[Any]
    keys: NDArray[np.uint32]
    columns: NDArray[Any]
    targets: Floats  # class indices, or values
    weights: Floats | None
    groups: NDArray[np.intp] | None = None  # codes from 0, for rows that validation keeps together

    def __len__(self) -> int:
        return len(self.targets)

    def __repr__(self) -> str:
        return f"<Dataset: {len(self)} rows, {len(self.columns)} features, {self.schema.task}>"


def dataset(
    X: Any,
    y: Any,
    *,
    task: Task | None = None,
    categorical: Sequence[str | int] = (),
    ignore: Sequence[str | int] = (),
    weights: Any = None,
    groups: Any = None,
    max_categories: int | None = None,
    precision: Precision | None = None,
    threads: int | None = None,
) -> Dataset:
    """Encode a table for `grow`. The options are those of `fit`."""
    given = training_data(
        X,
        y,
        task=task,
        categorical=categorical,
        ignore=ignore,
        weights=weights,
        groups=groups,
        max_categories=max_categories,
    )
    # This outlives the call, so it must not alias arrays that the caller may go on to change.
    weights = None if given.weights is None else given.weights.copy()
    copied = evolve(
        given, values=given.values.copy("K"), targets=given.targets.copy(), weights=weights
    )
    return encoded(copied, precision, thread_count(threads))


def encoded(given: TrainingData, precision: Precision | None, threads: int) -> Dataset:
    keys, columns, precision = encode(given.values, given.features, precision, threads)
    schema = training_schema(given, columns, precision)
    weights = None if given.weights is None else read_only(given.weights)
    targets = read_only(np.ascontiguousarray(given.targets))
    groups = None if given.groups is None else read_only(given.groups)
    return Dataset(schema, read_only(given.values), keys, columns, targets, weights, groups)


def read_only(array: NDArray[Any]) -> NDArray[Any]:
    view = array.view()
    view.setflags(write=False)
    return view
