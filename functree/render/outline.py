"""A tree as the list of things to draw, which text, DOT, SVG and HTML then lay out.

It is read from the arrays: building a large tree's nodes would take longer than writing them out.
"""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from itertools import compress
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from functree.analysis.captions import captions
from functree.analysis.paths import tree_view
from functree.analysis.spans import Interval, Span, divide, whole_span
from functree.analysis.wording import (
    Condition,
    condition,
    label_text,
    require_count,
    sides_text,
    tells_missing,
)
from functree.arrays import flat
from functree.model import Model
from functree.schema import Schema
from functree.tree import Split

CATEGORIES_ON_A_BRANCH = 12

# A span, or the fields of an `Interval`, which are several times quicker to make than it is.
Known: TypeAlias = Span | tuple[float | None, float, bool]


class Entry(NamedTuple):
    """A node, and the branch that leads to it. The root has no condition, and is its own parent."""

    number: int
    parent: int
    depth: int
    is_last: bool
    is_open: bool  # whether entries for its children follow
    hidden_leaves: int
    by_hand: int
    is_reached: bool  # by any possible row
    condition: Condition | None
    known: Known | None  # of the feature that the parent tests, from every test above
    answer: str
    support: str
    label: int


def as_span(known: Known) -> Span:
    return Interval(*known) if isinstance(known, tuple) else known


def outline(
    model: Model,
    tree: int,
    max_depth: int | None,
    show_missing: bool,
    most: int | None = CATEGORIES_ON_A_BRANCH,
) -> Iterator[Entry]:
    """The nodes down to `max_depth`, in preorder. A branch names at `most` so many categories."""
    require_count("max_depth", max_depth, 0)
    nodes = model.nodes[tree]
    ends, parents = flat.ends(nodes), flat.parents(nodes)
    depths = _covering(nodes.arity >= 0, ends) - 1
    deepest = len(ends) if max_depth is None else min(max_depth, len(ends))
    is_shown, is_open = depths <= deepest, (nodes.arity > 0) & (depths < deepest)
    leaves = flat.offsets((nodes.arity == 0).astype(np.int32))
    hidden = (leaves[ends] - leaves[:-1]) * ((nodes.arity > 0) & ~is_open)
    conditions, knowns, is_empty = _branches(model, tree, is_open, ends, most, show_missing)
    is_reached = _covering(is_empty, ends) == 0
    columns = (parents, depths, ends == ends[parents], is_open, hidden, nodes.by_hand, is_reached)
    shown = np.flatnonzero(is_shown)
    entries = zip(
        shown.tolist(),
        *(column[shown].tolist() for column in columns),
        *(compress(column, is_shown.tolist()) for column in (conditions, knowns)),
        *captions(model, tree, shown),
        strict=True,
    )
    return map(partial(tuple.__new__, Entry), entries)


def tree_depth(nodes: flat.Nodes) -> int:
    return int(_covering(nodes.arity > 0, flat.ends(nodes)).max())


def _covering(marked: NDArray[np.bool_], ends: NDArray[np.int64]) -> NDArray[np.int64]:
    """For each node, how many of it and its ancestors are marked."""
    return np.cumsum(marked - np.bincount(ends[marked], minlength=len(ends) + 1)[:-1])


def _branches(
    model: Model,
    tree: int,
    is_open: NDArray[np.bool_],
    ends: NDArray[np.int64],
    most: int | None,
    show_missing: bool,
) -> tuple[list[Any], list[Any], NDArray[np.bool_]]:
    """For each node: its branch's condition, what is then known, and whether that is empty."""
    schema, nodes, view = model.schema, model.nodes[tree], tree_view(model, tree)
    conditions: list[Any] = [None] * len(ends)
    knowns, is_empty, end = conditions.copy(), np.zeros(len(ends), bool), ends.tolist()
    splits = np.flatnonzero(is_open)
    # For each feature, the branches that have narrowed it and where they end, innermost last.
    narrowed: dict[int, list[tuple[int, Any]]] = {}
    words = {}
    for index in np.unique(nodes.feature[splits]).tolist():
        feature = schema.features[index]
        narrowed[index] = [(len(end), whole_span(feature))]
        words[index] = feature, label_text(feature.name), tells_missing(feature, show_missing)
    columns = (nodes.kind == flat.THRESHOLD, nodes.feature, nodes.threshold, nodes.default)
    rows = zip(splits.tolist(), *(column[splits].tolist() for column in columns), strict=True)
    new, precision = tuple.__new__, schema.precision
    for number, is_threshold, index, value, default in rows:
        stack = narrowed[index]
        while stack[-1][0] <= number:
            stack.pop()
        here, child = stack[-1][1], number + 1
        if is_threshold:  # Nearly every split of a large tree cuts an interval in two.
            low, high, missing = (
                here if type(here) is tuple else (here.above, here.upto, here.missing)
            )
            if (low is None or low < value) and value < high:
                feature, name, tells = words[index]
                (under, over), second = sides_text(feature, value, precision), end[child]
                below, above = missing and default == 0, missing and default == 1
                conditions[child] = new(Condition, (name, under, below and tells, ""))
                conditions[second] = new(Condition, (name, over, above and tells, ""))
                knowns[child], knowns[second] = (low, value, below), (value, high, above)
                stack += (end[second], knowns[second]), (second, knowns[child])
                continue
        span, split, place = as_span(here), view.split(number), len(stack)
        for part, asked in zip(divide(span, split), _asked(schema, span, split), strict=True):
            conditions[child] = condition(schema, index, asked, most, show_missing)
            knowns[child], is_empty[child] = part, not part
            stack.insert(place, (end[child], part))
            child = end[child]
    return conditions, knowns, is_empty


def _asked(schema: Schema, here: Span, split: Split) -> list[Span]:
    """What each child asks of a row, without the categories that cannot have come this far."""
    parts = divide(Interval(missing=here.missing) if isinstance(here, Interval) else here, split)
    if not all(parts):
        anywhere = divide(whole_span(schema.features[split.test.feature]), split)
        parts = [part or other for part, other in zip(parts, anywhere, strict=True)]
    return parts


def shown_trees(model: Model, max_trees: int | None) -> range:
    require_count("max_trees", max_trees, 1)
    return range(len(model.trees))[:max_trees]
