"""The tuned search gives the obvious grower's tree, on tables large enough for every path."""

import numpy as np
import pytest

import functree as ft
from functree.learn import grow
from tests.learn import oracle

CRITERIA = [("gini", 2), ("gini", 5), ("entropy", 2), ("entropy", 4), ("squared_error", 0)]


def awkward_table(random, rows, classes, missing):
    """Smooth, skewed, few-valued, mostly-zero and duplicated columns, with a weak signal."""
    smooth = random.normal(size=rows)
    X = np.column_stack(
        [
            smooth,
            np.exp(4 * random.normal(size=rows)),
            random.integers(0, 60, rows) * 3,
            random.integers(0, 3, rows) - 1.5,
            np.where(random.random(rows) < 0.8, 0, random.normal(size=rows)),
            -smooth,
        ]
    ).astype(np.float32)
    signal = random.choice([0, 0.3, 3]) * (np.sin(3 * smooth) + (X[:, 2] > 70)) + random.normal(
        size=rows
    )
    y = (
        np.digitize(signal, np.sort(np.quantile(signal, random.random(classes - 1))))
        if classes
        else signal
    )
    X[random.random(X.shape) < missing * random.random(6)] = np.nan
    return X, y


@pytest.mark.parametrize(("criterion", "classes"), CRITERIA)
@pytest.mark.parametrize("seed", range(8))
def test_the_whole_tree_is_the_oracles(criterion, classes, seed):
    random = np.random.default_rng([seed, classes])
    rows, depth = (500, 3) if seed % 2 else (90, 99)
    X, y = awkward_table(random, rows, classes, missing=0.4 * (seed % 4 >= 2))
    weights = random.uniform(0.1, 3, rows) if seed % 3 == 1 else None
    min_leaf = 6 * (seed >= 5)
    data = ft.dataset(X, y, weights=weights, task="classification" if classes else "regression")
    learner = ft.CART(criterion=criterion, min_samples_leaf=min_leaf, max_depth=depth)
    every = np.arange(rows)
    tree = ft.grow(data, tuple(range(rows)), learner)
    assert oracle.outline(data, tree, every) == oracle.grow(data, every, criterion, min_leaf, depth)


