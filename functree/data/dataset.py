"""A training table, encoded once and read-only, that any number of trees can grow from."""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np
from attrs import evolve, frozen
from numpy.typing import NDArray

from functree.arrays.flat import Floats
from functree.data.encoding import encode
from functree.data.training import TrainingData, training_data
from functree.runtime.threads import thread_count
from functree.schema import Feature, Precision, Schema, Task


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
    features = tuple(map(_noting_wholeness, given.features, columns["fractions"].tolist()))
    schema = Schema(
        features,
        given.target,
        given.classes,
        precision=precision,
        label_type=given.label_type,
        named=given.named,
    )
    weights = None if given.weights is None else read_only(given.weights)
    targets = read_only(np.ascontiguousarray(given.targets))
    return Dataset(schema, read_only(given.values), keys, columns, targets, weights)


def _noting_wholeness(feature: Feature, fractions: bool) -> Feature:
    if feature.kind == "number":
        return _number(feature.name, not fractions)
    return evolve(feature, whole=not fractions) if feature.kind == "date" else feature


@lru_cache(maxsize=4096)
def _number(name: str, whole: bool) -> Feature:
    return Feature(name, whole=whole)


def read_only(array: NDArray[Any]) -> NDArray[Any]:
    view = array.view()
    view.setflags(write=False)
    return view
