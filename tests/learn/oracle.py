"""A slow, obvious CART: every split is tried, and scored from its rows alone."""

from itertools import combinations

import numpy as np

import functree as ft
from functree.tree import branch


def loss(criterion, y, w):
    """Impurity times weight."""
    if criterion == "squared_error":
        return float(w @ (y - np.average(y, weights=w)) ** 2) if np.ptp(y) else 0.0
    shares = np.bincount(y.astype(int), w) / w.sum()
    shares = shares[shares > 0]
    return w.sum() * (1 - shares @ shares if criterion == "gini" else -shares @ np.log2(shares))


def first_children(x, categorical):
    """Each way to part one column's rows, as the first child's mask, in the order of ties."""
    missing, values = np.isnan(x), np.unique(x[~np.isnan(x)])
    if categorical:
        subsets = (s for size in range(len(values)) for s in combinations(values[1:], size))
        knowns = [np.isin(x, (values[0], *subset)) for subset in subsets]
    else:
        knowns = [x <= value for value in values]
    for known in knowns:
        for first in (known, known | missing)[: 1 + int(missing.any())]:
            if not first.all():
                yield first


def best_split(data, rows, criterion, min_leaf=0):
    """The winning (loss, feature, first child's mask), or None for a leaf."""
    X, y, w = columns_of(data, rows)
    best, tie = None, 1e-9 * loss(criterion, y, w)
    for j, feature in enumerate(data.schema.features if np.ptp(y) else ()):
        for first in first_children(X[:, j], feature.kind == "category"):
            if min(w[first].sum(), w[~first].sum()) >= min_leaf:
                total = loss(criterion, y[first], w[first]) + loss(criterion, y[~first], w[~first])
                if best is None or total < best[0] - tie:
                    best = total, j, first
    return best


def columns_of(data, rows):
    weights = np.ones(len(data)) if data.weights is None else data.weights
    with np.errstate(over="ignore"):
        X = data.values[rows].astype(data.schema.precision).astype(float)
    return X, data.targets[rows], weights[rows]


def grow(data, rows, criterion, min_leaf=0, depth=np.inf):
    """A tree as nested (feature, first, second), with a tuple of rows for each leaf."""
    best = best_split(data, rows, criterion, min_leaf) if depth else None
    if best is None:
        return tuple(rows.tolist())
    _, feature, first = best
    return feature, *(grow(data, rows[m], criterion, min_leaf, depth - 1) for m in (first, ~first))


def dealt(data, split, rows):
    """The rows that each child of a split gets."""
    x = columns_of(data, rows)[0][:, split.test.feature]
    taken = np.array([branch(split, value) for value in x.tolist()], int)
    return [rows[taken == child] for child in range(len(split.children))]


def outline(data, tree, rows):
    """A real tree in the form that `grow` gives."""
    if isinstance(tree, ft.Leaf):
        return tuple(rows.tolist())
    below = zip(tree.children, dealt(data, tree, rows), strict=True)
    return tree.test.feature, *(outline(data, child, own) for child, own in below)


def nodes_with_rows(data, tree):
    """Each node, the training rows that reach it, and its depth."""
    pending = [(tree, np.arange(len(data)), 0)]
    while pending:
        yield (item := pending.pop())
        node, rows, depth = item
        if isinstance(node, ft.Split):
            below = zip(node.children, dealt(data, node, rows), strict=True)
            pending += [(child, own, depth + 1) for child, own in below]
