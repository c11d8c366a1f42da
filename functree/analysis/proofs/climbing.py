"""Looking for a good row by predicting many, which is far quicker than a solver where it works."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from functree.analysis.proofs.cells import members
from functree.analysis.proofs.goals import Form, Need
from functree.analysis.proofs.space import Box, Space
from functree.arrays.flat import Floats
from functree.prediction.batch import answers
from functree.prediction.totals import totalled

_SAMPLES, _NEIGHBOURS, _STEPS = 256, 900, 40


class Climber:
    """A point is, for each variable, a place in `cells`, which lists every variable's in turn."""

    def __init__(self, space: Space) -> None:
        self.space, self.random = space, np.random.default_rng(0)
        own = [list(members(mask)) for mask in space.start.values()]
        counts = np.array(list(map(len, own)))
        self.cells, self.owner = np.concatenate(own), np.arange(len(own)).repeat(counts)
        tops = ([*cells.tops, np.nan] for cells in space.cells)
        self.values = np.array(
            [top[c] for top, cells in zip(tops, own, strict=True) for c in cells]
        )
        self.movable = np.flatnonzero(counts[self.owner] > 1)
        self.firsts = (counts.cumsum() - counts).tolist()
        drawn = self.firsts + self.random.integers(counts, size=(_SAMPLES, len(own)))
        self.samples = self._ordered(drawn)
        self.sampled = self._totals(self.samples)

    def best(self, needs: Sequence[Need], climbs: bool, beyond: bool = False) -> Box:
        """A point that comes nearest to meeting the needs or, if `beyond`, passes them furthest."""
        merits = self._merits(self.sampled, self.samples, needs)
        point, merit = self.samples[merits.argmax()], merits.max()
        for _ in range(_STEPS if climbs and len(self.movable) else 0):
            if (merit > 0 and not beyond) or self.space.clock.left <= 0:
                break
            moves = self.random.permutation(self.movable)[:_NEIGHBOURS]
            near = np.tile(point, (len(moves), 1))
            near[np.arange(len(moves)), self.owner[moves]] = moves
            merits = self._merits(self._totals(near := self._ordered(near)), near, needs)
            if merits.max() <= merit and len(moves) == len(self.movable):
                break
            if merits.max() > merit:
                point, merit = near[merits.argmax()], merits.max()
        return {variable: 1 << cell for variable, cell in enumerate(self.cells[point].tolist())}

    def value(self, form: Form, point: Box) -> float:
        """A form at a point, from the models' own totals."""
        places = [
            first + (self.space.start[v] & point[v] - 1).bit_count()
            for v, first in enumerate(self.firsts)
        ]
        totals = self._totals(np.array([places]))
        return float(
            sum(weight * totals[side][0, output] for (side, output), weight in form.items())
        )

    def _ordered(self, points: NDArray[Any]) -> NDArray[Any]:
        if self.space.order:
            first, second = self.space.order
            swap = (self.cells[points[:, second]] - self.cells[points[:, first]]).clip(max=0)
            points[:, first] += swap
            points[:, second] -= swap
        return points

    def _totals(self, points: NDArray[Any]) -> list[Floats]:
        matrices = (self.values[points[:, side.variables]] for side in self.space.sides)
        pairs = zip(self.space.sides, matrices, strict=True)
        return [totalled(side.model, x, lambda t: t.astype(np.float64), 1) for side, x in pairs]

    def _merits(self, totals: list[Floats], points: NDArray[Any], needs: Sequence[Need]) -> Floats:
        def total(side: int, output: int) -> Any:
            if output >= 0:
                return totals[side][:, output]
            restated, variables = self.space.sides[side]
            return answers(restated.model, self.values[points[:, variables]], 1) == ~output

        merits = np.full(len(points), np.inf)
        for form, least, _ in needs:
            merits = np.minimum(merits, sum(c * total(*t) for t, c in form.items()) - least)
        return merits
