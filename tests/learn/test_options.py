"""Custom criteria, class weights, and the messages for options that make no sense."""

import numpy as np
import pytest

import functree as ft
from functree.arrays import flat

X, Y = np.arange(8.0)[:, None], [0, 0, 0, 0, 0, 1, 0, 1]
EMPHASIS = 1.0


def costly_misses(weights):
    return min(weights[0], EMPHASIS * weights[1]) / weights.sum()


def test_a_custom_criterion_sees_the_classes_in_order_and_todays_globals(monkeypatch):
    learner = ft.CART(criterion=costly_misses, max_depth=1)
    assert ft.fit(X, Y, learner).tree.stats.impurity == 2 / 8
    monkeypatch.setitem(globals(), "EMPHASIS", 2.0)
    model = ft.fit(X, Y, learner)
    assert (model.tree.stats.impurity, model.tree.test) == (4 / 8, ft.Threshold(0, 4.5))
    assert str(model.learner) == "CART(max_depth=1, criterion='costly_misses')"


def test_a_criterion_that_fails_is_named():
    with pytest.raises(ft.FunctreeError, match="could not be compiled"):
        ft.fit(X, Y, ft.CART(criterion=lambda w: len(vars(np))))
    with pytest.raises(ft.FunctreeError, match="no finite number"):
        ft.fit(X, Y, ft.CART(criterion=lambda w: w[0] / w[1]))


@pytest.mark.parametrize("learner", [ft.CART, ft.ID3])
def test_class_weights_act_as_row_weights(learner):
    by_row = ft.fit(
        X, Y, learner(bins=8) if learner is ft.ID3 else learner(), weights=np.where(Y, 3, 1)
    )
    options = {"bins": 8} if learner is ft.ID3 else {}
    by_class = ft.fit(X, Y, learner(class_weight={1: 3}, **options)).nodes[0]
    assert flat.equal(by_class._replace(rows=by_class.weight), by_row.nodes[0])
    balanced = ft.fit(X, Y, learner(class_weight="balanced")).tree.stats
    assert (balanced.weight, *balanced.answer.proportions) == pytest.approx((8, 0.5, 0.5))


def test_class_weights_do_not_count_towards_the_limits():
    learner = ft.CART(class_weight={1: 100}, min_samples_leaf=2)
    assert ft.fit(X[:4], [0, 0, 0, 1], learner).tree.test == ft.Threshold(0, 1.5)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: ft.CART(max_depth=-1), "max_depth must be a whole number of 0 or more, not -1"),
        (lambda: ft.CART(criterion="ginni"), "criterion must be 'gini'"),
        (lambda: ft.CART(min_gain=np.nan), "min_gain"),
        (lambda: ft.CART(prune=0.1), "prune must be"),
        (lambda: ft.C45(confidence=0.9), "confidence"),
        (lambda: ft.ID3(bins=1), "bins"),
        (lambda: ft.Forest(ft.Auto()), "learner must be"),
        (lambda: ft.Forest(max_features=0), "max_features"),
        (lambda: ft.fit(X, Y, ft.CART), "learner must be"),
        (lambda: ft.fit(X, Y, ft.Forest(max_features=2)), "only 1 features"),
        (lambda: ft.fit(X, Y, ft.C45(), task="regression"), "C45 is for classification"),
        (lambda: ft.fit(X, Y, ft.CART(criterion="gini"), task="regression"), "cannot be used for"),
        (lambda: ft.fit(X, Y, ft.CART(prune="error-based"), task="regression"), "for classif"),
        (lambda: ft.fit(X, Y, ft.CART(class_weight={"1": 1})), "'1', which is not a class"),
        (lambda: ft.fit(X, Y, threads=0), "threads"),
        (lambda: ft.fit(X, Y, precision="half"), "precision"),
    ],
)
def test_a_bad_option_is_named(make, message):
    with pytest.raises(ft.FunctreeError, match=message):
        make()


def test_a_criterion_settles_the_task():
    codes = np.arange(52) % 26
    assert ft.fit(codes[:, None], codes, ft.C45()).schema.task == "classification"
    assert ft.fit(X, Y, ft.CART(criterion="squared_error")).schema.task == "regression"
