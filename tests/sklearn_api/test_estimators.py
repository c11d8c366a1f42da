"""The estimators behave as scikit-learn's own do."""

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils.estimator_checks import check_estimator

import functree as ft
from functree.sklearn import TreeClassifier, TreeRegressor
from tests.support import PENGUINS

FRAME = pd.read_csv(PENGUINS)
X, Y = FRAME.drop(columns="species"), FRAME["species"]


@pytest.mark.parametrize(
    "estimator",
    [
        TreeClassifier(),
        TreeRegressor(),
        TreeClassifier(ft.CART()),
        TreeRegressor(ft.CART()),
        TreeClassifier(ft.ID3()),
        TreeClassifier(ft.C45()),
        TreeClassifier(ft.Forest(trees=5)),
        TreeRegressor(ft.Forest(trees=5)),
    ],
    ids=repr,
)
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
def test_scikit_learns_own_checks_pass(estimator):
    results = check_estimator(estimator, on_fail=None)
    assert [(r["check_name"], r["exception"]) for r in results if r["status"] == "failed"] == []


def test_a_frame_with_text_gives_the_model_that_fit_does():
    estimator = TreeClassifier(ft.C45()).fit(X, Y)
    assert estimator.model_ == ft.fit(FRAME, "species", ft.C45())
    assert (
        estimator.classes_[estimator.predict_proba(X).argmax(axis=1)].tolist()
        == estimator.predict(X).tolist()
    )
    assert estimator.feature_importances_.sum() == pytest.approx(1)


def test_a_grid_search_reaches_the_learners_options_through_a_pipeline():
    pipeline = make_pipeline(FunctionTransformer(), TreeClassifier())
    grid = [
        {"treeclassifier__learner": [ft.CART()], "treeclassifier__learner__max_depth": [1, 4]},
        {
            "treeclassifier__learner": [ft.Forest(trees=2)],
            "treeclassifier__learner__learner__max_depth": [0],
        },
    ]
    search = GridSearchCV(pipeline, grid, error_score="raise").fit(X, Y)
    assert search.best_estimator_[-1].learner == ft.CART(max_depth=4)
    assert np.argsort(search.cv_results_["mean_test_score"]).tolist() == [2, 0, 1]


def test_options_are_parameters():
    estimator = clone(TreeRegressor(ft.Forest(ft.CART(max_depth=3))))
    assert estimator.get_params()["learner__learner__max_depth"] == 3
    with pytest.raises(ValueError, match="did you mean 'trees'"):
        estimator.set_params(learner__tree=4)
