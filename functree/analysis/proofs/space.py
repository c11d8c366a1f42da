"""One row, or two that share some features, and the models that answer them.

A *variable* is a feature of the first row, or the second row's own copy of one. A *box* gives some
variables a set of cells. A *side* is a model with the row that it reads.
"""

from __future__ import annotations

import itertools
from collections.abc import Collection, Iterator, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from functree.analysis.alignment import Restated
from functree.analysis.examples import example_row
from functree.analysis.proofs.cells import Cells, cells_of, lowest
from functree.analysis.proofs.verdicts import Clock
from functree.analysis.regions import Region
from functree.arrays import flat
from functree.model import Model
from functree.prediction.lowering import lowered

Box: TypeAlias = dict[int, int]
Row: TypeAlias = dict[str, Any]


class Side(NamedTuple):
    restated: Restated
    variables: list[int]  # for each feature

    @property
    def model(self) -> Model:
        return self.restated.model


class Space:
    """The rows of a region. The second side has its own copy of the `free` features.

    If `ordered`, the one free feature is present, and no greater in the first row.
    """

    def __init__(
        self,
        region: Region,
        models: Sequence[Restated],
        clock: Clock,
        free: Sequence[int] = (),
        ordered: bool = False,
    ) -> None:
        self.schema, self.region, self.clock = region.schema, region, clock
        own = cells_of(region, [restated.model for restated in models])
        self.cells: list[Cells] = own + [own[feature] for feature in free]
        self.start: Box = {variable: cells.allowed for variable, cells in enumerate(self.cells)}
        copies = {feature: len(own) + place for place, feature in enumerate(free)}
        maps = list(range(len(own))), [copies.get(f, f) for f in range(len(own))]
        self.sides, self.free = list(map(Side, models, maps)), free
        self.order = (free[0], len(own)) if ordered else ()
        for variable in self.order:
            self.start[variable] = self.cells[variable].present

    def roots(self, side: int) -> list[int]:
        return list(lowered(self.sides[side].model).roots[:-1].tolist())

    def walk(
        self,
        side: int,
        root: int,
        box: Box,
        forks: set[tuple[int, int]] | None = None,
        stop_at: Collection[int] = (),
    ) -> Iterator[tuple[int, Box]]:
        """The leaves under a node that rows of a box reach, with the part of the box for each.

        `forks` collects the variable and cells of each branch at which rows part. A split on a
        feature in `stop_at` counts as a leaf.
        """
        model, variables = self.sides[side].model, self.sides[side].variables
        tests, start, pending = model.derived(_listed), self.start, [(root, box)]
        self.clock.check()
        while pending:
            node, box = pending.pop()
            kind, feature, default, threshold, children = tests[node]
            if kind == flat.LEAF or feature in stop_at:
                yield node, box
                continue
            variable = variables[feature]
            cells, here = self.cells[variable], box.get(variable, start[variable])
            masks = _masks(cells, kind, default, threshold, len(children))
            for mask, child in zip(masks, children, strict=True):
                if (part := mask & here) == here:
                    pending.append((child, box))
                elif part:
                    pending.append((child, {**box, variable: part}))
                    if forks is not None:
                        forks.add((variable, mask & start[variable]))

    def admits(self, box: Box) -> bool:
        """Whether the box has rows in the order asked for."""
        if not self.order:
            return True
        first, second = (box.get(variable, self.start[variable]) for variable in self.order)
        return lowest(first) < second.bit_length()

    def corner(self, box: Box) -> Box:
        """One cell of each variable: the lowest, or for the later of two in order, the highest."""
        point = {v: (mask := box.get(v, every)) & -mask for v, every in self.start.items()}
        for variable in self.order[1:]:
            point[variable] = 1 << box.get(variable, self.start[variable]).bit_length() - 1
        return point

    def around(self, point: Box) -> Box:
        """The box of all the rows that reach the same leaves as one point."""
        box: Box = {}
        for side, (restated, variables) in enumerate(self.sides):
            tests = restated.model.derived(_listed)
            for node in self.roots(side):
                while children := tests[node][4]:
                    kind, feature, default, threshold, _ = tests[node]
                    cells = self.cells[variable := variables[feature]]
                    masks = _masks(cells, kind, default, threshold, len(children))
                    taken = 0
                    while not masks[taken] & point[variable]:
                        taken += 1
                    box[variable] = box.get(variable, self.start[variable]) & masks[taken]
                    node = children[taken]
        return {v: mask for v, mask in box.items() if mask != self.start[v]}

    def region_of(self, box: Box, side: int = 0) -> Region:
        own = {variable: feature for feature, variable in enumerate(self.sides[side].variables)}
        spans = {own[v]: self.cells[v].span_of(mask) for v, mask in box.items() if v in own}
        return Region(self.schema, {**self.region.spans, **spans})

    def rows_of(self, box: Box) -> list[Row]:
        """For each side, a row of the box with ordinary values."""
        models = [side.model for side in self.sides]
        return [example_row(self.region_of(box, side), models) for side in range(len(models))]


def _masks(cells: Cells, kind: int, default: int, operands: Any, arity: int) -> list[int]:
    """The cells that each child takes."""
    missing = 1 << len(cells.tops)
    if kind == flat.THRESHOLD:
        masks = [low := cells.at_most(operands), missing - 1 - low]
    elif kind == flat.CATEGORIES:
        masks = [0] * arity
        for code, child in operands:
            masks[child] |= cells.holding(code)
        masks[default] |= cells.present - sum(masks)
    else:  # a test for a missing value has no cuts
        below = [0, *(cells.at_most(cut) for cut, _ in operands), *[cells.present] * 2]
        masks = [below[child + 1] - below[child] for child in range(arity)]
    masks[default] |= missing
    return masks


def _listed(model: Model) -> list[tuple[int, int, int, Any, list[int]]]:
    """Every tree's nodes: kind, feature, default, threshold or else operands, and children."""
    nodes = flat.concatenate(model.nodes)
    below, firsts = flat.children(nodes).tolist(), flat.offsets(nodes.arity).tolist()
    pairs = list(zip(nodes.operand.tolist(), nodes.operand_branch.tolist(), strict=True))
    operands, starts = nodes.threshold.tolist(), flat.offsets(nodes.operand_count)
    for node in np.flatnonzero(nodes.kind > flat.THRESHOLD).tolist():
        operands[node] = pairs[starts[node] : starts[node + 1]]
    children = (below[first:end] for first, end in itertools.pairwise(firsts))
    columns = (column.tolist() for column in (nodes.kind, nodes.feature, nodes.default))
    return list(zip(*columns, operands, children, strict=True))
