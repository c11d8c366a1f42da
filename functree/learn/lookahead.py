"""Searching for the whole tree of a given size that loses least on its training rows.

At each node, some likely moves are each finished greedily. The best few are steered, which fits the
test to the subtrees below it, and then the winners' children are searched in the same way.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from attrs import evolve, frozen

from functree.arrays import flat, packing
from functree.arrays.flat import Floats
from functree.errors import FunctreeError, Option
from functree.learn.grow import unfolded
from functree.learn.held_out import node_losses, row_losses
from functree.learn.kernels.records import ENTROPY, ERROR, TIE
from functree.learn.lookahead_leaves import best_leaves
from functree.learn.lookahead_moves import (
    Move,
    adjusted,
    choosing_sides,
    first_move,
    leaf_of,
    likely_moves,
    played,
    steering,
    takes_second,
)
from functree.learn.problem import Problem
from functree.learn.pruning.subtrees import cut, leaf_totals
from functree.learn.rows import Rows
from functree.learn.steps import remaining_nodes
from functree.runtime.threads import thread_map
from functree.tree import Fork, Leaf, Split, Tree, unfold

STEERED, STEERINGS = 6, 3  # how many moves are steered at a node, and how often at most
FINALISTS = 3  # how many of the root's moves are searched in full; below it, only the best is
POLISHINGS = 4
SAMPLE_ROWS = 30_000  # moves are ranked on no more than these
DEEPEST = 48  # below this, growth is greedy
_THREADED_CELLS = 50_000


class _Line(NamedTuple):
    """A move, a subtree for each side, their loss, and the leaves that the first may have."""

    loss: float
    move: Move
    below: tuple[flat.Nodes, ...]
    first_leaves: int | None


def looked_ahead(posed: Problem, threads: int) -> Tree:
    """The best tree found within the learner's limits. It loses no more than the greedy one."""
    learner, rows, classes = posed.learner, posed.rows, len(posed.data.schema.classes)
    if learner.max_depth is None and learner.max_leaves is None:
        raise FunctreeError(
            Option("lookahead", True),
            " searches among trees of one size: give ",
            Option("max_depth"),
            " or ",
            Option("max_leaves"),
        )
    greedy = unfolded(posed, threads)
    tie = TIE * float(node_losses(posed, packing.flatten(greedy, classes), rows)[0])
    search = _Search(posed, _finishing(posed), choosing_sides(posed), tie, threads)
    _, found = search.best(rows, learner.max_leaves, FINALISTS)
    rivals = list(map(search.trimmed, (search.polished(posed, found, rows, False)[1], greedy)))
    losses = [row_losses(posed, nodes, rows).sum() for nodes in rivals]
    level = (nodes for nodes, loss in zip(rivals, losses, strict=True) if loss <= min(losses) + tie)
    return packing.assemble(min(level, key=lambda nodes: len(nodes.kind)), classes)


def _finishing(posed: Problem) -> Problem:
    """How subtrees are finished: by entropy, which looks furthest, and on the last level by error.

    Answers stay in the kernels' units.
    """
    learner, finishing = posed.learner, evolve(posed, scale=1.0)
    if not posed.data.schema.classes or learner.min_gain or learner.min_impurity:
        return finishing  # those limits are in the terms of the learner's criterion
    finishing = adjusted(finishing, last_criterion=ERROR)
    return finishing if learner.criterion else adjusted(finishing, criterion=ENTROPY)


