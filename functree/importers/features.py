"""From questions about raw columns to features, and to the tests that a model's splits hold."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from attrs import evolve

from functree.arrays import flat
from functree.arrays.flat import Floats
from functree.data.values import label
from functree.errors import FunctreeError, located
from functree.importers.questions import (
    GAP,
    UNSEEN,
    Bools,
    Cuts,
    Index,
    Questions,
    Sets,
    below,
    is_whole,
    narrowed,
    unseen_level,
    widened,
)
from functree.schema import Feature, Label, Precision


class Tests(NamedTuple):
    """Binary splits, each of which takes the place of the source's node `origin` or follows it.

    Splits that follow share their children with it, so these are not yet trees.
    """

    origin: Index
    children: Index
    feature: Index
    threshold: Floats  # infinite where all values go one way
    default: Index
    codes: Index  # which of `Listed`'s lists it has, or -1


class Listed(NamedTuple):
    """A ragged list of the codes that each test of categories names, and the child of each."""

    counts: Index
    codes: Index
    branches: Index


def least_precision(questions: Sequence[Questions]) -> Precision:
    """float32, if to round the inputs to that first changes no answer."""
    cuts = (asked.cuts for asked in questions if isinstance(asked, Cuts))
    return "float32" if all((widened(own) == own).all() for own in cuts) else "float64"


def feature_of(name: str, questions: Sequence[Questions]) -> tuple[Feature, list[Questions]]:
    """The feature that these questions are about, and them in its terms."""
    sets = [asked for asked in questions if isinstance(asked, Sets)]
    cuts = [asked for asked in questions if isinstance(asked, Cuts)]
    with located(f"column {name!r}"):
        if sets and not any(asked.cuts.shape[1] for asked in cuts):
            return _category(name, sets, cuts)
        marks = np.concatenate([np.empty(0), *(asked.marks for asked in cuts)])
        whole = False if _shows_fractions(marks) else None
        return Feature(name, whole=whole), [*cuts, *map(_as_cuts, sets)]


def _shows_fractions(marks: Floats) -> bool:
    """Most must agree, and a source may put its outermost thresholds beyond its training values."""
    marks = np.unique(marks[abs(marks) < 2**24])
    marks = marks[1:-1] if len(marks) > 2 else marks
    return bool(2 * (~is_whole(2 * marks)).sum() > len(marks))


def _as_cuts(asked: Sets) -> Cuts:
    """Questions about the levels of a column that others ask about as a number."""
    if any(isinstance(level, str) for level in asked.levels):
        raise FunctreeError("it is read both as a number and as text")
    levels = np.array(sorted(asked.levels), np.float64)
    cuts = np.column_stack([below(levels), levels]).ravel()
    left, line = asked.sides([*cuts, np.inf, np.nan])
    return Cuts(
        asked.column,
        asked.splits,
        np.tile(cuts, (len(line), 1)),
        left[line, :-1],
        left[line, -1],
        takes_missing=asked.takes_missing,
    )


def spellings(sets: Sequence[Sets]) -> dict[Label, Any]:
    """Each category as a model holds it, and as the source does: an interval, say, is text here."""
    distinct = {id(asked.levels): asked.levels for asked in sets}.values()
    return {label(x.item() if isinstance(x, np.generic) else x): x for own in distinct for x in own}


def _category(name: str, sets: list[Sets], cuts: list[Cuts]) -> tuple[Feature, list[Questions]]:
    known = list(spellings(sets))
    if {type(level) for level in known} == {int, float}:
        known = list(map(float, known))
    if len(kinds := sorted({type(level).__name__ for level in known})) > 1:
        raise FunctreeError(f"its categories are of several types: {', '.join(kinds)}")
    levels = tuple(sorted(set(known) - {""}))
    stranger = unseen_level(levels)
    found: list[Questions] = []
    pools, places = False, dict[int, Index]()
    for asked in sets:
        if id(asked.levels) not in places:  # the columns of a one-hot encoding share theirs
            own = {level: place for place, level in enumerate(spellings([asked]))}
            places[id(asked.levels)] = np.array(
                [*(own.get(x, UNSEEN) for x in levels), UNSEEN, GAP]
            )
        left = asked.left[:, places[id(asked.levels)]]
        if not asked.takes_unseen or stranger is None:
            left[:, UNSEEN] = left[:, GAP]
        elif not asked.takes_missing:
            left[:, GAP] = left[:, UNSEEN]
        if "" in asked.levels:
            empty = asked.left[:, asked.levels.index("")]
            if asked.takes_missing and (empty != left[:, GAP]).any():
                raise FunctreeError("empty text is a category there, but is missing to a model")
            left[:, GAP] = empty
        pools |= bool((left[:, UNSEEN] != left[:, GAP]).any())
        found.append(evolve(asked, levels=levels, left=left))
    for indicator in cuts:
        left, line = indicator.sides(np.array([0] * (len(levels) + 1) + [np.nan]))
        pools |= bool(len(line))
        found.append(Sets(indicator.column, indicator.splits, levels, left, line))
    pooled = (stranger,) if pools and stranger is not None else ()
    return Feature(name, "category", levels, pooled=pooled, pools_unseen=bool(pooled)), found


def tests_of(
    children: Index,
    features: Sequence[Feature],
    questions: Sequence[Sequence[Questions]],
    precision: Precision,
) -> tuple[Tests, Listed]:
    """Every node's test. `questions` holds those about each feature."""
    size = len(children)
    zeros = np.zeros((2, size), np.int64)
    tests = Tests(
        np.arange(size), children.copy(), zeros[0], np.zeros(size), zeros[1], zeros[1] - 1
    )
    parts, lists, lines = [tests], [Listed(*np.empty((3, 0), np.int64))], 0
    for index, (feature, own) in enumerate(zip(features, questions, strict=True)):
        for asked in (asked for asked in own if len(asked.splits)):
            tests.feature[asked.splits] = index
            if isinstance(asked, Cuts):
                cuts = narrowed(asked.cuts) if precision == "float32" else asked.cuts
                parts.append(_set_thresholds(tests, evolve(asked, cuts=cuts), size))
                size += len(parts[-1].origin)
            else:
                lists.append(_set_categories(tests, asked, feature.code_count, lines))
                lines += len(asked.left)
    return (
        Tests._make(map(np.concatenate, zip(*parts, strict=True))),
        Listed._make(map(np.concatenate, zip(*lists, strict=True))),
    )


