"""The questions that looking ahead puts to the one split search.

A *move* is a two-way test with its default, not yet applied to any rows.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from attrs import evolve
from numpy.typing import NDArray

from functree.arrays import flat, packing
from functree.arrays.flat import Floats
from functree.data.dataset import read_only
from functree.learn.kernels.records import ERROR
from functree.learn.learners import CART
from functree.learn.problem import Problem, problem
from functree.learn.rows import Rows
from functree.learn.steps import one_step, outcome, remaining_nodes, searched
from functree.tree import Categories, Fork, Leaf, Test, Threshold

# Features are ranked by their best test. So many offer that test, and so many their quartiles too.
FEATURES_TRIED, FEATURES_QUARTERED = 32, 16
_LONE_CATEGORIES = 3


class Move(NamedTuple):
    test: Test
    default: int


def adjusted(posed: Problem, **fields: Any) -> Problem:
    """The problem with some fields of its job changed."""
    job = posed.job.copy()
    for name, value in fields.items():
        job[name] = value
    return evolve(posed, job=job)


def first_move(nodes: flat.Nodes, classes: int) -> Move | None:
    head = packing.first_head(nodes, classes)
    return None if isinstance(head, Leaf) else Move(head[0], head[2])


def _column(posed: Problem, rows: Rows, feature: int) -> NDArray[Any]:
    with np.errstate(over="ignore"):
        return np.array(posed.data.values[rows.indices, feature], posed.data.schema.precision)


def takes_second(posed: Problem, rows: Rows, move: Move) -> NDArray[np.bool_]:
    """Which of the rows a move sends to the second child."""
    column = _column(posed, rows, move.test.feature)
    match move.test:
        case Threshold(_, value):
            return ~(column <= value) if move.default else column > value
        case Categories(_, groups):
            return np.asarray(np.isin(column, groups[1 - move.default]) != bool(move.default))
        case _:
            return np.asarray(np.isnan(column))


def played(posed: Problem, rows: Rows, move: Move) -> Fork[Rows] | None:
    """The node that a move makes, or None if the learner's limits forbid it.

    The search is shown one column, of each row's side, so it applies every limit as it always does.
    """
    feature, source = move.test.feature, posed.source
    keys, columns = np.empty((len(source.keys), 1), np.uint32), np.zeros(1, source.columns.dtype)
    keys[rows.indices, 0], columns["top"] = takes_second(posed, rows, move) + 1, 2
    directions = source.directions[feature : feature + 1] * isinstance(move.test, Threshold)
    sides = source._replace(
        keys=read_only(keys), columns=read_only(columns), directions=read_only(directions)
    )
    fork = one_step(adjusted(evolve(posed, source=sides), max_features=1), rows, 1)
    if not isinstance(fork, Fork):
        return None
    first, second = fork.seeds
    assert isinstance(first, Rows)
    assert isinstance(second, Rows)
    return Fork(move.test, (first, second), move.default, fork.stats)


def leaf_of(posed: Problem, rows: Rows) -> Leaf:
    leaf = one_step(adjusted(posed, max_depth=0), rows, 1)
    assert isinstance(leaf, Leaf)
    return leaf


def open_features(posed: Problem, rows: Rows) -> list[int]:
    """The features that may be tested here: in a forest, a random few."""
    width, allowed = len(posed.source.columns), int(posed.job["max_features"][0])
    if allowed >= width:
        return list(range(width))
    return sorted(np.random.default_rng(rows.seed).choice(width, allowed, replace=False).tolist())


def likely_moves(posed: Problem, rows: Rows) -> list[Move]:
    """Tests that gain most at once, and others that only part the rows, which may gain later."""
    grown = (searched(posed, rows, range(f, f + 1)) for f in open_features(posed, rows))
    ranked = sorted((one for one in grown if len(one.frames)), key=lambda g: -g.nodes[0]["gain"])
    moves = []
    for place, one in enumerate(ranked[:FEATURES_TRIED]):
        fork = outcome(posed, one)
        assert isinstance(fork, Fork)
        moves.append(best := Move(fork.test, fork.default))
        moves += _plain_moves(posed, rows, best, place < FEATURES_QUARTERED)
    return moves


def _plain_moves(posed: Problem, rows: Rows, best: Move, several: bool) -> list[Move]:
    column = _column(posed, rows, feature := best.test.feature)
    known = np.sort(column[~np.isnan(column)])
    if not posed.source.columns["categorical"][feature]:
        cuts = known[np.array([2, 1, 3] if several else [2]) * (len(known) - 1) // 4]
        return [Move(Threshold(feature, cut), best.default) for cut in cuts.tolist()]
    codes, counts = np.unique(known.astype(np.intp), return_counts=True)
    commonest = codes[np.argsort(-counts, kind="stable")][: _LONE_CATEGORIES * several]
    return [Move(Categories(feature, [[code], []]), 1) for code in commonest.tolist()]


def choosing_sides(posed: Problem) -> Problem:
    """The problem of sending each row to the child that it should take, with a single test."""
    data = evolve(posed.data, schema=evolve(posed.data.schema, classes=(0, 1)))
    asked = problem(data, posed.rows, CART(max_depth=1), int(posed.job["max_features"][0]))
    return adjusted(asked, criterion=ERROR, last_criterion=ERROR)


def steering(choosing: Problem, rows: Rows, wishes: Floats, feature: int | None) -> Move | None:
    """The move that best parts the rows with positive `wishes` from those with negative ones."""
    entries = rows.weighing(abs(wishes)).entries.copy()
    if not len(entries):
        return None
    entries["label"] = wishes[wishes != 0] > 0
    features = None if feature is None else range(feature, feature + 1)
    wishing = Rows(read_only(entries), seed=rows.seed)
    return first_move(remaining_nodes(choosing, wishing, features), 2)
