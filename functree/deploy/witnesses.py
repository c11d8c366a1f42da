"""Rows on which a faulty export of a model would give itself away."""

from __future__ import annotations

import math
from array import array
from collections.abc import Iterator
from functools import cache
from itertools import chain

import numpy as np

from functree import limits
from functree.analysis.regions import Region, reachable
from functree.analysis.spans import CodeSet, Interval, Span, beside, divide
from functree.arrays.flat import Floats
from functree.model import Model
from functree.schema import Precision
from functree.tree import Categories, Leaf, Missing, Split, Tree, Vote

# How many pairs of nodes to try in search of a row that tells two branches apart.
SEARCH_STEPS = 64


def witnesses(model: Model) -> Floats:
    """An input matrix that reaches every reachable leaf and takes every branch at its edges.

    Its rows sit on both sides of each threshold and take each category and missing branch. A
    row's other features are chosen so that the wrong branch would give another answer.
    """
    schema = model.schema
    example = cache(lambda span: span.example(schema.precision) + 0.0)
    blank = array(
        "d", [0.0 if f.kind != "category" or f.codes else math.nan for f in schema.features]
    )
    rows = {array("d", [math.nan] * len(blank)).tobytes(): None}
    for region in chain.from_iterable(_regions(tree, Region(schema)) for tree in model.trees):
        row = blank[:]
        for feature, span in region.spans.items():
            row[feature] = example(span)
        rows[row.tobytes()] = None
        limits.require_at_most(len(rows) * len(row), limits.TABLE_CELLS, "cells of witness rows")
    return np.frombuffer(bytearray().join(rows)).reshape(len(rows), -1)


def _regions(tree: Tree, everything: Region) -> Iterator[Region]:
    """A region for each witness, any point of which will do."""
    for node, _, region in reachable(tree, everything):
        if isinstance(node, Leaf):
            yield region
            continue
        feature, children = node.test.feature, node.children
        for child, part in enumerate(divide(region.span(feature), node)):
            for value, rival in _edges(node, child, part, region.schema.precision):
                pinned = region.with_span(feature, value)
                yield _telling_apart(children[child], children[rival], pinned)


def _edges(
    split: Split, child: int, part: Span, precision: Precision
) -> Iterator[tuple[Span, int]]:
    """Single values of the part that `child` takes, each with a child that might steal it."""
    arity = len(split.children)
    if part.missing:
        absent = CodeSet(frozenset()) if isinstance(part, CodeSet) else Interval(0.0, 0.0)
        yield from ((absent, rival) for rival in range(arity) if rival != child)
    if not part.has_values:
        return
    if isinstance(part, CodeSet):
        codes = sorted(part.codes) if isinstance(split.test, Categories) else [min(part.codes)]
        yield from ((CodeSet(frozenset([code]), False), (child + 1) % arity) for code in codes)
    elif isinstance(split.test, Missing):
        yield _exactly(part.lowest(precision), precision), 1
        yield _exactly(part.upto, precision), 1
    else:
        if child > 0:
            yield _exactly(part.lowest(precision), precision), child - 1
        if child < arity - 1:
            yield _exactly(part.upto, precision), child + 1


def _exactly(x: float, precision: Precision) -> Interval:
    return Interval(None if x == -math.inf else beside(x, -math.inf, precision), x, False)


def _telling_apart(ours: Tree, theirs: Tree, region: Region) -> Region:
    """A part of the region where two trees differ: in label if one is found, or else in shares."""
    best, pending = region, [(ours, theirs, region)]
    for _ in range(SEARCH_STEPS):
        if not pending:
            break
        a, b, here = pending.pop()
        if isinstance(a, Leaf):
            a, b = b, a
        if isinstance(a, Split):
            parts = zip(a.children, here.divide(a), strict=True)
            below = [(child, b, part) for child, part in parts if part]
            # Leaves go on top, as they are the quickest to settle.
            pending += sorted(below, key=lambda entry: isinstance(entry[0], Leaf))
        elif (one := a.stats.answer) != (other := b.stats.answer):
            if not (isinstance(one, Vote) and isinstance(other, Vote) and one.label == other.label):
                return here
            best = here
    return best
