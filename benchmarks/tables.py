"""The tables that the learning benchmarks use."""

import os

import numpy as np
import pandas as pd
from sklearn.datasets import make_classification
from sklearn.preprocessing import OneHotEncoder

from tests.support import reference_set


def continuous(rows, columns, classes=2, seed=0):
    """Gaussian clusters with 1% wrong labels, or for 0 classes a noisy nonlinear target."""
    if not classes:
        random = np.random.default_rng(seed)
        X = random.standard_normal((rows, columns), np.float32)
        return X, X[:, 0] * X[:, 1] + np.sin(2 * X[:, 2]) + X[:, 3] + random.normal(0, 0.3, rows)
    informative = min(max(columns // 2, 4), 20)
    X, y = make_classification(
        rows,
        columns,
        n_informative=informative,
        n_redundant=min(2, columns - informative),
        n_classes=classes,
        random_state=seed,
    )
    return X.astype(np.float32), y


def few_valued(rows, columns, values=10):
    X, y = continuous(rows, columns)
    return (X * values / 12 + values / 2).clip(0, values - 1).astype(int).astype(np.float32), y


def codes(rows):
    """18 columns of 2 to 10 whole values, as float64, under a noisy rule."""
    random = np.random.default_rng(0)
    X = np.column_stack([random.integers(0, k, rows) for k in (2, 3, 4, 5, 7, 10) * 3]) * 1.0
    signal = X[:, 1] + X[:, 2] * X[:, 0] - 0.4 * X[:, 5] + 0.5 * X[:, 9]
    return X, (signal + random.normal(size=rows) > 1).astype(int)


def skewed(rows, columns):
    X, y = continuous(rows, columns)
    X[:, ::3] = np.exp(X[:, ::3])
    return X, y


def with_missing(rows, columns, share=0.2):
    X, y = continuous(rows, columns)
    return np.where(np.random.default_rng(1).random(X.shape) < share, np.float32("nan"), X), y


def text(rows, columns, values=12):
    X, y = few_valued(rows, columns, values)
    words = np.array([f"word {code * 5 % values}" for code in range(values)])
    return pd.DataFrame({f"c{j}": words[X[:, j].astype(int)] for j in range(columns)}), y


def one_hot(X):
    """A frame as scikit-learn needs it: text columns one-hot, and the others as they are."""
    if not isinstance(X, pd.DataFrame) or (words := X.select_dtypes(exclude="number")).empty:
        return X
    coded = OneHotEncoder(sparse_output=False, dtype=np.float32).fit_transform(words)
    return np.hstack([X.drop(columns=words.columns).to_numpy(np.float32), coded])


def real(*names):
    """Those of the reference sets, by name, if `FUNCTREE_REFERENCE_DATA` says where they are."""
    if not os.environ.get("FUNCTREE_REFERENCE_DATA"):
        print(f"| {', '.join(names)}: skipped, as FUNCTREE_REFERENCE_DATA is not set | | | |")
        return {}
    return {name: reference_set(name) for name in names}


def as_arrays(X, y):
    return np.ascontiguousarray(X, np.float32), np.unique(y, return_inverse=True)[1]
