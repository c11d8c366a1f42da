"""`monotone=` holds by construction, and takes the best split that keeps to it."""

import numpy as np
import pytest

import functree as ft
from functree.arrays import packing
from functree.learn import grow
from functree.learn.pruning.subtrees import cut
from tests.learn import oracle

RULES = {"up": "increasing", "down": "decreasing"}
CRITERIA = ["gini", "entropy", "squared_error"]


def wavy(seed, rows, criterion, categories=True):
    """A table whose target keeps to neither rule, and its options for `fit`."""
    random = np.random.default_rng(seed)
    up, down, free = random.normal(size=rows), random.integers(0, 9, rows), random.random(rows)
    kind = random.integers(0, 4, rows)
    y = up + 1.5 * np.sin(4 * up) - 0.3 * down + down % 2 + 3 * free * up + kind % 2 * 2
    y += random.normal(size=rows)
    table = {"up": up, "down": down, "free": free}
    table = {k: np.where(random.random(rows) < seed % 2 / 6, np.nan, x) for k, x in table.items()}
    table |= {"kind": np.array(list("abcd"))[kind]} if categories else {}
    weights = random.uniform(1, 3, rows) if seed % 3 == 0 else None
    return table, y if criterion == "squared_error" else (y > 0) * 1, {"weights": weights}


def held(criterion, y, w, low, high):
    """The best answer within the bounds, and what it loses."""
    answer = np.clip(np.average(y, weights=w), low, high)
    if criterion == "entropy":
        return answer, -w @ np.log2(np.where(y, answer, 1 - answer))
    return answer, w @ (y - answer) ** 2 * (2 if criterion == "gini" else 1)


def slow_tree(data, rows, criterion, depth, bounds=(-np.inf, np.inf)):
    """The answers in preorder, and each one's rows, from trying every split."""
    X, y, w = oracle.columns_of(data, rows)
    answer, loss = held(criterion, y, w, *bounds)
    best, tie = None, 1e-9 * loss
    for j, feature in enumerate(data.schema.features if depth and np.ptp(y) else ()):
        for first in oracle.first_children(X[:, j], feature.kind == "category"):
            (a, lost), (b, more) = (held(criterion, y[m], w[m], *bounds) for m in (first, ~first))
            sign = {"up": 1, "down": -1}.get(feature.name, 0) * (not np.isnan(X[~first, j]).all())
            if sign * (b - a) >= 0 and lost + more < loss - tie:
                halves = [(bounds[0], (a + b) / 2), ((a + b) / 2, bounds[1])]
                loss, best = lost + more, (first, halves[::sign] if sign else [bounds] * 2)
    found = [(answer, rows.tolist())]
    for mask, own in zip((best[0], ~best[0]), best[1], strict=True) if best else ():
        found += slow_tree(data, rows[mask], criterion, depth - 1, own)
    return found


@pytest.mark.parametrize("criterion", CRITERIA)
@pytest.mark.parametrize("seed", range(4))
def test_the_tree_is_the_oracles(criterion, seed):
    table, y, options = wavy(seed, 240, criterion, categories=criterion == "squared_error")
    data = ft.dataset(table, y, **options)
    tree = ft.grow(data, range(240), ft.CART(criterion=criterion, monotone=RULES, max_depth=4))
    rows = {id(node): own.tolist() for node, own, _ in oracle.nodes_with_rows(data, tree)}
    expected = slow_tree(data, np.arange(240), criterion, 4)
    for node, (answer, own) in zip(ft.walk(tree), expected, strict=True):
        found = node.stats.answer
        assert rows[id(node)] == own
        assert getattr(found, "proportions", [found])[-1] == pytest.approx(answer)


def assert_monotone(model):
    for feature, direction in RULES.items():
        assert ft.is_monotone(model, feature, direction)
        if model.schema.classes:
            opposite = ({*RULES.values()} - {direction}).pop()
            assert ft.is_monotone(model, feature, direction, label=1)
            assert ft.is_monotone(model, feature, opposite, label=0)


@pytest.mark.parametrize("criterion", CRITERIA)
@pytest.mark.parametrize(
    "limits",
    [{}, {"max_leaves": 25}, {"min_samples_leaf": 4}, {"prune": "cost-complexity"}],
    ids=repr,
)
def test_every_fit_is_proved_monotone_wherever_it_is_cut(criterion, limits):
    for seed in range(3):
        table, y, options = wavy(seed, 300, criterion)
        learner = ft.CART(criterion=criterion, monotone=RULES, **limits)
        assert_monotone(model := ft.fit(table, y, learner, **options))
        marks = np.random.default_rng(seed).random(len(model.nodes[0].kind)) < 0.15
        smaller = packing.assemble(cut(model.nodes[0], marks), len(model.schema.classes))
        assert_monotone(ft.Model(model.schema, [smaller]))
        assert model.leaf_count > 1
    assert not ft.is_monotone(ft.fit(table, y, ft.CART()), "up", "increasing")


@pytest.mark.parametrize("seed", range(6))
def test_error_based_pruning_and_class_weights_keep_the_order(seed):
    table, y, options = wavy(seed, 600, "gini")
    learner = ft.CART(monotone=RULES, prune="error-based", class_weight={1: 2.5})
    assert_monotone(ft.fit(table, y, learner, **options))


@pytest.mark.parametrize("criterion", ["gini", "squared_error"])
def test_a_forest_is_monotone(criterion):
    table, y, options = wavy(1, 500, criterion, categories=False)
    forest = ft.fit(table, y, ft.Forest(ft.CART(monotone=RULES), trees=12), **options)
    for tree in forest.trees[:3]:
        assert_monotone(ft.Model(forest.schema, [tree]))
    axes = np.linspace(-3, 3, 120), np.arange(9), [np.nan, 0.1, 0.5, 0.9]
    grid = dict(zip(table, (x.ravel() for x in np.meshgrid(*axes, indexing="ij")), strict=True))
    if criterion == "squared_error":
        answers = [ft.predict(forest, grid)]
    else:
        coarse = [ft.Model(forest.schema, forest.trees, resolution=r) for r in (1, 7, 100)]
        answers = [ft.predict_proba(each, grid)[:, 1] for each in (forest, *coarse)]
    for each in answers:
        cube = each.reshape(120, 9, 4)
        assert np.diff(cube, axis=0).min() == np.diff(cube, axis=1).max() == 0 < np.ptp(cube)


def test_single_steps_carry_the_bounds(monkeypatch):
    table, y, _ = wavy(1, 300, "squared_error")
    fused = ft.fit(table, y, ft.CART(monotone=RULES))
    monkeypatch.setattr(grow, "SMALL_NODE_CELLS", 0)
    assert ft.fit(table, y, ft.CART(monotone=RULES), threads=2) == fused


@pytest.mark.parametrize(
    ("options", "classes", "message"),
    [
        ({"monotone": {"upp": "increasing"}}, 2, "not a feature: did you mean 'up'"),
        ({"monotone": {"kind": "increasing"}}, 2, "categories have no order"),
        ({"monotone": {"up": 1}}, 2, "'increasing' or 'decreasing'"),
        ({"monotone": RULES}, 3, "two classes, and there are 3"),
        ({"monotone": RULES, "criterion": lambda w: w.min()}, 2, "built-in criterion"),
    ],
)
def test_a_constraint_that_means_nothing_is_refused(options, classes, message):
    with pytest.raises(ft.FunctreeError, match=message):
        ft.fit(wavy(0, 30, "gini")[0], np.arange(30) % classes, ft.CART(**options))
