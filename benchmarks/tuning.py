"""What choosing costs: a cross-validated alpha, and Auto."""

from sklearn.datasets import load_breast_cancer
from sklearn.model_selection import GridSearchCV
from sklearn.tree import DecisionTreeClassifier

import functree as ft
from benchmarks import tables
from benchmarks.timing import best_time, capped, duration, heading, report


def grid_search(X, y):
    tree = DecisionTreeClassifier(random_state=0)
    alphas = tree.cost_complexity_pruning_path(X, y).ccp_alphas.clip(0)
    return GridSearchCV(tree, {"ccp_alpha": alphas}, cv=5).fit(X, y)


def run(quick):
    heading("Cost-complexity pruning with a 5-fold alpha")
    sets = {"wdbc": load_breast_cancer(return_X_y=True)}
    if not quick:
        sets["5,000 x 20"] = tables.continuous(5000, 20)
    learner = ft.CART(prune="cost-complexity")
    for name, (X, y) in sets.items():
        ours, model = best_time(lambda X=X, y=y: ft.fit(X, y, learner, threads=1), 0.3)
        theirs, search = best_time(lambda X=X, y=y: grid_search(X, y), 0.3)
        assert abs(ft.evaluate(model, X, y).accuracy - search.score(X, y)) < 0.05, name
        report(name, ours, {"scikit-learn's grid search": theirs}, 20)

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
