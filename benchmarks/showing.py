"""Text, DOT, paths and reasons, beside scikit-learn's and XGBoost's for the same trees."""

import pickle
import time

import numpy as np
import xgboost
from sklearn.tree import DecisionTreeClassifier, export_graphviz, export_text

import functree as ft
from benchmarks.timing import heading, race, report


def run(quick: bool) -> None:
    random = np.random.default_rng(0)
    X = random.normal(size=(5_000 if quick else 50_000, 10)).astype(np.float32)
    y = (X[:, 0] * X[:, 1] + random.normal(size=len(X)) > 0).astype(int)
    one_tree(X, y)
    heading("Explaining ensembles")
    first_explanation(X[: len(X) // 5], y[: len(X) // 5])
    contributions(X, y)


def one_tree(X: np.ndarray, y: np.ndarray) -> None:
    peer = DecisionTreeClassifier(random_state=0).fit(X, y)
    model, nodes = ft.from_sklearn(peer), peer.tree_.node_count
    heading(f"Showing a tree of {nodes:,} nodes")

    (ours, text), (theirs, peer_text) = race(
        lambda: ft.to_text(model), lambda: export_text(peer, max_depth=nodes, show_weights=True)
    )
    assert text.count("→") == peer_text.count("class:")
    report("`ft.to_text`", ours, {"scikit-learn": theirs})

    (ours, dot), (theirs, peer_dot) = race(
        lambda: ft.to_dot(model), lambda: export_graphviz(peer, filled=True)
    )
    assert dot.count(" -> ") == peer_dot.count(" -> ")
    report("`ft.to_dot`", ours, {"scikit-learn": theirs})

    (ours, explanation), (theirs, path) = race(
        lambda: ft.explain(model, X[0]), lambda: peer.decision_path(X[:1])
    )
    assert list(explanation.paths[0].nodes) == path.indices.tolist()
    report("`ft.explain`, one row", ours, {"scikit-learn": theirs})


def first_explanation(X: np.ndarray, y: np.ndarray) -> None:
    """Each turn has a fresh copy of the model, which has worked nothing out yet."""
    learner = ft.Forest(trees=100)
    ((fitting, model),) = race(lambda: ft.fit(X, y, learner, threads=1), budget=0.3)
    times = []
    for copy in map(pickle.loads, [pickle.dumps(model)] * 3):
        start = time.perf_counter()
        str(ft.explain(copy, X[0]))
        times.append(time.perf_counter() - start)
    work = f"The first `ft.explain`, printed, on 100 trees with {model.leaf_count:,} leaves"
    report(work, min(times), {"our own fit, on one thread": fitting})


def contributions(X: np.ndarray, y: np.ndarray) -> None:
    """XGBoost's approximate contributions are the same as ours. Both sides have one thread."""
    peer = xgboost.XGBClassifier(n_jobs=1).fit(X, y).get_booster()
    model, matrix = ft.from_xgboost(peer), xgboost.DMatrix(X, nthread=1)
    (ours, found), (theirs, moves) = race(
        lambda: ft.explain(model, X, threads=1),
        lambda: peer.predict(matrix, pred_contribs=True, approx_contribs=True),
    )
    assert np.allclose(found.contributions, moves[:, :-1], atol=1e-3)
    report(f"`ft.explain`, {len(X):,} rows of 100 boosted trees", ours, {"XGBoost": theirs})
