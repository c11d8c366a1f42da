"""The nearest row that gets another answer."""

from __future__ import annotations

import copy
import math
from collections.abc import Iterable, Mapping
from contextlib import suppress
from numbers import Real
from typing import Any, Literal

import numpy as np
from attrs import frozen

from functree.analysis.alignment import as_it_is
from functree.analysis.cuts import cuts_by_feature
from functree.analysis.examples import changes_text
from functree.analysis.proofs.answers import Wanted, wanted
from functree.analysis.proofs.cells import Cells, lowest, members
from functree.analysis.proofs.search import Search, may_meet
from functree.analysis.proofs.space import Box, Row, Space
from functree.analysis.proofs.verdicts import Clock, OutOfTime
from functree.analysis.regions import user_row
from functree.analysis.spans import Interval, rounded
from functree.analysis.where import Where, feature_index, feature_indices, region_where
from functree.analysis.wording import cell_text
from functree.data.inputs import input_row
from functree.data.matching import row_values
from functree.errors import FunctreeError, Option, Undecided, require
from functree.model import Model
from functree.prediction.one import predict_one
from functree.schema import Feature, Label, Precision


@frozen(repr=False)
class Counterfactual:
    """The nearest `row` found, its `answer`, and its `changes`, each as (old, new).

    No row nearer than `at_least` gets such an answer. If `proved`, that is `distance`, which is
    infinite where there is no such row at all.
    """

    row: Row | None
    answer: Label | None
    changes: dict[str, tuple[Any, Any]]
    distance: float
    at_least: float
    proved: bool

    def __bool__(self) -> bool:
        if self.row is None and not self.proved:
            raise Undecided(f"{self!r}: allow more ", Option("seconds"), ", or read .proved")
        return self.row is not None

    def __repr__(self) -> str:
        doubt = f"undecided, but none is nearer than {self.at_least:.3g}"
        if self.row is None:
            return "no row gets that answer" if self.proved else doubt
        how = f"when {changes_text(self.changes)}" if self.changes else "already"
        said = f"the answer is {cell_text(self.answer)} {how} (distance {self.distance:.3g}"
        return said + (")" if self.proved else f"; {doubt})")


def counterfactual(
    model: Model,
    row: Any,
    label: Any = None,
    *,
    fixed: str | Iterable[str] = (),
    where: Where | None = None,
    scales: Mapping[str, float] | None = None,
    norm: Literal["sum", "max"] = "sum",
    seconds: float | None = None,
) -> Counterfactual:
    """The nearest row that gets `label`: by default any other class, or a comparison of a value.

    Features in `fixed` keep their values, and the new row meets `where`. A number's change counts
    in units of `scales`, by default the spread of its thresholds, and any other change as 1. The
    distance is their "sum" or their "max".
    """
    schema, clock = model.schema, Clock(seconds, model)
    require(norm in ("sum", "max"), Option("norm"), "'sum' or 'max'", norm)
    if label is None and not schema.classes:
        raise FunctreeError("say which values are wanted, as in label='> 5'")
    goal = wanted(model, predict_one(model, row), True) if label is None else wanted(model, label)
    space = Space(region_where(schema, where), [as_it_is(model)], clock)
    given = dict(zip(schema.names, row_values(model, row), strict=True))
    point = [rounded(x, schema.precision) for x in input_row(model, row)]
    moves = _Moves(
        space, given, point, _scales(model, scales), feature_indices(schema, fixed), norm
    )
    best, cleared, proved = None, 0.0, False
    with suppress(OutOfTime):
        # Within a small radius the trees have few leaves, so it pays to widen it by steps.
        for radius in moves.radii():
            best = _nearest(moves, min(radius, moves.distance(best)), goal, best)
            if moves.distance(best) <= radius:
                break
            cleared = radius
        proved = True
    best = min(best, moves.best, key=moves.distance)
    distance = moves.distance(best)
    if best is None:
        return Counterfactual(None, None, {}, distance, distance if proved else cleared, proved)
    new = moves.row(best)
    changes = {name: (old, new[name]) for name, old in given.items() if new[name] is not old}
    answer = predict_one(model, new)
    return Counterfactual(new, answer, changes, distance, distance if proved else cleared, proved)


def _scales(model: Model, given: Mapping[str, float] | None) -> list[float]:
    schema, scales = model.schema, []
    for cuts in cuts_by_feature(model):
        finite = cuts[np.isfinite(cuts)].clip(-1e150, 1e150)
        scales.append(float(finite.std() or abs(finite).max() or 1) if len(finite) else 1.0)
    for name, scale in (given or {}).items():
        sound = isinstance(scale, Real) and 0 < float(scale) < math.inf
        require(sound, f"the scale of {name!r}", "above 0", scale)
        scales[feature_index(schema, name)] = scale
    return scales


