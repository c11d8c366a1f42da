"""Random forests: the one grower, over bootstrap samples of a table that is encoded once."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from attrs import frozen
from numpy.typing import NDArray

from functree import limits
from functree.analysis.evaluation import validation
from functree.arrays import packing
from functree.arrays.flat import Floats
from functree.data.dataset import Dataset
from functree.errors import FunctreeError, Option
from functree.history import Validation
from functree.learn.copies import Codes
from functree.learn.folds import units_of
from functree.learn.learners import CART, TreeLearner
from functree.learn.options import Options, is_number, is_whole, option, recipe, whole_option
from functree.learn.rows import Rows
from functree.learn.train import trained_tree
from functree.learn.workers import Shared, spread
from functree.model import Model, trusted_model
from functree.prediction.batch import partial_totals
from functree.tree import Tree

Progress: TypeAlias = Callable[[int, int], None]
Bits: TypeAlias = NDArray[np.uint8]

# Up to this share of rows with copies, a forest's own trees leave out enough to score it.
_FEW_COPIES = 0.2


def _is_feature_count(value: Any) -> bool:
    if isinstance(value, str):
        return value in ("sqrt", "log2", "all")
    return value >= 1 if is_whole(value) else is_number(value) and 0 < value <= 1


@frozen(repr=False)
class Forest(Options):
    """`trees` trees, each grown on a bootstrap sample, searching `max_features` at each node.

    By default that is the square root of the features for classification, and all for regression.
    """

    learner: TreeLearner = option(
        CART(), "CART(), ID3() or C45()", lambda v: isinstance(v, TreeLearner)
    )
    trees: int = whole_option(100, 1, limits.TREES, kw_only=True)
    max_features: int | float | str | None = option(
        None,
        "a count, a fraction up to 1.0, 'sqrt', 'log2' or 'all'",
        _is_feature_count,
        kw_only=True,
    )
    seed: int = whole_option(0, 0, kw_only=True)
    out_of_bag: bool = option(
        True, "True or False", lambda v: isinstance(v, bool | np.bool_), kw_only=True
    )


class Sampler(NamedTuple):
    """`draws` draws among `tickets`, at the given or at equal `chances`.

    A ticket is a row's place or, with `units`, a unit's number, which brings all of its rows.
    """

    tickets: NDArray[np.intp]
    chances: Floats | None
    draws: int
    units: Codes | None = None

    def weights(self, rows: Rows, random: np.random.Generator) -> NDArray[Any]:
        size = len(rows.entries)
        if self.chances is not None:
            return np.bincount(self.tickets, random.multinomial(self.draws, self.chances), size)
        drawn = random.integers(self.draws, size=self.draws)
        counts = np.bincount(self.tickets.take(drawn), minlength=size)
        return counts if self.units is None else counts[self.units] * rows.weights


def forest_model(
    data: Dataset, rows: Rows, forest: Forest, threads: int, progress: Progress | None
) -> Model:
    rows, grouped = rows.averaging_one(), data.groups is not None
    units = units_of(data, rows) if grouped or forest.out_of_bag else None

    def bagged(drawn: Codes | None, progress: Progress | None) -> tuple[Model, Bits]:
        return _bagged(Shared(data, rows, forest, _sampler(data, rows, drawn)), threads, progress)

    model, left_out = bagged(units if grouped else None, progress)
    if not forest.out_of_bag or (grouped and np.ptp(data.groups[rows.indices]) == 0):  # type: ignore[index]
        return model
    judges = model
    if units is not None and not grouped:
        # Copies are drawn one by one, as weight is. If they are many, few samples lack them all.
        if np.mean(np.bincount(units)[units] > 1) > _FEW_COPIES:
            judges, left_out = bagged(units, None)
        else:
            left_out = np.array([_whole_units(bits, units) for bits in left_out])
    held_out = _out_of_bag(judges, data, rows, left_out, threads)
    return trusted_model(data.schema, model.trees, learner=model.learner, validation=held_out)


def _bagged(shared: Shared, threads: int, progress: Progress | None) -> tuple[Model, Bits]:
    forest, trees, left_out, size = shared.learner, [], [], 0
    for tree, nodes, bits in spread(_member, shared, range(forest.trees), threads):
        trees.append(tree)
        left_out.append(bits)
        limits.require_at_most(size := size + nodes, limits.NODES, "nodes")
        if progress:
            progress(len(trees), forest.trees)
    model = trusted_model(shared.data.schema, tuple(trees), learner=recipe(forest))
    return model, np.array(left_out)


def _member(shared: Shared, number: int) -> tuple[Tree, int, Bits]:
    """A tree, its size, and a bit for each row, set if its sample left that row out."""
    data, rows, forest = shared.data, shared.rows, shared.learner
    random, classes = np.random.default_rng([forest.seed, number]), len(data.schema.classes)
    weights = shared.sampler.weights(rows, random)
    sample = rows.weighing(weights)._replace(seed=int(random.integers(2**63)))
    nodes = packing.flatten(forest_tree(data, sample, forest), classes)
    return (
        packing.assemble(nodes, classes),
        len(nodes.kind),
        np.packbits(weights == 0, bitorder="little"),
    )


def forest_tree(data: Dataset, sample: Rows, forest: Forest) -> Tree:
    """The tree of one sample, whose seed picks the features at each node."""
    return trained_tree(data, sample, forest.learner, 1, _feature_count(forest, data))


def _whole_units(left_out: Bits, units: Codes) -> Bits:
    """Only the bits of rows whose whole unit was left out."""
    seen = np.bincount(units, 1 - np.unpackbits(left_out, count=len(units), bitorder="little"))
    return np.packbits(seen[units] == 0, bitorder="little")


def _out_of_bag(
    model: Model, data: Dataset, rows: Rows, left_out: Bits, threads: int
) -> Validation | None:
    size = len(rows.entries)
    voters = np.zeros(size, np.uint16)
    for bits in left_out:
        voters += np.unpackbits(bits, count=size, bitorder="little")
    if not (scored := voters > 0).any():
        return None
    matrix = data.values if size == len(data) else data.values[rows.indices]
    found = partial_totals(model, matrix, left_out, threads)[scored]
    answers, own = found if data.schema.classes else found / voters[scored], rows.where(scored)
    return validation(data.schema, "out-of-bag", answers, data.targets[own.indices], own.weights)


def _by_content(data: Dataset, rows: Rows) -> NDArray[np.intp]:
    """An order of the rows that depends on what they hold, and not on where they stood."""
    digest = data.targets.view(np.uint64).copy()
    for start in range(0, len(digest), 4096):
        with np.errstate(over="ignore"):
            bits = data.values[start : start + 4096].astype(np.float32).view(np.uint32)
        digest[start : start + 4096] += (
            bits @ np.full(len(data.columns), 0x9E3779B97F4A7C15, np.uint64).cumprod()
        )
    return np.argsort(digest[rows.indices], kind="stable")


def _sampler(data: Dataset, rows: Rows, units: Codes | None) -> Sampler:
    """What draws a bootstrap. A weight of 5 is 5 rows: five times the chance and the draws."""
    order = _by_content(data, rows)
    if units is not None:
        firsts = np.sort(np.unique(units[order], return_index=True)[1])
        return Sampler(units[order[firsts]], None, len(firsts), units)
    weights, total = rows.weights[order], min(round(rows.weights.sum()), 2**62)
    if total <= 8 * len(order) + 1000 and (weights == weights.round()).all():
        return Sampler(order.repeat(weights.astype(np.intp)), None, total)
    return Sampler(order, weights / weights.sum(), total)


def _feature_count(forest: Forest, data: Dataset) -> int:
    asked, width = (
        forest.max_features or ("sqrt" if data.schema.classes else "all"),
        len(data.columns),
    )
    if isinstance(asked, str):
        return max(
            1, int({"sqrt": math.sqrt(width), "log2": math.log2(width), "all": width}[asked])
        )
    if not is_whole(asked):
        return max(1, int(asked * width))
    if asked > width:
        raise FunctreeError(
            Option("max_features"), f" is {asked}, but the table has only {width} features"
        )
    return int(asked)
