"""The laws of specs/laws.md that concern learning, each under its name there."""

import copy
from itertools import product

import numpy as np
import pytest
from attrs import evolve
from hypothesis import given
from hypothesis import strategies as st

import functree as ft
from functree import testing
from tests.learn import oracle

CLASSIFIERS = [
    ft.CART(),
    ft.CART(criterion="entropy", min_samples_leaf=2, class_weight="balanced"),
    ft.CART(prune=ft.CostComplexity(0.02)),
    ft.CART(prune="error-based"),
    ft.ID3(bins=3),
    ft.C45(),
    ft.C45(prune=None, min_samples_leaf=1),
]
REGRESSORS = [ft.CART(), ft.CART(min_samples_leaf=2, max_leaves=5)]
TASKS = [(one, "classification") for one in CLASSIFIERS] + [
    (one, "regression") for one in REGRESSORS
]
every_tree_learner = pytest.mark.parametrize(("learner", "task"), TASKS, ids=str)
RESAMPLING = [ft.Auto(), ft.Forest(trees=3), ft.CART(prune="cost-complexity")]
every_learner = pytest.mark.parametrize(
    ("learner", "task"),
    TASKS
    + [(one, None) for one in RESAMPLING]
    + [(ft.Forest(ft.C45(), trees=3), "classification")],
    ids=str,
)
WEIGHTS = st.sampled_from([None, "whole", "fractional"])


def encoded(table):
    return ft.dataset(table.X, table.y, task=table.task, weights=table.weights)


def off_the_edge(table):
    """Hypothesis draws the tie tolerance as a target, which sets two gains just that far apart."""
    return evolve(table, y=[round(y, 6) for y in table.y]) if table.task == "regression" else table


def partition(table, learner, names=None):
    """The training rows of each leaf, under their `names`."""
    data, names = encoded(table), names or range(len(table.y))
    reached = oracle.nodes_with_rows(data, table.fit(learner).tree)
    return [
        sorted({names[row] for row in rows})
        for node, rows, _ in reached
        if isinstance(node, ft.Leaf)
    ]


@every_tree_learner
@given(st.data())
def test_conservation(learner, task, data):
    table = data.draw(testing.tables(task=task, weights=data.draw(WEIGHTS), extreme_values=True))
    for split in ft.walk(table.fit(learner).tree):
        if isinstance(split, ft.Split):
            assert sum(map(totals, split.children)) == pytest.approx(
                totals(split), abs=1e-5, rel=1e-5
            )


def totals(node):
    answer = node.stats.answer
    return node.stats.weight * np.array(answer.proportions if isinstance(answer, ft.Vote) else [1])


@every_tree_learner
@given(st.data())
def test_partition(learner, task, data):
    shares_rows = isinstance(learner, ft.C45)
    table = data.draw(
        testing.tables(task=task, weights="whole", missing=not shares_rows, extreme_values=True)
    )
    learner, dataset = evolve(learner, class_weight=None), encoded(table)
    for node, rows, _ in oracle.nodes_with_rows(dataset, table.fit(learner).tree):
        _, y, w = oracle.columns_of(dataset, rows)
        assert node.stats.weight == w.sum()
        if not len(rows):
            continue
        criterion = learner.criterion or ("gini" if task == "classification" else "squared_error")
        assert node.stats.impurity * w.sum() == pytest.approx(oracle.loss(criterion, y, w))
        if task == "classification":
            assert node.stats.answer.label == np.bincount(y.astype(int), w).argmax()
        else:
            assert node.stats.answer == pytest.approx(
                np.average(y, weights=w), abs=1e-12 * abs(y).max()
            )


@every_tree_learner
@given(st.data())
def test_empty_branches_answer_as_their_parents(learner, task, data):
    for split in ft.walk(data.draw(testing.tables(task=task)).fit(learner).tree):
        for child in getattr(split, "children", ()):
            assert child.stats.weight or child == ft.Leaf(ft.Stats(0, 0, split.stats.answer))


