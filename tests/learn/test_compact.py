"""`Compact` fits its budget, beats a tree there, and gives an ordinary model."""

import numpy as np
import pandas as pd
import pytest

import functree as ft
from functree.exporters.c.sizes import export_bytes
from functree.learn.compact import course, kernels
from functree.learn.compact.rules import as_bits
from tests.embedded.building import CORES
from tests.support import tool

pytestmark = pytest.mark.filterwarnings("ignore::functree.FunctreeNotice")


def table(classes, rows=1400, seed=0):
    """Smooth effects, a category and informative gaps. Regression targets are far from zero."""
    random = np.random.default_rng(seed)
    X = pd.DataFrame(random.normal(size=(rows, 4)).astype(np.float32), columns=list("abcd"))
    kind, gap = random.integers(5, size=rows), random.random(rows) < 0.15
    y = X.a + X.b * (X.c > 0) + np.sin(2 * X.d) + (kind == 3) * 1.5 + 2 * gap
    X = X.assign(
        kind=np.array(list("vwxyz"))[kind], e=np.where(gap, np.nan, kind * 0 + X.a.round())
    )
    y = (y + random.normal(0, 0.2, rows)).to_numpy()
    cuts = np.linspace(-1.5, 2.5, classes + 1)[1:-1]
    return X, (cuts.searchsorted(y) if classes else 5000 + 30 * y)


def error(model, classes):
    found = ft.evaluate(model, *table(classes, 4000, seed=1))
    return 1 - found.accuracy if classes else found.rmse


@pytest.fixture(scope="module", params=[0, 2, 4])
def fitted(request):
    X, y = table(request.param)
    return request.param, ft.fit(X, y, ft.Compact(150), threads=1)


def test_it_fills_its_budget_and_beats_a_tree_of_that_size(fitted):
    classes, model = fitted
    assert 110 <= export_bytes(model) <= 150
    tree = ft.shrink(ft.fit(*table(classes), ft.CART(min_samples_leaf=5)), 150)
    assert error(model, classes) < 0.85 * error(tree, classes)


def test_it_is_an_ordinary_model(fitted, tmp_path):
    classes, model = fitted
    ft.save(model, tmp_path / "m.json")
    again = ft.load(tmp_path / "m.json")
    assert again == model
    assert str(again.learner) == "Compact(bytes=150)"
    if classes == 2:
        again = ft.decide(again, 1, threshold=0.2)
    assert ft.export(again, tmp_path / "m.c").table_bytes == export_bytes(model)
    assert ft.verify(again, tmp_path / "m.c").ok
    tests = [
        node.test for tree in model.trees for node in ft.walk(tree) if isinstance(node, ft.Split)
    ]
    assert {type(test) for test in tests} == {ft.Threshold, ft.Categories}


def test_threads_change_nothing_and_progress_ends_full():
    X, y = table(3, 3200)
    steps = []
    one = ft.fit(X, y, ft.Compact(70), threads=1)
    assert ft.fit(X, y, ft.Compact(70), threads=12, progress=lambda *s: steps.append(s)) == one
    assert len(one.trees) > 1 and steps == sorted(steps) and steps[-1][0] == steps[-1][1]


def test_it_stops_short_on_noise():
    random = np.random.default_rng(0)
    model = ft.fit(random.normal(size=(600, 5)), random.integers(2, size=600), ft.Compact(4096))
    assert export_bytes(model) < 1000


def test_it_takes_one_tree_where_that_is_exact():
    X = np.random.default_rng(0).integers(10, size=(500, 3))
    y = np.where(X[:, 0] > 4, X[:, 1] > 6, 2)
    model = ft.fit(X, y, ft.Compact(256))
    assert model.combine == ft.Single() and ft.evaluate(model, X, y).accuracy == 1


def test_weights_and_class_weights_favour_a_class():
    X, y = table(0, 800)
    y = (y + np.random.default_rng(2).normal(0, 30, len(y)) > 5080).astype(int)
    plain, by_class, by_row = (
        ft.predict(ft.fit(X, y, learner, weights=weights), X).mean()
        for learner, weights in [
            (ft.Compact(64), None),
            (ft.Compact(64, class_weight={1: 10}), None),
            (ft.Compact(64), 1 + 9.0 * y),
        ]
    )
    assert min(by_class, by_row) > 1.5 * plain


