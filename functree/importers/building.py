"""The model of a `Source`, checked against it."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from attrs import evolve

from functree import limits
from functree.arrays import flat, packing
from functree.combine import Sum, vector_width
from functree.data.notices import notice
from functree.data.table import positional_names
from functree.errors import FunctreeError, Option, require
from functree.history import Recipe
from functree.importers import unfolding
from functree.importers.features import Listed, Tests, feature_of, least_precision, tests_of
from functree.importers.questions import Bools, Index, Questions, ragged_places
from functree.importers.self_check import check_against
from functree.importers.source import Skeleton, Source
from functree.model import Model
from functree.schema import Precision, Schema

# The most nodes that repeating subtrees may add to a model.
REPEATED_NODES = 5_000_000
_WHY_REPEATED = (
    "it reads some number, such as a zero, as missing, so that subtrees must be repeated on both "
    "sides of that number"
)


def imported(
    source: Source,
    feature_names: Sequence[str] | None,
    target: str,
    classes: Sequence[Any] | None = None,
    precision: Precision | None = None,
) -> Model:
    limits.require_at_most(len(source.skeleton.roots), limits.TREES, "trees")
    limits.require_at_most(len(source.skeleton.children), limits.NODES, "nodes")
    _require_trees(source.skeleton)
    names = column_names(source, feature_names)
    named = source.names is not None or feature_names is not None
    asked: dict[int, list[Questions]] = {column: [] for column in range(source.columns)}
    for questions in source.questions:
        asked[questions.column].append(questions)
    # A column that a pipeline drops need not be there, if columns are found by name.
    asked = {column: own for column, own in asked.items() if own or not named}
    features, own = zip(*(feature_of(names[c], asked[c]) for c in asked), strict=True)
    precision = precision or least_precision([each for questions in own for each in questions])
    tests, listed = tests_of(source.skeleton.children, features, own, precision)
    order, parents, fractional = _preorder(source, tests, len(features))
    features = tuple(
        evolve(feature, whole=False) if shown else feature
        for feature, shown in zip(features, fractional, strict=True)
    )
    while target in names:
        target += "_"
    labels = _labels(source, classes)
    typed: dict[str, Any] = {"label_type": labels.dtype.name} if labels.dtype.kind in "biuf" else {}
    plain = [label.item() if isinstance(label, np.generic) else label for label in labels]
    schema = Schema(features, target, plain, precision=precision, named=named, ticks=True, **typed)
    width = vector_width(len(labels), source.combine)
    nodes = _nodes(source, tests, listed, order, parents, width)
    trees = [packing.assemble(tree, width) for tree in _each_tree(nodes, parents)]
    model = Model(schema, trees, source.combine, learner=Recipe(source.name))
    check_against(source, model, asked)
    return model


def _require_trees(skeleton: Skeleton) -> None:
    """A library may load a damaged file without following its links, and a kernel will."""
    children = skeleton.children
    links = children[children[:, 0] >= 0].ravel()
    if ((links < 0) | (links >= len(children))).any():
        raise FunctreeError("a split has a child that is not in its tree")
    parents = np.bincount(links, minlength=len(children))
    if parents.max() <= 1 and not parents[skeleton.roots].any():
        return
    level = np.flatnonzero(parents == 0)
    while len(level):  # take away the nodes that have no parent left
        below = children[level[children[level, 0] >= 0]].ravel()
        np.subtract.at(parents, below, 1)
        level = np.unique(below[parents[below] == 0])
    if parents.any():
        raise FunctreeError("the nodes of one of its trees form a cycle")


def column_names(source: Source, given: Sequence[str] | None) -> list[str]:
    names = source.names if given is None else given
    if names is not None and len(names) != source.columns:
        raise FunctreeError(f"{len(names)} feature names were given for {source.columns} features")
    return list(map(str, positional_names(source.columns) if names is None else names))


def _labels(source: Source, given: Sequence[Any] | None) -> Any:
    own = np.empty(0) if source.classes is None else source.classes
    if given is None:
        return own
    labels = np.asarray(given)
    wanted = f"{len(own)} names" if len(own) else "left out for a regression"
    require(labels.shape == own.shape, Option("classes"), wanted, given)
    ordered = (labels[1:] > labels[:-1]).all()
    require(ordered, Option("classes"), "in sorted order, as a LabelEncoder numbers them", given)
    return labels


def _preorder(source: Source, tests: Tests, features: int) -> tuple[Index, Index, Bools]:
    """Each node's test and parent, and the features that were seen to have fractions."""
    size = len(source.skeleton.children)
    shared = len(tests.origin) > size
    limit = min(size + REPEATED_NODES, limits.NODES)
    stack, count = np.empty((2 * len(tests.origin) + 1, 6)), size
    while True:  # twice, if the first pass finds that it needs more room
        spans = np.tile([np.nan, np.inf, 1, 0], (features, 1))
        order, parents = np.empty((2, count), np.int64)
        roots = source.skeleton.roots
        count = unfolding.unfolded(roots, *tests[1:], spans, stack, limit, order, parents)
        if count > limit:
            raise FunctreeError(
                f"cannot import this {source.name}: {_WHY_REPEATED}, which would add more than "
                f"the limit of {limit - size:,} nodes"
            )
        if count <= len(order):
            break
    if count > 2 * size:
        notice(f"this {source.name}'s {size:,} nodes became {count:,}: {_WHY_REPEATED}")
    return order[:count], parents[:count], (spans[:, unfolding.FRACTIONAL] > 0) & (not shared)


