"""Learning from the mean of the folds' sums, which is steadier than any one of them.

It can also be asked about rows that the table lacks, so a sum can be larger before it overfits.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from attrs import evolve
from numpy.typing import NDArray

from functree.learn.compact.fitting import Lesson, fit_of
from functree.learn.compact.rules import Rules

_SWAPPED_SHARE = 0.3
# The table gains up to this many nudged copies, within this many rows times outputs.
_COPIES, _MOST_SCORES = 3, 160_000


def nudged_rows(
    matrix: NDArray[Any], features: NDArray[Any], answers: NDArray[Any], random: np.random.Generator
) -> NDArray[Any]:
    """Each row with some values from another that has much the same answer.

    `features` has each column's feature: the columns of one go together.
    """
    order = np.lexsort((random.random(len(answers)), answers))
    partners = np.empty(len(answers), np.intp)
    partners[order] = np.roll(order, 1 + random.integers(3))
    swapped = random.random((len(matrix), features.max() + 1)) < _SWAPPED_SHARE
    return np.where(swapped[:, features], matrix[partners], matrix)


def taught(lesson: Lesson, sums: Sequence[Rules], random: np.random.Generator) -> Lesson:
    """The lesson with nudged rows too. The mean answers those, and has half a say in the others."""
    grid, (outputs, rows) = lesson.grid, lesson.wanted.shape
    copies = int(np.clip(_MOST_SCORES // (rows * (outputs + 4)) - 1, 1, _COPIES))
    features = np.array([column.feature for column in grid.columns])
    answers = lesson.wanted.argmax(axis=0) if outputs > 1 else lesson.wanted[0]
    bins = [grid.bins, *(nudged_rows(grid.bins, features, answers, random) for _ in range(copies))]
    weights = np.concatenate([lesson.weights, np.tile(lesson.weights, copies) * 2 / copies])
    wanted = np.zeros((outputs, len(weights)))
    longer = Lesson(
        evolve(grid, bins=np.vstack(bins)), wanted, lesson.squared, weights, 0 * weights
    )
    mean = fit_of(longer, sums[0], 1.0)
    for rules in sums[1:]:
        mean.scores += fit_of(longer, rules, 1.0).scores
    mean.scores /= len(sums)
    wanted[:] = mean.answers()[0]
    wanted[:, :rows] = (wanted[:, :rows] + lesson.wanted) / 2
    return longer
