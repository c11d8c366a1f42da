"""What choosing costs: a cross-validated alpha, and Auto."""

import numpy as np
from sklearn.datasets import load_breast_cancer
from sklearn.model_selection import GridSearchCV, PredefinedSplit
from sklearn.tree import DecisionTreeClassifier

import functree as ft
from benchmarks import tables
from benchmarks.timing import best_time, capped, duration, heading, report
from functree.learn.folds import fold_numbers
from functree.learn.rows import all_rows


def grid_search(X, y, folds):
    tree = DecisionTreeClassifier(random_state=0)
    alphas = tree.cost_complexity_pruning_path(X, y).ccp_alphas.clip(0)
    return GridSearchCV(tree, {"ccp_alpha": alphas}, cv=PredefinedSplit(folds)).fit(X, y)


def compare_searches(name, X, y):
    data, learner = ft.dataset(X, y), ft.CART(prune="cost-complexity")
    folds = fold_numbers(data, all_rows(data), 5, 0)
    ours, model = best_time(lambda: ft.fit(X, y, learner, threads=1), 0.3)
    theirs, search = best_time(lambda: grid_search(X, y, folds), 0.3)
    # Tied splits part the two sides' trees, so the peer's search must rate our choice near its own.
    path = ft.cost_complexity_path(ft.fit(X, y, ft.CART()))
    alpha = path.alphas[path.leaves == model.leaf_count][0]
    nearest = np.abs(search.param_grid["ccp_alpha"] - alpha).argmin()
    assert search.cv_results_["mean_test_score"][nearest] > search.best_score_ - 0.01, name
    report(name, ours, {"scikit-learn's grid search": theirs}, 20)


def run(quick):
    heading("Cost-complexity pruning with a 5-fold alpha")
    sets = {"wdbc": load_breast_cancer(return_X_y=True)}
    if not quick:
        sets["5,000 x 20"] = tables.continuous(5000, 20)
    for name, (X, y) in sets.items():
        compare_searches(name, X, y)

    heading("Auto beside one full CART fit, on 2 threads")
    sizes = (
        [(200_000, 2)]
        if quick
        else [(150, 2), (5000, 2), (100_000, 2), (5_000_000, 2), (5_000_000, 0)]
    )
    for rows, classes in sizes:
        X, y = tables.continuous(rows, 20, classes)
        auto, full = (
            best_time(lambda X=X, y=y, one=one: ft.fit(X, y, one, threads=2), 0.3)[0]
            for one in (ft.Auto(), ft.CART())
        )
        name = f"{rows:,} x 20" + ", regression" * (not classes)
        verdict = capped(auto / full, 3 if rows >= 5_000_000 else None)
        print(f"| {name} | {duration(auto)} | CART {duration(full)} | {verdict} |")