@frozen
class _Search:
    posed: Problem
    finishing: Problem
    choosing: Problem
    tie: float
    threads: int

    @property
    def classes(self) -> int:
        return len(self.posed.data.schema.classes)

    def best(self, rows: Rows, leaves: int | None, finalists: int) -> tuple[float, Tree]:
        """The least loss found on these rows, and its tree."""
        room = int(self.posed.job["max_depth"][0]) - rows.depth
        room = room if leaves is None else min(room, leaves - 1)
        nodes = remaining_nodes(adjusted(self._within(leaves), max_depth=rows.depth + room), rows)
        loss = float(self._losses(nodes, rows)[nodes.arity == 0].sum())
        found = [(loss, packing.assemble(nodes, self.classes))]
        greedy = first_move(nodes, self.classes)
        if greedy and room > 1 and loss > self.tie and rows.depth < DEEPEST:
            for line in self._lines(rows, leaves, greedy)[: finalists if room > 2 else 1]:
                if deeper := self._deepened(rows, line, leaves):
                    found.append(deeper)
                    if room > 2:
                        found.append(self.polished(self.finishing, deeper[1], rows, True))
        return min(found, key=lambda one: self._rank(one[0]))

    def _rank(self, loss: float) -> int:
        return round(loss / self.tie) if self.tie else 0  # so that rounding breaks no tie

    def _within(self, leaves: int | None) -> Problem:
        if leaves == self.finishing.learner.max_leaves:
            return self.finishing
        return evolve(self.finishing, learner=evolve(self.finishing.learner, max_leaves=leaves))

    def _losses(self, nodes: flat.Nodes, rows: Rows) -> Floats:
        """What each node that grew from these rows would lose on them as a leaf."""
        if self.posed.job["monotone"][0]:  # its answers are not its rows' own
            return node_losses(self.finishing, nodes, rows)
        if not self.classes:
            return nodes.weight * nodes.impurity
        right = np.maximum.reduceat(nodes.share, flat.offsets(nodes.share_count)[:-1])
        return nodes.weight * (1 - right)  # type: ignore[no-any-return]

    def _lines(self, rows: Rows, leaves: int | None, greedy: Move) -> list[_Line]:
        """The most promising moves, finished greedily, the best first."""
        rows, own, seen = _sampled(rows), self._within(leaves and leaves * 5 // 4), set[bytes]()
        threads = (
            self.threads if len(rows.entries) * len(own.source.columns) > _THREADED_CELLS else 1
        )

        def is_new(move: Move) -> bool:
            second, before = takes_second(own, rows, move), len(seen)
            seen.add(np.packbits(second != second[0]).tobytes())
            return len(seen) > before

        def steered(line: _Line) -> _Line:
            for _ in range(STEERINGS):
                move = steering(self.choosing, rows, _wishes(own, line.below, rows), None)
                better = move and move != line.move and self._line(own, rows, move, leaves)
                if not better or better.loss >= line.loss - self.tie:
                    break
                line = better
            return line

        def ranked(lines: list[_Line | None]) -> list[_Line]:
            return sorted(filter(None, lines), key=lambda line: self._rank(line.loss))

        moves = list(filter(is_new, [greedy, *likely_moves(own, rows)]))
        lines = ranked(thread_map(lambda move: self._line(own, rows, move, leaves), moves, threads))
        lines = ranked([*thread_map(steered, lines[:STEERED], threads), *lines[STEERED:]])
        seen.clear()
        return [line for line in lines[: 2 * STEERED] if is_new(line.move)]

    def _line(self, own: Problem, rows: Rows, move: Move, leaves: int | None) -> _Line | None:
        if (fork := played(own, rows, move)) is None:
            return None
        below = [remaining_nodes(own, seed) for seed in fork.seeds]
        losses = np.concatenate(list(map(self._losses, below, fork.seeds)))
        arity = np.concatenate([nodes.arity for nodes in below])
        if leaves is None:
            return _Line(float(losses[arity == 0].sum()), move, tuple(below), None)
        loss, given = best_leaves(np.append(np.int32(2), arity), np.append(np.inf, losses), leaves)
        kept = np.split(given[1:], [len(below[0].kind)])
        pruned = tuple(flat.select(n, k > 0, k > 1) for n, k in zip(below, kept, strict=True))
        return _Line(loss, move, pruned, int(given[1]))

    def _deepened(self, rows: Rows, line: _Line, leaves: int | None) -> tuple[float, Tree] | None:
        if (fork := played(self.finishing, rows, line.move)) is None:
            return None
        loss, first = self.best(fork.seeds[0], line.first_leaves, 1)
        rest = leaves and leaves - (packing.expanded_size([first]) + 1) // 2
        more, second = self.best(fork.seeds[1], rest, 1)
        return loss + more, Split(fork.test, (first, second), fork.default, fork.stats)

    def polished(self, posed: Problem, tree: Tree, rows: Rows, steer: bool) -> tuple[float, Tree]:
        """The tree as `posed` describes it, steered node by node while that pays, and its loss."""
        best: tuple[float, Tree] = np.inf, tree
        for done in range(POLISHINGS):
            tree = self._replayed(posed, tree, rows, steer or done > 0)
            loss = float(row_losses(posed, packing.flatten(tree, self.classes), rows).sum())
            if loss >= best[0] - self.tie:
                break
            best = loss, tree
        return best

    def _replayed(self, posed: Problem, tree: Tree, rows: Rows, steer: bool) -> Tree:
        def step(seed: tuple[Tree, Rows]) -> Tree | Fork[tuple[Tree, Rows]]:
            old, rows = seed
            if isinstance(old, Leaf):
                return leaf_of(posed, rows)
            kept, wishes = Move(old.test, old.default), np.zeros(len(rows.entries))
            moves: list[Move | None] = [kept]
            if steer:
                below = [packing.flatten(child, self.classes) for child in old.children]
                wishes = _wishes(posed, below, rows)
                moves.insert(0, steering(self.choosing, rows, wishes, None))
            for move in filter(None, moves):
                second = takes_second(posed, rows, move)
                # The search's own words for this parting: a threshold midway, and so on.
                sides = np.where(second, rows.weights, -rows.weights)
                worded = steering(self.choosing, rows, sides, move.test.feature)
                if worded is None or (fork := played(posed, rows, worded)) is None:
                    continue
                liking = sides if move is kept else wishes
                now_second = takes_second(posed, rows, worded)
                swapped = liking[now_second].sum() < liking[~now_second].sum()
                children = old.children[::-1] if swapped else old.children
                seeds = tuple(zip(children, fork.seeds, strict=True))
                return Fork(fork.test, seeds, fork.default, fork.stats)
            return leaf_of(posed, rows)

        return unfold(step, (tree, rows))

    def trimmed(self, tree: Tree) -> flat.Nodes:
        """The tree without the splits that save nothing."""
        nodes = packing.flatten(tree, self.classes)
        losses = node_losses(self.posed, nodes, self.posed.rows)
        return cut(nodes, leaf_totals(nodes, losses) >= losses - self.tie * 1e-3)


def _wishes(posed: Problem, below: Sequence[flat.Nodes], rows: Rows) -> Floats:
    """How much less each row loses in the second subtree than in the first."""
    first, second = (row_losses(posed, nodes, rows) for nodes in below)
    return first - second


def _sampled(rows: Rows) -> Rows:
    if (size := len(rows.entries)) <= SAMPLE_ROWS:
        return rows
    drawn = np.random.default_rng(rows.seed).random(size) < SAMPLE_ROWS / size
    return rows.weighing(rows.weights * drawn * (size / SAMPLE_ROWS))
