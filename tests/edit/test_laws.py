"""The laws of editing in specs/laws.md."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import functree as ft
from functree import testing
from functree.edit.quantizing import quantization

MODELS = testing.models(combines=testing.COMBINES, decisions=True)
often = settings(max_examples=3 * settings().max_examples)


def places(model):
    sizes = [len(nodes.kind) for nodes in model.nodes]
    return st.sampled_from([(n, tree) for tree, size in enumerate(sizes) for n in range(size)])


def some_rows(data, model):
    return data.draw(st.lists(testing.rows(model), min_size=1, max_size=12))


def everything(model, rows):
    return list(zip(ft.predict(model, rows), ft.predict_scores(model, rows).tolist(), strict=True))


@given(MODELS, st.data())
def test_replacing_a_subtree_with_itself_changes_nothing(model, data):
    node, tree = data.draw(places(model))
    assert ft.subtree(model, node, tree) == list(ft.walk(model.trees[tree]))[node]
    assert ft.replace(model, node, ft.subtree(model, node, tree), tree) is model


@often
@given(MODELS, st.data())
def test_a_replacement_changes_only_the_rows_that_reach_it(model, data):
    (node, tree), rows = data.draw(places(model)), some_rows(data, model)
    old = ft.subtree(model, node, tree)
    new = data.draw(st.sampled_from([x for t in model.trees for x in ft.leaves(t)]))
    edited, reached = ft.replace(model, node, new, tree), ft.locate(model, rows)[:, tree]
    inside = (node <= reached) & (reached < node + len(list(ft.walk(old))))
    assert ft.subtree(edited, node, tree) == new
    assert (ft.locate(edited, rows)[inside, tree] == node).all()
    for within, *answers in zip(
        inside, *(everything(m, rows) for m in (model, edited)), strict=True
    ):
        assert within or answers[0] == answers[1]
    assert sum(a is not b for a, b in zip(edited.trees, model.trees, strict=True)) <= 1


@often
@given(
    testing.tables() | testing.tables(weights="fractional"),
    st.sampled_from([None, 1, 2]),
    st.data(),
)
def test_refitting_a_cart_tree_on_its_training_rows_gives_it_back(table, depth, data):
    X, y, task, weights = table.X, table.y, table.task, table.weights
    options = {}
    if task == "classification":
        criterion = data.draw(st.sampled_from(["gini", "entropy"]))
        options = {
            "criterion": criterion,
            "class_weight": data.draw(st.none() | st.just("balanced")),
        }
    model = ft.fit(X, y, ft.CART(max_depth=depth, **options), task=task, weights=weights)
    assert ft.refit(model, X, y, weights=weights) == model


@often
@given(MODELS, st.data())
def test_refitting_counts_the_rows_that_reach_each_node(model, data):
    rows = some_rows(data, model)
    target = st.sampled_from(model.schema.classes or (0.1, -3.0, 1e9))
    y = [data.draw(target) for _ in rows]
    found, reached = ft.refit(model, rows, y), ft.locate(model, rows)
    assert ft.Model(found.schema, found.trees, found.combine, found.decision).leaf_count
    assert np.array_equal(ft.locate(found, rows), reached)
    if isinstance(model.combine, ft.Sum):
        assert everything(found, rows) == everything(model, rows)
    for number, node in enumerate(ft.walk(found.trees[0])):
        span = range(number, number + len(list(ft.walk(node))))
        own = [target for target, leaf in zip(y, reached[:, 0], strict=True) if leaf in span]
        assert node.stats.weight == len(own)
        if own and not isinstance(model.combine, ft.Sum):
            due = [own.count(c) / len(own) for c in model.schema.classes] or np.mean(own)
            answer = node.stats.answer
            assert getattr(answer, "proportions", answer) == pytest.approx(due, abs=1e-6)


@often
@given(MODELS, st.data())
def test_simplifying_changes_no_answer(model, data):
    rows = some_rows(data, model)
    assert ft.predict(ft.simplify(model), rows).tolist() == ft.predict(model, rows).tolist()


@often
@given(MODELS, st.sampled_from([2, 5, 8, 16, 32]), st.data())
def test_quantizing_moves_no_score_beyond_its_bound(model, bits, data):
    rows, found = some_rows(data, model), quantization(model, bits)
    small = ft.Model(model.schema, found.model.trees, found.model.combine, found.model.decision)
    moved = ft.predict_scores(small, rows) - ft.predict_scores(model, rows)
    assert abs(moved).max() <= found.bound
    if isinstance(small.combine, ft.Sum):
        answers = [leaf.stats.answer for tree in small.trees for leaf in ft.leaves(tree)]
        assert np.ptp([getattr(answer, "amounts", answer) for answer in answers]) < 2**bits
        assert small.combine.arithmetic == "whole"