@pytest.mark.parametrize("classes", [2, 3, 9])
@pytest.mark.parametrize("seed", range(6))
def test_bounding_slots_loses_nothing_against_sorting_every_row(classes, seed):
    """A custom criterion is not known to be concave, so its search skips no cut."""
    X, y = awkward_table(np.random.default_rng(seed), 6000, classes, missing=0.3 * (seed % 2))
    for name, function in (("gini", gini), ("entropy", entropy)):
        assert_same_splits(X, y, name, function, min_samples_leaf=5 * (seed // 4))


@pytest.mark.parametrize("classes", [2, 7])
@pytest.mark.parametrize(
    ("options", "lightest"),
    [
        ({}, 1),
        ({}, 1e-5),
        ({"min_samples_leaf": 3}, 1),
        ({"min_samples_leaf": 3, "class_weight": {0: 4, 1: 0.25}}, 1),
    ],
    ids=repr,
)
def test_shortlisting_loses_nothing_against_searching_every_feature(classes, options, lightest):
    """A custom criterion is never shortlisted. The width fills some lanes and leaves some over."""
    random = np.random.default_rng(classes)
    X = np.hstack([awkward_table(random, 400, 2, missing=0.1 * (i == 2))[0] for i in range(6)])
    y, weights = random.integers(0, classes, 400), np.where(random.random(400) < 0.1, lightest, 1)
    assert_same_splits(X, y, "gini", gini, weights=weights, **options)


def assert_same_splits(X, y, *criteria, weights=None, **options):
    one, other = (
        ft.fit(X, y, ft.CART(criterion=criterion, **options), weights=weights).nodes[0]
        for criterion in criteria
    )
    for field in ("feature", "threshold", "default", "weight"):
        assert np.array_equal(getattr(one, field), getattr(other, field))


def gini(weights):
    return 1 - ((weights / weights.sum()) ** 2).sum()


def entropy(weights):
    shares = weights[weights > 0] / weights.sum()
    return -(shares * np.log2(shares)).sum()


@pytest.mark.parametrize(("criterion", "classes"), CRITERIA)
@pytest.mark.parametrize(("categories", "min_leaf"), [(11, 0), (8, 25)])
def test_the_subset_is_the_best_of_all(criterion, classes, categories, min_leaf):
    random = np.random.default_rng([categories, classes])
    x = random.integers(0, categories + 1, 80)
    y = random.integers(0, classes, 80) if classes else random.normal(size=80)
    data = ft.dataset({"c": [f"c{v}" if v else None for v in x]}, y)
    split = ft.grow(
        data, range(80), ft.CART(criterion=criterion, max_depth=1, min_samples_leaf=min_leaf)
    )
    ours = sum(child.stats.impurity * child.stats.weight for child in split.children)
    assert ours == pytest.approx(oracle.best_split(data, np.arange(80), criterion, min_leaf)[0])


@pytest.mark.parametrize("task", ["classification", "regression"])
def test_a_leaf_limit_can_make_the_best_subset_skip_a_category(task):
    """By their rate of ones the order is a, b, c, d, and every cut of that leaves under 4 rows."""
    x, y = list("abbbbbbccd"), [0, 0, 0, 0, 0, 1, 1, 0, 1, 1]
    split = ft.fit({"c": x}, y, ft.CART(min_samples_leaf=4), task=task).tree
    assert split.test == ft.Categories(0, ((0, 2, 3), (1,)))


@pytest.mark.parametrize("task", ["classification", "regression"])
def test_ordering_finds_the_best_subset_of_many_categories(task):
    random = np.random.default_rng(1)
    x = random.integers(0, 300, 1500)
    y = (random.random(1500) < (x * 7919 % 300) / 300).astype(int)
    rate = np.bincount(x, y, 300) / np.bincount(x, minlength=300).clip(1)
    stump = ft.CART(max_depth=1)
    by_subset = ft.fit({"c": x}, y, stump, task=task, categorical=["c"])
    by_rate = ft.fit({"c": rate[x]}, y, stump, task=task)
    assert sorted(by_subset.nodes[0].weight) == sorted(by_rate.nodes[0].weight)


@pytest.mark.parametrize(
    "learner", [ft.CART(), ft.CART(min_samples_leaf=3), ft.ID3(), ft.C45()], ids=repr
)
def test_stepping_in_python_and_in_the_kernel_give_one_tree(learner, monkeypatch):
    random = np.random.default_rng(0)
    X, y = awkward_table(random, 400, 3, missing=0.3)
    table = {f"x{j}": X[:, j] for j in range(6)} | {"c": random.choice(list("abcdefg"), 400)}
    in_kernel = ft.fit(table, y, learner)
    monkeypatch.setattr(grow, "SMALL_NODE_CELLS", 0)
    for threads in (1, 2, 5):
        assert ft.fit(table, y, learner, threads=threads) == in_kernel


@pytest.mark.parametrize(("criterion", "classes"), CRITERIA)
@pytest.mark.parametrize("flags", [8, 13, 24])
def test_many_flags_among_other_columns_give_the_oracles_tree(criterion, classes, flags):
    """Flags are tallied eight at a time. One here is constant, and the last ends the table."""
    random = np.random.default_rng([flags, classes])
    others, y = awkward_table(random, 300, classes, missing=0.1)
    X = (random.random((300, flags)) < np.linspace(0, 0.6, flags) + 0.2 * (y > 0)[:, None]) * 1.0
    X[:, 0] = 1
    X = np.hstack([others[:, :1], X[:, :5], others[:, 2:4] > 0, others[:, 3:4], X[:, 5:]])
    weights, every = random.uniform(0.1, 3, 300), np.arange(300)
    data = ft.dataset(X, y, weights=weights, task="classification" if classes else "regression")
    tree = ft.grow(data, range(300), ft.CART(criterion=criterion, max_depth=4))
    assert oracle.outline(data, tree, every) == oracle.grow(data, every, criterion, 0, 4)


@pytest.mark.parametrize("learner", [ft.CART, ft.ID3, ft.C45])
@pytest.mark.parametrize(("width", "values", "classes"), [(7, 15, 2), (18, 3, 5), (40, 8, 3)])
def test_counting_few_values_together_gives_the_tallys_tree(learner, width, values, classes):
    """Only rows of weight 1 are counted so. One column has many values, and one never changes."""
    random = np.random.default_rng(width)
    X = random.integers(0, values, (700, width)) * 1.0
    X[:, 2], X[:, 4] = random.normal(size=700), 1
    y = ((X[:, 0] + X[:, -1] + X[:, 2]).round() + (random.random(700) < 0.2)) % classes
    if learner is not ft.C45:
        X[random.random(X.shape) < 0.05] = np.nan
    counted, tallied = (
        ft.fit(X, y, learner(prune=None), weights=weights, task="classification").nodes[0]
        for weights in (None, np.full(700, 1 + 2**-40))
    )
    for field in ("feature", "threshold", "default", "answer"):
        assert np.array_equal(getattr(counted, field), getattr(tallied, field))
