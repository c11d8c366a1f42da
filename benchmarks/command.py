"""The command as a whole process, beside a pandas and scikit-learn script that does its job."""

import json
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
from sklearn.datasets import load_iris

from benchmarks.timing import duration, heading, race, report

FUNCTREE, PYTHON = (sys.executable, "-m", "functree"), (sys.executable, "-c")
# It reads, fits and saves. The command also works out a held-out score, and the script does not.
SCRIPT = """
import json, pickle, sys
import pandas as pd
from sklearn.tree import DecisionTreeClassifier

X = pd.read_csv(sys.argv[1])
y = X.pop("label")
tree = DecisionTreeClassifier(max_depth=json.loads(sys.argv[2]), random_state=0).fit(X, y)
with open("peer.pickle", "wb") as file:
    pickle.dump(tree, file)
print(tree.get_n_leaves())
"""
PREDICTING_SCRIPT = """
import pickle, sys
import pandas as pd

with open("peer.pickle", "rb") as file:
    tree = pickle.load(file)
X = pd.read_csv(sys.argv[1])
pd.Series(tree.predict(X[tree.feature_names_in_]), name="label").to_csv(sys.stdout, index=False)
"""


def timed(folder: str, *commands: tuple[str, ...], budget: float = 3) -> list[tuple[float, str]]:
    """Each command's time and output."""
    output = partial(subprocess.check_output, cwd=folder, stderr=subprocess.DEVNULL, text=True)
    return race(*(partial(output, command) for command in commands), budget=budget)


def continuous_table(rows: int) -> pa.Table:
    random = np.random.default_rng(0)
    X = random.normal(size=(rows, 28)).round(6)
    signal = X[:, 0] * X[:, 1] + np.sin(2 * X[:, 2]) + X[:, 3:8].sum(axis=1) / 2
    label = (signal + random.normal(size=rows) > 0).astype(int)
    return pa.table({f"f{i}": column for i, column in enumerate(X.T)} | {"label": label})


def predicting(folder: str, name: str, work: str) -> None:
    """With the models that each side has just fitted to the table of that name."""
    (ours, found), (peer, expected) = timed(
        folder,
        (*FUNCTREE, "predict", f"{name}.json", f"{name}.csv"),
        (*PYTHON, PREDICTING_SCRIPT, f"{name}.csv"),
    )
    assert np.mean(np.equal(found.split(), expected.split())) > 0.95
    report(f"`functree predict`, {work}", ours, {"script": peer})


def first_fit(folder: str) -> None:
    """With an empty cache, so that the kernels compile."""
    for learner in ("cart", "auto"):
        empty = f"NUMBA_CACHE_DIR={Path(folder, learner)}"
        fit = ("fit", "iris.csv", "-t", "label", "--learner", learner)
        [(seconds, _)] = timed(folder, ("env", empty, *FUNCTREE, *fit), budget=0.01)
        print(f"| first `functree fit --learner {learner}` | {duration(seconds)} | | |")


def small_table(folder: str) -> None:
    iris = load_iris()
    frame = pd.DataFrame(iris.data, columns=iris.feature_names)
    frame.assign(label=iris.target_names[iris.target]).to_csv(Path(folder, "iris.csv"), index=False)
    fit = (*FUNCTREE, "fit", "iris.csv", "-t", "label", "-o", "iris.json", "--json")
    (ours, facts), (peer, _) = timed(folder, fit, (*PYTHON, SCRIPT, "iris.csv", "null"))
    assert json.loads(facts)["held_out"]["score"] > 0.9
    report("`functree fit`, iris", ours, {"script": peer})
    predicting(folder, "iris", "iris")


def starting_up(folder: str) -> None:
    for line, sign in (
        ("--help", "usage"),
        ("show iris.json", "setosa"),
        ("export iris.json -o iris.c", "iris.h"),
    ):
        (ours, output), (peer, _) = timed(
            folder, (*FUNCTREE, *line.split()), (*PYTHON, "import sklearn.tree"), budget=0.5
        )
        assert sign in output
        report(f"`functree {line}`", ours, {"`import sklearn.tree`": peer})


def large_table(folder: str, rows: int) -> None:
    pyarrow.csv.write_csv(continuous_table(rows), Path(folder, "large.csv"))
    fit = ("fit", "large.csv", "-t", "label", "--max-depth", "10", "-o", "large.json", "--json")
    (peer, leaves), *fits = timed(
        folder,
        (*PYTHON, SCRIPT, "large.csv", "10"),
        *((*FUNCTREE, *fit, "--threads", threads) for threads in "12"),
    )
    for threads, (ours, facts) in enumerate(fits, 1):
        # Tied splits may go either way.
        assert abs(json.loads(facts)["leaves"] - int(leaves)) <= 0.02 * int(leaves)
        work = f"`functree fit`, depth 10, {rows:,} x 28, `--threads {threads}`"
        report(work, ours, {"script": peer})
    predicting(folder, "large", f"{rows:,} x 28")


def run(quick: bool) -> None:
    heading("The command, whole process")
    with tempfile.TemporaryDirectory() as folder:
        small_table(folder)
        starting_up(folder)
        if not quick:
            first_fit(folder)
        large_table(folder, 50_000 if quick else 1_000_000)
