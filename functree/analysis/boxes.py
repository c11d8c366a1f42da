"""A region as kernels keep it: narrowed to one branch after another, and widened back by a trail.

`regions.py` has the form that people use. This one serves questions about every node of a forest.
"""

from __future__ import annotations

from typing import Annotated, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from functree.arrays import flat
from functree.model import Model
from functree.runtime.compiled import Ints, Record, array_of, inlined, inner
from functree.schema import Schema

# What a branch asks of its feature: a value from `low` to `high`, or else perhaps none. A category
# must also be among a run of `Forest.codes`, or if the `sign` is negative, outside it.
_ASKED = [("low", "f8"), ("high", "f8"), ("feature", "i4"), ("missing", "i4")]
_RUN = [("start", "i4"), ("end", "i4"), ("sign", "i4")]
CONDITION = np.dtype([*_ASKED, *_RUN], align=True)
# Siblings are linked from the smallest subtree to the largest. -1 is no node.
LINKS = np.dtype([("parent", "i4"), ("first", "i4"), ("sibling", "i4")], align=True)
# A category is allowed while its entry in `Box.hits` equals its feature's `needed`.
SPAN = np.dtype([*_ASKED[:2], ("missing", "i4"), ("needed", "i4"), ("codes", "i8")], align=True)


class Forest(NamedTuple):
    """The nodes of all a model's trees, each with the condition on the branch into it."""

    conditions: Annotated[NDArray[Any], array_of(CONDITION)]
    links: Annotated[NDArray[Any], array_of(LINKS)]
    codes: Ints
    roots: Ints
    ends: Ints  # the place just past each node's subtree


class Box(NamedTuple):
    """A span for each feature, empty where `low > high`. A category's `low` is an allowed code."""

    spans: Annotated[NDArray[Any], array_of(SPAN)]  # `codes` is a place in `hits`, or -1
    hits: Ints
    trail: Annotated[NDArray[Any], array_of(CONDITION)]  # each span as it was, and the run applied
    top: Ints  # the length of the trail


def whole_box(schema: Schema, nodes: int) -> Box:
    """Every input, with room to narrow it by each of so many nodes."""
    counts = np.array([f.code_count if f.kind == "category" else -1 for f in schema.features])
    spans, coded = np.zeros(len(counts), SPAN), counts >= 0
    spans["low"], spans["high"] = np.where(coded, 0, -np.inf), np.where(coded, counts - 1, np.inf)
    starts = flat.offsets(counts.clip(0))
    spans["missing"], spans["codes"] = 1, np.where(coded, starts[:-1], -1)
    hits = np.zeros(starts[-1], np.int32)
    return Box(spans, hits, np.empty(2 * nodes, CONDITION), np.zeros(1, np.int32))


def forest_of(model: Model) -> Forest:
    return model.derived(_forest)


def _forest(model: Model) -> Forest:
    nodes = flat.concatenate(model.nodes)
    sizes = np.array([len(own.kind) for own in model.nodes], np.int32)
    parent, below = flat.owners(nodes.arity), flat.children(nodes)
    links = np.full(len(nodes.kind), -1, LINKS)
    links["parent"][below] = parent
    ends = flat.ends(nodes).astype(np.int32)
    size = (ends - np.arange(len(links)))[below]
    ordered = below[np.argsort(parent * len(links) + size, kind="stable")]
    links["sibling"][ordered[:-1]] = np.where(parent[1:] == parent[:-1], ordered[1:], -1)
    splits = nodes.arity > 0
    links["first"][splits] = ordered[flat.offsets(nodes.arity)[:-1][splits]]
    conditions, codes = _conditions(nodes, parent, below, model.schema.precision)
    return Forest(conditions, links, codes, flat.offsets(sizes)[:-1].astype(np.int32), ends)


