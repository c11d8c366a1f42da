"""Searching for the best whole tree of a size."""

import itertools

import numpy as np
import pandas as pd
import pytest
from attrs import evolve
from hypothesis import given, settings
from hypothesis import strategies as st

import functree as ft
from functree import testing
from functree.learn import lookahead
from functree.learn.lookahead_leaves import best_leaves


def loss(model, X, y, weights=1.0):
    answers, y = ft.predict(model, X), np.array(y)
    return (weights * (answers != y if model.schema.classes else (answers - y) ** 2)).sum()


def hidden_parity(rows=400):
    """Parity of a number and a category, beside a decoy that gains more at once."""
    random = np.random.default_rng(0)
    x, colour = random.random(rows), random.choice(list("rgb"), rows)
    x[::10] = np.nan
    y = ~(x <= 0.4) ^ (colour == "g")
    return pd.DataFrame({"decoy": y + random.normal(0, 1, rows), "x": x, "colour": colour}), y * 1


@pytest.mark.parametrize("task", ["classification", "regression"])
@pytest.mark.parametrize("size", [{"max_depth": 2}, {"max_leaves": 4}], ids=str)
def test_it_finds_what_greed_misses(size, task):
    X, y = hidden_parity()
    assert loss(ft.fit(X, y, ft.CART(**size), task=task), X, y) > 10
    model = ft.fit(X, y, ft.CART(lookahead=True, **size), task=task)
    assert (loss(model, X, y), model.leaf_count) == (0, 4)


@settings(max_examples=15)
@given(st.data())
def test_it_keeps_the_limits_and_never_loses_more_than_greed(data):
    table = data.draw(testing.tables(weights="whole", max_rows=30))
    weights, size = np.array(table.weights), data.draw(st.integers(1, 5))
    learner = ft.CART(
        **data.draw(st.sampled_from([{"max_depth": size % 4}, {"max_leaves": size}])),
        min_samples_leaf=data.draw(st.sampled_from([0, 3])),
    )
    if table.task == "classification" and data.draw(st.booleans()):
        learner = evolve(learner, class_weight={table.y[0]: 4})
        weights = weights * [4 if label == table.y[0] else 1 for label in table.y]
    greedy, model = table.fit(learner), table.fit(evolve(learner, lookahead=True))
    stump = table.fit(evolve(learner, max_depth=0))
    ours, theirs, most = (loss(one, table.X, table.y, weights) for one in (model, greedy, stump))
    assert ours <= theirs + 1e-8 * most
    assert model.leaf_count <= (learner.max_leaves or 2**learner.max_depth)
    assert ft.Model(model.schema, model.trees).tree.stats == greedy.tree.stats
    reached = np.bincount(ft.locate(model, table.X)[:, 0], weights, 2 * model.leaf_count - 1)
    for node, weight in zip(ft.walk(model.tree), reached, strict=True):
        if isinstance(node, ft.Leaf):
            assert node.stats.weight == pytest.approx(weight)
            assert weight >= learner.min_samples_leaf or model.leaf_count == 1


def test_at_depth_two_it_matches_a_search_of_every_tree():
    random = np.random.default_rng(3)
    X, y = random.integers(4, size=(60, 3)), random.integers(3, size=60)
    sides = [X[:, feature] > cut for feature, cut in itertools.product(range(3), range(3))]

    def least(rows, depth):
        if not depth:
            return rows.sum() - np.bincount(y[rows], minlength=1).max()
        return min(least(rows & side, depth - 1) + least(rows & ~side, depth - 1) for side in sides)

    assert loss(ft.fit(X, y, ft.CART(max_depth=2, lookahead=True)), X, y) == least(y >= 0, 2)


def test_threads_and_samples_leave_it_deterministic(monkeypatch):
    monkeypatch.setattr(lookahead, "_THREADED_CELLS", 0)
    monkeypatch.setattr(lookahead, "SAMPLE_ROWS", 200)
    X, y = hidden_parity()
    learner, y = ft.CART(max_leaves=5, lookahead=True), y + X["decoy"]
    assert ft.fit(X, y, learner, threads=1) == ft.fit(X, y, learner, threads=3)


@pytest.mark.parametrize("task", ["classification", "regression"])
def test_it_stays_monotone(task):
    X, y = hidden_parity()
    learner = ft.CART(max_depth=3, monotone={"x": "increasing", "decoy": "decreasing"})
    greedy, model = (ft.fit(X, y, evolve(learner, lookahead=on), task=task) for on in (False, True))
    assert ft.is_monotone(model, "x", "increasing")
    assert ft.is_monotone(model, "decoy", "decreasing")
    assert loss(model, X, y) <= loss(greedy, X, y)


def test_leaves_go_where_they_save_most():
    arity, losses = np.array([2, 2, 0, 0, 2, 0, 0], np.int32), np.array([9.0, 4, 1, 2, 5, 1, 1])
    found, given = best_leaves(arity, losses, 3)
    assert (found, given.tolist()) == (6, [3, 1, 0, 0, 2, 1, 1])


def test_it_needs_a_size():
    with pytest.raises(ft.FunctreeError, match="max_depth= or max_leaves="):
        ft.fit(*hidden_parity(), ft.CART(lookahead=True))
