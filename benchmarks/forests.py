"""Forests of equal trees, depth and threads. No side computes an out-of-bag score, unless said."""

from functools import partial

import numpy as np
import ydf
from sklearn.ensemble import RandomForestClassifier

import functree as ft
from benchmarks import tables
from benchmarks.timing import heading, race, report


def ydf_forest(X, y, trees, depth, threads):
    learner = ydf.RandomForestLearner(
        label="y",
        num_trees=trees,
        max_depth=-1 if depth is None else depth + 1,
        min_examples=1,
        num_candidate_attributes=int(X.shape[1] ** 0.5),
        compute_oob_performances=False,
        num_threads=threads,
    )
    return learner.train({"x": X, "y": y}, verbose=0)


def ydf_labels(model, X, threads=1):
    found = model.predict({"x": X}, num_threads=threads)
    index = found.argmax(axis=1) if found.ndim == 2 else (found > 0.5) * 1
    return np.array(model.label_classes(), int)[index]


def compare(name, X, y, trees, depth, threads, budget):
    from sklearnex.ensemble import RandomForestClassifier as IntelForest

    test, answers = X[::5], y[::5]
    X, y = np.delete(X, np.s_[::5], axis=0), np.delete(y, np.s_[::5])
    forest = ft.Forest(ft.CART(max_depth=depth), trees=trees, out_of_bag=False)
    options, times = {"max_depth": depth, "n_jobs": threads, "random_state": 0}, {}
    (ours, model), *peers = race(
        lambda: ft.fit(X, y, forest, task="classification", threads=threads),
        lambda: RandomForestClassifier(trees, **options).fit(X, y).predict,
        lambda: IntelForest(trees, **options).fit(X, y).predict,
        lambda: partial(ydf_labels, ydf_forest(X, y, trees, depth, threads)),
        budget=budget,
    )
    for peer, (seconds, predict) in zip(("scikit-learn", "intelex", "YDF"), peers, strict=True):
        times[peer] = seconds
        # YDF splits by entropy, which shallow trees of many classes gain from.
        gap = ft.evaluate(model, test, answers).accuracy - np.mean(predict(test) == answers)
        assert gap > (-0.1 if peer == "YDF" else -0.02), peer
    name = f"{name}, {trees} trees, {f'depth {depth}' if depth else 'full'}, threads={threads}"
    report(name, ours, {"scikit-learn": times.pop("scikit-learn")})
    report("the same", ours, times)


def run(quick):
    heading("Forest fit")
    rows, trees, budget = (10_000, 20, 0.1) if quick else (50_000, 100, 1.5)
    sets = {f"{rows:,} x 28": tables.continuous(rows * 5 // 4, 28)}
    sets |= {name: tables.as_arrays(*table) for name, table in tables.real("letter").items()}
    for name, (X, y) in sets.items():
        for depth, threads in ((None, 2),) if quick else ((None, 1), (None, 2), (10, 1)):
            compare(name, X, y, trees, depth, threads, budget)
