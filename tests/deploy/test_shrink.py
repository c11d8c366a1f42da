"""`shrink` fits its budget without ruining a model, and says what it cost."""

import re

import numpy as np
import pytest
from hypothesis import given, settings
from sklearn.datasets import load_digits
from sklearn.ensemble import GradientBoostingRegressor

import functree as ft
from functree.deploy.imagined import imagined_rows
from functree.exporters.c.sizes import export_bytes
from functree.prediction.batch import answers
from functree.testing import COMBINES, models
from tests.support import tool


@pytest.fixture(scope="module")
def digits():
    X, y = load_digits(n_class=5, return_X_y=True)
    X = X[:, 18:46]
    return X[::2], y[::2], X[1::2], y[1::2]


@pytest.fixture(scope="module")
def forest(digits):
    return ft.fit(*digits[:2], ft.Forest(trees=15))


@pytest.fixture
def few_imagined_rows(monkeypatch):
    monkeypatch.setattr("functree.deploy.shrink._IMAGINED_ROWS", 2500)


def shrunk(*arguments, **options):
    with pytest.warns(ft.FunctreeNotice) as notices:
        return ft.shrink(*arguments, **options), str(notices[-1].message)


def test_with_rows_a_shrunk_forest_is_no_worse_than_a_shrunk_tree(
    forest, digits, few_imagined_rows
):
    tree, _ = shrunk(ft.fit(*digits[:2], ft.CART()), 100)
    small, _ = shrunk(forest, 100, *digits[:2])
    assert export_bytes(small) <= 100
    assert ft.evaluate(small, *digits[2:]).accuracy >= ft.evaluate(tree, *digits[2:]).accuracy


def test_without_rows_a_shrunk_forest_of_ten_classes_is_no_worse_than_a_shrunk_tree(
    few_imagined_rows,
):
    X, y = load_digits(return_X_y=True)
    learners = ft.CART(), ft.Forest(trees=15)
    small = (shrunk(ft.fit(X[::2], y[::2], learner), 200)[0] for learner in learners)
    of_tree, of_forest = (ft.evaluate(model, X[1::2], y[1::2]).accuracy for model in small)
    assert of_forest >= of_tree


def test_without_rows_a_forest_is_not_ruined(forest, digits, few_imagined_rows):
    small, said = shrunk(forest, 100)
    assert export_bytes(small) <= 100 and ft.evaluate(small, *digits[2:]).accuracy > 0.85
    assert "imagined" in said and len(re.findall(r"\d 100% to \d+%", said)) == 5


def test_it_reports_the_whole_model_and_keeps_a_decision(forest, digits, few_imagined_rows):
    decided = ft.decide(forest, costs={3: 4})
    small, said = shrunk(decided, 120, *digits[:2])
    scores = ft.evaluate(small, *digits[:2])
    assert small.decision == decided.decision and scores.accuracy > 0.9
    assert said.endswith(f"to {scores.accuracy:.1%}")
    assert all(f"to {recall:.0%}" in said for recall in scores.recall.values())


def test_a_boosted_regression_is_relearned_from_its_answers():
    X = np.random.default_rng(0).normal(size=(1200, 3))
    model = ft.from_sklearn(GradientBoostingRegressor(n_estimators=60).fit(X, X.sum(axis=1)))
    small, said = shrunk(model, 128, X)
    assert said.startswith("relearned") and export_bytes(small) <= 128
    assert ft.evaluate(small, X, X.sum(axis=1)).r2 > 0.95


@pytest.mark.parametrize(
    ("options", "how"),
    [({"monotone": {"x0": "increasing"}}, "cut"), ({"class_weight": {"monotone": 2}}, "relearned")],
)
def test_only_the_option_monotone_keeps_a_model_from_being_relearned(options, how):
    X = np.random.default_rng(0).normal(size=(1200, 3))
    y = np.where(X.sum(axis=1) > 0, "monotone", "lively")
    model = ft.fit(X, y, ft.Forest(ft.CART(**options), trees=5))
    assert shrunk(model, 64, X)[1].startswith(how)


def test_a_hand_made_node_stays_or_the_budget_is_refused(forest, digits, few_imagined_rows):
    leaf = max(range(len(forest.nodes[9].kind)), key=lambda node: forest.nodes[9].arity[node] == 0)
    edited = ft.replace(forest, leaf, ft.leaf(forest, 2), tree=9)
    small, _ = shrunk(edited, 300, *digits[:2])
    assert sum(nodes.by_hand.sum() for nodes in small.nodes) == 1
    tree = ft.fit(*digits[:2], ft.CART())
    for node in np.flatnonzero(tree.nodes[0].arity == 0).tolist():
        tree = ft.replace(tree, node, ft.leaf(tree, node % 5))
    with pytest.raises(ft.FunctreeError, match="hand-made"):
        ft.shrink(tree, 10)


@pytest.mark.toolchain
def test_a_table_too_large_for_avr_gcc_gives_a_smaller_model():
    tool((cc := "avr-gcc -mmcu=atmega2560").split()[0])
    random = np.random.default_rng(0)
    model = ft.fit(random.random((30_000, 4)), random.integers(3, size=30_000), ft.CART())
    small, said = shrunk(model, 1500, cc=cc)
    assert "more than the core holds" in said and 1000 < export_bytes(small, cc) <= 1500


@given(models(combines=COMBINES, decisions=True))
def test_rows_can_be_imagined_for_any_model(model):
    matrix = imagined_rows(model, 20, np.random.default_rng(0))
    assert matrix.shape == (20, len(model.schema.features)) and len(answers(model, matrix)) == 20


@pytest.mark.filterwarnings("ignore::functree.FunctreeNotice")
@settings(max_examples=settings().max_examples // 2)
@given(models(combines=COMBINES, decisions=True, min_trees=2, max_trees=4))
def test_any_model_fits_or_is_refused_for_its_hand_made_nodes(model):
    try:
        small = ft.shrink(model, 20)
    except ft.FunctreeError as error:
        assert "hand-made" in str(error)
    else:
        assert export_bytes(small) <= 20 and small.decision == model.decision


def test_scores_far_outside_0_to_1_can_be_relearned_as_two_classes():
    x = np.arange(40.0)[:, None]
    schema = ft.fit(x, x[:, 0] % 2 > 0, ft.CART()).schema
    trees = [ft.fit(x, 2.0**60 * (x[:, 0] % k), ft.CART(), task="regression").tree for k in (2, 3)]
    model = ft.Model(schema, trees, ft.Sum((0.0,), "identity", "float32"))
    assert export_bytes(shrunk(model, 20)[0]) <= 20
