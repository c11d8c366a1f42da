"""Forests, here and on a cluster."""

import pickle

import joblib
import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_digits
from sklearn.ensemble import RandomForestClassifier

import functree as ft
from functree.data.dataset import Dataset

X, Y = load_digits(return_X_y=True)


def test_the_seed_alone_decides_the_forest():
    one, two, other = (
        ft.fit(X, Y, ft.Forest(trees=6, seed=s), threads=t) for s, t in ((1, 1), (1, 2), (2, 1))
    )
    assert one == two != other
    assert len(set(one.trees)) == 6
    assert {tree.stats.weight for tree in one.trees} == {len(X)}


def test_accuracy_and_the_out_of_bag_score_are_level_with_scikit_learns():
    model = ft.fit(X[::2], Y[::2], ft.Forest())
    peer = RandomForestClassifier(oob_score=True, random_state=0).fit(X[::2], Y[::2])
    assert ft.evaluate(model, X[1::2], Y[1::2]).accuracy >= peer.score(X[1::2], Y[1::2]) - 0.01
    assert model.validation.score == pytest.approx(peer.oob_score_, abs=0.015)
    assert ft.fit(X, Y, ft.Forest(trees=2, out_of_bag=False)).validation is None


def test_the_out_of_bag_error_of_a_regression_is_the_held_out_error():
    random = np.random.default_rng(0)
    x = random.random((4000, 2))
    y = 10 * x[:, 0] + random.normal(size=4000)
    model = ft.fit(x[::2], y[::2], ft.Forest(trees=60))
    assert model.validation.score == pytest.approx(
        ft.evaluate(model, x[1::2], y[1::2]).rmse, rel=0.06
    )


@pytest.mark.parametrize("learner", [ft.CART(max_depth=3), ft.ID3(max_depth=2), ft.C45()], ids=repr)
def test_probabilities_are_within_a_thousandth_of_the_trees_mean(learner):
    model = ft.fit(X, Y, ft.Forest(learner, trees=5))
    exact = np.mean(
        [ft.predict_proba(ft.Model(model.schema, [tree]), X) for tree in model.trees], axis=0
    )
    assert 0 < np.abs(ft.predict_proba(model, X) - exact).max() < 0.001


def test_max_features_limits_the_choice_but_never_stops_a_tree_short():
    x = np.arange(200.0)
    table = np.column_stack([np.zeros((200, 20)), x, x % 7])
    for max_features, roots in ((1, {20, 21}), ("all", {20}), (1.0, {20})):
        model = ft.fit(table, x > 99, ft.Forest(trees=12, max_features=max_features))
        assert {tree.test.feature for tree in model.trees} == roots
        assert not any(leaf.stats.impurity for tree in model.trees for leaf in ft.leaves(tree))


def test_a_heavier_row_is_drawn_more_often():
    model = ft.fit([[0], [1]], [0, 1], ft.Forest(trees=2), weights=[100, 900])
    assert model.trees[0].stats.weight == 1000
    assert model.trees[0].stats.answer.proportions[1] == pytest.approx(0.9, abs=0.04)


def test_progress_counts_the_trees():
    calls = []
    ft.fit(X, Y, ft.Forest(trees=3), progress=lambda *call: calls.append(call))
    assert calls == [(1, 3), (2, 3), (3, 3)]


def test_a_pickle_is_far_smaller_than_scikit_learns():
    ours, theirs = ft.fit(X, Y, ft.Forest(trees=10)), RandomForestClassifier(10).fit(X, Y)
    assert len(pickle.dumps(ours)) < len(pickle.dumps(theirs)) / 2


@pytest.fixture(scope="module")
def client():
    from distributed import Client, LocalCluster

    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with LocalCluster(n_workers=2, processes=True, **options) as cluster, Client(cluster) as client:
        yield client


def count_arrivals(dask_worker):
    """Make a worker count the datasets that it unpickles, and the trees that it grows."""
    from functree.learn import train

    restore, grow = Dataset.__setstate__, train.problem
    dask_worker.arrivals, dask_worker.trees = [], []
    Dataset.__setstate__ = lambda *given: (dask_worker.arrivals.append(1), restore(*given))[1]
    train.problem = lambda *given: (dask_worker.trees.append(1), grow(*given))[1]


def test_a_cluster_grows_the_same_forest_from_one_copy_of_the_table(client):
    forest = ft.Forest(trees=40)
    client.run(count_arrivals)
    with joblib.parallel_config(backend="dask"):
        remote = ft.fit(X, Y, forest)
    counts = client.run(lambda dask_worker: (len(dask_worker.arrivals), len(dask_worker.trees)))
    arrivals, trees = zip(*counts.values(), strict=True)
    assert (max(arrivals), sum(trees)) == (1, 40)
    assert remote == ft.fit(X, Y, forest)


def test_a_cluster_runs_the_folds(client):
    with joblib.parallel_config(backend="dask"):
        remote = ft.cross_validate(X, Y, ft.C45())
    assert remote.models == ft.cross_validate(X, Y, ft.C45()).models


def test_a_dask_frame_is_scored_partition_by_partition(client):
    import dask.dataframe as dd

    frame = pd.DataFrame(X).add_prefix("p")
    model = ft.fit(frame, Y, ft.Forest(trees=5))
    scored = dd.from_pandas(frame, npartitions=4).map_partitions(
        lambda part: part.assign(label=ft.predict(model, part))
    )
    assert scored.compute()["label"].tolist() == ft.predict(model, frame).tolist()
