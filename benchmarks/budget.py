"""Score against bytes on six tables, beside emlearn's best forest and LightGBM.

Every fourth row is a test row. The peers' settings are picked on those rows, which flatters them.
"""

import math
import os
import time
from itertools import product

import lightgbm
import numpy as np
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import functree as ft
from benchmarks.budget_chart import write_chart
from benchmarks.budget_tables import BUDGET_TABLES, budget_frame, budget_table
from functree.exporters.c.sizes import export_bytes
from tests.embedded.building import CORES
from tests.support import ROOT

BUDGETS = (256, 512, 1024, 2048)
# emlearn's table has 8 bytes a split. LightGBM has no table: its C, from m2cgen, takes from 14.5
# to 22 bytes a node on a Cortex-M4F. Neither is charged for any other code.
SPLIT_BYTES, NODE_BYTES = 8, 16
CHART_BYTES = 2**16


def score(y, answers):
    """Percent right, or 100 times R²."""
    if y.dtype.kind == "f":
        return 100 * (1 - np.mean((y - answers) ** 2) / np.var(y))
    return 100 * np.mean(y == answers)


def compact(name, budget):
    """The score, the bytes of tables, those of code on a Cortex-M0, and the seconds to fit."""
    frame = budget_frame(name)
    test, target = frame.index % 4 == 0, frame.columns[-1]
    task = "regression" if frame[target].dtype.kind == "f" else "classification"
    start = time.perf_counter()
    model = ft.fit(frame[~test], target, ft.Compact(budget), task=task)
    seconds, tables = time.perf_counter() - start, export_bytes(model)
    found = score(frame[target][test].to_numpy(), ft.predict(model, frame[test]))
    return found, tables, export_bytes(model, CORES["cortex-m0"][0]) - tables, seconds


def forests(X, y, test):
    """(bytes, score) of scikit-learn's trees, and of every start of its forests, for emlearn."""
    regression = y.dtype.kind == "f"
    tree = DecisionTreeRegressor if regression else DecisionTreeClassifier
    forest = RandomForestRegressor if regression else RandomForestClassifier
    for leaves in (8, 16, 32, 64, 128, 256, 512):
        grown = tree(max_leaf_nodes=leaves + 1, random_state=0).fit(X[~test], y[~test])
        yield SPLIT_BYTES * (grown.get_n_leaves() - 1), score(y[test], grown.predict(X[test]))
        grown = forest(16, max_leaf_nodes=leaves, max_features=0.4, random_state=0, n_jobs=-1)
        splits, total = 0, 0
        for count, one in enumerate(grown.fit(X[~test], y[~test]).estimators_, 1):
            splits += one.get_n_leaves() - 1
            said = one.predict(X[test])
            total += said if regression else np.eye(grown.n_classes_)[said.astype(int)]
            answers = total / count if regression else total.argmax(axis=1)
            yield SPLIT_BYTES * splits, score(y[test], answers)


def boosted(X, y, test):
    """(bytes, score) after each round of LightGBM, for several sizes of tree and rates."""
    classes = 0 if y.dtype.kind == "f" else int(y.max()) + 1
    outputs = classes if classes > 2 else 1
    objective = "multiclass" if classes > 2 else "binary" if classes else "l2"
    rows = lightgbm.Dataset(X[~test], y[~test], params={"verbose": -1})
    for leaves, rate in product((2, 4, 8, 16, 32, 64), (0.1, 0.3, 0.5, 1.0)):
        options = {"num_leaves": leaves, "learning_rate": rate, "num_class": outputs}
        rounds = min(2 * CHART_BYTES // NODE_BYTES // (2 * leaves - 1) // outputs + 1, 400)
        booster = lightgbm.train(options | {"objective": objective, "verbose": -1}, rows, rounds)
        trees, total = booster.dump_model()["tree_info"], 0
        sizes = np.cumsum([2 * tree["num_leaves"] - 1 for tree in trees])[outputs - 1 :: outputs]
        ends = np.unique(np.geomspace(1, len(sizes), 40).round().astype(int)).tolist()
        for start, end in zip([0, *ends], ends, strict=False):
            total += booster.predict(X[test], start, end - start, raw_score=True)
            answers = total.argmax(axis=1) if classes > 2 else total > 0 if classes else total
            yield NODE_BYTES * int(sizes[end - 1]), score(y[test], answers)


def best_within(points, size):
    return max((found for taken, found in points if taken <= size), default=math.nan)


def bytes_to_reach(points, wanted):
    """Or, where it never does, the most that it was given."""
    return min((taken for taken, found in points if found >= wanted), default=max(points)[0])


def run(quick):
    print("\n### Score for a budget of bytes\n")
    if not os.environ.get("FUNCTREE_REFERENCE_DATA"):
        print("Skipped, as FUNCTREE_REFERENCE_DATA is not set.")
        return
    print(
        "| Table | Budget | Tables | Code | Fit | Compact | emlearn | LightGBM "
        "| LightGBM's bytes for that score |\n|---|---|---|---|---|---|---|---|---|"
    )
    names, budgets = (BUDGET_TABLES[-1:], BUDGETS[:1]) if quick else (BUDGET_TABLES, BUDGETS)
    curves, ratios = {}, []
    for name in names:
        X, y = budget_table(name)
        test = np.arange(len(y)) % 4 == 0
        own = curves[name] = {
            "functree Compact": [],
            "emlearn forest": list(forests(X, y, test)),
            "LightGBM": list(boosted(X, y, test)),
        }
        ours, *peers = own.values()
        for budget in budgets:
            found, tables, code, seconds = compact(name, budget)
            ours.append((tables + code, found))
            ratio = bytes_to_reach(peers[1], found) / budget
            ratios += [ratio] * (budget <= 1024)
            equal = (
                f"{best_within(peer, tables + code):.1f}".replace("nan", "-") for peer in peers
            )
            print(
                f"| {name} | {budget:,} | {tables:,} | {code} | {seconds:.1f} s | {found:.2f} "
                f"| {' | '.join(equal)} | {ratio:.1f}x |",
                flush=True,
            )
    means = np.mean([[found for _, found in own["functree Compact"]] for own in curves.values()], 0)
    print("\nThe peers are given as many bytes as Compact's tables and code together.")
    print(
        "Mean score:", ", ".join(f"{m:.2f} at {b:,}" for m, b in zip(means, budgets, strict=True))
    )
    ratio = math.exp(np.mean(np.log(ratios)))
    print(f"Up to 1,024 bytes of tables, LightGBM needs {ratio:.1f}x as many (geometric mean).")
    if not quick:
        write_chart(ROOT / "docs" / "budget.svg", curves, CHART_BYTES)
