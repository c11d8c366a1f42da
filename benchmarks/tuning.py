"""What choosing costs: a cross-validated alpha, and Auto."""

from functools import partial

import numpy as np
from sklearn.datasets import load_breast_cancer
from sklearn.model_selection import GridSearchCV, PredefinedSplit
from sklearn.tree import DecisionTreeClassifier

import functree as ft
from benchmarks import tables
from benchmarks.timing import as_much, duration, heading, race, report
from functree.learn.folds import fold_numbers
from functree.learn.rows import all_rows


def grid_search(X, y, folds):
    tree = DecisionTreeClassifier(random_state=0)
    alphas = tree.cost_complexity_pruning_path(X, y).ccp_alphas.clip(0)
    return GridSearchCV(tree, {"ccp_alpha": alphas}, cv=PredefinedSplit(folds)).fit(X, y)


def compare_searches(name, X, y):
    data, learner = ft.dataset(X, y), ft.CART(prune="cost-complexity")
    folds = fold_numbers(data, all_rows(data), 5, 0)
    (ours, model), (theirs, search) = race(
        lambda: ft.fit(X, y, learner, threads=1), lambda: grid_search(X, y, folds), budget=0.3
    )
    # Tied splits part the two sides' trees, so the peer's search must rate our choice near its own.
    path = ft.cost_complexity_path(ft.fit(X, y, ft.CART()))
    alpha = path.alphas[path.leaves == model.leaf_count][0]
    nearest = np.abs(search.param_grid["ccp_alpha"] - alpha).argmin()
    assert search.cv_results_["mean_test_score"][nearest] > search.best_score_ - 0.01, name
    report(name, ours, {"scikit-learn's grid search": theirs})


def run(quick):
    heading("Cost-complexity pruning with a 5-fold alpha")
    sets = {"wdbc": load_breast_cancer(return_X_y=True)}
    if not quick:
        sets["2,000 x 20"] = tables.continuous(2000, 20)
    for name, (X, y) in sets.items():
        compare_searches(name, X, y)

    heading("Auto beside one full CART fit, on 2 threads")
    sizes = (
        [(200_000, 2)]
        if quick
        else [(150, 2), (5000, 2), (100_000, 2), (20_000, 500), (5_000_000, 2), (5_000_000, 0)]
    )
    for rows, classes in sizes:
        X, y = tables.continuous(rows, 20, classes)
        fit = partial(ft.fit, X, y, task="classification" if classes else "regression", threads=2)
        (auto, _), (full, _) = race(partial(fit, ft.Auto()), partial(fit, ft.CART()), budget=0.3)
        name = (
            f"{rows:,} x 20"
            + ", regression" * (not classes)
            + f", {classes} classes" * (classes > 2)
        )
        verdict = as_much(auto / full)
        print(f"| {name} | {duration(auto)} | CART {duration(full)} | {verdict} |")
