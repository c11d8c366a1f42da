"""The six tables on which scores are set against bytes. The target is the last column."""

import os
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks import tables

BUDGET_TABLES = ("letter", "adult", "pendigits", "spambase", "calhousing", "kin8nm")


def budget_frame(name):
    reference = Path(os.environ["FUNCTREE_REFERENCE_DATA"])
    paths = (reference / f"{name}.csv", reference.with_name("budget") / f"{name}.csv")
    return pd.read_csv(next(path for path in paths if path.exists()))


def budget_table(name):
    """As float32 numbers, with text columns one-hot."""
    frame = budget_frame(name)
    X, y = np.asarray(tables.one_hot(frame.iloc[:, :-1]), np.float32), frame.iloc[:, -1].to_numpy()
    return X, y if y.dtype.kind == "f" else np.unique(y, return_inverse=True)[1]
