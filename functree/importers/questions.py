"""What a source's splits ask of one column, as functions from its values to "goes left".

A step of preprocessing is folded away by turning the questions about its output into questions
about its input. So these say more than a `Test` can, until `features.py` makes tests of them.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from typing import Any, TypeAlias

import numpy as np
from attrs import evolve, field, frozen
from numpy.typing import NDArray

from functree import limits
from functree.arrays.flat import Floats
from functree.errors import FunctreeError
from functree.prediction.bounds import upper_bounds

Index: TypeAlias = NDArray[np.int64]
Bools: TypeAlias = NDArray[np.bool_]

UNSEEN, GAP = -2, -1  # the last two places in a line of `Sets.left`


@frozen(eq=False)
class Cuts:
    """Each split's line of ascending `cuts` divides the float64 numbers into pieces.

    A piece takes in the cut above it. `marks` are thresholds that lie on a training value or
    midway between two, and so show whether those were whole.
    """

    column: int
    splits: Index
    cuts: Floats
    left: Bools  # for each piece
    missing_left: Bools
    marks: Floats = field(factory=lambda: np.empty(0))
    takes_missing: bool = True  # whether the source answers at all

    def sides(self, values: Floats) -> tuple[Bools, Index]:
        """Lines that say whether each value goes left, and each split's line."""
        tests = np.column_stack([self.cuts, self.left, self.missing_left])
        keys = np.ascontiguousarray(tests).view(f"V{tests.shape[1] * 8}").ravel()
        _, first, line = np.unique(keys, return_index=True, return_inverse=True)
        limits.require_at_most(len(first) * len(values), limits.TABLE_CELLS, "tests of categories")
        pieces = (values > self.cuts[first].T[:, :, None]).sum(axis=0, dtype=np.uint8)
        left = np.take_along_axis(self.left[first], pieces, axis=1)
        return np.where(np.isnan(values), self.missing_left[first, None], left), line


@frozen(eq=False)
class Sets:
    """A split's `line` of `left` has an entry for each level, then for `UNSEEN` and for `GAP`."""

    column: int
    splits: Index
    levels: tuple[Any, ...]
    left: Bools
    line: Index
    takes_missing: bool = True
    takes_unseen: bool = True
    gap: float | None = math.nan  # how the source spells a missing value
    truncates: bool = False  # whether 2.5 is the level 2

    def sides(self, values: Sequence[Any] | Floats) -> tuple[Bools, Index]:
        """Lines that say whether each value goes left, and each split's line."""
        places = {level: place for place, level in enumerate(self.levels)}
        if self.truncates:
            values = np.trunc(values)
        found = [GAP if is_gap(x) else places.get(x, UNSEEN) for x in values]
        return self.left[:, found], self.line


Questions: TypeAlias = Cuts | Sets


def is_gap(value: Any) -> bool:
    return value is None or (isinstance(value, float | np.floating) and math.isnan(value))


def is_whole(values: Floats) -> Bools:
    """Whether each is whole but for the rounding of float32, before or after a scaler."""
    return np.asarray(abs(values - values.round()) <= 1e-4 + 1e-6 * abs(values).max(initial=0))


def unseen_level(levels: Sequence[Any]) -> Any:
    """A value of the levels' type that is none of them, to stand for all such."""
    if not levels or not isinstance(levels[0], int | float | np.number | np.bool_):
        return next(x for n in range(len(levels) + 1) if (x := "(other)" + "_" * n) not in levels)
    if isinstance(levels[0], bool | np.bool_):
        return None if len(levels) > 1 else not levels[0]
    return max(levels) + 1


def ragged_places(starts: Index, counts: NDArray[Any]) -> Index:
    """The places of some owners' entries in a ragged list."""
    shifts = np.repeat(starts - (counts.cumsum() - counts), counts)
    return np.asarray(np.arange(len(shifts)) + shifts)


def unread(column: int) -> Cuts:
    """No questions, about a column that must still be there."""
    return Cuts(
        column, np.empty(0, np.int64), np.empty((0, 0)), np.empty((0, 1), bool), np.empty(0, bool)
    )


def by_column(columns: Index, splits: Index, count: int) -> Iterator[tuple[int, Index]]:
    """Each of `count` columns with those of the splits that test it. `columns` is for all nodes."""
    tested = columns[splits]
    if ((tested < 0) | (tested >= count)).any():
        raise FunctreeError(f"a split tests a column that is not one of the model's {count}")
    order = np.argsort(tested.astype(np.min_scalar_type(count)), kind="stable")
    return enumerate(np.split(splits[order], np.bincount(tested, minlength=count).cumsum()[:-1]))


