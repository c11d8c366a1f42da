"""Rows like a model's training rows, for when those are few or not to hand."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from functree.arrays import flat
from functree.arrays.flat import Floats
from functree.model import Model
from functree.schema import Feature

# Each row is narrowed down by this many trees, out of a few more.
_TREES_A_ROW, _MOST_TREES = 8, 24
_MISSING_SHARE = 0.05

Indices = NDArray[np.intp]


def imagined_rows(model: Model, count: int, random: np.random.Generator) -> Floats:
    """An input matrix drawn from the weights that a model's nodes record.

    A row goes down one tree after another. Where its earlier turns leave a choice, it turns as
    the training rows of its class did.
    """
    boxes, forest = _Boxes(model, count, random), model.nodes[:_MOST_TREES]
    classes = len(model.schema.classes) if model.width and not (forest[0].answer < 0).any() else 0
    labels = np.zeros(count, np.intp)
    if classes:
        shares = sum(flat.proportions(nodes, classes)[0] for nodes in forest)
        labels = random.choice(classes, count, p=shares / np.sum(shares))
    first, turns = random.integers(len(forest), size=count), min(_TREES_A_ROW, len(forest))
    # Two passes, so that a row may start at any tree and go round.
    for place in range(len(forest) + turns - 1):
        nodes = forest[place % len(forest)]
        weights = nodes.weight[:, None] * (flat.proportions(nodes, classes) if classes else 1)
        boxes.descend(
            nodes, weights, labels, np.flatnonzero((first <= place) & (place < first + turns))
        )
    return boxes.points()


class _Boxes:
    """For each row and feature, the run of places between the model's cuts that is still open.

    A category's places are its codes.
    """

    def __init__(self, model: Model, count: int, random: np.random.Generator) -> None:
        features, cuts = flat.cuts_of(flat.concatenate(model.nodes))
        self.features, self.random = model.schema.features, random
        self.cuts = [np.unique(cuts[features == at]) for at in range(len(self.features))]
        sizes = [
            f.code_count or len(own) + 1 for f, own in zip(self.features, self.cuts, strict=True)
        ]
        self.low = np.zeros((count, len(sizes)), np.int32)
        self.end = np.tile(np.array(sizes, np.int32), (count, 1))
        gappy = np.array([bool(feature.had_missing) for feature in self.features])
        self.missing = gappy & (random.random(self.low.shape) < _MISSING_SHARE)

    def descend(self, nodes: flat.Nodes, weights: Floats, labels: Indices, rows: Indices) -> None:
        children, starts = flat.children(nodes), flat.offsets(nodes.arity)
        operands, pending = flat.offsets(nodes.operand_count), [(0, rows)]
        while pending:
            node, rows = pending.pop()
            if not (len(rows) and nodes.arity[node]):
                continue
            below, feature = children[starts[node] : starts[node + 1]], nodes.feature[node]
            chances = weights[below][:, labels[rows]].T + 1e-9
            own = slice(operands[node], operands[node + 1])
            if nodes.kind[node] == flat.CATEGORIES:
                branches = np.full(self.features[feature].code_count, nodes.default[node])
                branches[nodes.operand[own].astype(np.intp)] = nodes.operand_branch[own]
                taken = self._by_code(feature, rows, branches, chances)
            elif nodes.kind[node] == flat.MISSING:
                taken = np.zeros(len(rows), np.intp)
            else:
                cuts = (
                    nodes.operand[own]
                    if nodes.kind[node] == flat.RANGES
                    else nodes.threshold[[node]]
                )
                taken = self._by_cut(feature, rows, cuts, chances)
            taken[self.missing[rows, feature]] = nodes.default[node]
            pending += [(child, rows[taken == at]) for at, child in enumerate(below.tolist())]

    def _drawn(self, chances: Floats) -> Indices:
        return np.asarray(
            (self.random.exponential(size=chances.shape) / (chances + 1e-300)).argmin(axis=1)
        )

    def _by_cut(self, feature: int, rows: Indices, cuts: Floats, chances: Floats) -> Indices:
        edges = np.concatenate([[0], self.cuts[feature].searchsorted(cuts) + 1, [2**30]])
        low = np.maximum(self.low[rows, feature, None], edges[:-1])
        end = np.minimum(self.end[rows, feature, None], edges[1:])
        taken, each = self._drawn(chances * (low < end)), np.arange(len(rows))
        self.low[rows, feature], self.end[rows, feature] = low[each, taken], end[each, taken]
        return taken

    def _by_code(self, feature: int, rows: Indices, branches: Indices, chances: Floats) -> Indices:
        """A row settles on one code at its first test."""
        unsettled = self.end[rows, feature] - self.low[rows, feature] > 1
        counts, own = np.bincount(branches, minlength=chances.shape[1]), rows[unsettled]
        taken = self._drawn(chances[unsettled] * (counts > 0))
        places = (counts.cumsum() - counts)[taken] + self.random.integers(counts[taken])
        self.low[own, feature] = np.argsort(branches, kind="stable")[places]
        self.end[own, feature] = self.low[own, feature] + 1
        return np.asarray(branches[self.low[rows, feature]])

    def points(self) -> Floats:
        places = self.random.integers(self.low, self.end).T
        columns = list(map(_values_at, self.features, self.cuts, places))
        return np.where(self.missing, np.nan, np.stack(columns, axis=1))


def _values_at(feature: Feature, cuts: Floats, places: Indices) -> Floats:
    """A value for each place: the middle of its gap between cuts."""
    if feature.kind == "category" or not len(cuts):
        return places.astype(np.float64)
    finite = cuts.clip(-1e37, 1e37)
    margin = max(np.ptp(finite) / len(cuts), abs(finite).max() * 1e-4) or 1.0
    edges = np.concatenate([[finite[0] - margin], finite, [finite[-1] + margin]])
    values = edges[:-1] / 2 + edges[1:] / 2
    if feature.whole:
        values[:-1] = np.minimum(values[:-1].round(), np.floor(finite))
        values[-1] = max(values[-1].round(), np.floor(finite[-1]) + 1)
    return np.asarray(values[places])
