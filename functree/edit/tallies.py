"""What some rows add up to at each node of a tree. Tallies of a table's parts can be merged."""

from __future__ import annotations

from functools import reduce
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from functree import limits
from functree.arrays import flat
from functree.arrays.flat import Floats


class Tally(NamedTuple):
    """One line a node: each class's weight, or else the weight, mean and squared error."""

    table: Floats
    by_class: bool

    @property
    def weight(self) -> Floats:
        return self.table.sum(axis=1) if self.by_class else self.table[:, 0]


def leaf_tally(
    size: int, classes: int, reached: NDArray[np.intp], targets: Floats, weights: Floats
) -> Tally:
    """The tally of rows that end at the leaves in `reached`, with nothing yet at the splits."""
    if not classes:
        return _pooled(Tally(np.c_[weights, targets, np.zeros(len(targets))], False), reached, size)
    limits.require_at_most(size * classes, limits.TABLE_CELLS, "class proportions")
    cells = np.bincount(reached * classes + targets.astype(np.intp), weights, size * classes)
    return Tally(cells.reshape(size, classes).astype(np.float64), True)


def merged(*tallies: Tally) -> Tally:
    if tallies[0].by_class:
        return Tally(reduce(np.add, (tally.table for tally in tallies)), True)
    size, lines = len(tallies[0].table), np.concatenate([tally.table for tally in tallies])
    return _pooled(Tally(lines, False), np.tile(np.arange(size), len(tallies)), size)


def gathered(nodes: flat.Nodes, tally: Tally) -> Tally:
    """A tally of the leaves, with each split given that of its children."""
    table, parents = tally.table.copy(), flat.parents(nodes)
    for level in flat.levels(nodes)[:0:-1]:
        above, place = np.unique(parents[level], return_inverse=True)
        table[above] = _pooled(Tally(table[level], tally.by_class), place, len(above)).table
    return Tally(table, tally.by_class)


def _pooled(tally: Tally, group: NDArray[Any], size: int) -> Tally:
    if tally.by_class:
        table = np.zeros((size, tally.table.shape[1]))
        np.add.at(table, group, tally.table)
        return Tally(table, True)
    counts = tally.table[:, 0] > 0
    (weights, means, errors), group = tally.table[counts].T, group[counts]
    # Sums are taken about a value of the group's own, so that a large offset costs no digits.
    origin, weight = np.zeros(size), np.bincount(group, weights, size)
    origin[group] = means
    shift = np.bincount(group, weights * (means - origin[group]), size)
    mean = origin + shift / np.where(weight, weight, 1)
    with np.errstate(over="ignore"):
        error = np.bincount(group, errors + weights * (means - mean[group]) ** 2, size)
    return Tally(np.c_[weight, mean, error], False)
