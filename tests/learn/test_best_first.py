"""The kernel spends a budget of leaves as `unfold` does."""

import numpy as np
import pytest

import functree as ft
from functree.learn import grow
from functree.learn.problem import problem
from functree.learn.rows import all_rows
from functree.learn.steps import one_step
from tests.learn.test_against_oracle import awkward_table


def by_definition(data, learner, max_features=None):
    posed = problem(data, all_rows(data), learner, max_features)

    def step(rows):
        return rows if isinstance(rows, ft.Leaf) else one_step(posed, rows, 1)

    return ft.unfold(step, posed.rows, max_leaves=learner.max_leaves), posed


@pytest.mark.parametrize("leaves", [1, 2, 7, 40, 10_000])
@pytest.mark.parametrize(
    ("learner", "classes", "options"),
    [
        (ft.CART, 2, {}),
        (ft.CART, 0, {"min_samples_leaf": 2}),
        (ft.CART, 0, {"monotone": {"x2": "increasing"}}),
        (ft.CART, 4, {"criterion": "entropy", "max_depth": 6}),
        (ft.ID3, 3, {}),
        (ft.C45, 3, {}),
    ],
)
def test_the_fused_loop_gives_the_definitions_tree(learner, classes, options, leaves):
    random = np.random.default_rng([leaves, classes])
    X, y = awkward_table(random, 300, classes, missing=0.5)
    table = {f"x{j}": X[:, j] for j in range(6)} | {"c": random.choice(list("abcdefg"), 300)}
    data = ft.dataset(table, y, task="classification" if classes else "regression")
    for max_features in (None, 2):
        tree, posed = by_definition(data, learner(max_leaves=leaves, **options), max_features)
        assert grow.unfolded(posed) == tree


def test_equal_gains_open_in_the_order_that_they_came():
    x = np.arange(64.0)
    data = ft.dataset(x[:, None], x * 0.1, task="regression")
    for leaves in (3, 6, 13, 27):
        tree, posed = by_definition(data, ft.CART(max_leaves=leaves))
        assert grow.unfolded(posed) == tree
    assert [leaf.stats.weight for leaf in ft.leaves(tree)] == [2] * 22 + [4] * 5


def test_threads_that_step_in_python_give_the_same_tree(monkeypatch):
    X, y = awkward_table(np.random.default_rng(0), 500, 2, missing=0.2)
    fused = ft.fit(X, y, ft.CART(max_leaves=30), threads=1)
    monkeypatch.setattr(grow, "SMALL_NODE_CELLS", 0)
    monkeypatch.setattr(grow, "_CELLS_A_LEAF", 0)
    assert ft.fit(X, y, ft.CART(max_leaves=30), threads=3) == fused
