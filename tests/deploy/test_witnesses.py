"""Witness rows reach every leaf, and expose the smallest changes to a tree."""

import math

import numpy as np
from attrs import evolve
from hypothesis import given

import functree as ft
from functree.analysis.spans import beside
from functree.analysis.witnesses import witnesses
from functree.prediction.batch import answers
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
