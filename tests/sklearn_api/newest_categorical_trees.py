"""Trees that split on categories need scikit-learn 1.10, so this file runs only when named."""

import pytest
from sklearn import ensemble, tree

import functree as ft
from tests.importers.samples import assert_as_sklearn, frame, probes, strangers, target


@pytest.mark.parametrize("gaps", [False, True])
@pytest.mark.parametrize(
    ("estimator", "classes"),
    [
        (tree.DecisionTreeClassifier(), 2),
        (tree.DecisionTreeRegressor(max_leaf_nodes=20), 0),
        (tree.ExtraTreeClassifier(), 3),
        (ensemble.RandomForestClassifier(5), 2),
        (ensemble.ExtraTreesRegressor(5), 0),
    ],
    ids=lambda x: type(x).__name__,
)
def test_categories_missing_and_unseen(estimator, classes, gaps):
    table, signal = frame(3, gaps=gaps)
    estimator.set_params(categorical_features=["colour", "grade"], random_state=0)
    model = ft.from_sklearn(estimator.fit(table, target(signal, classes)))
    assert model.schema.features[5].categories == (10, 20, 30, 70)
    assert_as_sklearn(model, estimator, strangers(probes(model, table)))


def test_many_codes_in_an_array():
    table, signal = frame(3, rows=2000)
    X = table[["level", "price"]].assign(price=table["price"] // 100 % 200).to_numpy()
    for kind in (tree.DecisionTreeRegressor, tree.ExtraTreeRegressor):
        estimator = kind(categorical_features=[1], max_depth=6, random_state=0).fit(X, signal)
        assert_as_sklearn(ft.from_sklearn(estimator), estimator, X)
