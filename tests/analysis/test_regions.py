import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

import functree as ft
from functree.analysis.regions import reachable
from functree.analysis.spans import CodeSet, Interval
from functree.testing import models, rows
from tests.analysis.by_hand import chain, classifier, leaf_of, split


@given(models(max_trees=1), st.data())
def test_leaf_regions_partition_the_input_space(model, data):
    """Every row is in exactly one region: that of the leaf it reaches."""
    regions = ft.regions(model)
    for _ in range(8):
        row = data.draw(rows(model))
        (leaf,) = [leaf for region, leaf in regions if row in region]
        assert leaf is leaf_of(model, row)


@given(models(max_trees=1))
def test_no_region_is_empty(model):
    for region, leaf in ft.regions(model):
        assert region.example() in region
        assert leaf_of(model, region.example()) is leaf


@given(models(max_trees=1))
def test_places_index_the_flat_nodes(model):
    nodes = list(ft.walk(model.tree))
    for node, place, _ in reachable(model.tree, ft.Region(model.schema)):
        assert nodes[place] is node


def test_a_branch_that_no_row_takes_has_no_region():
    model = classifier(split(ft.Threshold(0, 1), split(ft.Threshold(0, 2), 0, 1), 2))
    assert [leaf.stats.answer.label for _, leaf in ft.regions(model)] == [0, 2]


def test_nothing_is_above_infinity_but_infinity_is_above_the_rest():
    model = classifier(split(ft.Threshold(0, math.inf), split(ft.Threshold(0, -math.inf), 0, 1), 2))
    assert [region.span(0) for region, _ in ft.regions(model)] == [
        Interval(None, -math.inf, True),
        Interval(-math.inf, math.inf, False),
    ]


def test_a_code_in_no_group_takes_the_default():
    colour = ft.Feature("colour", "category", ["blue", "green", "red"])
    model = classifier(split(ft.Categories(0, [[0], [2]]), 0, 1, default=1), colour)
    assert [region.span(0) for region, _ in ft.regions(model)] == [
        CodeSet(frozenset({0}), False),
        CodeSet(frozenset({1, 2}), True),
    ]


@pytest.mark.parametrize(
    ("span", "example"),
    [
        (Interval(17.5), 18),
        (Interval(None, 17.5), 17),
        (Interval(0.25, 0.75), 0.5),
        (Interval(), 0),
    ],
)
def test_examples_are_plain_numbers(span, example):
    assert span.example("float32") == example


def test_a_deep_chain_has_a_region_for_each_leaf():
    assert [region.point() for region, _ in ft.regions(chain(5000))] == [[x] for x in range(5000)]
