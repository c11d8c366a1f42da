"""Prediction by the same trees: scikit-learn's, imported by each runtime that can take them."""

import sys
import tempfile
from contextlib import redirect_stdout
from functools import partial
from pathlib import Path

import numpy as np
import onnxruntime
import tl2cgen
import treelite
import ydf
from skl2onnx import to_onnx
from sklearn.ensemble import RandomForestClassifier
from sklearn.tree import DecisionTreeClassifier

import functree as ft
from benchmarks import tables
from benchmarks.timing import heading, race, report

# Beyond this, TL2cgen's C takes many minutes to compile.
MOST_COMPILED_NODES = 120_000


def onnx_runner(estimator, X, threads):
    graph = to_onnx(
        estimator, X[:1], options={"zipmap": False}, target_opset={"": 15, "ai.onnx.ml": 3}
    )
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    session = onnxruntime.InferenceSession(graph.SerializeToString(), options)
    return lambda rows: session.run(["label"], {"X": rows})[0]


def compiled_library(estimator, folder):
    if isinstance(estimator, DecisionTreeClassifier):  # treelite takes only ensembles
        tree, estimator = estimator, RandomForestClassifier(1)
        vars(estimator).update(
            {k: v for k, v in vars(tree).items() if k.endswith("_")}, estimators_=[tree]
        )
    path = Path(folder, f"model{id(estimator)}.so")
    imported = treelite.sklearn.import_model(estimator)
    with redirect_stdout(sys.stderr):  # its log would land in the table
        tl2cgen.export_lib(imported, "gcc", path, {"parallel_comp": 8})
    return path


def labels_of(probabilities):
    probabilities = probabilities.reshape(len(probabilities), -1)
    return probabilities.argmax(axis=1) if probabilities.shape[1] > 1 else probabilities[:, 0] > 0.5


def compare(name, estimator, X, budget, folder):
    model, converted = ft.from_sklearn(estimator), ydf.from_sklearn(estimator)
    small = 2 * model.leaf_count < MOST_COMPILED_NODES
    library = compiled_library(estimator, folder) if small else None
    for threads in (1, 2):
        estimator.n_jobs = threads
        peers = {
            "scikit-learn": estimator.predict,
            "onnxruntime": onnx_runner(estimator, X, threads),
            "YDF": lambda rows, n=threads: labels_of(
                converted.predict({"features": rows}, num_threads=n)
            ),
        }
        if library:
            compiled = tl2cgen.Predictor(library, nthread=threads)
            peers["TL2cgen"] = lambda rows, run=compiled: labels_of(
                run.predict(tl2cgen.DMatrix(rows))
            )
        ft.predict(model, X[:1])
        (ours, expected), *results = race(
            partial(ft.predict, model, X, threads=threads),
            *(partial(predict, X) for predict in peers.values()),
            budget=budget,
        )
        times = {}
        for peer, (seconds, found) in zip(peers, results, strict=True):
            times[peer] = seconds
            # YDF counts whole trees as votes.
            assert np.mean(found == expected) > (0.8 if peer == "YDF" else 0.995), (name, peer)
        report(f"{name}, {len(X):,} rows, threads={threads}", ours, times)


def run(quick):
    heading("Prediction")
    budget, rows = (0.05, 10_000) if quick else (0.6, 50_000)
    X, y = tables.continuous(3 * rows, 28)
    sets = {"28 continuous": (X[:rows], y[:rows], X[rows:])}
    for name, table in ({} if quick else tables.real("letter")).items():
        letters, labels = tables.as_arrays(*table)
        sets[name] = letters[:16_000], labels[:16_000], np.tile(letters, (5, 1))
    with tempfile.TemporaryDirectory() as folder:
        for name, (train, labels, test) in sets.items():
            estimators = {
                "tree": DecisionTreeClassifier(random_state=0),
                "forest of depth 8": RandomForestClassifier(
                    10 if quick else 100, max_depth=8, n_jobs=2, random_state=0
                ),
            }
            if not quick:
                estimators["full forest"] = RandomForestClassifier(100, n_jobs=2, random_state=0)
            for kind, estimator in estimators.items():
                compare(f"{name}, {kind}", estimator.fit(train, labels), test, budget, folder)

    tree = DecisionTreeClassifier(max_depth=10, random_state=0).fit(X[:rows], y[:rows])
    model, runner, singles = ft.from_sklearn(tree), onnx_runner(tree, X, 1), X[:1000, None]
    for kind, given in (("an array", list(X[:1000])), ("a list", X[:1000].tolist())):
        (ours, found), (theirs, expected) = race(
            lambda given=given: [ft.predict_one(model, row) for row in given],
            lambda: [runner(row) for row in singles],
            budget=budget,
        )
        assert found == np.ravel(expected).tolist()
        report(f"`predict_one` of {kind}, depth 10", ours / 1000, {"onnxruntime": theirs / 1000})
