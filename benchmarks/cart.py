"""`ft.fit` with CART beside scikit-learn's tree, on one thread, input checks included."""

from statistics import geometric_mean

import numpy as np
import pandas as pd
from sklearn.datasets import load_iris, load_wine
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import functree as ft
from benchmarks import tables
from benchmarks.timing import heading, race, report


def compare(name, X, y, budget, weights=None, task="classification", **options):
    estimator = DecisionTreeClassifier if task == "classification" else DecisionTreeRegressor
    learner = ft.CART(**options)
    (ours, model), (theirs, peer) = race(
        lambda: ft.fit(X, y, learner, task=task, weights=weights, threads=1),
        lambda: estimator(random_state=0, **options).fit(tables.one_hot(X), y, weights),
        budget=budget,
    )
    # Ties part the two trees, so they must agree in fit, and in size where the tests are alike.
    found, expected = ft.evaluate(model, X, y), peer.score(tables.one_hot(X), y)
    assert (found.accuracy if task == "classification" else found.r2) >= expected - 0.002, name
    assert model.schema.has_categories or abs(model.leaf_count / peer.get_n_leaves() - 1) < 0.1, (
        name
    )
    return report(name, ours, {"scikit-learn": theirs})


def run(quick):
    budget, shrink = (0.1, 5) if quick else (1.0, 1)
    ft.fit(*load_iris(return_X_y=True), ft.CART())
    heading("CART fit: large tables, and tiny ones")
    for rows, columns in ((100_000, 10),) if quick else ((200_000, 28), (100_000, 10)):
        X, y = tables.continuous(rows, columns)
        compare(f"{rows:,} x {columns}, full tree", X, y, budget)
        compare(f"{rows:,} x {columns}, depth 10", X, y, budget, max_depth=10)
    if not quick:
        compare("5,000,000 x 4, depth 10", *tables.continuous(5_000_000, 4), budget, max_depth=10)
        X, y = tables.continuous(100_000, 20, classes=0)
        compare("100,000 x 20, regression, full tree", X, y, budget, task="regression")
        compare("100,000 x 20, regression, depth 10", X, y, budget, task="regression", max_depth=10)
    rows = 60_000 // shrink
    compare(f"{rows:,} x 18, a few whole values, float64", *tables.codes(rows), budget)
    compare(f"{2 * rows:,} x 18, some columns skewed", *tables.skewed(2 * rows, 18), budget)
    X, y = tables.continuous(rows // 2, 18, classes=0)
    compare(f"{rows // 2:,} x 18, regression", X, y, budget, task="regression")
    compare("iris", *load_iris(return_X_y=True), budget)
    compare("wine", *load_wine(return_X_y=True), budget)

    heading("CART fit: other shapes, full trees")
    ratios = [compare(name, X, y, budget, **options) for name, X, y, options in shapes(shrink)]
    mean = geometric_mean(ratios)
    print(f"| geometric mean | | | {mean:.1f}x |")


def shapes(shrink):
    rows = 20_000 // shrink
    X, y = tables.continuous(rows, 20)
    size = f"{rows:,} x 20"
    yield f"{size}, float32", X, y, {}
    yield f"{size}, float64, column-major", np.asfortranarray(X, np.float64) * 1.1, y, {}
    yield f"{size}, pandas", pd.DataFrame(X * np.float64(1.1)).add_prefix("c"), y, {}
    yield f"{size}, weights", X, y, {"weights": np.random.default_rng(0).uniform(0.5, 2, rows)}
    yield f"{size}, entropy", X, y, {"criterion": "entropy"}
    yield f"{size}, random labels", X, np.random.default_rng(0).permutation(y), {}
    yield f"{size}, 26 classes", *tables.continuous(rows, 20, 26), {}
    yield f"{size}, regression", *tables.continuous(rows, 20, 0), {"task": "regression"}
    yield f"{size}, 20% missing", *tables.with_missing(rows, 20), {}
    yield f"{size}, 10 values a column", *tables.few_valued(rows, 20), {}
    words, labels = tables.text(rows, 20)
    yield f"{size}, text (peer: one-hot and fit)", words, labels, {}
    yield f"{size}, already one-hot", tables.one_hot(words), labels, {}
    yield "2,000 x 4", *tables.continuous(2000, 4), {}
    yield f"2,000 x {2000 // shrink:,}", *tables.continuous(2000, 2000 // shrink), {}
    yield f"{rows * 5 // 2:,} x 4", *tables.continuous(rows * 5 // 2, 4), {}
    real = tables.real("letter", "mushroom", "adult", "hypothyroid", "abalone")
    for name, (X, y) in real.items():
        yield f"{name}, frame", X, y, {"task": "regression"} if name == "abalone" else {}
    if real:
        yield "letter, arrays", *tables.as_arrays(*real["letter"]), {}
        X, y = real["mushroom"]
        yield "mushroom, already one-hot", *tables.as_arrays(tables.one_hot(X), y), {}
