"""Batch and single-row prediction against the definition in specs/prediction.md."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import functree as ft
from functree import flat, packing, testing
from functree.data.inputs import input_row
from functree.predict.bounds import upper_bounds
from functree.tree import branch


def defined_answer(model, row):
    """The label or value and the probabilities, worked out as the spec words them."""
    with np.errstate(over="ignore"):
        x = np.array(input_row(model.schema, row)).astype(model.schema.precision).tolist()
    reached = []
    for node in model.trees:
        while isinstance(node, ft.Split):
            node = node.children[branch(node, x[node.test.feature])]
        reached.append(node.stats.answer)
    if not model.schema.classes:
        return sum(reached[1:], reached[0]) / len(reached), None
    if len(reached) == 1:
        return model.schema.classes[reached[0].label], list(reached[0].proportions)
    totals = np.sum([whole_votes(vote.proportions, model.resolution) for vote in reached], axis=0)
    return model.schema.classes[totals.argmax()], list(totals / totals.sum())


def whole_votes(proportions, resolution):
    votes = [int(share * resolution) for share in proportions]
    by_remainder = sorted(range(len(votes)), key=lambda k: votes[k] - proportions[k] * resolution)
    for label in by_remainder[: resolution - sum(votes)]:
        votes[label] += 1
    return votes


@settings(max_examples=4 * settings().max_examples)
@given(st.data())
def test_every_way_to_predict_follows_the_definition(data):
    model = data.draw(testing.models())
    rows = data.draw(st.lists(testing.rows(model), min_size=1, max_size=12))
    answers, probabilities = zip(*(defined_answer(model, row) for row in rows), strict=True)
    assert ft.predict(model, rows).tolist() == list(answers)
    assert [ft.predict_one(model, row) for row in rows] == list(answers)
    if model.schema.classes:
        assert ft.predict_proba(model, rows).tolist() == list(probabilities)


@given(st.floats(width=32, allow_nan=False))
def test_a_bound_is_the_last_float64_that_rounds_to_its_threshold(threshold):
    (bound,) = upper_bounds(np.array([threshold]), "float32")
    with np.errstate(over="ignore"):
        assert np.float32(bound) == threshold
        assert threshold == np.inf or np.float32(np.nextafter(bound, np.inf)) > threshold


def mean_leaf(mean, weight=1.0):
    return ft.Leaf(ft.Stats(weight, 0.0, mean))


def test_a_few_codes_among_thousands_are_found():
    feature = ft.Feature("c", "category", range(5000))
    test = ft.Categories(0, [[3, 4999], [4, 2500], []])
    split = ft.Split(test, [mean_leaf(float(i)) for i in range(3)], 2, ft.Stats(3, 1, 1.0))
    model = ft.Model(ft.Schema([feature]), [split])
    rows = [[code] for code in (0, 3, 4, 5, 2500, 4998, 4999, 7777, None)]
    assert ft.predict(model, rows).tolist() == [2, 0, 1, 2, 1, 2, 0, 2, 2]


def test_blending_weighs_the_branches_of_a_missing_value():
    split = ft.Split(
        ft.Threshold(0, 0.5), [mean_leaf(0.0, 3), mean_leaf(8.0)], 0, ft.Stats(4, 12, 2.0)
    )
    model = ft.Model(ft.Schema([ft.Feature("x")]), [split])
    rows = [[0.0], [1.0], [np.nan]]
    assert ft.predict(model, rows).tolist() == [0, 8, 0]
    assert ft.predict(model, rows, missing="blend").tolist() == [0, 8, 2]
    with pytest.raises(ft.FunctreeError, match="'default' or 'blend'"):
        ft.predict(model, rows, missing="skip")
    with pytest.raises(ft.FunctreeError, match="no class probabilities"):
        ft.predict_proba(model, rows)


def test_layout_type_and_threads_do_not_change_the_answers():
    X = np.random.default_rng(0).normal(size=(70_000, 4)).astype(np.float32)
    model = ft.fit(X[:2000], X[:2000, 0] * X[:2000, 1], ft.CART())
    expected = ft.predict(model, X, threads=1)
    for same in (np.asfortranarray(X), X.astype(np.float64), np.repeat(X, 2, axis=1)[:, ::2]):
        assert np.array_equal(ft.predict(model, same, threads=2), expected)
    assert ft.predict(model, X[:0]).shape == (0,)


def test_votes_add_up_to_the_resolution():
    leaf = ft.Leaf(ft.Stats(3, 0, ft.Vote([1 / 3, 0, 1 / 3, 1 / 3], 0)))
    assert flat.vote_shares(packing.flatten(leaf, 4), 1024).tolist() == [342, 341, 341]
