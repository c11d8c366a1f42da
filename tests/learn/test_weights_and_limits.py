"""What the `min_samples_*` limits count, and what class weights leave alone."""

import numpy as np
import pytest
from sklearn.ensemble import AdaBoostClassifier

import functree as ft
from functree.sklearn import TreeClassifier
from tests.learn import oracle

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(400, 4))
Y = (X[:, 0] * X[:, 1] + X[:, 2] + 0.3 * RANDOM.normal(size=400) > 0.8).astype(int)
LEARNERS = [ft.CART, ft.ID3, ft.C45]


@pytest.mark.parametrize("learner", LEARNERS)
@pytest.mark.parametrize("limit", [{"min_samples_leaf": 5}, {"min_samples_split": 30}], ids=repr)
@pytest.mark.parametrize("total", [1, 1e-9, 100])
def test_small_equal_weights_give_the_unweighted_tree(learner, limit, total):
    weighted = ft.fit(X, Y, learner(**limit), weights=np.full(400, total / 400))
    assert weighted.tree == ft.fit(X, Y, learner(**limit)).tree
    assert weighted.leaf_count > 3


def test_boosting_works_over_a_leaf_limit():
    tree = TreeClassifier(ft.CART(max_depth=2, min_samples_leaf=5))
    assert AdaBoostClassifier(tree, n_estimators=30, random_state=0).fit(X, Y).score(X, Y) > 0.93


@pytest.mark.parametrize("learner", LEARNERS)
@pytest.mark.parametrize("name", ["min_samples_leaf", "min_samples_split"])
@pytest.mark.parametrize("class_weight", [None, {1: 7}])
def test_a_limit_under_one_is_a_fraction_of_the_weight(learner, name, class_weight):
    weights = np.arange(400) % 3 + 1
    by_fraction, by_count, free = (
        ft.fit(X, Y, learner(**{name: m}, class_weight=class_weight, prune=None), weights=weights)
        for m in (0.05, 0.05 * weights.sum(), 0)
    )
    assert by_fraction.tree == by_count.tree != free.tree


@pytest.mark.parametrize(
    "learner",
    [
        ft.CART(class_weight="balanced", max_leaves=20),
        ft.CART(class_weight={1: 9.3}, prune="error-based"),
        ft.CART(class_weight={0: 0.01}, monotone={"x2": "increasing"}),
        ft.ID3(class_weight={1: 3}),
        ft.C45(class_weight={1: 10 / 3}),
    ],
    ids=repr,
)
def test_rows_are_rows_under_class_weights(learner):
    model = ft.fit(X, Y, learner)
    for node, rows, _ in oracle.nodes_with_rows(ft.dataset(X, Y), model.tree):
        assert (node.stats.weight if node.stats.rows is None else node.stats.rows) == len(rows)


@pytest.mark.parametrize(
    ("classes", "absent"),
    [
        ((0, 1), 2),
        (("cat", "dog"), "rare"),
        (("acc", "good"), "vgood"),
        (("other", "type 1"), "type 2"),
        (("other", "classa"), "classb"),
        (("AA", "B"), "AAA"),
        (("hypothyroid", "negative"), "hyperthyroid"),
    ],
)
def test_a_weight_for_a_class_that_the_rows_lack_does_nothing(classes, absent):
    y = np.array(classes)[Y]
    with pytest.warns(ft.FunctreeNotice, match="no row has the class"):
        model = ft.fit(X, y, ft.CART(class_weight={absent: 5}))
    assert model.tree == ft.fit(X, y, ft.CART()).tree
    every = dict.fromkeys((*classes, absent), 2)
    assert TreeClassifier(ft.CART(class_weight=every)).fit(X, y).score(X, y) == 1


@pytest.mark.parametrize("label", ["Fraud", "fraud ", "fruad", "frad", "fraudd"])
def test_a_misspelt_class_is_refused(label):
    with pytest.raises(ft.FunctreeError, match="not a class: did you mean 'fraud'"):
        ft.fit(X, np.array(["fine", "fraud"])[Y], ft.CART(class_weight={label: 5}))
