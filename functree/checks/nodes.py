"""Checks of a tree's arrays."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from functree import limits
from functree.arrays import flat
from functree.arrays.flat import CATEGORIES, LEAF, MISSING, RANGES, THRESHOLD
from functree.checks.plain import is_exact
from functree.combine import Combine, Sum, vector_width
from functree.errors import FunctreeError, located, require
from functree.schema import Schema

SHARE_TOLERANCE = 1e-6


def check_forest(schema: Schema, forest: Sequence[flat.Nodes], combine: Combine | None) -> None:
    """Check that arrays spell trees over a schema that is already known to be sound."""
    limits.require_at_most(sum(len(nodes.kind) for nodes in forest), limits.NODES, "nodes")
    code_counts = np.array([f.code_count if f.kind == "category" else -1 for f in schema.features])
    for index, nodes in enumerate(forest):
        with located(f"tree {index}"):
            _check_lengths(nodes)
            _check_shape(nodes)
            _check_tests(nodes, code_counts, schema.precision)
            _check_operands(nodes, code_counts, schema.precision)
            _check_stats(nodes)
            _check_answers(nodes, len(schema.classes), combine)


def _each(
    holds: NDArray[Any], values: NDArray[Any], problem: str, owner: NDArray[Any] | None = None
) -> None:
    """Name the first node at fault. `owner` maps the entries of a ragged list to their nodes."""
    if not holds.all():
        entry = np.argmin(holds)
        value = repr(values[entry].item()).removesuffix(".0")
        raise FunctreeError(
            f"node {entry if owner is None else owner[entry]}: {problem.format(value)}"
        )


def _check_lengths(nodes: flat.Nodes) -> None:
    size = len(nodes.kind)
    require(size, "the number of nodes", "1 or more", size)
    lengths = [size] * flat.PER_NODE
    for counts in (nodes.share_count, nodes.operand_count):
        _each(counts >= 0, counts, "a count of {} is negative")
        lengths += [int(counts.sum(dtype=np.int64))] * 2
    for (name, column), length in zip(nodes._asdict().items(), lengths, strict=True):
        require(len(column) == length, f"the length of {name}", str(length), len(column))


def _check_shape(nodes: flat.Nodes) -> None:
    kind, arity = nodes.kind, nodes.arity
    _each((kind >= LEAF) & (kind <= MISSING), kind, "there is no kind {}")
    multiway = (kind == RANGES) | (kind == CATEGORIES)
    fitting = np.where(multiway, arity >= 2, arity == np.where(kind == LEAF, 0, 2))
    _each(fitting, arity, "a node of its kind cannot have {} children")
    owed = 1 + flat.offsets(arity - 1)
    _each(owed[:-1] > 0, owed, "the tree is complete before this node, so it has no parent")
    if owed[-1]:
        raise FunctreeError(f"the tree ends after {len(kind)} nodes with {owed[-1]} still to come")


def _check_tests(nodes: flat.Nodes, code_counts: NDArray[Any], precision: str) -> None:
    kind, feature, default = nodes.kind, nodes.feature, nodes.default
    threshold = nodes.threshold
    _each((feature >= 0) & (feature < len(code_counts)), feature, "there is no feature {}")
    _each((kind != LEAF) | (feature == 0), feature, "a leaf cannot test feature {}")
    coded = code_counts[feature] >= 0
    ordered = (kind == THRESHOLD) | (kind == RANGES)
    _each(~ordered | ~coded, feature, "feature {} is a category, so it has no order to test")
    _each((kind != CATEGORIES) | coded, feature, "feature {} has no categories to test")
    a_child = (default >= 0) & (default < np.maximum(nodes.arity, 1))
    _each(a_child, default, "there is no child {} to be the default")
    _each((kind != MISSING) | (default == 1), default, "a Missing test's default is 1, not {}")
    _each((kind == THRESHOLD) | (threshold == 0), threshold, "its kind has no threshold, yet {}")
    exact = is_exact(threshold, precision)
    _each(exact, threshold, f"the threshold {{}} is not a {precision} number")


def _ascending(values: NDArray[Any], owner: NDArray[np.int64]) -> NDArray[np.bool_]:
    holds = np.ones(len(values), bool)
    holds[1:] = (values[1:] > values[:-1]) | (owner[1:] != owner[:-1])
    return holds


def _check_operands(nodes: flat.Nodes, code_counts: NDArray[Any], precision: str) -> None:
    count, operand, branch = nodes.operand_count, nodes.operand, nodes.operand_branch
    needed = np.where(nodes.kind == RANGES, nodes.arity - 1, 0)
    _each((nodes.kind == CATEGORIES) | (count == needed), count, "its test cannot have {} cuts")
    if not len(operand):
        return
    owner = flat.owners(count)
    cut = nodes.kind[owner] == RANGES
    exact = is_exact(operand, precision)
    _each(~cut | exact, operand, f"the cut {{}} is not a {precision} number", owner)
    codes = code_counts[nodes.feature[owner]]
    known = (operand >= 0) & (operand < codes) & (operand == np.floor(operand))
    _each(cut | known, operand, "its feature has no category {}", owner)
    _each(_ascending(operand, owner), operand, "{} is repeated or out of order", owner)
    rank = np.arange(len(owner)) - flat.offsets(count)[owner]
    leads = np.where(cut, branch == rank, (branch >= 0) & (branch < nodes.arity[owner]))
    _each(leads, branch, "a cut or category cannot lead to child {}", owner)


def _check_stats(nodes: flat.Nodes) -> None:
    _each(np.isfinite(nodes.weight) & (nodes.weight >= 0), nodes.weight, "{} is not a valid weight")
    _each(np.isfinite(nodes.rows) & (nodes.rows >= 0), nodes.rows, "{} is not a number of rows")
    _each(nodes.by_hand >> 1 == 0, nodes.by_hand, "by_hand is true or false, not {}")
    _each(~np.isnan(nodes.impurity), nodes.impurity, "{} is not a valid impurity")
    _each(np.isfinite(nodes.answer), nodes.answer, "{} is not a valid answer")


def _check_answers(nodes: flat.Nodes, classes: int, combine: Combine | None) -> None:
    width, owner = vector_width(classes, combine), flat.owners(nodes.share_count)
    if not width:
        _each(nodes.share_count == 0, nodes.share_count, "a number was due, not {} proportions")
    entry = nodes.share_class
    _each((entry >= 0) & (entry < width), entry, "there is no class {}", owner)
    _each(_ascending(entry, owner), entry, "class {} is out of order", owner)
    if isinstance(combine, Sum):
        _check_scores(nodes, owner, combine)
    elif classes:
        _check_votes(nodes, owner)


def _check_scores(nodes: flat.Nodes, owner: NDArray[np.int64], combine: Sum) -> None:
    """A split's own scores are only shown, so they need not suit the arithmetic."""
    amounts = nodes.answer
    if len(combine.base) > 1:
        _each(nodes.answer == flat.SCORES, nodes.answer, "Scores were due, not the answer {}")
        amounts = nodes.share
        _each(np.isfinite(amounts) & (amounts != 0), amounts, "{} is not a valid score", owner)
    else:
        owner = np.arange(len(amounts))
    fits = (nodes.arity[owner] > 0) | is_exact(amounts, combine.arithmetic)
    _each(fits, amounts, f"the score {{}} is not a {combine.arithmetic} number", owner)


def _check_votes(nodes: flat.Nodes, owner: NDArray[np.int64]) -> None:
    label, share = nodes.answer, nodes.share
    _each(nodes.share_count > 0, label, "the answer {} has no class proportions")
    _each((share > 0) & (share < 2), share, "{} is not a valid proportion", owner)
    total = np.bincount(owner, share)
    _each(abs(total - 1) <= SHARE_TOLERANCE, total, "the proportions add up to {}, not 1")
    own = np.bincount(owner, share * (nodes.share_class == label[owner]))
    heaviest = np.maximum.reduceat(share, flat.offsets(nodes.share_count)[:-1])
    heavy = (own > 0) & (own >= heaviest - SHARE_TOLERANCE)
    _each(heavy, label, "the label {} is not a heaviest class")
