"""Small trees found by looking ahead, beside greedy ones and LicketySPLIT's.

Every fourth row is a test row. Scores are percent right, or 100 R². Times are CPU times.
"""

import os
import time

import numpy as np

import functree as ft
from benchmarks import tables
from benchmarks.budget_tables import budget_frame
from tests.support import reference_set

CLASSIFICATION = ("letter", "adult", "pendigits", "spambase")
REGRESSION = ("calhousing", "kin8nm")
THRESHOLDS = 15  # a column, for the peers that take only binary features


def each_table(names):
    """Each table's name, columns and target, and its test rows."""
    if not os.environ.get("FUNCTREE_REFERENCE_DATA"):
        print("| skipped, as FUNCTREE_REFERENCE_DATA is not set |")
        return
    for name in names:
        if name in ("letter", "adult"):
            X, y = reference_set(name)
        else:
            frame = budget_frame(name)
            X, y = frame.iloc[:, :-1], frame.iloc[:, -1]
        y = y.to_numpy() if name in REGRESSION else np.unique(y, return_inverse=True)[1]
        yield name, X, y, np.arange(len(y)) % 4 == 0


def binarized(X, test):
    """Text one-hot, and numbers compared with their quantiles among the training rows."""
    X, levels = np.asarray(tables.one_hot(X), float), np.arange(THRESHOLDS) + 1
    cuts = [np.quantile(x[~test], levels / (THRESHOLDS + 1), method="lower") for x in X.T]
    return np.hstack(
        [x[:, None] > np.unique(own) for x, own in zip(X.T, cuts, strict=True)]
    ).astype(np.uint8)


def tried(fit, X, y, test):
    """The training score, the test score and the seconds of `fit`, which gives a predictor."""
    start = time.process_time()
    predict = fit(X[~test], y[~test])
    seconds = time.process_time() - start
    answers = np.asarray(predict(X))
    if y.dtype.kind == "f":
        scores = [1 - np.mean((answers - y)[own] ** 2) / y[own].var() for own in (~test, test)]
    else:
        scores = [np.mean((answers == y)[own]) for own in (~test, test)]
    return 100 * scores[0], 100 * scores[1], seconds


def ours(**options):
    def fit(X, y):
        task = "regression" if y.dtype.kind == "f" else "classification"
        model = ft.fit(X, y, ft.CART(**options), task=task, threads=1)
        return lambda X: ft.predict(model, X)

    return fit


def lickety(depth, penalty=0.0):
    from licketysplit import LicketySPLITClassifier

    return LicketySPLITClassifier(lambda_leaf=penalty, depth_budget=depth)


def lickety_within(leaves, X, y):
    """It has no limit on leaves, so this bisects its penalty for the largest tree that fits."""
    depth, low, high, found = leaves.bit_length() + 1, 1e-5, 0.1, 0.1
    for _ in range(6):
        penalty = (low * high) ** 0.5
        if len(lickety(depth, penalty).fit(X, y).get_tree_paths()[0]) <= leaves:
            high = found = penalty
        else:
            low = penalty
    return lambda X, y: lickety(depth, found).fit(X, y).predict


def compare(title, names, sides):
    """A table of `sides`, each a function from a table to what `tried` gives."""
    print(f"\n### {title}: training score, test score, time\n")
    print(f"| Table | {' | '.join(sides)} |\n" + "|---" * (len(sides) + 1) + "|")

    def show(name, results):
        cells = " | ".join(f"{a:.2f}, {b:.2f}, {seconds:.2f} s" for a, b, seconds in results)
        print(f"| {name} | {cells} |", flush=True)

    found = []
    for name, *table in each_table(names):
        found.append([side(*table) for side in sides.values()])
        show(name, found[-1])
    if found:
        show("mean", np.mean(found, axis=0))


def both(**size):
    return {
        "Lookahead": lambda *table: tried(ours(lookahead=True, **size), *table),
        "Greedy CART": lambda *table: tried(ours(**size), *table),
    }


def run(quick):
    ft.fit([[0], [1], [2]], [0, 1, 0], ft.CART(max_leaves=3, lookahead=True))  # loads the kernels
    for depth in (3,) if quick else (3, 5):

        def peer(X, y, test, depth=depth):
            return tried(lambda X, y: lickety(depth).fit(X, y).predict, binarized(X, test), y, test)

        sides = both(max_depth=depth)
        compare(f"Depth {depth}", CLASSIFICATION, sides | {"LicketySPLIT": peer})
        compare(f"Depth {depth}, regression", REGRESSION, sides)
