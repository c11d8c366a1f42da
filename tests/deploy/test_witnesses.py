"""Witness rows reach every leaf, and expose the smallest changes to a tree."""

import math

import numpy as np
from attrs import evolve
from hypothesis import given

import functree as ft
from functree.analysis.spans import beside
from functree.analysis.witnesses import interior_rows, reachable_leaves, witnesses
from functree.prediction.batch import answers, leaf_numbers
from functree.testing import models
from tests.exports.samples import chain

# No dates: `equivalent` leaves out the fractions of a unit that witnesses also try.
trees = models(max_trees=1, max_depth=3, kinds=["number", "category"], awkward_names=False)


@given(trees)
def test_every_leaf_s_region_holds_a_witness_of_the_model_s_precision(model):
    matrix = witnesses(model)
    np.testing.assert_array_equal(matrix.astype(model.schema.precision), matrix)
    for region, _ in ft.regions(model):
        spans = region.spans.items()
        assert any(all(row[feature] in span for feature, span in spans) for row in matrix.tolist())


def slips(tree, precision):
    """The tree with one threshold or cut moved by the least amount, or one default changed."""
    if isinstance(tree, ft.Leaf):
        return
    if not isinstance(tree.test, ft.Missing):
        yield from (evolve(tree, default=child) for child in range(len(tree.children)))
    for toward in (-math.inf, math.inf):
        match tree.test:
            case ft.Threshold(feature, value):
                yield evolve(tree, test=ft.Threshold(feature, beside(value, toward, precision)))
            case ft.Ranges(feature, cuts):
                for i, cut in enumerate(cuts):
                    if (moved := beside(cut, toward, precision)) not in cuts:
                        test = ft.Ranges(feature, [*cuts[:i], moved, *cuts[i + 1 :]])
                        yield evolve(tree, test=test)
    for i, child in enumerate(tree.children):
        for slip in slips(child, precision):
            yield evolve(tree, children=[*tree.children[:i], slip, *tree.children[i + 1 :]])


@given(trees)
def test_a_slip_that_changes_any_answer_changes_a_witness_s(model):
    matrix = witnesses(model)
    for slip in slips(model.tree, model.schema.precision):
        other = evolve(model, trees=[slip])
        alike = np.array_equal(answers(model, matrix), answers(other, matrix))
        assert alike == bool(ft.equivalent(model, other))


def test_the_rows_are_few():
    assert len(witnesses(chain(300))) < 4 * 300


def grown_forest(trees):
    random = np.random.default_rng(0)
    X = random.normal(size=(60, 12))
    return ft.fit(X, X[:, :4].sum(axis=1), ft.Forest(ft.CART(max_depth=3), trees=trees), threads=1)


def test_rows_shared_by_a_forest_s_trees_still_show_each_slip(monkeypatch):
    monkeypatch.setattr("functree.analysis.witnesses._TREES_A_GROUP", 4)
    monkeypatch.setattr("functree.analysis.witnesses._NODES_A_GROUP", 1)
    model = grown_forest(8)
    matrix, trees = witnesses(model), list(model.trees)
    assert len(matrix) < 2 * model.leaf_count
    for index in (1, 7):
        for slip in slips(trees[index], "float32"):
            other = evolve(model, trees=[*trees[:index], slip, *trees[index + 1 :]])
            alike = np.array_equal(answers(model, matrix), answers(other, matrix))
            assert alike == (slip == trees[index] or bool(equivalent_trees(model, index, slip)))


def equivalent_trees(model, index, tree):
    return ft.equivalent(*(evolve(model, trees=[own]) for own in (model.trees[index], tree)))


def test_a_limit_on_the_rows_spreads_them_over_the_trees():
    model = grown_forest(30)
    matrix = witnesses(model, most=20)
    assert len(matrix) == 20
    touched = [np.isin(n.threshold[n.arity > 0], matrix).any() for n in model.nodes]
    assert sum(touched) > 20


@given(trees)
def test_interior_rows_visit_every_leaf(model):
    rows = interior_rows(model, 4 * model.leaf_count)
    assert np.unique(leaf_numbers(model, rows)).tolist() == reachable_leaves(model).tolist()
    assert len(reachable_leaves(model)) == len(ft.regions(model))
