"""The calls around a fit, beside scikit-learn's, for full CART trees.

All run on one thread but `importances`, which has no option for it.
"""

from operator import attrgetter

import numpy as np
import pandas as pd
from sklearn.inspection import permutation_importance
from sklearn.metrics import accuracy_score, brier_score_loss, log_loss, roc_auc_score
from sklearn.model_selection import PredefinedSplit, cross_val_score
from sklearn.tree import DecisionTreeClassifier

import functree as ft
from benchmarks import tables
from benchmarks.timing import heading, race, report
from functree.sklearn import TreeClassifier


def pairs(X, y):
    """For each job: our call, the peer's, and how far apart their results may be."""
    frame, folds = pd.DataFrame(X * np.float64(1.1)).add_prefix("c"), np.arange(len(y)) % 5
    ours, theirs = TreeClassifier(ft.CART(), threads=1), DecisionTreeClassifier(random_state=0)
    yield (
        "`TreeClassifier.fit`",
        lambda: ours.fit(X, y).classes_,
        lambda: theirs.fit(X, y).classes_,
        0,
    )
    yield "`TreeClassifier.predict`", lambda: ours.predict(X), lambda: theirs.predict(X), 0
    model = ft.from_sklearn(theirs)
    yield "`ft.predict`", lambda: ft.predict(model, X, threads=1), lambda: theirs.predict(X), 0
    yield (
        "`ft.predict_proba`",
        lambda: ft.predict_proba(model, X, threads=1),
        lambda: theirs.predict_proba(X),
        0,
    )
    on_frame = DecisionTreeClassifier(random_state=0).fit(frame, y)
    named = ft.from_sklearn(on_frame)
    yield (
        "`ft.predict` of a pandas frame",
        lambda: ft.predict(named, frame, threads=1),
        lambda: on_frame.predict(frame),
        0,
    )
    yield (
        "`ft.evaluate` beside accuracy alone",
        lambda: ft.evaluate(model, X, y, threads=1).accuracy,
        lambda: accuracy_score(y, theirs.predict(X)),
        0,
    )

    def their_scores():
        chances = theirs.predict_proba(X)[:, 1]
        rest = (score(y, chances) for score in (roc_auc_score, log_loss, brier_score_loss))
        return accuracy_score(y, theirs.predict(X)), *rest

    four = attrgetter("accuracy", "auc", "log_loss", "brier")
    yield (
        "`ft.evaluate` beside four scores",
        lambda: four(ft.evaluate(model, X, y, threads=1)),
        their_scores,
        1e-9,
    )
    yield (
        "`ft.importances` by permutation",
        lambda: list(ft.importances(model, X, y).values()),
        lambda: permutation_importance(theirs, X, y, random_state=0).importances_mean,
        0.06,
    )
    yield (
        "`ft.cross_validate`",
        lambda: ft.cross_validate(X, y, ft.CART(), folds=folds, threads=1).score,
        lambda: cross_val_score(theirs, X, y, cv=PredefinedSplit(folds)).mean(),
        0.06,
    )


def run(quick):
    heading("Estimators, frames and scores")
    for rows, columns in ((150, 4), (5000 if quick else 50_000, 20)):
        for name, ours, theirs, apart in pairs(*tables.continuous(rows, columns)):
            (seconds, found), (peer, expected) = race(ours, theirs, budget=0.05 if quick else 0.5)
            np.testing.assert_allclose(found, expected, atol=apart, err_msg=name)
            report(f"{name}, {rows:,} x {columns}", seconds, {"scikit-learn": peer})
