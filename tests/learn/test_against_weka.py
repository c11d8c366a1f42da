"""C4.5 has J48's trees, and ID3 has Id3's: those on record, and those of Weka run here."""

import json
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import functree as ft
from tests.learn import oracle, weka
from tests.support import CLASSIFICATION_SETS, reference_json, reference_path, reference_set, tool

LEARNERS = {"j48": ft.C45(), "j48_unpruned": ft.C45(prune=None)}


def assert_same_tree(model, expected):
    pending = [(model.tree, expected, "root")]
    while pending:
        node, theirs, path = pending.pop()
        weights = np.multiply(node.stats.answer.proportions, node.stats.weight)
        assert weights == pytest.approx(theirs["class_weights"], abs=1e-6), path
        assert isinstance(node, ft.Split) == ("children" in theirs), path
        if isinstance(node, ft.Split):
            assert model.schema.names[node.test.feature] == theirs["attribute"], path
            if "threshold" in theirs:
                assert node.test.value == np.float32(theirs["threshold"]), path
            pairs = enumerate(zip(node.children, theirs["children"], strict=True))
            pending += [(*pair, f"{path}/{i}") for i, pair in pairs]


@pytest.mark.parametrize("name", CLASSIFICATION_SETS)
def test_c45_has_j48s_tree_on_real_data(name):
    X, y = reference_set(name)
    expected = reference_json(f"trees/{name}.j48.json")
    for kind, learner in LEARNERS.items():
        assert_same_tree(ft.fit(X, y, learner), expected[kind])


@pytest.mark.parametrize("name", ["labor", "vote", "soybean", "hypothyroid", "adult"])
def test_blending_gives_j48s_answers_for_missing_values(name):
    X, y = reference_set(name)
    expected = reference_json("expected.json")["sets"][name]["j48"]["train_correct"]
    assert (ft.predict(ft.fit(X, y, ft.C45()), X, missing="blend") == y).sum() == expected


def id3_lines(schema, split, depth=0):
    feature = schema.features[split.test.feature]
    for category, child in zip(feature.categories, split.children, strict=True):
        line = "|  " * depth + f"{feature.name} = {category}"
        if isinstance(child, ft.Leaf):
            label = schema.classes[child.stats.answer.label] if child.stats.weight else "null"
            yield f"{line}: {label}"
        else:
            yield from (line, *id3_lines(schema, child, depth + 1))


@pytest.mark.parametrize("name", ["weather-nominal", "contact-lenses"])
def test_id3_has_wekas_tree_on_real_data(name):
    model = ft.fit(*reference_set(name), ft.ID3())
    expected = reference_path(f"trees/{name}.id3.txt").read_text().strip().splitlines()[3:]
    assert list(id3_lines(model.schema, model.tree)) == expected


def random_table(seed):
    """Small tables tie often. Some have a column with many values, and some miss a lot."""
    random = np.random.default_rng(seed)
    rows, nominal = random.integers(8, 150), seed % 4 == 0
    columns = {}
    for j in range(random.integers(1, 6)):
        values = random.integers(0, random.choice([2, 3, 5, rows // 2]), rows)
        columns[f"c{j}"] = values / 10 if not nominal and random.random() < 0.5 else values
    signal = sum(random.random() * (c - c.mean()) / (c.std() + 0.1) for c in columns.values())
    y = np.digitize(signal + random.normal(0, 0.6, rows), [-0.3, 0.4, 1][: random.integers(1, 4)])
    y[:2] = 0, 1
    X = pd.DataFrame(
        {n: c if c.dtype == float else np.char.mod("%d", c) for n, c in columns.items()}
    )
    holes = random.random(X.shape) < (0 if nominal else random.choice([0, 0.1, 0.3]))
    holes[0] = False
    return X.mask(holes), y.astype(str)


def gappy_table(seed):
    """Large enough for coarse slots, in which most rows are small shares of one with gaps."""
    random = np.random.default_rng(seed)
    X = (random.normal(size=(2500, 4)) * [8, 64, 512, 4096]).round() / 4
    signal = X[:, 0] * X[:, 1] / 32 + np.sin(X[:, 2] / 64) + random.normal(0, 0.3, 2500)
    y = np.digitize(signal, [-0.5, 0.6][: 1 + seed % 2]).astype(str)
    return pd.DataFrame(X).add_prefix("c").mask(random.random(X.shape) < 0.1 * seed), y


def first_id3_difference(data, node, theirs, rows):
    """None, or the gains of our test and of Weka's where the trees first part."""

    def gain(feature):
        X, y, w = oracle.columns_of(data, rows)
        parts = [X[:, feature] == code for code in np.unique(X[:, feature])]
        return oracle.loss("entropy", y, w) - sum(oracle.loss("entropy", y[p], w[p]) for p in parts)

    assert isinstance(node, ft.Split) == bool(theirs)
    if not theirs:
        return None
    if (feature := data.schema.names.index(theirs[0])) != node.test.feature:
        return gain(node.test.feature), gain(feature)
    below = zip(node.children, theirs[1:], oracle.dealt(data, node, rows), strict=True)
    return next(filter(None, (first_id3_difference(data, *each) for each in below)), None)


@pytest.mark.toolchain
def test_random_tables_give_the_trees_of_weka_run_here(tmp_path):
    if not weka.JAR.exists():
        pytest.skip("Weka is not installed")
    tables = [random_table(seed) for seed in range(400)] + list(map(gappy_table, range(7)))
    paths = [weka.write_arff(tmp_path / f"{i}.arff", *table) for i, table in enumerate(tables)]
    command = [tool("java"), "-cp", weka.JAR, Path(__file__).with_name("WekaTrees.java"), *paths]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()
    id3_trees = 0
    for (X, y), expected in zip(tables, map(json.loads, lines), strict=True):
        for kind, learner in LEARNERS.items():
            assert_same_tree(ft.fit(X, y, learner), expected[kind])
        if expected["id3"] is not None:
            data, rows, id3_trees = ft.dataset(X, y), np.arange(len(y)), id3_trees + 1
            # Id3 lets rounding noise settle a tie, where we take the first feature.
            if gains := first_id3_difference(
                data, ft.grow(data, rows, ft.ID3()), expected["id3"], rows
            ):
                assert gains[0] == pytest.approx(gains[1], rel=1e-12)
    assert id3_trees >= 100
