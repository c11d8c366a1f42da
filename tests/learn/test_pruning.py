"""Pruning through a learner's `prune=`, and what `ft.prune` refuses."""

import numpy as np
import pytest

import functree as ft


def noisy_step(rows, seed):
    random = np.random.default_rng(seed)
    X = {name: random.choice(list("abcd"), rows) for name in "pqrs"} | {
        "x": random.integers(0, 12, rows)
    }
    return X, (X["x"] > 5) ^ (random.random(rows) < 0.2)


X, Y = noisy_step(1000, 0)


@pytest.mark.parametrize("learner", [ft.CART, ft.ID3, ft.C45])
def test_a_learners_pruning_is_the_function_of_the_same_name(learner):
    full = ft.fit(X, Y, learner(prune=None))
    for method in (ft.CostComplexity(0.002), ft.ReducedError(*noisy_step(300, 1))):
        assert ft.fit(X, Y, learner(prune=method)).tree == ft.prune(full, method).tree != full.tree


@pytest.mark.parametrize("task", ["classification", "regression"])
def test_cross_validation_finds_the_one_real_split(task):
    model = ft.fit(X, Y * 1, ft.CART(prune="cost-complexity"), task=task)
    assert (model.leaf_count, model.tree.test.feature) == (2, 4)


def test_cross_validation_keeps_a_tree_that_has_no_noise():
    x = np.arange(400) % 20
    assert ft.fit(x[:, None], x % 3, ft.CART(prune="cost-complexity")).leaf_count == 20


@pytest.mark.parametrize("learner", [ft.CART, ft.C45])
def test_lower_confidence_prunes_more(learner):
    options = {"prune": None}, {"prune": ft.ErrorBased(0.5)}, {"prune": ft.ErrorBased(0.001)}
    sizes = [ft.fit(X, Y, learner(min_samples_leaf=1, **own)).leaf_count for own in options]
    assert sizes[0] >= sizes[1] > sizes[2] == 2


def test_c45s_confidence_is_its_prunings():
    assert (
        ft.fit(X, Y, ft.C45(confidence=0.5)).tree
        == ft.fit(X, Y, ft.C45(prune=ft.ErrorBased(0.5))).tree
    )


def test_a_forests_path_counts_the_leaves_of_every_tree():
    forest = ft.fit(X, Y, ft.Forest(trees=3))
    path = ft.cost_complexity_path(forest)
    for step in (0, len(path.alphas) // 2, -1):
        assert (
            ft.prune(forest, ft.CostComplexity(path.alphas[step])).leaf_count == path.leaves[step]
        )
    assert path.leaves[-1] == 3


def test_simplify_merges_leaves_that_agree():
    model = ft.fit(X, Y, ft.CART(max_depth=2, min_samples_leaf=50))
    assert (model.leaf_count, ft.simplify(model).leaf_count) == (4, 2)


@pytest.mark.parametrize("method", [ft.CostComplexity(), ft.ErrorBased(), 0.1])
def test_pruning_that_needs_the_training_rows_says_so(method):
    with pytest.raises(ft.FunctreeError, match="learner's prune="):
        ft.prune(ft.fit(X, Y, ft.CART()), method)


def test_id3_cuts_a_number_at_its_quantiles_once_a_path():
    model = ft.fit({"x": np.arange(1, 101)}, np.arange(100) // 10 % 3, ft.ID3(bins=4))
    assert (model.tree.test, ft.depth(model.tree)) == (ft.Ranges(0, (25, 50, 75)), 1)
