"""Rows on which a faulty export or import of a model would give itself away."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from functree import limits
from functree.analysis import witness_kernels as kernels
from functree.analysis.boxes import CONDITION, Box, Forest, forest_of, whole_box
from functree.arrays import flat
from functree.arrays.flat import Floats, Ints
from functree.model import Model
from functree.prediction.choices import ByLeaf
from functree.prediction.lowering import lowered
from functree.runtime.threads import thread_count, thread_map

# The most cells of rows to make in one call of a kernel, which Ctrl-C must wait for.
_CELLS_AT_ONCE = 2**17
# A large forest is taken in groups of trees, one to a thread. Only a group's trees share rows.
_TREES_A_GROUP, _NODES_A_GROUP = 48, 100_000


class _Listed(NamedTuple):
    """Every claim about a model's reachable branches, and each node's run of them."""

    claims: NDArray[Any]
    first: Ints
    last: Ints


def witnesses(
    model: Model, most: int | None = None, advance: Callable[[float], None] | None = None
) -> Floats:
    """An input matrix that reaches every reachable leaf and takes every branch at its edges.

    Its rows sit on both sides of each threshold and take each category and missing branch. A row's
    other features are chosen so that the wrong branch would give another answer. With `most`, there
    are no more rows than that, spread evenly over the model. `advance` is told the share done.
    """
    forest, agenda, width = forest_of(model), _agenda(model), len(model.schema.features)
    seeds = np.arange(len(agenda.claims), dtype=np.int32)
    if most is not None:
        np.random.default_rng(0).shuffle(seeds)
    # Most leaves are reached on the way to some other claim.
    seeds = seeds[np.argsort(agenda.claims["rival"][seeds] < 0, kind="stable")]
    count = min(len(forest.roots) // _TREES_A_GROUP, len(forest.links) // _NODES_A_GROUP, 8)
    groups = np.array_split(forest.roots, max(count, 1) if most is None else 1)
    nodes, done = agenda.claims["node"][seeds], [0]

    def rows_for(roots: Ints) -> Floats:
        own = seeds[(roots[0] <= nodes) & (nodes < forest.ends[roots[-1]])]
        parts, made = [np.empty((0, width))], 1
        batches = _batches(model, forest._replace(roots=roots), agenda)
        while len(own) and (most is None or made < most):
            size = max(_CELLS_AT_ONCE // width, 1)
            now, own = np.split(own, [size if most is None else min(size, most - made)])
            parts.append(batches(now))
            made, done[0] = made + len(parts[-1]), done[0] + len(now)
            cells = made * width * len(groups)
            limits.require_at_most(cells, limits.TABLE_CELLS, "cells of witness rows")
            if advance:
                advance(done[0] / len(seeds))
        return np.concatenate(parts)

    found = thread_map(rows_for, groups, thread_count(None))
    return _distinct(np.concatenate([np.full((1, width), np.nan), *found]))


def _batches(model: Model, forest: Forest, agenda: kernels.Agenda) -> Callable[[Ints], Floats]:
    """A function from claims to their rows, with scratch space of its own."""
    box, narrower = whole_box(model.schema, len(forest.links)), model.schema.precision == "float32"
    blank = np.where(box.spans["low"] <= box.spans["high"], 0.0, np.nan)
    scratch = {name: getattr(agenda, name).copy() for name in ("pin", "stack", "turn")}
    own = agenda._replace(**scratch)

    def rows_for(seeds: Ints) -> Floats:
        rows = np.tile(blank, (len(seeds), 1))
        return rows[: kernels.fill_witnesses(forest, box, own, seeds, narrower, rows)].copy()

    return rows_for


def interior_rows(model: Model, count: int) -> Floats:
    """So many rows inside the leaves' regions, where a split that the model lacks might lie.

    Half are at random. The rest are the regions' lowest and highest corners, which any one further
    threshold would part.
    """
    forest, random = forest_of(model), np.random.default_rng(0)
    box, leaves = whole_box(model.schema, len(forest.links)), reachable_leaves(model)
    random.shuffle(leaves)
    cornered = leaves[: count // 4]
    rows = _random_rows(forest, box, count - 2 * len(cornered), random)
    corners = [np.tile(box.spans[end], (len(cornered), 1)) for end in ("low", "high")]
    fractions = np.append(random.random(len(rows)), np.repeat([0.0, 1.0], len(cornered)))
    leaves = np.concatenate([np.resize(leaves, len(rows)), cornered, cornered])
    rows = np.concatenate([rows, *corners])
    rows[:, box.spans["low"] > box.spans["high"]] = np.nan
    kernels.move_inside(forest, box, leaves, fractions, rows)
    with np.errstate(over="ignore"):
        return _distinct(rows.astype(model.schema.precision).astype(np.float64))


def reachable_leaves(model: Model) -> Ints:
    """The leaves that some input reaches, by their places among the nodes of all the trees."""
    claims = model.derived(_listed).claims
    return np.ascontiguousarray(claims["node"][claims["rival"] < 0])


def _listed(model: Model) -> _Listed:
    forest = forest_of(model)
    size = len(forest.links)
    arguments = forest, whole_box(model.schema, size), _neighbours(forest)
    marks, first, last = np.empty((3, size), np.int32)
    claims = np.empty(4 * size, kernels.CLAIM)
    while (count := kernels.list_claims(*arguments, marks, first, last, claims)) > len(claims):
        limits.require_at_most(count, limits.TABLE_CELLS, "branches and categories to try")
        claims = np.empty(count, kernels.CLAIM)
    return _Listed(claims[:count], first, last)


def _neighbours(forest: Forest) -> Ints:
    """For each node in turn, the siblings that take the numbers below and above its own, or -1."""
    parent, conditions = forest.links["parent"], forest.conditions
    nodes = np.argsort(parent, kind="stable")
    adjacent = (parent[nodes[1:]] == parent[nodes[:-1]]) & (parent[nodes[1:]] >= 0)
    lower, upper = nodes[:-1][adjacent], nodes[1:][adjacent]
    found = np.full((len(parent), 2), -1, np.int32)
    found[upper, 0], found[lower, 1] = lower, upper
    # A test for a missing value should let neither end of the numbers through.
    whole = lower[(conditions["low"][lower] == -np.inf) & (conditions["high"][lower] == np.inf)]
    found[whole, 0] = found[whole, 1]
    return found.ravel()


def _agenda(model: Model) -> kernels.Agenda:
    (claims, first, last), meaning = model.derived(_listed), lowered(model)
    counts, outputs, amounts = meaning.payments
    # Leaves that pay differently all but surely differ in this mixture of their amounts.
    mixture = np.random.default_rng(0).uniform(0.5, 1, len(meaning.base))[outputs] * amounts
    mixed = np.bincount(flat.owners(counts), mixture if meaning.base[1:] else amounts, len(counts))
    labels = [meaning.choice.labels] if isinstance(meaning.choice, ByLeaf) else []
    return kernels.Agenda(
        claims,
        np.zeros(len(claims), np.int32),
        first,
        last,
        last[forest_of(model).ends - 1] - first,
        np.array([*labels, mixed], np.float64),
        np.zeros(1, CONDITION),
        np.empty((2 * kernels.SEARCH_STEPS, 4), np.int32),
        np.zeros(1, np.int32),
    )


def _random_rows(forest: Forest, box: Box, count: int, random: np.random.Generator) -> Floats:
    """Any category, and numbers around a feature's thresholds or of any usual size, some whole."""
    shape, conditions = (count, len(box.spans)), forest.conditions
    cuts = conditions[np.isfinite(conditions["high"])]
    low, high = np.full(shape[1], np.inf), np.full(shape[1], -np.inf)
    np.minimum.at(low, cuts["feature"], cuts["high"])
    np.maximum.at(high, cuts["feature"], cuts["high"])
    rows = random.normal(0.5, 1, shape) * 10 ** random.uniform(-1, 4, shape)
    with np.errstate(all="ignore"):
        around = low + np.where(low < high, high - low, abs(low)) * random.uniform(-0.5, 1.5, shape)
    rows = np.where(np.isfinite(around) & (random.random(shape) < 0.9), around, rows)
    coded = box.spans["codes"] >= 0
    rows[:, coded] = random.random((count, coded.sum())) * (box.spans["high"][coded] + 1)
    rows = np.where(coded | (random.random((count, 1)) < 0.25), np.floor(rows), rows)
    return np.where(random.random(shape) < 0.02, np.nan, rows)


def _distinct(rows: Floats) -> Floats:
    """The first copy of each row, in order."""
    lines = rows.view(f"V{rows.strides[0]}").ravel().tolist()
    return np.frombuffer(bytearray().join(dict.fromkeys(lines))).reshape(-1, rows.shape[1])