def at_most(column: int, splits: Index, thresholds: Floats, missing_left: Bools) -> Cuts:
    """Splits that send `x <= threshold` left. The arrays are for all nodes."""
    own, left = thresholds[splits], np.tile([True, False], (len(splits), 1))
    return Cuts(column, splits, own[:, None], left, missing_left[splits], own)


def among(
    column: int,
    splits: Index,
    members: tuple[Index, Index],
    missing_left: Bools,
    members_left: bool = True,
    truncates: bool = True,
) -> Sets:
    """Splits that send some whole numbers one way, and all else the other.

    `members` pairs splits, of any column, with their numbers. `missing_left` is for all nodes.
    """
    own = np.isin(members[0], splits)
    owners, codes = members[0][own], members[1][own]
    # With no holes among the levels, each is its own code in an export.
    dense = not len(codes) or (codes.min() >= 0 and codes.max() < 2**12)
    levels = np.arange(codes.max(initial=0) + 1) if dense else np.unique(codes)
    limits.require_at_most(len(splits) * len(levels), limits.TABLE_CELLS, "tests of categories")
    left = np.full((len(splits), len(levels) + 2), not members_left)
    left[splits.searchsorted(owners), levels.searchsorted(codes)] = members_left
    left[:, GAP] = missing_left[splits]
    line = np.arange(len(splits))
    return Sets(column, splits, tuple(levels.tolist()), left, line, truncates=truncates)


def tabulated(
    asked: Questions, column: int, levels: Sequence[Any], outputs: Floats, **facts: Any
) -> Sets:
    """Questions about a column, given what each level, `UNSEEN` and `GAP` become.

    Infinity stands for a value that the encoding refuses.
    """
    taken = np.isfinite(outputs) | (np.isnan(outputs) & asked.takes_missing)
    if isinstance(asked, Sets) and not asked.takes_unseen:
        taken &= np.isnan(outputs) | np.isin(outputs, asked.levels)
    left, line = asked.sides(np.where(taken, outputs, np.nan))
    takes = bool(taken[GAP]), bool(taken[UNSEEN])
    return Sets(column, asked.splits, tuple(levels), left, line, *takes, **facts)


def missing_within(asked: Cuts, above: float, upto: float, where: Any = True) -> Cuts:
    """The questions, with the values in a range going the way of a missing one."""
    ends = np.tile([above, upto], (len(asked.splits), 1))
    cuts = np.sort(np.hstack([asked.cuts, ends]))
    tops = np.column_stack([cuts, np.full(len(cuts), np.inf)])
    pieces = (tops > asked.cuts.T[:, :, None]).sum(axis=0)
    inside = (above < tops) & (tops <= upto) & np.reshape(where, (-1, 1))
    left = np.where(inside, asked.missing_left[:, None], np.take_along_axis(asked.left, pieces, 1))
    return evolve(asked, cuts=cuts, left=left)


def missing_at(asked: Questions, value: Any, precision: str = "float64") -> Questions:
    """The questions, with whatever rounds to one value going the way of a missing one."""
    if isinstance(asked, Sets):
        whole = isinstance(value, float) and value.is_integer()
        levels = tuple(dict.fromkeys([*asked.levels, int(value) if whole else value]))
        left = asked.sides([np.nan if x == value else x for x in levels])[0]
        return evolve(asked, levels=levels, left=np.hstack([left, asked.left[:, UNSEEN:]]))
    upto = np.array(value, precision)
    ends = np.array([below(upto), upto], np.float64)
    return missing_within(asked, *(widened(ends) if precision == "float32" else ends))


def below(values: NDArray[Any]) -> Any:
    """The number before each, in their own type."""
    with np.errstate(over="ignore"):
        return np.nextafter(values, values.dtype.type(-np.inf))


def narrowed(cuts: Floats) -> Floats:
    """The greatest float32 that is at most each cut."""
    with np.errstate(over="ignore"):
        single = cuts.astype(np.float32)
    return np.where(single > cuts, below(single), single).astype(np.float64)


def widened(cuts: Floats) -> Floats:
    """The greatest float64 that is at most each cut once it is rounded to float32."""
    return upper_bounds(narrowed(cuts), "float32")
