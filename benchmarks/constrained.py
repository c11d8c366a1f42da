"""CART under a budget of leaves, and kept monotone, beside scikit-learn's tree, on one thread."""

from functools import partial

import numpy as np
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import functree as ft
from benchmarks import tables
from benchmarks.timing import heading, race, report

# The rows, columns, classes and budgets of leaves.
SHAPES = [
    (2000, 4, 2, (16, 128)),
    (2000, 10, 0, (16, 500, 1500)),
    (20_000, 10, 2, (16, 1000)),
    (100_000, 10, 0, (16, 1000, 20_000)),
]


def compare(name, X, y, classes, learner, budget, **options):
    estimator = DecisionTreeClassifier if classes else DecisionTreeRegressor
    (ours, model), (theirs, peer) = race(
        partial(ft.fit, X, y, learner, threads=1),
        lambda: estimator(random_state=0, **options).fit(X, y),
        budget=budget,
    )
    found = ft.evaluate(model, X, y)
    assert (found.accuracy if classes else found.r2) >= peer.score(X, y) - 0.005, name
    work = f"{len(X):,} x {X.shape[1]}{'' if classes else ', regression'}, {name}"
    report(work, ours, {"scikit-learn": theirs})


def run(quick):
    budget = 0.1 if quick else 0.3
    heading("CART fit, best first")
    for rows, columns, classes, budgets in SHAPES[: 3 if quick else None]:
        X, y = tables.continuous(rows, columns, classes)
        for leaves in budgets:
            learner = ft.CART(max_leaves=leaves)
            compare(f"{leaves:,} leaves", X, y, classes, learner, budget, max_leaf_nodes=leaves)
    heading("CART fit, monotone in three features")
    for rows, classes in ((2000, 0), (20_000 if quick else 50_000, 0), (20_000, 2)):
        X, y = tables.continuous(rows, 10, classes)
        signs = np.sign(np.corrcoef(X.T, y)[-1, :-1]).astype(int) * np.isin(range(10), (1, 2, 3))
        rules = {f"x{j}": "increasing" if signs[j] > 0 else "decreasing" for j in (1, 2, 3)}
        learner = ft.CART(monotone=rules, max_depth=10)
        compare("depth 10", X, y, classes, learner, budget, monotonic_cst=signs, max_depth=10)