@every_tree_learner
@given(st.data())
def test_limits(learner, task, data):
    depth, leaves, split, leaf = (data.draw(st.integers(1, most)) for most in (4, 9, 12, 5))
    limits = {
        "max_depth": depth,
        "max_leaves": leaves,
        "min_samples_split": split,
        "min_samples_leaf": leaf,
    }
    learner = evolve(learner, class_weight=None, prune=None, **limits)
    tree = data.draw(testing.tables(task=task, weights="whole")).fit(learner).tree
    assert ft.depth(tree) <= depth
    assert len(ft.leaves(tree)) <= leaves
    for node in ft.walk(tree):
        if isinstance(node, ft.Split):
            large = [
                child.stats.weight >= leaf - 1e-6 for child in node.children if child.stats.weight
            ]
            assert node.stats.weight >= split - 1e-6
            assert sum(large) >= 2 if isinstance(learner, ft.C45) else all(large)


@given(testing.tables(consistent=True, weights="fractional", extreme_values=True))
def test_exact_fit(table):
    assert ft.predict(table.fit(ft.CART()), table.X).tolist() == table.y


@pytest.mark.parametrize("criterion", ["gini", "entropy", "squared_error"])
@given(st.data())
def test_best_split(criterion, data):
    task = "regression" if criterion == "squared_error" else "classification"
    table = data.draw(testing.tables(task=task, weights=data.draw(WEIGHTS), max_rows=40))
    dataset, min_leaf = encoded(table), data.draw(st.sampled_from([0, 0, 2, 5]))
    tree = table.fit(ft.CART(criterion=criterion, min_samples_leaf=min_leaf)).tree
    if min_leaf and table.weights and (mean := dataset.weights[dataset.weights > 0].mean()) < 1:
        dataset = evolve(dataset, weights=dataset.weights / mean)  # as specs/cart.md says
    for node, rows, _ in oracle.nodes_with_rows(dataset, tree):
        best = oracle.best_split(dataset, rows, criterion, min_leaf)
        assert (best is None) == isinstance(node, ft.Leaf)
        if best:
            ours = sum(child.stats.impurity * child.stats.weight for child in node.children)
            assert ours == pytest.approx(
                best[0], abs=1e-8 * node.stats.impurity * node.stats.weight
            )
            assert node.test.feature == best[1]


@every_tree_learner
@given(st.data())
def test_row_order(learner, task, data):
    table = off_the_edge(data.draw(testing.tables(task=task, weights=data.draw(WEIGHTS))))
    order = data.draw(st.permutations(range(len(table.y))))
    assert partition(table.take(order), learner, order) == partition(table, learner)


@every_tree_learner
@given(st.data())
def test_increasing_transformation(learner, task, data):
    raises_subtrees = isinstance(learner.pruning, ft.ErrorBased)
    learner = evolve(learner, prune=None) if raises_subtrees else learner
    table = data.draw(
        testing.tables(task=task, kinds=["number"], missing=not isinstance(learner, ft.C45))
    )
    stretched = {}
    for name, column in table.X.items():
        values = sorted(set(column) - {None})
        stretched[name] = [x if x is None else (values.index(x) - 3) ** 3 * 1e-7 for x in column]
    assert partition(evolve(table, X=stretched), learner) == partition(table, learner)


@pytest.mark.parametrize("learner", REGRESSORS, ids=str)
@given(
    testing.tables(task="regression"),
    st.sampled_from([(1.8, 32), (1e-12, 0), (1e9 / 7, -1e9), (1e250, 0)]),
    st.data(),
)
def test_units(learner, table, units, data):
    y = data.draw(st.lists(st.integers(0, 9), min_size=len(table.y), max_size=len(table.y)))
    converted = [value * units[0] + units[1] for value in y]
    assert partition(evolve(table, y=converted), learner) == partition(evolve(table, y=y), learner)


