"""Small tables with known answers, most of which trip some popular library."""

import copy
import pickle

import numpy as np
import pytest

import functree as ft

nan, inf = np.nan, np.inf


def fit(x, y, learner=None, **options):
    return ft.fit({"x": x}, y, learner or ft.CART(), **options)


def answers(model, x):
    return ft.predict(model, {"x": x}).tolist()


@pytest.mark.parametrize(
    "x",
    [
        [1e-8, 2e-8],
        [1700000000, 1700000060],
        [2**24, 2**24 + 1],
        [-3e38, 3e38],
        [-1.7e308, 1.7e308],
        [0, inf],
        [-inf, 0],
        [-inf, inf],
        [0, 5e-324],
        [1.0, np.nextafter(1.0, 2)],
        np.array([1, np.nextafter(np.float32(1), np.float32(2))], np.float32),
    ],
    ids=str,
)
def test_any_two_values_are_told_apart(x):
    for model in (fit(x, [0, 1]), fit(np.repeat(x, 4), [0] * 4 + [1] * 4, ft.C45())):
        assert model.leaf_count == 2
        assert answers(model, x) == [0, 1]
        assert ft.Model(model.schema, model.trees).tree == model.tree


@pytest.mark.parametrize(
    "y",
    [
        [0, 0, 1e-9, 1e-9],
        1e9 + np.array([0, 0, 1, 1]),
        [0, 0, 1e300, 1e300],
        [0, 0, 1e-300, 1e-300],
    ],
)
def test_regression_has_no_absolute_tolerance(y):
    model = fit(range(4), y, task="regression")
    assert model.leaf_count == 2
    assert answers(model, range(4)) == list(y)


def test_the_two_zeros_are_one_value():
    assert fit([-0.0, 0.0, 0.5], [0, 1, 1]).leaf_count == 2


def test_a_constant_target_is_one_exact_leaf():
    assert fit(range(100), [1.1] * 100, task="regression").tree == ft.Leaf(ft.Stats(100, 0, 1.1))


def test_a_zero_gain_does_not_stop_a_full_tree():
    xor = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0]
    assert ft.fit(*xor, ft.CART()).leaf_count == 4
    assert ft.fit(*xor, ft.CART(min_gain=0.01)).leaf_count == 1
    assert ft.fit(*xor, ft.ID3()).leaf_count == 1


def test_ties_go_to_the_first_feature_then_the_lowest_threshold():
    assert ft.fit([[0, 0], [1, 1]], [0, 1], ft.CART()).tree.test == ft.Threshold(0, 0.5)
    assert fit([0, 1, 2, 3], [0, 1, 1, 0]).tree.test == ft.Threshold(0, 0.5)


@pytest.mark.parametrize(
    ("x", "shown"), [([0.001, 0.002], 0.0015), ([1.9, 3.0], 2.45), ([-5.1, 5.3], 0.1)]
)
def test_a_threshold_is_the_decimal_halfway(x, shown):
    assert fit(x, [0, 1]).tree.test.value == np.float32(shown)


def test_a_weight_of_five_is_five_rows():
    assert fit([0, 1], [0, 1], ft.CART(min_samples_leaf=2), weights=[5, 5]).leaf_count == 2
    assert fit([0, 1], [0, 1], ft.CART(min_samples_leaf=2)).leaf_count == 1
    assert fit([0, 1], [0, 1], ft.CART(min_samples_split=11), weights=[5, 5]).leaf_count == 1


def test_a_row_of_no_weight_is_not_there():
    assert fit([0, 1, 10], [0, 0, 1], weights=[1, 0, 1]).tree.test == ft.Threshold(0, 5)


@pytest.mark.parametrize("weights", [[1, -1], [1, nan], [0, 0], [1, inf], [1e200, 1e200]])
def test_impossible_weights_are_refused(weights):
    with pytest.raises(ft.FunctreeError, match="weight"):
        fit([0, 1], [0, 1], weights=weights)


@pytest.mark.parametrize(
    "learner", [ft.CART(), ft.ID3(), ft.C45(), ft.Forest(trees=3), ft.Auto()], ids=repr
)
def test_weights_that_sum_to_one_give_the_unweighted_tree(learner):
    random = np.random.default_rng(0)
    X, y = random.normal(size=(100, 3)), random.integers(0, 3, 100)
    plain, scaled = (ft.fit(X, y, learner, weights=w).nodes[0] for w in (None, np.full(100, 0.01)))
    assert np.array_equal(plain.threshold, scaled.threshold)
    assert np.array_equal(plain.answer, scaled.answer)


def test_missing_alone_can_be_the_test():
    model = fit([1, 2, nan, nan], [0, 0, 1, 1])
    assert (model.tree.test, model.leaf_count) == (ft.Missing(0), 2)
    assert "is missing" in ft.to_text(model)
    assert fit(["a", "b", None, None], [0, 0, 1, 1]).tree.test == ft.Missing(0)


@pytest.mark.parametrize("label", [0, 1])
def test_the_side_for_missing_values_is_learned(label):
    model = fit([1, 2, 8, 9, nan], [0, 0, 1, 1, label])
    assert (model.leaf_count, answers(model, [nan])) == (2, [label])


def test_with_nothing_to_learn_from_missing_values_take_the_heavier_side():
    assert answers(fit([1, 8, 9], [0, 1, 1]), [nan]) == [1]
    assert answers(fit([1, 2, 9], [0, 0, 1]), [nan]) == [0]