def _set_categories(tests: Tests, asked: Sets, codes: int, first_line: int) -> Listed:
    left, missing_left = asked.left[:, :codes], asked.left[:, GAP]
    one_way = (left == missing_left[:, None]).all(axis=1)[asked.line]
    tests.default[asked.splits] = ~missing_left[asked.line]
    tests.codes[asked.splits] = np.where(one_way, -1, first_line + asked.line)
    _send_values(tests, asked.splits[one_way], *[missing_left[asked.line[one_way]]] * 2)
    # A code that is not listed takes the default child, and a long list of those helps nobody.
    listed = (left != missing_left[:, None]) | (codes <= 2**8)
    return Listed(listed.sum(axis=1), listed.nonzero()[1], (~left[listed]).astype(np.int64))


def _send_values(tests: Tests, splits: Index, left: Bools, missing_left: Bools) -> None:
    """Make splits that send every value the same way."""
    tests.children[splits[~left]] = tests.children[splits[~left], ::-1]
    tests.threshold[splits] = np.inf
    tests.default[splits] = left != missing_left


def _set_thresholds(tests: Tests, asked: Cuts, first_new: int) -> Tests:
    """Make each question a chain of thresholds, and return those after the first of each."""
    cuts, left = asked.cuts, asked.left.copy()
    ends = np.column_stack([cuts, np.full(len(cuts), np.inf)])
    for piece in range(1, left.shape[1]):
        empty = ends[:, piece] == ends[:, piece - 1]
        left[:, piece] = np.where(empty, left[:, piece - 1], left[:, piece])
    turns = left[:, 1:] != left[:, :-1]
    counts = turns.sum(axis=1)
    owner, side = flat.owners(counts), left[:, :-1][turns]
    origin = asked.splits[owner]
    follows = np.diff(owner, prepend=-1) == 0
    place = np.where(follows, first_new + follows.cumsum() - 1, origin)
    onward = np.where(np.roll(follows, -1), np.roll(place, -1), tests.children[origin, side * 1])
    chain = Tests(
        origin,
        np.column_stack([tests.children[origin, 1 - side], onward]),
        tests.feature[origin],
        cuts[turns],
        (side != asked.missing_left[owner]).astype(np.int64),
        tests.codes[origin],
    )
    for column, own in zip(tests, chain, strict=True):
        column[origin[~follows]] = own[~follows]
    level = counts == 0
    _send_values(tests, asked.splits[level], left[level, 0], asked.missing_left[level])
    return Tests._make(column[follows] for column in chain)