class _Moves:
    """The value nearest to the row's in each cell of each feature, and the price of going there."""

    def __init__(
        self,
        space: Space,
        given: Row,
        point: list[float],
        scales: list[float],
        fixed: list[int],
        norm: str,
    ) -> None:
        self.space, self.given, self.point, self.largest_only = space, given, point, norm == "max"
        self.best: Box | None = None
        self.values, self.prices = [], {}
        for index, (feature, cells) in enumerate(
            zip(space.schema.features, space.cells, strict=True)
        ):
            x, home = point[index], cells.holding(point[index])
            values = [
                _closest(feature, cells, c, x, space.schema.precision)
                for c in range(len(cells.tops))
            ]
            by_size = feature.kind != "category" and math.isfinite(x)
            prices = [abs(value - x) / scales[index] if by_size else 1.0 for value in values]
            self.values.append([*values, math.nan])
            self.prices[index] = [*prices, 1.0]
            if home:
                self.values[-1][lowest(home)], self.prices[index][lowest(home)] = x, 0.0
            # A value is not made missing, unless nothing else is allowed.
            others = 0 if index in fixed else cells.present or cells.allowed
            space.start[index] = home | sum(
                1 << c for c in members(others) if self.prices[index][c] < 1e300
            )
        self.by_price: list[list[int]] = [
            np.argsort(own, kind="stable").tolist() for own in self.prices.values()
        ]

    def distance(self, point: Box | None) -> float:
        if point is None:
            return math.inf
        prices = [self.prices[variable][lowest(cell)] for variable, cell in point.items()]
        return max(prices) if self.largest_only else sum(prices)

    def radii(self) -> list[float]:
        every = sorted(
            {self.prices[v][c] for v, mask in self.space.start.items() for c in members(mask)}
        )
        return [*(every[4**step] for step in range(1, 16) if 4**step < len(every)), math.inf]

    def within(self, radius: float) -> Space:
        space = copy.copy(self.space)
        space.start = {
            variable: sum(1 << c for c in members(mask) if self.prices[variable][c] <= radius)
            for variable, mask in space.start.items()
        }
        return space

    def cheapest(self, space: Space, box: Box) -> Box:
        masks = ((v, box.get(v, every)) for v, every in space.start.items())
        return {variable: self._cheapest_cell(variable, mask) for variable, mask in masks}

    def _cheapest_cell(self, variable: int, mask: int) -> int:
        return next(1 << cell for cell in self.by_price[variable] if mask >> cell & 1)

    def row(self, point: Box) -> Row:
        values = [self.values[variable][lowest(cell)] for variable, cell in point.items()]
        new = user_row(self.space.schema, values).items()
        pairs = zip(new, values, self.point, strict=True)
        return {name: self.given[name] if a is b else value for (name, value), a, b in pairs}


def _closest(feature: Feature, cells: Cells, cell: int, x: float, precision: Precision) -> float:
    span = cells.span_of(1 << cell)
    if not (isinstance(span, Interval) and math.isfinite(x)):
        return span.example(precision)
    value = min(max(x, span.lowest(precision)), span.upto)
    if math.isfinite(value) and (feature.kind == "date" or (feature.whole and x.is_integer())):
        whole = float(math.ceil(value) if value > x else math.floor(value))
        return whole if whole in span else value
    return value


def _nearest(moves: _Moves, radius: float, goal: Wanted, best: Box | None) -> Box | None:
    """The nearest point whose every change is within a radius, unless `best` is nearer."""
    space = moves.within(radius)
    search, model = Search(space), space.sides[0].model
    moves.best = best

    def offer(point: Box) -> bool:
        accepted = goal.includes(predict_one(model, moves.row(point)))
        moves.best = min(moves.best, point, key=moves.distance) if accepted else moves.best
        return accepted

    if not all(space.start.values()) or offer(moves.cheapest(space, {})):
        return moves.best
    if search.is_small:
        for box, totals in search.every_box([t for own in goal.goals for t in own.totals]):
            if any(may_meet(own, totals) for own in goal.goals):
                offer(moves.cheapest(space, box))
        return moves.best
    for own in goal.goals:
        if (forms := search.forms(own.needs)) is None:
            continue
        program = search.program(own.totals, own.needs, forms)
        program.minimise(moves.prices, moves.largest_only)
        while True:
            solution = program.solve(above=-moves.distance(moves.best))
            # Under "max" the solver is free to make needless changes, which this takes back.
            point = solution.point and _tidied(moves, space, solution.point, goal)
            accepted = point is not None and offer(point)
            if not solution.finished:
                raise OutOfTime
            if accepted or solution.point is None:
                break
            search.rule_out(program, solution.point, own.totals)
    return moves.best


def _tidied(moves: _Moves, space: Space, point: Box, goal: Wanted) -> Box:
    point, model = moves.cheapest(space, space.around(point)), space.sides[0].model
    for variable, cell in moves.cheapest(space, {}).items():
        if point[variable] != cell and goal.includes(
            predict_one(model, moves.row(point | {variable: cell}))
        ):
            point = point | {variable: cell}
    return point
