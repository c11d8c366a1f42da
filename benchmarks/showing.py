"""Text, DOT and one row's path, beside scikit-learn's for the same tree."""

import numpy as np
from sklearn.tree import DecisionTreeClassifier, export_graphviz, export_text

import functree as ft
from benchmarks.timing import heading, race, report


def run(quick: bool) -> None:
    random = np.random.default_rng(0)
    X = random.normal(size=(5_000 if quick else 50_000, 10)).astype(np.float32)
    y = (X[:, 0] * X[:, 1] + random.normal(size=len(X)) > 0).astype(int)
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
    assert len(explanation.steps) + 1 == path.nnz
    report("`ft.explain`, one row", ours, {"scikit-learn": theirs})
