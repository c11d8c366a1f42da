"""Dealing rows into folds. The rows of a group, and the copies of a row, go together."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from functree.data.dataset import Dataset
from functree.learn.copies import Codes, copy_codes
from functree.learn.rows import Rows

# A unit with more than this share of a fold's rows is placed with care, and the rest dealt in turn.
_LARGE_SHARE = 0.02


def units_of(data: Dataset, rows: Rows) -> Codes | None:
    """For each row, the number of the unit that validation keeps it in; None if each is alone.

    A unit is a group, or the copies of a row, with whatever either is joined to by the other.
    """
    copies = copy_codes(data, rows)
    groups = None if data.groups is None else data.groups[rows.indices]
    joined = None if groups is None or copies is None else _joined(groups, copies)
    # One unit cannot be divided into folds, so the looser bond has to do.
    for codes in (joined, groups, copies):
        if codes is not None and codes.min() < codes.max():
            return np.unique(codes, return_inverse=True)[1]
    return None


def _joined(groups: Codes, copies: Codes) -> Codes:
    """Each row's lowest group among those that copies link to its own."""
    lowest = np.arange(groups.max() + 1)
    while True:
        among_copies = np.full(copies.max() + 1, len(lowest))
        np.minimum.at(among_copies, copies, own := lowest[groups])
        if np.array_equal(reached := among_copies[copies], own):
            return own
        np.minimum.at(lowest, own, reached)
        while not np.array_equal(further := lowest[lowest], lowest):
            lowest = further


def fold_numbers(data: Dataset, rows: Rows, folds: int, seed: int) -> NDArray[Any]:
    """A fold for each row, at random, with every class spread evenly over the folds.

    With fewer units than `folds`, only as many folds are used.
    """
    return dealt(rows, units_of(data, rows), folds, seed)


def dealt(rows: Rows, units: Codes | None, folds: int, seed: int) -> NDArray[Any]:
    """`fold_numbers`, for units that are known already."""
    labels, random = rows.entries["label"].astype(np.uint16), np.random.default_rng(seed)
    if units is None:
        order = random.permutation(len(labels))
        return _in_turn(order[np.argsort(labels[order], kind="stable")], folds)
    sizes, rarest = np.bincount(units), np.full(units.max() + 1, len(labels) << 16)
    np.minimum.at(rarest, units, np.bincount(labels)[labels] << 16 | labels)
    order = np.lexsort((random.random(len(sizes)), sizes, rarest))
    is_large = sizes > max(_LARGE_SHARE * len(labels) / folds, 1)
    numbers = _in_turn(order[np.argsort(is_large[order], kind="stable")], folds)
    if is_large.any() and len(sizes) > folds:
        _balance(numbers, np.flatnonzero(is_large), units, labels, folds, random)
    return numbers[units]


def _in_turn(order: Codes, folds: int) -> Codes:
    numbers = np.empty(len(order), np.intp)
    numbers[order] = np.arange(len(order)) % folds
    return numbers


def _balance(
    numbers: Codes,
    large: Codes,
    units: Codes,
    labels: NDArray[Any],
    folds: int,
    random: np.random.Generator,
) -> None:
    """Move each large unit, roughly the largest first, to the fold most short of its classes."""
    totals, numbers[large] = np.bincount(labels), -1
    placed = numbers[units] >= 0
    held = np.zeros((folds, len(totals)))
    np.add.at(held, (numbers[units[placed]], labels[placed]), 1)
    unplaced = np.flatnonzero(~placed)
    sizes = np.bincount(units)[large]
    members = np.split(labels[unplaced[np.argsort(units[unplaced])]], sizes.cumsum()[:-1])
    for at in np.argsort(-sizes * random.uniform(1, 2, len(sizes))):
        own, filled = np.bincount(members[at], minlength=len(totals)), held.sum(axis=1)
        crowding = held @ (own / totals.clip(1) ** 2)
        numbers[large[at]] = fold = np.lexsort((filled, crowding))[0]
        held[fold] += own


def splits_of(rows: Rows, numbers: NDArray[Any]) -> list[tuple[Rows, Rows]]:
    """The training rows and the held-out rows for each fold that has any."""
    return [
        (rows.where(numbers != fold), rows.where(numbers == fold)) for fold in np.unique(numbers)
    ]
