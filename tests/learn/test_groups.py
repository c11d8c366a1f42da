"""Groups, and copies of a row, stay on one side of every fold."""

import numpy as np
import pandas as pd
import pytest

import functree as ft
from functree.learn.copies import copy_codes
from functree.learn.folds import fold_numbers
from functree.learn.rows import all_rows
from functree.sklearn import TreeClassifier


def coin_flips(rows, columns, copies, levels=None):
    random = np.random.default_rng(rows)
    X = random.integers(levels, size=(rows, columns)) if levels else random.random((rows, columns))
    order = random.permutation(np.arange(rows).repeat(copies))
    return X[order], random.integers(2, size=rows)[order]


def people():
    """Each person's rows lie close together, and their label is the toss of a coin."""
    random = np.random.default_rng(0)
    person = random.permutation(np.arange(120).repeat(random.integers(2, 20, 120)))
    X = random.random((120, 3))[person] + random.normal(0, 1e-3, (len(person), 3))
    return X, random.integers(2, size=120)[person], person


@pytest.mark.parametrize(
    "shape", [(500, 4, 3), (400, 1, 2), (300, 2, 12), (500, 5, 3, 10), (400, 30, 2, 2)], ids=str
)
def test_copies_of_coin_flips_score_as_coin_flips(shape):
    X, y = coin_flips(*shape)
    assert ft.cross_validate(X, y, ft.CART()).score == pytest.approx(0.5, abs=0.08)
    assert ft.fit(X, y, ft.Forest(trees=20)).validation.score == pytest.approx(0.5, abs=0.08)


def test_a_few_copied_rows_are_not_recalled_out_of_bag():
    X, y = coin_flips(1000, 4, 1)
    y = 1 * (np.arange(1000) < 60)
    rows = np.concatenate([np.arange(1000), np.arange(60), np.arange(60)])
    (rare,) = ft.fit(X[rows], y[rows], ft.Forest(trees=40)).validation.recall
    assert rare[0] == 1
    assert rare[1] < 0.15


@pytest.mark.parametrize("learner", [ft.Auto(), ft.CART(prune="cost-complexity")], ids=str)
def test_pruning_is_not_fooled_by_copies_or_groups(learner):
    X, y, person = people()
    y = y * (person % 2)  # so that the constant answer is plainly the best
    assert ft.fit(X, y, learner).leaf_count > 20
    assert ft.fit(X, y, learner, groups=person).leaf_count < 10
    X, y = coin_flips(500, 4, 3)
    assert ft.fit(X, y * (X[:, 0] * 1e4 % 2 < 1), learner).leaf_count < 20


@pytest.mark.parametrize(
    ("rows", "levels", "one_hot"),
    [
        (1000, (2, 2, 2), False),
        (1200, (200,), False),
        (1000, (10, 10, 10), False),
        (3000, (2,) * 12, False),
        (600, (30,), True),
        (2000, (10, 10, 10), True),
    ],
    ids=str,
)
def test_rows_that_coincide_by_chance_are_not_copies(rows, levels, one_hot):
    random = np.random.default_rng(1)
    X = random.integers(levels, size=(rows, len(levels)))
    y = random.integers(2, size=levels)[tuple(X.T)]
    data = ft.dataset(pd.get_dummies(pd.DataFrame(X).astype(str)) if one_hot else X, y)
    assert copy_codes(data, all_rows(data)) is None


def test_groups_are_held_out_whole():
    X, y, person = people()
    frame = pd.DataFrame(X, columns=list("abc")).assign(who=[f"p{p}" for p in person], y=y)
    assert ft.cross_validate(X, y, ft.CART()).score > 0.9
    assert ft.cross_validate(frame, "y", ft.CART(), groups="who").score < 0.65
    forest = ft.fit(frame, "y", ft.Forest(trees=20), groups="who")
    assert forest.schema.names == ("a", "b", "c")
    assert forest.validation.score < 0.65
    estimator = TreeClassifier(ft.Forest(trees=20)).fit(X, y, groups=person)
    assert estimator.model_.validation == forest.validation


@pytest.mark.parametrize("count", [5, 6, 40, 700])
def test_folds_of_groups_are_level_and_keep_copies_together_too(count):
    random = np.random.default_rng(count)
    X, y, groups = random.random((3000, 2)), random.random(3000) < 0.2, np.arange(3000) % count
    if count > 6:
        X[1:10:2], y[1:10:2] = X[0:10:2], y[0:10:2]
    data = ft.dataset(X, y, groups=groups)
    numbers = fold_numbers(data, all_rows(data), 5, 0)
    assert len(set(zip(groups, numbers, strict=True))) == count
    assert count <= 6 or (numbers[1:10:2] == numbers[0:10:2]).all()
    assert np.bincount(numbers, y, 5).min() > 0.7 * y.sum() / 5


def test_folds_that_cannot_keep_groups_whole_are_refused():
    X, y, person = people()
    with pytest.raises(ft.FunctreeError, match="from 2 to the 3 groups"):
        ft.cross_validate(X, y, ft.CART(), groups=person % 3)
    with pytest.raises(ft.FunctreeError, match="both sides of a fold"):
        ft.cross_validate(X, y, ft.CART(), groups=person, folds=np.arange(len(y)) % 5)
    assert ft.fit(X, y, ft.Forest(trees=2), groups=person * 0).validation is None
    assert len(ft.cross_validate(X, y, groups=person % 2, folds=2).folds) == 2