def test_an_unseen_category_takes_the_default():
    model = fit(["red"] * 4 + ["blue"] * 4, [0] * 4 + [1] * 4)
    default = model.tree.children[model.tree.default]
    assert (model.leaf_count, answers(model, ["green"])) == (2, [default.stats.answer.label])


def test_a_category_absent_from_a_node_joins_the_heavier_child():
    x, y = ["a", None, "b", "b", "b", "c"], [0, 0, 1, 1, 1, 0]
    model = fit(x, y, weights=[1, 1, 1, 1, 1, 0])
    assert answers(model, ["c", None, "unseen"]) == [1, 0, 0]


def test_a_limit_can_leave_only_a_subset_that_no_ordering_finds():
    model = fit(list("abbbbc"), [0, 0, 0, 1, 1, 1], ft.CART(min_samples_leaf=2))
    assert model.tree.test == ft.Categories(0, [[0, 2], [1]])


def test_thousands_of_categories_are_parted_by_class():
    codes = np.arange(20_000) % 5000
    model = fit([f"c{code}" for code in codes], codes * 7 % 3)
    assert model.leaf_count == 3


def test_categories_that_are_all_alike_make_no_chain():
    model = fit([f"c{row // 2}" for row in range(4096)], [0, 1] * 2048)
    assert ft.depth(model.tree) < 20


@pytest.mark.parametrize(
    "learner", [ft.CART(), ft.ID3(), ft.C45(), ft.Auto(), ft.Forest(trees=2)], ids=repr
)
@pytest.mark.parametrize(
    ("x", "y"),
    [
        ([1], [7]),
        ([1, 2], ["a", "a"]),
        ([nan] * 30, [0, 1] * 15),
        ([3] * 30, [0, 1] * 15),
        (["k"] * 4, [0, 1] * 2),
    ],
)
def test_tables_with_nothing_to_split_give_a_valid_leaf(x, y, learner):
    model = fit(x, y, learner)
    assert all(isinstance(tree, ft.Leaf) for tree in ft.Model(model.schema, model.trees).trees)


def test_a_chain_thousands_deep_works_as_any_tree_does():
    x = np.arange(5000)
    model = fit(x, x % 2)
    assert ft.depth(model.tree) == 4999
    assert answers(model, x) == (x % 2).tolist()
    assert ft.predict_one(model, [4999]) == 1
    rebuilt = ft.fold(
        model.tree, lambda leaf: leaf, lambda s, below: ft.Split(s.test, below, s.default, s.stats)
    )
    for same in (rebuilt, copy.deepcopy(rebuilt), pickle.loads(pickle.dumps(model)).tree):
        assert same == model.tree
        assert hash(same) == hash(model.tree)
    assert repr(rebuilt).count("Split(") == 4999
    assert ft.simplify(model) is model
    assert ft.prune(model, ft.CostComplexity(1.0)).leaf_count == 1


def test_max_leaves_opens_the_best_forks_first():
    y = [0, 1, 100, 200]
    assert answers(fit(range(4), y, ft.CART(max_leaves=3), task="regression"), range(4)) == [
        0.5,
        0.5,
        100,
        200,
    ]
    assert fit(range(4), y, ft.CART(max_leaves=1), task="regression").leaf_count == 1


def test_min_gain_and_min_impurity_are_in_the_criterions_units():
    x, y = range(4), [0, 0, 1, 1]
    assert [fit(x, y, ft.CART(min_gain=g)).leaf_count for g in (0.5, 0.51)] == [2, 1]
    assert [fit(x, y, ft.CART(min_impurity=i)).leaf_count for i in (0.49, 0.5)] == [2, 1]


@pytest.mark.parametrize(
    ("column", "precision"),
    [
        (np.random.default_rng(0).normal(size=200_000), "float32"),
        (np.append(np.linspace(0, 1, 50), [0.1 + 0.2, 0.3]), "float32"),
        (1.7e9 + np.arange(50) * 60, "float64"),
        (51.5 + np.arange(50) * 1e-7, "float64"),
        (np.append(51.5 + np.arange(50) * 1e-7, 1e6), "float64"),
        (np.array([0, 1e39]), "float64"),
        (np.array([0.5, 2**40]), "float32"),
    ],
)
def test_precision_is_float32_unless_that_loses_something_real(column, precision):
    assert ft.dataset(column[:, None], np.zeros(len(column))).schema.precision == precision


def test_precision_can_be_chosen():
    assert fit([2**24, 2**24 + 1], [0, 1], precision="float32").leaf_count == 1
    assert fit([0.1, 0.2], [0, 1], precision="float64").tree.test.value == 0.15


def test_grow_takes_a_tuple_of_indices_that_may_repeat():
    data = ft.dataset([[0], [1], [2], [3]], [0, 0, 1, 1])
    tree = ft.grow(data, (0, 3, 3), ft.CART())
    assert (tree.test, tree.default, tree.stats.weight) == (ft.Threshold(0, 1.5), 1, 3)
    for rows in ((), (4,), (-1,), (0.5,)):
        with pytest.raises(ft.FunctreeError, match="row"):
            ft.grow(data, rows)


def test_a_dataset_does_not_follow_later_changes_to_its_input():
    X = np.array([[0.0], [1.0]])
    data = ft.dataset(X, [0, 1])
    X[:] = 7
    assert ft.grow(data, (0, 1)).test == ft.Threshold(0, 0.5)
