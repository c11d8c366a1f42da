"""Batch and single-row prediction against the definition in specs/prediction.md."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import functree as ft
from functree import testing
from functree.arrays import flat, packing
from functree.prediction.bounds import upper_bounds
from functree.prediction.sweep_plan import sweep_plan
from functree.prediction.totals import paths_of
from tests.prediction.definition import defined_finish, defined_labels, defined_scores, leaf_numbers


@settings(max_examples=12 * settings().max_examples)
@given(st.data())
def test_every_way_to_predict_follows_the_definition(data):
    model = data.draw(testing.models(combines=testing.COMBINES, decisions=True))
    rows = data.draw(st.lists(testing.rows(model), min_size=1, max_size=12))
    scores = [defined_scores(model, row) for row in rows]
    finished = np.array([defined_finish(model, line) for line in scores])
    answers = ft.predict(model, rows).tolist()
    assert ft.predict_scores(model, rows).reshape(len(rows), -1).tolist() == scores
    assert ft.locate(model, rows).tolist() == [leaf_numbers(model, row) for row in rows]
    assert [ft.predict_one(model, row) for row in rows] == answers
    found = ft.predict_proba(model, rows) if model.schema.classes else np.c_[answers]
    if isinstance(model.combine, ft.Sum) and model.combine.link != "identity":
        np.testing.assert_allclose(found, finished, rtol=1e-13, atol=1e-15)
    else:
        assert found.tolist() == finished.tolist()
    for row, answer, *line in zip(rows, answers, scores, found, strict=True):
        if model.schema.classes:
            assert answer in defined_labels(model, row, *line)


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
    nodes = packing.flatten(leaf, 4)
    assert flat.vote_shares(nodes.share_count, nodes.share, 1024).tolist() == [342, 341, 341]


@pytest.mark.parametrize("arithmetic", ["float32", "float64"])
def test_sweeping_adds_each_outputs_trees_in_their_order(arithmetic):
    random = np.random.default_rng(0)

    def stump(output):
        amounts = (
            np.eye(3)[output]
            * random.normal(size=(2, 1)).astype(arithmetic)
            * 2.0 ** random.integers(40)
        )
        leaves = [ft.Leaf(ft.Stats(1, 0, ft.Scores(line))) for line in amounts.tolist()]
        return ft.Split(ft.Threshold(0, random.integers(99) / 128), leaves, 0, leaves[0].stats)

    schema, X = ft.Schema([ft.Feature("x")], "y", "abc"), random.random((1100, 1))
    trees = map(stump, random.integers(3, size=50))
    model = ft.Model(schema, trees, ft.Sum((0.5, 1, 2), "softmax", arithmetic))
    assert len(sweep_plan(model, paths_of(model)).amounts)
    assert np.array_equal(ft.predict_scores(model, X), unswept(model, X))


def unswept(model, rows):
    pieces = [rows[start : start + 500] for start in range(0, len(rows), 500)]
    return np.concatenate([ft.predict_scores(model, piece) for piece in pieces])


@settings(max_examples=8 * settings().max_examples)
@given(st.data(), st.sampled_from([256, 3]))
def test_the_kernels_for_many_rows_and_for_one_follow_the_definition(monkeypatch, data, exits):
    model = data.draw(testing.models(combines=testing.COMBINES, decisions=True, min_trees=2))
    rows = data.draw(st.lists(testing.rows(model), min_size=1, max_size=12))
    answers = [ft.predict_one(model, row) for row in rows]
    with monkeypatch.context() as patch:
        patch.setattr("functree.prediction.totals._SWEPT_TREES", 1)
        patch.setattr("functree.prediction.totals._SWEPT_ROWS", 1)
        patch.setattr("functree.prediction.sweep_plan.EXITS", exits)
        patch.setattr("functree.prediction.sweep_plan._is_quicker", lambda *_: True)
        scores = ft.predict_scores(model, rows).reshape(len(rows), -1)
    assert scores.tolist() == [defined_scores(model, row) for row in rows]
    assert [ft.predict_one(model, row) for row in rows * 22][-len(rows) :] == answers


@pytest.mark.parametrize("classes", [0, 2, 7])
@pytest.mark.parametrize("depth", [5, None])
def test_sweeping_a_large_forest_gives_what_descending_it_does(classes, depth, monkeypatch):
    monkeypatch.setattr("functree.prediction.totals._SWEPT_LEAVES", 10_000)
    random = np.random.default_rng(classes)
    X = np.c_[random.normal(size=(6000, 2)), random.integers(0, 40, (6000, 2))]
    y = X[:, 0] * X[:, 1] + X[:, 2] % 3 + random.normal(size=6000)
    X[random.random(X.shape) < 0.1] = np.nan
    targets = y.astype(int) % classes if classes else y
    forest = ft.Forest(ft.CART(max_depth=depth), trees=20)
    model = ft.fit(X[:3000], targets[:3000], forest, categorical=[2])
    assert sweep_plan(model, paths_of(model)) is not None
    assert np.array_equal(ft.predict_scores(model, X, threads=2), unswept(model, X))
