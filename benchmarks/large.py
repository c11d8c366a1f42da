"""One exact tree of depth 10 on a million rows, beside libraries that bin."""

import tracemalloc
from functools import partial

import lightgbm
import numpy as np
import xgboost
import ydf

import functree as ft
from benchmarks import tables
from benchmarks.timing import as_much, heading, race, report

DEPTH = 10


def lightgbm_tree(X, y, threads):
    options = {"objective": "l2", "max_depth": DEPTH, "num_leaves": 2**DEPTH, "min_data_in_leaf": 1}
    options |= {"learning_rate": 1, "num_threads": threads, "verbose": -1}
    return lightgbm.train(options, lightgbm.Dataset(X, y), 1).predict


def xgboost_tree(X, y, threads):
    options = {"max_depth": DEPTH, "eta": 1, "lambda": 0, "tree_method": "hist", "nthread": threads}
    return xgboost.train(options, xgboost.QuantileDMatrix(X, y, nthread=threads), 1).inplace_predict


def ydf_tree(X, y, threads):
    # YDF counts the root as a level.
    options = {
        "max_depth": DEPTH + 1,
        "min_examples": 1,
        "validation_ratio": 0.0,
        "num_threads": threads,
    }
    model = ydf.CartLearner(label="y", **options).train({"x": X, "y": y}, verbose=0)
    return lambda rows: model.predict({"x": rows})


def run(quick):
    rows, budget = (150_000, 0.1) if quick else (1_000_000, 2)
    X, y = tables.continuous(rows, 28)
    learner, seconds = ft.CART(max_depth=DEPTH), {}
    heading(f"Exact fit, {rows:,} x 28, depth {DEPTH}")
    for threads in (1, 2):
        (ours, model), *peers = race(
            partial(ft.fit, X, y, learner, threads=threads),
            *(partial(train, X, y, threads) for train in (lightgbm_tree, xgboost_tree, ydf_tree)),
            budget=budget,
        )
        accuracy, seconds[threads] = ft.evaluate(model, X, y).accuracy, ours
        for _, predict in peers:
            assert abs(np.mean((predict(X) > 0.5) == y) - accuracy) < 0.02
        times = {
            name: peer
            for name, (peer, _) in zip(("LightGBM", "XGBoost", "YDF"), peers, strict=True)
        }
        work, exact = f"{threads} thread{'s' * (threads > 1)}", {"YDF": times.pop("YDF")}
        report(work, ours, times)
        report(work, ours, exact)
    report("2 threads against 1", seconds[2], {"1 thread": seconds[1]})
    for threads in (1, 2):
        tracemalloc.start()
        ft.fit(X, y, learner, threads=threads)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        sizes = f"{peak / 1e6:.0f} MB | input {X.nbytes / 1e6:.0f} MB"
        print(f"| peak extra memory, threads={threads} | {sizes} | {as_much(peak / X.nbytes)} |")
