"""Checks of everything that kernels and exporters trust about a model."""

from __future__ import annotations

import math
import operator
import reprlib
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from itertools import pairwise
from typing import Any, get_args

import numpy as np
from numpy.typing import NDArray

from functree import flat, limits, packing
from functree.errors import FunctreeError
from functree.flat import CATEGORIES, LEAF, MISSING, RANGES, THRESHOLD
from functree.schema import DateUnit, Feature, Kind, Label, Precision, Schema
from functree.tree import Tree

LABEL_TYPES: dict[str, type] = {
    "str": str,
    "bool": bool,
    **{f"{sign}int{bits}": int for sign in ("", "u") for bits in (8, 16, 32, 64)},
    **{f"float{bits}": float for bits in (16, 32, 64)},
}
SHARE_TOLERANCE = 1e-6


@contextmanager
def located(place: str) -> Iterator[None]:
    """Say in which part an error was found."""
    try:
        yield
    except FunctreeError as error:
        raise FunctreeError(f"{place}: {error}") from None


def require(holds: object, what: str, expected: str, found: object) -> None:
    if not holds:
        raise FunctreeError(f"{what} must be {expected}, not {reprlib.repr(found)}")


def checked_nodes(schema: Schema, trees: Sequence[Tree], resolution: int) -> tuple[flat.Nodes, ...]:
    """Each tree's arrays, once the whole model is known to be well formed."""
    check_schema(schema)
    check_vote(len(trees), resolution)
    limits.require_at_most(packing.expanded_size(trees), limits.NODES, "nodes")
    forest = []
    for index, tree in enumerate(trees):
        with located(f"tree {index}"):
            forest.append(packing.flatten(tree, len(schema.classes)))
    check_forest(schema, forest, resolution)
    return tuple(forest)


def check_vote(trees: int, resolution: int) -> None:
    require(trees > 0, "the number of trees", "1 or more", trees)
    limits.require_at_most(trees, limits.TREES, "trees")
    require(type(resolution) is int and resolution > 0, "resolution", "a positive int", resolution)
    limits.require_at_most(trees * resolution, limits.VOTES, "votes (trees times resolution)")


def check_history(learner: object, validation: object) -> None:
    """Check what a model records of how it was made."""
    from functree.model import Recipe, Validation  # model.py imports this module

    def check_option(value: object, room: int) -> None:
        require(room, "an option", f"at most {limits.OPTION_DEPTH} levels deep", value)
        match value:
            case Recipe(name, options):
                _check_text(name, "a learner's name")
                paired = type(options) is tuple and all(
                    type(pair) is tuple and len(pair) == 2 for pair in options
                )
                require(paired, "options", "a tuple of (name, value) tuples", options)
                for key, option in options:
                    _check_text(key, "an option's name")
                    with located(f"option {reprlib.repr(key)}"):
                        check_option(option, room - 1)
                _check_distinct([key for key, _ in options], "option")
            case tuple():
                for item in value:
                    check_option(item, room - 1)
            case _ if value is not None:
                _check_labels([value], "values")

    if learner is not None:
        require(isinstance(learner, Recipe), "learner", "a Recipe or None", learner)
        with located("learner"):
            check_option(learner, limits.OPTION_DEPTH)
    match validation:
        case Validation(method, float() | int() as score) if not math.isnan(score):
            _check_text(method, "the validation's method")
        case _:
            require(validation is None, "validation", "a method and a score, or None", validation)


def check_schema(schema: Schema) -> None:
    require(isinstance(schema, Schema), "schema", "a Schema", schema)
    require(schema.features, "the number of features", "1 or more", 0)
    limits.require_at_most(len(schema.features), limits.FEATURES, "features")
    limits.require_at_most(len(schema.classes), limits.CLASSES, "classes")
    _check_text(schema.target, "the target's name")
    _check_choice(schema.precision, get_args(Precision), "precision")
    _check_choice(schema.label_type, tuple(LABEL_TYPES), "label_type")
    require(type(schema.named) is bool, "named", "a bool", schema.named)
    for index, feature in enumerate(schema.features):
        with located(f"feature {index}"):
            _check_feature(feature)
    _check_distinct(schema.names, "feature name")
    _check_labels(schema.classes, "classes")
    for label in schema.classes:
        fits = _fits(label, schema.label_type)
        require(fits, "a class", f"of the label_type {schema.label_type}", label)


def _fits(label: Any, label_type: str) -> bool:
    if type(label) is not LABEL_TYPES[label_type]:
        return False
    if type(label) is int:
        return np.iinfo(label_type).min <= label <= np.iinfo(label_type).max
    return type(label) is not float or bool(_exact(np.array(label), label_type))


def _check_feature(feature: Feature) -> None:
    require(isinstance(feature, Feature), "a feature", "a Feature", feature)
    _check_text(feature.name, "the name")
    _check_choice(feature.kind, get_args(Kind), "kind")
    _check_choice(feature.whole, (None, False, True), "whole")
    if feature.kind == "date":
        _check_choice(feature.unit, get_args(DateUnit), "unit")
        require(_is_epoch(feature.epoch), "epoch", "a date such as '1970-01-01'", feature.epoch)
    else:
        calendar = feature.unit, feature.epoch
        require(calendar == (None, None), f"a {feature.kind}'s unit and epoch", "None", calendar)
    known = feature.categories + feature.pooled
    if feature.kind != "category":
        require(not known, f"a {feature.kind}'s categories", "empty", known)
        return
    limits.require_at_most(len(known), limits.CATEGORIES, "categories")
    _check_labels(feature.categories, "categories")
    _check_labels(feature.pooled, "pooled categories")
    firsts = feature.categories[:1] + feature.pooled[:1]
    require(len(set(map(type, firsts))) < 2, "categories, pooled or not,", "of one type", firsts)
    require("" not in firsts, "a category", "a value (the empty string is missing)", "")
    if feature.pooled:
        require(feature.categories, "the categories beside pooled ones", "1 or more", 0)
        _check_distinct(known, "category")


