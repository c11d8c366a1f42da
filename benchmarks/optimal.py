"""Looking ahead, beside solvers that search for the optimal tree until their time is up."""

import numpy as np

from benchmarks import tables
from benchmarks.lookahead import (
    CLASSIFICATION,
    REGRESSION,
    binarized,
    both,
    compare,
    lickety_within,
    tried,
)


def contree(seconds):
    from pycontree import ConTree

    solver = ConTree(max_depth=3, time_limit=seconds)
    return lambda X, *rest: tried(
        lambda X, y: solver.fit(X, y).predict, np.asarray(tables.one_hot(X), float), *rest
    )


def streed(seconds, depth, leaves):
    from pystreed import STreeDClassifier

    def fit(X, y):
        solver = STreeDClassifier(max_depth=depth, max_num_nodes=leaves - 1, time_limit=seconds)
        solver.fit(X, y)
        return solver.predict if solver.is_fitted() else lambda X: np.full(len(X), -1)

    return lambda X, y, test: tried(fit, binarized(X, test), y, test)


def lickety(leaves):
    def side(X, y, test):
        X = binarized(X, test)
        return tried(lickety_within(leaves, X[~test], y[~test]), X, y, test)

    return side


def run(quick):
    seconds = 2 if quick else 60
    peers = {"ConTree": contree(seconds), "STreeD": streed(seconds, 3, 8)}
    compare(f"Depth 3, with {seconds} s for each solver", CLASSIFICATION, both(max_depth=3) | peers)
    for leaves in (8,) if quick else (8, 16, 32):
        sides = both(max_leaves=leaves)
        depth = min(leaves.bit_length(), 5)
        peers = {"LicketySPLIT": lickety(leaves), "STreeD": streed(seconds / 6, depth, leaves)}
        compare(
            f"{leaves} leaves, with {seconds / 6:.2g} s for STreeD", CLASSIFICATION, sides | peers
        )
        compare(f"{leaves} leaves, regression", REGRESSION, sides)