def test_integer_inputs(tmp_path):
    X, y = table(2, 800)
    X = (X.drop(columns="kind") * 20).round()
    options = {"inputs": "int8", "missing": -128}
    model = ft.fit(X, y, ft.Compact(100, **options))
    assert 0 < ft.export(model, tmp_path / "m.c", **options).table_bytes <= 100
    assert ft.verify(model, tmp_path / "m.c", X).ok


@pytest.mark.toolchain
def test_with_a_compiler_the_budget_is_all_the_flash():
    tool((cc := CORES["cortex-m0"][0]).split()[0])
    model = ft.fit(*table(0, 800), ft.Compact(560, cc=cc))
    flash = export_bytes(model, cc)
    assert len(model.trees) > 1 and 500 < flash <= 560


def test_a_large_wide_table_is_sampled_and_screened(monkeypatch):
    monkeypatch.setattr(course, "MOST_ROWS", 600)
    monkeypatch.setattr(course, "MOST_FEATURES", 4)
    X = np.random.default_rng(0).normal(size=(3000, 12))
    y = X[:, 9] + X[:, 11]
    assert ft.evaluate(ft.fit(X, y, ft.Compact(100)), X, y).r2 > 0.9


@pytest.mark.parametrize("scale", [1e-200, 1e200])
def test_targets_of_any_size(scale):
    X = np.random.default_rng(0).normal(size=(300, 3))
    y = X.sum(axis=1)
    assert np.std(ft.predict(ft.fit(X, y * scale, ft.Compact(80)), X) / scale - y) < 0.6


@pytest.mark.parametrize(
    ("X", "y"),
    [([[1], [2]], [0, 1]), ([[1]] * 30, [0, 1] * 15), ([[i] for i in range(30)], [2.5] * 30)],
)
def test_nothing_to_learn_gives_a_tree(X, y):
    assert ft.fit(X, y, ft.Compact(256)).combine == ft.Single()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"bytes": 0}, "1 or more"),
        ({"bytes": 99, "inputs": "int7"}, "one of float"),
        ({"bytes": 99, "inputs": "uint8"}, "'a' has values beyond 0 to 255"),
        ({"bytes": 99, "inputs": "int16", "missing": -1}, "'a' has the value -1"),
        ({"bytes": 99, "inputs": "int16"}, "'b' has fractions"),
        ({"bytes": 99, "missing": -1}, "for integer inputs"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(ft.FunctreeError, match=message):
        ft.fit({"a": [-1, 2, 3], "b": [0.5, 1, 2]}, [0, 1, 1], ft.Compact(**options))


def test_the_hessian_kernels_agree_with_linear_algebra():
    random = np.random.default_rng(0)
    holds, weights, target = random.random((9, 150)) < 0.4, random.random(150), random.random(9)
    terms = kernels.Terms(np.arange(9, dtype=np.int32), np.arange(9, dtype=np.int32) // 3)
    rows, every = np.array([as_bits(own) for own in holds]), as_bits(np.ones(150, bool))
    hessian, shares = np.eye(9), random.uniform(0.01, 0.3, (3, 150))
    lists = np.empty((64, 11), np.int32)
    kernels.add_hessian(rows, terms, every, weights, shares, 1.0, lists, hessian)
    kernels.invert(hessian, np.empty(9))
    own, same = holds * shares[terms.lines], terms.lines[:, None] == terms.lines
    exact = same * ((own * weights) @ holds.T) - (own * weights) @ own.T + np.eye(9)
    np.testing.assert_allclose(hessian, np.linalg.inv(exact), atol=1e-12)
    amounts = hessian @ target
    kernels.pin(hessian, amounts, 0, 0.25)
    rest = np.linalg.solve(exact[1:, 1:], target[1:] - 0.25 * exact[1:, 0])
    np.testing.assert_allclose(amounts, [0.25, *rest])
