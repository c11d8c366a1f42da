"""A hand-built model is checked as a loaded one is. test_saving.py covers the arrays' rules."""

import math

import numpy as np
import pytest

import functree as ft
from functree import Categories, Feature, Leaf, Ranges, Schema, Split, Stats, Threshold, Vote
from tests.exports.samples import FEATURES, mean, vote

SCHEMA = Schema(FEATURES, "y", ("a", "b"))
LEAF = Leaf(vote(1, 0))
X = [Feature("x")]


def split(test, children=(LEAF, LEAF)):
    return Split(test, children, 0, LEAF.stats)


def answering(answer):
    return Leaf(Stats(1, 0, answer))


@pytest.mark.parametrize(
    ("tree", "message"),
    [
        (None, "must be a Leaf or a Split, not NoneType"),
        (split(Threshold(0, 1), [LEAF, "leaf"]), "must be a Leaf or a Split, not str"),
        (split(Threshold(0, 1), [LEAF, Leaf(1.0)]), "tree 0: node 2: .* must be Stats"),
        (split("x <= 1"), "node 0: a split's test cannot be a str"),
        (split(Threshold("length", 1)), "a str in place of a number"),
        (split(Threshold(0, None)), "a NoneType in place of a number"),
        (split(Threshold(0, math.nan)), "the threshold nan is not"),
        (split(Threshold(0, 1), [LEAF] * 3), "2 outcomes but 3 children"),
        (split(Ranges(0, []), [LEAF]), "cannot have 1 children"),
        (split(Ranges(0, [1, 1]), [LEAF] * 3), "1 is repeated"),
        (split(Categories(1, [[0, 1], [1]])), "1 is repeated"),
        (split(Categories(1, [[0], [-1]])), "no category -1"),
        (answering(0.0), "has no class proportions"),
        (answering(Vote([1.0], 0)), "1 proportions for 2 classes"),
        (answering(Vote([1.5, -0.5], 0)), "-0.5 is not a valid proportion"),
        (answering(Vote([math.nan, 1], 1)), "nan is not a valid proportion"),
        (answering(Vote([0.4999, 0.5001], 0)), "label 0 is not a heaviest class"),
        (Leaf(Stats(1, math.nan, LEAF.stats.answer)), "nan is not a valid impurity"),
    ],
)
def test_a_faulty_tree_is_refused(tree, message):
    with pytest.raises(ft.FunctreeError, match=message):
        ft.Model(SCHEMA, [tree])


def test_a_label_may_lose_by_a_rounding_error():
    model = ft.Model(SCHEMA, [answering(Vote([0.5 - 4e-7, 0.5 + 4e-7], 0))])
    assert ft.predict_one(model, [None] * 6) == "a"


@pytest.mark.parametrize(
    ("answer", "message"), [(math.inf, "not a valid answer"), (Vote([], 0), "for 0 classes")]
)
def test_a_regression_leaf_holds_a_finite_number(answer, message):
    with pytest.raises(ft.FunctreeError, match=message):
        ft.Model(Schema(X), [answering(answer)])


@pytest.mark.parametrize(
    ("schema", "message"),
    [
        (["x"], "schema must be a Schema"),
        (Schema([]), "number of features must be 1 or more"),
        (Schema(["x"]), "feature 0: a feature must be a Feature"),
        (Schema([Feature(3)]), "the name must be text, not 3"),
        (Schema([Feature("\ud800")]), "valid Unicode"),
        (Schema([Feature("x", whole=1)]), "whole must be one of"),
        (Schema([Feature("x", "number", ["a"])]), "a number's categories must be empty"),
        (Schema([Feature("x", unit="D")]), "unit and epoch must be None"),
        (Schema([Feature("x", "date", unit="D")]), "epoch must be a date"),
        (Schema([Feature("x", "category", [1, "a"])]), "all str, all bool, all int or all float"),
        (Schema([Feature("x", "category", [1], pooled=["a"])]), "of one type"),
        (Schema([Feature("x", "category", pooled=["a"])]), "beside pooled ones must be 1 or more"),
        (Schema([Feature("x", "category", [math.nan])]), "must be numbers, not nan"),
        (Schema([Feature("x", "category", [2**64])]), "64-bit integers"),
        (Schema([Feature("x", had_missing=0)]), "had_missing must be one of"),
        (Schema([Feature("x", form="hh:mm", suffix=" h")]), "suffix must be a plain number's unit"),
        (Schema([Feature("x", "category", ["a"], form="hh:mm")]), "a category's form must be"),
        (Schema(X, missing="-999"), "missing must be a tuple of texts"),
        (Schema(X, decimals={"x": ","}), "decimals must be pairs"),
        (Schema(X, "y", np.arange(2)), "all str, all bool"),
        (Schema(X, "y", [1, 300], label_type="uint8"), "label_type uint8, not 300"),
        (Schema(X, "y", [0.1], label_type="float32"), "label_type float32, not 0.1"),
        (Schema(X, "y", ["a"], label_type="int64"), "label_type int64, not 'a'"),
    ],
)
def test_a_faulty_schema_is_refused(schema, message):
    with pytest.raises(ft.FunctreeError, match=message):
        ft.Model(schema, [Leaf(mean(0.0))])


@pytest.mark.parametrize(
    ("facts", "message"),
    [
        ({"learner": ft.Recipe("CART", (("criterion", print),))}, "learner: option 'criterion'"),
        ({"learner": ft.Recipe("CART", {"a": 1})}, "options must be a tuple"),
        ({"learner": ft.Recipe("CART", (("a", 1), ("a", 2)))}, "option 'a' is repeated"),
        ({"validation": ft.Validation("folds", math.nan)}, "validation must be"),
        ({"resolution": 2**39 + 1}, "votes .* is more than the limit"),
    ],
)
def test_faulty_facts_are_refused(facts, message):
    with pytest.raises(ft.FunctreeError, match=message):
        ft.Model(SCHEMA, [LEAF], **facts)


def test_shared_subtrees_count_at_their_expanded_size_without_being_expanded():
    tree = LEAF
    for _ in range(200):
        tree = split(Threshold(0, 1), [tree, tree])
    with pytest.raises(ft.FunctreeError, match="nodes is more than the limit"):
        ft.Model(SCHEMA, [tree])
