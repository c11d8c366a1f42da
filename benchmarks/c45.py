"""C4.5 beside Weka's J48 in a warmed-up JVM, loading excluded, on one thread."""

import shutil
import subprocess
import tempfile
from pathlib import Path

import pandas as pd

import functree as ft
from benchmarks import tables
from benchmarks.timing import best_time, heading, report
from tests.learn import weka


def run(quick):
    heading("C4.5 fit, pruned")
    if not (weka.JAR.exists() and shutil.which("java")):
        print("| skipped, as Weka is not installed | | | | |")
        return
    rows = 5000 if quick else 100_000
    X, y = tables.continuous(rows, 20)
    sets = tables.real("letter", "adult") | {
        f"{rows:,} x 20": (pd.DataFrame(X).add_prefix("c"), y.astype(str))
    }
    for name, (X, y) in sets.items():
        ours, model = best_time(
            lambda X=X, y=y: ft.fit(X, y, ft.C45(), threads=1), 0.2 if quick else 2
        )
        with tempfile.TemporaryDirectory() as folder:
            path = weka.write_arff(Path(folder, "table.arff"), X, y)
            runs = "3" if quick or len(y) > 50_000 else "10"
            command = [
                "java",
                "-cp",
                weka.JAR,
                Path(__file__).with_name("TimeJ48.java"),
                path,
                runs,
            ]
            theirs, leaves = map(float, subprocess.check_output(command).split())
        assert abs(model.leaf_count / leaves - 1) < 0.02, name
        report(name, ours, {"J48": theirs}, 5)
