"""The datatype and its recursions."""

import copy
import pickle
from concurrent.futures import ThreadPoolExecutor

import attrs
import numpy as np
import pytest
from hypothesis import given

import functree as ft
from functree import testing
from functree import tree as datatype
from functree.arrays import flat


def rebuilt(tree):
    return ft.fold(
        tree, lambda leaf: leaf, lambda s, below: ft.Split(s.test, below, s.default, s.stats)
    )


def opened(node):
    if isinstance(node, ft.Leaf):
        return node
    return ft.Fork(node.test, node.children, node.default, node.stats)


@given(testing.models())
def test_folding_and_unfolding_with_the_constructors_change_nothing(model):
    for tree in model.trees:
        with ThreadPoolExecutor(2) as pool:
            assert (
                rebuilt(tree)
                == ft.unfold(opened, tree)
                == ft.unfold(opened, tree, pool=pool)
                == tree
            )
        assert ft.leaves(tree) == ft.fold(
            tree, lambda leaf: (leaf,), lambda _, below: sum(below, ())
        )


@given(testing.models())
def test_copies_are_equal_and_hash_alike(model):
    packed = pickle.loads(pickle.dumps(model))
    for same in (
        packed,
        copy.deepcopy(model),
        ft.Model(
            packed.schema,
            map(rebuilt, packed.trees),
            resolution=model.resolution,
            learner=model.learner,
            validation=model.validation,
        ),
    ):
        assert (same, same.trees, hash(same), hash(same.trees)) == (
            model,
            model.trees,
            hash(model),
            hash(model.trees),
        )
    assert pickle.loads(pickle.dumps(packed.trees)) == model.trees
    assert eval(repr(model.trees[0]), vars(datatype) | {"inf": np.inf}) == model.trees[0]


@given(testing.models())
def test_the_flat_form_knows_each_nodes_relatives(model):
    every, nodes = list(ft.walk(rebuilt(model.trees[0]))), model.nodes[0]
    children = [child for node in every for child in getattr(node, "children", ())]
    assert [every[index] for index in flat.children(nodes)] == children
    assert (flat.ends(nodes) - np.arange(len(every))).tolist() == [
        len(list(ft.walk(n))) for n in every
    ]


def test_trees_that_differ_anywhere_are_unequal():
    model = ft.fit([[0], [1], [2]], [0, 1, 0], ft.CART())
    tree = model.tree
    first, second = tree.children
    for other in (
        attrs.evolve(tree, default=1 - tree.default),
        attrs.evolve(tree, test=ft.Threshold(0, 0.25)),
        attrs.evolve(tree, children=(second, first)),
        attrs.evolve(tree, children=(first, ft.Leaf(second.stats))),
        first,
    ):
        assert other != tree
        assert attrs.evolve(model, trees=[other]) != model


@pytest.mark.parametrize("function", [ft.leaves, ft.depth])
def test_a_model_is_not_taken_for_its_tree(function):
    with pytest.raises(ft.FunctreeError, match=r"model\.tree"):
        function(ft.fit([[0], [1]], [0, 1], ft.CART()))


def test_values_are_frozen_and_match_by_shape():
    model = ft.fit([[0], [1]], [0, 1], ft.CART())
    match model.tree:
        case ft.Split(ft.Threshold(feature, value), (ft.Leaf(), ft.Leaf(ft.Stats(answer=vote)))):
            assert (feature, value, vote) == (0, 0.5, ft.Vote((0, 1), 1))
        case _:
            pytest.fail("the stump did not match")
    for value, name in ((model, "trees"), (model.tree, "children"), (model.tree.stats, "weight")):
        with pytest.raises(attrs.exceptions.FrozenInstanceError):
            setattr(value, name, None)