def _nodes(
    source: Source, tests: Tests, listed: Listed, order: Index, parents: Index, width: int
) -> flat.Nodes:
    """Every tree's nodes, end to end."""
    weight, rows, impurity, values = _statistics(source.skeleton, tests, order, parents)
    split, cut, lists = tests.children[order, 0] >= 0, tests.threshold[order], tests.codes[order]
    kind = np.select(
        [~split, lists >= 0, cut == np.inf],
        [flat.LEAF, flat.CATEGORIES, flat.MISSING],
        flat.THRESHOLD,
    )
    lists = lists[kind == flat.CATEGORIES]
    counts = listed.counts[lists]
    entries = ragged_places((listed.counts.cumsum() - listed.counts)[lists], counts)
    operand_count = np.zeros(len(order), np.int32)
    operand_count[kind == flat.CATEGORIES] = counts
    held = values != 0 if width else np.zeros((len(order), 0), bool)
    owner, share_class = held.nonzero()
    shares = values[owner, share_class]
    if width and source.skeleton.outputs is not None:
        share_class = source.skeleton.outputs[(parents < 0).cumsum() - 1][owner]
    if not width:
        answer = values[:, 0]
    elif isinstance(source.combine, Sum):
        answer = np.full(len(order), flat.SCORES)
    else:
        answer = values.argmax(axis=1)
    columns = {
        "kind": kind,
        "arity": 2 * split,
        "feature": tests.feature[order],
        "default": tests.default[order],
        "threshold": np.where(kind == flat.THRESHOLD, cut, 0),
        "weight": weight,
        "impurity": impurity,
        "answer": answer,
        "share_count": np.bincount(owner, minlength=len(order)),
        "operand_count": operand_count,
        "rows": rows,
        "by_hand": np.zeros(len(order), np.int32),
        "share_class": share_class,
        "share": shares,
        "operand": listed.codes[entries],
        "operand_branch": listed.branches[entries],
    }
    return flat.typed(flat.Nodes(**columns))


def _statistics(skeleton: Skeleton, tests: Tests, order: Index, parents: Index) -> tuple[Any, ...]:
    """Each node's weight, rows, impurity and values. The copies of a node share what it had."""
    origin = tests.origin[order]
    copies = np.bincount(origin)[origin]
    weight, loss = skeleton.weight[origin] / copies, skeleton.loss[origin] / copies
    rows, values = skeleton.rows[origin] * (copies.max() == 1), skeleton.values[origin]
    unfolding.gathered(parents, weight, rows, loss, values)
    return weight, rows, np.divide(loss, weight, np.zeros(len(loss)), where=weight > 0), values


def _each_tree(nodes: flat.Nodes, parents: Index) -> list[flat.Nodes]:
    starts = np.append(np.flatnonzero(parents < 0), len(parents))
    shares, operands = (flat.offsets(n)[starts] for n in (nodes.share_count, nodes.operand_count))
    bounds = zip(*(pairwise(ends.tolist()) for ends in (starts, shares, operands)), strict=True)
    return [
        flat.indexed(nodes, [slice(*own)] * flat.PER_NODE + [slice(*s)] * 2 + [slice(*o)] * 2)
        for own, s, o in bounds
    ]
