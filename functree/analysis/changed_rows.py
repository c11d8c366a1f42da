"""Which of a table's rows two models answer differently, and where those lie."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from functree.analysis.alignment import aligned
from functree.analysis.equivalence import are_lone, require_comparable
from functree.analysis.paths import descent
from functree.analysis.regions import Region
from functree.analysis.spans import CodeSet, Interval, Span, beside
from functree.data.inputs import input_matrix
from functree.model import Model
from functree.prediction.batch import locate, predict, predict_proba

# In describing some rows, a condition must rule out this share of the others to be worth saying.
_TELLING, _MOST_CONDITIONS = 0.2, 3


class Group(NamedTuple):
    """Rows whose answers change alike: the first one's answers, and conditions that all meet."""

    rows: list[int]
    answers: tuple[Any, Any]
    where: Callable[[], str]  # worked out only for those that are shown


class ChangedRows(NamedTuple):
    rows: int
    changed: list[int]
    groups: list[Group]  # the largest first


def changed_rows(a: Model, b: Model, X: Any, probabilities: bool, tolerance: float) -> ChangedRows:
    """Single trees group them by pair of leaves, and ensembles by labels, or by rise and fall."""
    require_comparable(a, b, tolerance)
    old, new, classes = predict(a, X), predict(b, X), a.schema.classes
    differ = old.astype(object) != new.astype(object) if classes else abs(old - new) > tolerance
    if probabilities and classes:
        shares = [dict(zip(m.schema.classes, predict_proba(m, X).T, strict=True)) for m in (a, b)]
        for label in shares[0] | shares[1]:
            differ |= abs(shares[0].get(label, 0) - shares[1].get(label, 0)) > tolerance
    first, second = (own.model for own in aligned(a, b))
    olds, news, lone = old.tolist(), new.tolist(), are_lone(a, b)
    keys = np.c_[locate(a, X), locate(b, X)].tolist() if lone else []
    changed, rows = np.flatnonzero(differ).tolist(), defaultdict(list)
    for row in changed:
        by_answer = (olds[row], news[row]) if classes else olds[row] < news[row]
        rows[tuple(keys[row]) if lone else by_answer].append(row)
    with np.errstate(over="ignore"):
        matrix = None if lone else input_matrix(a, X).astype(a.schema.precision)

    def where(key: Any) -> str:
        region = _region_of_both(first, second, key) if lone else _around(a, matrix, rows[key])
        return " and ".join(map(str, region.conditions()))

    def group(key: Any, own: list[int]) -> Group:
        return Group(own, (olds[own[0]], news[own[0]]), partial(where, key))

    groups = sorted(map(group, rows, rows.values()), key=lambda own: -len(own.rows))
    return ChangedRows(len(old), changed, groups)


def _region_of_both(first: Model, second: Model, leaves: Sequence[int]) -> Region:
    """The rows that reach a leaf of each of two trees, given by their numbers."""
    region = Region(first.schema)
    for model, leaf in zip((first, second), leaves, strict=True):
        for split, child in descent(model, leaf)[0]:
            region = region.divide(split)[child] or region
    return region


def _around(model: Model, matrix: Any, rows: list[int]) -> Region:
    """A few conditions that these rows all meet, chosen to leave out most of the others."""
    schema, spans, inside = model.schema, list[Span](), []
    for feature, column in zip(schema.features, matrix.T, strict=True):
        own = column[rows]
        gaps, own = bool(np.isnan(own).any()), own[own == own]
        if feature.kind == "category":
            spans.append(CodeSet(frozenset(own.astype(int).tolist()), gaps))
            within = np.isin(column, own)
        else:
            low, high = float(own.min(initial=np.inf)), float(own.max(initial=-np.inf))
            above = beside(low, -np.inf, schema.precision) if (column < low).any() else None
            spans.append(Interval(above, high if (column > high).any() else np.inf, gaps))
            within = (low <= column) & (column <= high)
        inside.append(within | (np.isnan(column) & gaps))
    region, others = Region(schema), np.ones(len(matrix), np.bool_)
    others[rows] = False
    for _ in range(_MOST_CONDITIONS):
        left = [np.count_nonzero(others & own) for own in inside]
        if not others.any() or min(left) > (1 - _TELLING) * others.sum():
            break
        best = int(np.argmin(left))
        region, others = region.with_span(best, spans[best]), others & inside[best]
    return region
