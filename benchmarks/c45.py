"""C4.5 beside Weka's J48 in a warmed-up JVM, loading excluded, on one thread."""

import shutil
import subprocess
import tempfile
from functools import partial
from pathlib import Path

import pandas as pd

import functree as ft
from benchmarks import tables
from benchmarks.timing import as_much, duration, heading, race, report
from tests.learn import weka


def run(quick):
    beside_j48(quick)
    heading("C4.5 fit with missing values, at ten times the rows")
    for rows in (2000,) if quick else (2000, 10_000):
        for share in (0.3, 0.6):
            X, y = tables.with_missing(10 * rows, 10, share)
            fits = (partial(ft.fit, X[:n], y[:n], ft.C45(), threads=1) for n in (10 * rows, rows))
            (large, _), (small, _) = race(*fits, budget=0.1 if quick else 0.5)
            times = f"{duration(large)} | {rows:,} rows {duration(small)}"
            work = f"{10 * rows:,} x 10, {share:.0%} missing"
            print(f"| {work} | {times} | {as_much(large / small)} |")


def beside_j48(quick):
    heading("C4.5 fit, pruned")
    if not (weka.JAR.exists() and shutil.which("java")):
        print("| skipped, as Weka is not installed | | | |")
        return
    rows = 5000 if quick else 100_000
    X, y = tables.continuous(rows, 20)
    gaps, labels = tables.with_missing(rows // 5, 10, 0.45)
    sets = tables.real("letter", "adult") | {
        f"{rows:,} x 20": (pd.DataFrame(X).add_prefix("c"), y.astype(str)),
        f"{rows // 5:,} x 10, 45% missing": (
            pd.DataFrame(gaps).add_prefix("c"),
            labels.astype(str),
        ),
    }
    for name, (X, y) in sets.items():
        with tempfile.TemporaryDirectory() as folder:
            path = weka.write_arff(Path(folder, "table.arff"), X, y)
            runs = "3" if quick or len(y) > 50_000 or "missing" in name else "10"
            java = ["java", "-cp", weka.JAR, Path(__file__).with_name("TimeJ48.java"), path, runs]
            reports = []
            (ours, model), _ = race(
                partial(ft.fit, X, y, ft.C45(), threads=1),
                lambda java=java, reports=reports: reports.append(subprocess.check_output(java)),
                budget=0.1 if quick else 2,
            )
        # The JVM times itself, which leaves out starting it and loading the table.
        theirs, leaves = min(tuple(map(float, line.split())) for line in reports)
        assert abs(model.leaf_count / leaves - 1) < 0.02, name
        report(name, ours, {"J48": theirs})
