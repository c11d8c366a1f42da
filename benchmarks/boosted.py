"""Prediction by boosted models, beside their own library, onnxruntime and TL2cgen."""

import os
import sys
import tempfile
from contextlib import redirect_stdout
from functools import partial
from pathlib import Path

import lightgbm
import numpy as np
import onnxmltools
import onnxruntime
import tl2cgen
import treelite
import xgboost
from onnxmltools.convert.common.data_types import FloatTensorType

import functree as ft
from benchmarks import tables
from benchmarks.budget_tables import BUDGET_TABLES, budget_table
from benchmarks.timing import heading, race, report

# Beyond this, TL2cgen's C takes minutes to compile.
MOST_COMPILED_LEAVES = 13_000


def fitted(library, X, y, **options):
    regression = y.dtype.kind == "f"
    if library == "XGBoost":
        return (xgboost.XGBRegressor if regression else xgboost.XGBClassifier)(**options).fit(X, y)
    estimator = lightgbm.LGBMRegressor if regression else lightgbm.LGBMClassifier
    return estimator(verbose=-1, **options).fit(X, y)


def peers(library, source, graph, compiled, threads):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = threads, 4
    session = onnxruntime.InferenceSession(graph, options)
    found = {"onnxruntime": lambda rows: session.run(None, {"X": rows})}
    if library == "XGBoost":
        source.get_booster().set_param("nthread", threads)
        found[library] = source.get_booster().inplace_predict
    else:
        found[library] = partial(source.booster_.predict, num_threads=threads)
    if compiled:
        predictor = tl2cgen.Predictor(compiled, nthread=threads)
        found["TL2cgen"] = lambda rows: predictor.predict(tl2cgen.DMatrix(rows))
    return found


def compare(name, library, source, X, threads, folder):
    inputs, path = [("X", FloatTensorType([None, X.shape[1]]))], None
    if library == "XGBoost":
        model, graph = ft.from_xgboost(source), onnxmltools.convert_xgboost(source, "m", inputs)
        imported = partial(treelite.frontend.from_xgboost, source.get_booster())
    else:
        model = ft.from_lightgbm(source)
        graph = onnxmltools.convert_lightgbm(source, "m", inputs, zipmap=False)
        imported = partial(treelite.frontend.from_lightgbm, source.booster_)
    if model.leaf_count < MOST_COMPILED_LEAVES:
        path = Path(tempfile.mkdtemp(dir=folder), "model.so")
        with redirect_stdout(sys.stderr):  # its log would land in the table
            tl2cgen.export_lib(imported(), "gcc", path, {"parallel_comp": 4})
    ours = ft.predict_proba if model.schema.classes else ft.predict
    trees = len(model.trees)
    name = f"{library}, {name}, {trees:,} trees of {model.leaf_count // trees} leaves"
    for count in threads:
        theirs = peers(library, source, graph.SerializeToString(), path, count)
        works = [partial(run, X) for run in (partial(ours, model, threads=count), *theirs.values())]
        ours(model, X)
        own, *times = (seconds for seconds, _ in race(*works, budget=0.1))
        report(
            f"{name}, {len(X):,} rows, threads={count}", own, dict(zip(theirs, times, strict=True))
        )
    run, rows = peers(library, source, graph.SerializeToString(), None, 1)["onnxruntime"], X[:200]
    assert [ft.predict_one(model, row) for row in rows] == ft.predict(model, rows).tolist()
    (own, _), (theirs, _) = race(
        lambda: [ft.predict_one(model, row) for row in rows],
        lambda: [run(row) for row in rows[:, None]],
        budget=0.05,
    )
    report(f"{name}, one row", own / len(rows), {"onnxruntime": theirs / len(rows)})


def run(quick):
    heading("Prediction by boosted models")
    X, y = tables.with_missing(20_000, 20)
    cases = [("20% missing", "XGBoost", X, y, {}), ("20% missing", "LightGBM", X, y, {})]
    if not quick:
        cases.append(("depth 12", "XGBoost", X, y, {"max_depth": 12}))
        cases.append(("1,000 rounds", "LightGBM", X, y, {"n_estimators": 1000}))
    if not quick and os.environ.get("FUNCTREE_REFERENCE_DATA"):
        cases += [(name, "XGBoost", *budget_table(name), {}) for name in BUDGET_TABLES]
        cases += [(name, "LightGBM", *budget_table(name), {}) for name in BUDGET_TABLES[3:5]]
    with tempfile.TemporaryDirectory() as folder:
        for name, library, X, y, options in cases:
            source = fitted(library, X, y, **options)
            many = options or len(np.unique(y)) in range(3, 100)
            rows = X[np.random.default_rng(0).integers(len(X), size=10_000 if many else 50_000)]
            compare(name, library, source, rows, (1, 2) if name == "20% missing" else (1,), folder)
