"""Finding a row that meets a goal, or showing that there is none.

In order of cost: the trees' arrays alone; rows tried by predicting; the pairs of leaves that move;
each tree's best leaf; and the solver. One or two trees are simply enumerated. Whatever is found is
predicted, and if that shows it to be no good, its leaves are ruled out and the search goes on.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

import numpy as np

from functree.analysis.proofs.goals import Goal, Need, Total, amounts_of
from functree.analysis.proofs.program import Program
from functree.analysis.proofs.space import Box, Row, Space
from functree.analysis.proofs.suspects import doubtful_trees, suspects
from functree.analysis.proofs.terms import Linear, Term, linear, payments, terms_of
from functree.prediction.lowering import lowered

if TYPE_CHECKING:
    from functree.analysis.proofs.climbing import Climber


class Found(NamedTuple):
    """A box whose rows all reach the same leaves, and a row of it for each side."""

    box: Box
    rows: list[Row]


Accepts: TypeAlias = Callable[[list[Row]], bool]


class Search:
    """Its methods raise `OutOfTime` when the space's clock runs out."""

    def __init__(self, space: Space) -> None:
        self.space = space

    @property
    def is_small(self) -> bool:
        return sum(len(side.model.trees) for side in self.space.sides) <= 2

    @cached_property
    def terms(self) -> list[Term]:
        return terms_of(self.space)

    @cached_property
    def climber(self) -> Climber:
        from functree.analysis.proofs.climbing import Climber  # single trees need no numba

        return Climber(self.space)

    def found_at(self, point: Box) -> Found:
        return Found(box := self.space.around(point), self.space.rows_of(box))

    def find(self, goals: Sequence[Goal], accepts: Accepts) -> Found | None:
        """Rows that `accepts` takes. Any that it would must meet one of the goals."""
        if not all(self.space.start.values()):
            return None
        doubts = doubtful_trees(self.space, {goal.moves for goal in goals if goal.moves})
        goals = [goal for goal in goals if not goal.moves or doubts[goal.moves]]
        for point in self._likely_points(goals):
            if accepts((found := self.found_at(point)).rows):
                return found
        for goal in () if self.is_small else goals:
            for point in self._solutions(goal, doubts.get(goal.moves, [])):
                if accepts((found := self.found_at(point)).rows):
                    return found
        return None

    def _likely_points(self, goals: Sequence[Goal]) -> Iterator[Box]:
        if self.is_small and goals:
            for box, totals in self.every_box([t for goal in goals for t in goal.totals]):
                if any(may_meet(goal, totals) for goal in goals):
                    yield self.space.corner(box)
            return
        for climbs in (False, True):
            for goal in goals:
                self.space.clock.check()
                yield self.climber.best(goal.needs, climbs)

    def every_box(self, totals: Collection[Total]) -> Iterator[tuple[Box, dict[Total, float]]]:
        """Each box in which no tree changes its leaf, with some totals as the models add them."""
        space, meanings = self.space, [lowered(side.model) for side in self.space.sides]
        trees = [(side, root) for side in range(len(meanings)) for root in space.roots(side)]
        amounts = {(s, o): amounts_of(space.sides[s].model, o) for s, o in set(totals)}
        bases = {(s, o): meanings[s].base[o] if o >= 0 else 0.0 for s, o in amounts}
        pending = [(0, Box(), bases)]
        while pending:
            done, box, sums = pending.pop()
            if done == len(trees):
                if space.admits(box):
                    yield box, sums
                continue
            side, root = trees[done]
            number, own = meanings[side].dtype.type, [total for total in sums if total[0] == side]
            for leaf, part in space.walk(side, root, box):
                added = {total: float(number(sums[total] + amounts[total][leaf])) for total in own}
                pending.append((done + 1, part, sums | added))

    def _solutions(self, goal: Goal, doubtful: list[int]) -> Iterator[Box]:
        moving = suspects(self.space, goal.moves, doubtful) if goal.moves else None
        if moving == {} or (forms := self.forms(goal.needs)) is None:
            return
        watched = goal.totals
        program = self.program(watched, goal.needs, forms, everything=bool(moving))
        if moving:
            program.require_suspect(moving)
        if forms:
            program.maximise(forms[-1])
        while True:
            solution = program.solve(first_will_do=True)
            if solution.point is not None:
                yield solution.point
                self.rule_out(program, solution.point, watched)
            elif solution.finished:
                return

    def forms(self, needs: Sequence[Need]) -> list[Linear] | None:
        """The needs' forms, or None if each tree's best leaf is not enough for one of them."""
        forms = [linear(self.space, self.terms, need.form) for need in needs]
        return forms if all(map(Linear.can_meet, forms, needs)) else None

    def program(
        self,
        watched: Collection[Total],
        needs: Sequence[Need] = (),
        forms: Sequence[Linear] = (),
        everything: bool = False,
    ) -> Program:
        """The program of some needs, with the terms that can change the `watched` totals."""
        used = [
            index
            for index, term in enumerate(self.terms)
            if everything
            or any((own != own[0]).any() for _, own in payments(self.space, term, watched))
        ]
        program = Program(self.space, self.terms, used)
        for need, form in zip(needs, forms, strict=True):
            program.require(form, form.floor(need))
        return program

    def rule_out(self, program: Program, point: Box, watched: Collection[Total]) -> None:
        """Exclude every point at which each tree adds to the totals what it does at this one."""
        alike = {}
        for index in program.used:
            term = self.terms[index]
            inside = (all(point[v] & mask for v, mask in box.items()) for box in term.boxes)
            place, same = list(inside).index(True), np.ones(len(term.boxes), np.bool_)
            for _, own in payments(self.space, term, watched):
                same &= own == own[place]
            alike[index] = np.flatnonzero(same).tolist()
        program.exclude(alike)


def may_meet(goal: Goal, totals: dict[Total, float]) -> bool:
    """Whether these totals meet a goal, give or take the rounding of a choice."""
    for need in goal.needs:
        parts = [weight * totals[total] for total, weight in need.form.items()]
        if sum(parts) < need.least - 1e-6 * sum(map(abs, parts)) - 1e-37:
            return False
    return not goal.moves or any(s * (totals[1, o] - totals[0, o]) > 0 for o, s in goal.moves)
