"""Dealing rows into folds."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from functree.data.dataset import Dataset
from functree.learn.rows import Rows


def fold_numbers(data: Dataset, rows: Rows, folds: int, seed: int) -> NDArray[Any]:
    """A fold for each row, at random, with every class spread evenly over the folds."""
    order = np.random.default_rng(seed).permutation(len(rows.entries))
    if data.schema.classes:
        order = order[np.argsort(rows.entries["label"][order].astype(np.uint16), kind="stable")]
    numbers = np.empty(len(order), np.intp)
    numbers[order] = np.arange(len(order)) % folds
    return numbers


def splits_of(rows: Rows, numbers: NDArray[Any]) -> list[tuple[Rows, Rows]]:
    """The training rows and the held-out rows for each fold that has any."""
    return [
        (rows.where(numbers != fold), rows.where(numbers == fold)) for fold in np.unique(numbers)
    ]
