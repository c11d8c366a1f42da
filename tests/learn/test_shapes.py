"""Tables that strain the kernels' buffers: many classes, categories, columns and gaps."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import functree as ft
from tests.learn import oracle

LEARNERS = [
    ft.CART(),
    ft.CART(criterion="entropy", min_samples_leaf=3, prune="error-based"),
    ft.CART(max_leaves=9, class_weight="balanced"),
    ft.ID3(bins=40),
    ft.C45(),
    ft.Forest(ft.C45(min_samples_leaf=1), trees=2),
]


@settings(max_examples=max(25, settings().max_examples // 10))
@given(
    learner=st.sampled_from(LEARNERS),
    rows=st.sampled_from([17, 300, 2100]),
    classes=st.sampled_from([2, 3, 40, 900]),
    values=st.lists(st.sampled_from([1, 2, 13, 255, 257, 1030, 10**6]), min_size=1, max_size=4),
    copies=st.sampled_from([1, 1, 12]),
    missing=st.sampled_from([0, 0.02, 0.5]),
    seed=st.integers(0, 99),
)
def test_any_shape_gives_a_well_formed_model(learner, rows, classes, values, copies, missing, seed):
    random = np.random.default_rng(seed)
    tops = values * copies
    X = random.integers(0, tops, (rows, len(tops))).astype(float)
    X[random.random(X.shape) < missing] = np.nan
    y = (np.nan_to_num(X[:, 0]).astype(int) + random.integers(0, classes, rows)) % classes
    categorical = [j for j, top in enumerate(tops) if (j + seed) % 2 and top < 2000]
    model = ft.fit(X, y, learner, categorical=categorical, task="classification")
    assert ft.Model(model.schema, model.trees).leaf_count == model.leaf_count
    for nodes in model.nodes:
        assert nodes.weight[nodes.arity == 0].sum() == pytest.approx(rows, rel=1e-3)
    if learner == ft.CART():
        data = ft.dataset(X, y, categorical=categorical, task="classification")
        for node, own, _ in oracle.nodes_with_rows(data, model.tree):
            assert node.stats.weight == len(own)


def test_an_identifier_given_as_classes_is_refused():
    with pytest.raises(ft.FunctreeError, match="too many to be classes"):
        ft.fit(np.arange(50_000)[:, None], np.arange(50_000), ft.C45())