@every_tree_learner
@given(st.data())
def test_weights_are_rows(learner, task, data):
    table = off_the_edge(data.draw(testing.tables(task=task, weights="whole")))
    copies = [row for row, weight in enumerate(table.weights) for _ in range(int(weight))]
    repeated = evolve(table.take(copies), weights=None)
    assert partition(repeated, learner, copies) == partition(table, learner)


@every_learner
@given(st.data())
def test_threads_and_purity(learner, task, data):
    table = data.draw(testing.tables(task=task, weights=data.draw(WEIGHTS), max_rows=45))
    before = copy.deepcopy(table)
    with pytest.MonkeyPatch.context() as patch:
        alone = table.fit(learner, threads=1)
        patch.setattr("functree.learn.grow.SMALL_NODE_CELLS", 40)  # so that threads share the work
        assert table.fit(learner, threads=3) == alone
    assert table == before
    assert ft.Model(alone.schema, alone.trees).trees == alone.trees


@every_learner
def test_arrays_are_never_written(learner, task):
    random = np.random.default_rng(0)
    arrays = (
        random.normal(size=(300, 3)),
        random.integers(0, 3, 300).astype(float),
        random.random(300),
    )
    before = copy.deepcopy(arrays)
    model = ft.fit(*arrays[:2], learner, task=task, weights=arrays[2])
    ft.importances(model, *arrays[:2])
    assert all(map(np.array_equal, arrays, before))
    assert all(array.flags.writeable for array in arrays)
    assert not any(column.flags.writeable for nodes in model.nodes for column in nodes)


def assert_pruned_from(pruned, original):
    """Every node is the original's, and a subtree that kept its leaves is the same object."""
    assert pruned.stats == original.stats
    if len(ft.leaves(pruned)) == len(ft.leaves(original)):
        assert pruned is original
    elif isinstance(pruned, ft.Split):
        assert (pruned.test, pruned.default) == (original.test, original.default)
        for pair in zip(pruned.children, original.children, strict=True):
            assert_pruned_from(*pair)


def prunings(tree):
    """Every subtree that pruning could leave."""
    found = [ft.Leaf(tree.stats)]
    if isinstance(tree, ft.Split):
        found += [
            ft.Split(tree.test, below, tree.default, tree.stats)
            for below in product(*map(prunings, tree.children))
        ]
    return found


@every_tree_learner
@given(st.data())
def test_pruning(learner, task, data):
    table = data.draw(testing.tables(task=task, min_rows=6))
    model, alpha = (
        table.take(range(0, len(table.y), 2)).fit(evolve(learner, max_depth=3)),
        data.draw(st.floats(0, 0.2)),
    )
    by_cost, by_error = (
        ft.prune(model, how)
        for how in (ft.CostComplexity(alpha), ft.ReducedError(table.X, table.y))
    )
    assert_pruned_from(by_cost.tree, model.tree)
    assert_pruned_from(by_error.tree, model.tree)

    def cost(tree):
        return sum(
            leaf.stats.impurity * leaf.stats.weight / tree.stats.weight + alpha
            for leaf in ft.leaves(tree)
        )

    def error(tree):
        score = ft.evaluate(ft.Model(model.schema, [tree]), table.X, table.y).score
        return 1 - score if task == "classification" else score

    every = prunings(model.tree)
    assert cost(by_cost.tree) == pytest.approx(min(map(cost, every)), abs=1e-9 * cost(every[0]))
    assert error(by_error.tree) == pytest.approx(min(map(error, every)), abs=1e-5 * error(every[0]))


@given(testing.models())
def test_simplifying_changes_no_answer(model):
    simple = ft.simplify(model)
    assert simple.leaf_count <= model.leaf_count
    assert ft.simplify(simple) is simple
    for before, after in zip(model.trees, simple.trees, strict=True):
        assert ft.equivalent(ft.Model(model.schema, [before]), ft.Model(model.schema, [after]))
