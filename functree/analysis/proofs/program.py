"""A space and its trees as an integer program, for HiGHS.

Between two neighbouring cells of a variable there is a binary column, 1 if the row lies below. Each
leaf has a column too. A term's add up to 1, and those of the leaves that lie within some cells add
up to no more than the row's being in those cells.
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from importlib.util import find_spec
from itertools import accumulate, chain, pairwise
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from functree.analysis.proofs.cells import members
from functree.analysis.proofs.space import Box, Space
from functree.analysis.proofs.suspects import Suspects
from functree.analysis.proofs.terms import Linear, Term
from functree.arrays.flat import Floats
from functree.errors import FunctreeError

# For each variable that may change, the cost of each of its cells.
Prices: TypeAlias = Mapping[int, Sequence[float]]

_OPTIONS = {
    "output_flag": False,
    "mip_rel_gap": 0.0,
    "mip_abs_gap": 0.0,
    "mip_feasibility_tolerance": 1e-8,
    # Presolve, cuts and heuristics all cost more than they save on these programs.
    "presolve": "off",
    "mip_allow_restart": False,
    "mip_detect_symmetry": False,
    "mip_pool_soft_limit": 1,
    "mip_allow_cut_separation_at_nodes": False,
    "mip_pscost_minreliable": 0,
    "mip_heuristic_effort": 0.0,
    **{
        f"mip_heuristic_run_{name}": False
        for name in ("feasibility_jump", "rins", "rens", "root_reduced_cost")
    },
}


class Solution(NamedTuple):
    """The best point found, if any; a bound on the objective; and whether the search ended."""

    point: Box | None
    bound: float
    finished: bool


class Program:
    """It has only the terms in `used`. Every row is scaled so that its largest entry is 1."""

    def __init__(self, space: Space, terms: list[Term], used: Sequence[int]) -> None:
        if not find_spec("highspy"):
            raise FunctreeError("this question needs a solver: pip install 'functree[proofs]'")
        self.space, self.terms, self.used = space, terms, used
        sizes = accumulate((len(terms[term].boxes) for term in used), initial=1)
        self.first = dict(zip([*used, -1], sizes, strict=True))
        self.width, self.edges = self.first.pop(-1), defaultdict[int, dict[int, int]](dict)
        self.rows: list[tuple[Sequence[int], Sequence[float], float, float]] = []
        self.objective: dict[int, float] = {}
        self.unit = 1.0  # of the objective
        # What tolerances could cost a row, in units of its largest entry, many times over.
        self.margin = 1e-6 + 1e-8 * len(used)
        for term in used:
            self._add_term(terms[term], self.first[term])
        if space.order:
            earlier, later = space.order
            for cell in range(len(space.cells[earlier].tops) - 1):
                self._add({self._edge(earlier, cell): 1, self._edge(later, cell): -1}, 0)

    def _add_term(self, term: Term, first: int) -> None:
        leaves = range(first, first + len(term.boxes))
        self.rows.append((leaves, [1.0] * len(leaves), 1, 1))
        narrowed = defaultdict(list)
        for leaf, box in zip(leaves, term.boxes, strict=True):
            for variable, mask in box.items():
                narrowed[variable].append((leaf, mask))
        for variable, cells in sorted(term.forks):
            self.space.clock.check()
            inside = {leaf: -1.0 for leaf, mask in narrowed[variable] if mask & cells == mask}
            self._add(self._within(variable, cells) | inside, 0)

    def _within(self, variable: int, cells: int) -> dict[int, float]:
        """1 if the row is in these cells, and else 0."""
        edges = members(cells ^ cells >> 1)
        return {self._edge(variable, cell): 1 if cells >> cell & 1 else -1 for cell in edges}

    def _edge(self, variable: int, cell: int) -> int:
        """The column that is 1 if the row is in this cell or a lower one. Column 0 is always 1."""
        if cell + 1 >= self.space.start[variable].bit_length():
            return 0
        if cell not in (own := self.edges[variable]):
            own[cell] = self._column()
        return own[cell]

    def _column(self) -> int:
        self.width += 1
        return self.width - 1

    def _add(self, entries: Mapping[int, float], least: float) -> None:
        self.rows.append((list(entries), list(entries.values()), least, math.inf))

    def _scaled(self, form: Linear) -> tuple[dict[int, float], float]:
        own = np.concatenate([[0], *(form.coefficients[term] for term in self.used)])
        unit, columns = float(own.max()) or 1.0, np.flatnonzero(own)
        return dict(zip(columns.tolist(), (own[columns] / unit).tolist(), strict=True)), unit

    def require(self, form: Linear, least: float) -> None:
        if least > 0:
            entries, unit = self._scaled(form)
            self._add(entries, least / unit - self.margin)

    def require_suspect(self, suspects: Suspects) -> None:
        column = {
            (side, leaf): self.first[term] + place
            for term in self.used
            for side, leaves in self.terms[term].trees
            for place, leaf in enumerate(leaves)
        }
        chosen = {leaf: self._column() for leaf in suspects}
        for leaf, others in suspects.items():
            self._add({column[0, leaf]: 1, chosen[leaf]: -1}, 0)
            self._add({column[1, other]: 1 for other in others} | {chosen[leaf]: -1}, 0)
        self._add(dict.fromkeys(chosen.values(), 1), 1)

    def exclude(self, alike: Mapping[int, Sequence[int]]) -> None:
        """Rule out ending in one of these leaves of every one of these terms."""
        leaves = [self.first[term] + place for term, places in alike.items() for place in places]
        self._add(dict.fromkeys(leaves, -1.0), 1 - len(alike))

    def maximise(self, form: Linear) -> None:
        self.objective, self.unit = self._scaled(form)

    def minimise(self, prices: Prices, largest_only: bool) -> None:
        """Make the objective the negative of the cells' total price, or of the largest one."""
        allowed = {v: list(members(self.space.start[v])) for v in prices}
        self.unit = max((prices[v][c] for v in prices for c in allowed[v]), default=0) or 1.0
        self.objective = {self._column(): -1.0} if largest_only else defaultdict(float)
        for variable, cells in allowed.items():
            saving = defaultdict[int, float](float) if largest_only else self.objective
            for cell in cells:
                for column, sign in self._within(variable, 1 << cell).items():
                    saving[column] -= sign * prices[variable][cell] / self.unit
            if largest_only:
                self._add(saving | dict.fromkeys(self.objective, 1), 0)

    def solve(self, above: float = -math.inf, first_will_do: bool = False) -> Solution:
        """The best point whose objective may be `above` a floor, within the time left."""
        import highspy

        self.space.clock.check()
        if above > -math.inf:  # as a row, since the option objective_bound is not for integers
            self._add(self.objective, above / self.unit - self.margin)
        solver, status = highspy.Highs(), highspy.HighsModelStatus
        options = _OPTIONS | ({"mip_max_improving_sols": 1} if first_will_do else {})
        for name, value in options.items():
            solver.setOptionValue(name, value)
        solver.passModel(*self._arrays())
        solver.setOptionValue("time_limit", max(self.space.clock.left, 0.0))
        solver.run()
        ended, info = solver.getModelStatus(), solver.getInfo()
        if ended == status.kInfeasible:
            return Solution(None, above, True)
        if ended not in (status.kOptimal, status.kTimeLimit, status.kSolutionLimit):
            raise FunctreeError(f"the solver failed: {solver.modelStatusToString(ended)}")
        bound = max((self.margin - info.mip_dual_bound) * self.unit, above)
        solved = info.primal_solution_status == highspy.SolutionStatus.kSolutionStatusFeasible
        point = self._point(solver.getSolution().col_value) if solved else None
        return Solution(point, bound, ended != status.kTimeLimit)

    def _arrays(self) -> tuple[Any, ...]:
        """The arguments of `passModel`, by rows, to minimise."""
        ordering = []
        for variable in list(self.edges):
            allowed = self._within(variable, self.space.start[variable])
            ordering.append((list(allowed), list(allowed.values()), 1.0, math.inf))
            rising = [column for _, column in sorted(self.edges[variable].items())]
            ordering += [([a, b], [-1, 1], 0, math.inf) for a, b in pairwise(rising)]
        columns, entries, least, most = zip(*self.rows, *ordering, ([0], [1], 1, 1), strict=True)
        starts = np.array([0, *accumulate(map(len, columns))], np.int32)
        cost, whole = np.zeros(self.width), np.zeros(self.width, np.int32)
        cost[list(self.objective)] = list(self.objective.values())
        whole[[0, *(column for own in self.edges.values() for column in own.values())]] = 1
        sizes = self.width, len(columns), starts[-1]
        row_wise, minimise, offset = 2, 1, 0.0
        limits = np.zeros(self.width), np.ones(self.width), _floats(least), _floats(most)
        matrix = starts[:-1], np.fromiter(chain(*columns), np.int32), _floats(list(chain(*entries)))
        return *sizes, row_wise, minimise, offset, -cost, *limits, *matrix, whole

    def _point(self, values: Sequence[float]) -> Box:
        box = {}
        for variable, own in self.edges.items():
            box[variable] = self.space.start[variable]
            for cell, column in own.items():
                lower = (2 << cell) - 1
                box[variable] &= lower if values[column] > 0.5 else ~lower
        return self.space.corner(box)


def _floats(values: Sequence[float]) -> Floats:
    return np.array(values, np.float64)