def _conditions(
    nodes: flat.Nodes, parent: NDArray[np.int64], below: NDArray[np.int64], precision: str
) -> tuple[NDArray[Any], flat.Ints]:
    starts, kind = flat.offsets(nodes.arity), nodes.kind[parent]
    rank, owner = np.arange(len(parent)) - starts[parent], flat.owners(nodes.operand_count)
    branch, listed = starts[owner] + nodes.operand_branch, nodes.kind[owner] == flat.CATEGORIES
    high = np.where((kind == flat.THRESHOLD) & (rank == 0), nodes.threshold[parent], np.inf)
    high[branch[~listed]] = nodes.operand[~listed]
    before, follows = np.roll(high, 1), (rank > 0) & (kind != flat.CATEGORIES)
    with np.errstate(over="ignore"):
        low = np.nextafter(before.astype(precision), np.array(np.inf, precision))
    own = np.zeros(len(parent), CONDITION)
    own["low"] = np.where(follows, low, -np.inf)
    own["high"] = np.where(follows & (before == np.inf), -np.inf, high)
    own["feature"], own["missing"] = nodes.feature[parent], rank == nodes.default[parent]

    # The default branch refuses the codes of all the others, whose runs lie side by side.
    kept = listed & (nodes.operand_branch != nodes.default[owner])
    codes = nodes.operand[kept][np.argsort(branch[kept], kind="stable")].astype(np.int32)
    runs = np.append(0, np.bincount(branch[kept], minlength=len(parent)).cumsum())
    own["start"] = np.where(own["missing"], runs[starts[parent]], runs[:-1])
    own["end"] = np.where(own["missing"], runs[starts[parent + 1]], runs[1:])
    own["sign"] = (kind == flat.CATEGORIES) * (1 - 2 * own["missing"])
    conditions = np.zeros(len(nodes.kind), CONDITION)
    conditions["low"], conditions["high"], conditions["missing"] = -np.inf, np.inf, 1
    conditions[below] = own
    return conditions, codes


@inlined
def narrow(forest: Forest, box: Box, asked: Record) -> bool:
    """Leave in the box only what meets a condition, and say whether anything is left."""
    span, old = box.spans[asked.feature], box.trail[box.top[0]]
    box.top[0] += 1
    old.low, old.high, old.missing, old.feature = span.low, span.high, span.missing, asked.feature
    old.start, old.end, old.sign = asked.start, asked.end, asked.sign
    span.low, span.high = max(span.low, asked.low), min(span.high, asked.high)
    span.missing &= asked.missing
    if span.codes >= 0:
        _count(forest, box, old, 1)
        if asked.sign > 0 and asked.start < asked.end:
            span.low = max(span.low, forest.codes[asked.start])
            span.high = min(span.high, forest.codes[asked.end - 1])
        span.low = next_code(box, span, span.low)
    return bool(span.low <= span.high or span.missing)


@inlined
def widen(forest: Forest, box: Box, mark: Any) -> None:
    """Undo the narrowing since the trail was `mark` long."""
    while box.top[0] > mark:
        box.top[0] -= 1
        old = box.trail[box.top[0]]
        span = box.spans[old.feature]
        span.low, span.high, span.missing = old.low, old.high, old.missing
        if old.sign:
            _count(forest, box, old, -1)


@inner
def enter(forest: Forest, box: Box, node: Any) -> None:
    """Narrow the box to the rows that reach a node."""
    while forest.links[node].parent >= 0:
        narrow(forest, box, forest.conditions[node])
        node = forest.links[node].parent


@inlined
def next_code(box: Box, span: Record, code: float) -> float:
    """The first allowed category from `code` on, or a number past the span."""
    while code <= span.high and box.hits[span.codes + int(code)] != span.needed:
        code += 1
    return code


@inlined
def _count(forest: Forest, box: Box, run: Record, times: int) -> None:
    span = box.spans[run.feature]
    span.needed += times * (run.sign > 0)
    for at in range(run.start, run.end):
        box.hits[span.codes + forest.codes[at]] += times * run.sign