def _is_epoch(text: Any) -> bool:
    try:
        moment = datetime.fromisoformat(text)
    except (TypeError, ValueError):
        return False
    return moment.tzinfo is None and text in (moment.date().isoformat(), moment.isoformat())


def _check_labels(values: Sequence[Any], what: str) -> None:
    """Check that values are plain, of one type, and in strictly ascending order."""
    if not values:
        return
    types = set(map(type, values))
    plain = len(types) == 1 and types <= set(get_args(Label))
    require(plain, what, "all str, all bool, all int or all float", values)
    if not all(map(operator.lt, values, values[1:])):
        pair = next((a, b) for a, b in pairwise(values) if not a < b)
        require(False, what, "sorted and distinct", pair)
    if types == {str}:
        _check_text("".join(values), what)
    elif types == {int}:
        ends = values[0], values[-1]
        require(ends[0] >= -(2**63) and ends[1] < 2**64, what, "64-bit integers", ends)
    else:
        require(not math.isnan(values[0]), what, "numbers", values[0])


def _check_text(text: object, what: str) -> None:
    require(isinstance(text, str), what, "text", text)
    try:
        str(text).encode()
    except UnicodeEncodeError as error:
        require(False, what, "valid Unicode", error.object[error.start : error.end])


def _check_choice(value: object, choices: tuple[object, ...], what: str) -> None:
    if not any(type(value) is type(choice) and value == choice for choice in choices):
        require(False, what, "one of " + ", ".join(map(repr, choices)), value)


def _check_distinct(values: Sequence[Label], what: str) -> None:
    if len(set(values)) < len(values):
        raise FunctreeError(
            f"the {what} {reprlib.repr(Counter(values).most_common(1)[0][0])} is repeated"
        )


def check_forest(schema: Schema, forest: Sequence[flat.Nodes], resolution: int) -> None:
    """Check that arrays spell trees over a schema that is already known to be sound."""
    limits.require_at_most(sum(len(nodes.kind) for nodes in forest), limits.NODES, "nodes")
    code_counts = np.array([f.code_count if f.kind == "category" else -1 for f in schema.features])
    for index, nodes in enumerate(forest):
        with located(f"tree {index}"):
            _check_lengths(nodes)
            _check_shape(nodes)
            _check_tests(nodes, code_counts, schema.precision)
            _check_operands(nodes, code_counts, schema.precision)
            _check_stats(nodes, len(schema.classes), resolution)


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


def _exact(values: NDArray[np.float64], precision: str) -> Any:
    with np.errstate(all="ignore"):
        return np.equal(values.astype(precision), values)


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
    exact = _exact(threshold, precision)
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
    exact = _exact(operand, precision)
    _each(~cut | exact, operand, f"the cut {{}} is not a {precision} number", owner)
    codes = code_counts[nodes.feature[owner]]
    known = (operand >= 0) & (operand < codes) & (operand == np.floor(operand))
    _each(cut | known, operand, "its feature has no category {}", owner)
    _each(_ascending(operand, owner), operand, "{} is repeated or out of order", owner)
    rank = np.arange(len(owner)) - flat.offsets(count)[owner]
    leads = np.where(cut, branch == rank, (branch >= 0) & (branch < nodes.arity[owner]))
    _each(leads, branch, "a cut or category cannot lead to child {}", owner)


def _check_stats(nodes: flat.Nodes, classes: int, resolution: int) -> None:
    _each(np.isfinite(nodes.weight) & (nodes.weight >= 0), nodes.weight, "{} is not a valid weight")
    _each(~np.isnan(nodes.impurity), nodes.impurity, "{} is not a valid impurity")
    _each(np.isfinite(nodes.answer), nodes.answer, "{} is not a valid answer")
    if classes:
        _check_votes(classes, nodes, resolution)
    else:
        _each(nodes.share_count == 0, nodes.share_count, "a regression node has {} proportions")


def _check_votes(classes: int, nodes: flat.Nodes, resolution: int) -> None:
    label, share, share_class = nodes.answer, nodes.share, nodes.share_class
    _each(nodes.share_count > 0, label, "the answer {} has no class proportions")
    owner = flat.owners(nodes.share_count)
    _each((share_class >= 0) & (share_class < classes), share_class, "there is no class {}", owner)
    _each(_ascending(share_class, owner), share_class, "class {} is out of order", owner)
    _each((share > 0) & (share < 2), share, "{} is not a valid proportion", owner)
    # Within half a vote, so that the whole votes add up to exactly the resolution.
    total = np.bincount(owner, share)
    whole = abs(total - 1) <= min(SHARE_TOLERANCE, 0.5 / resolution)
    _each(whole, total, "the proportions add up to {}, not 1")
    own = np.bincount(owner, share * (share_class == label[owner]))
    heaviest = np.maximum.reduceat(share, flat.offsets(nodes.share_count)[:-1])
    _each(own >= heaviest - SHARE_TOLERANCE, label, "the label {} is not a heaviest class")
