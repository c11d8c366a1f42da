import datetime as dt
import math

import numpy as np
import pytest
from hypothesis import Phase, find, given, settings
from hypothesis import strategies as st

import functree as ft
from functree.testing import learners, models, rows, schemas, tables, trees
from tests.analysis.by_hand import chain, classifier, split

SEARCH = settings(max_examples=2000, phases=[Phase.generate])
SHRINK = settings(max_examples=2000)
COLOUR = ft.Feature("colour", "category", ["blue", "red"], pooled=["mauve", "teal"])


def splits(model):
    return [node for tree in model.trees for node in ft.walk(tree) if isinstance(node, ft.Split)]


def thresholds(model):
    return [node.test.value for node in splits(model) if isinstance(node.test, ft.Threshold)]


AWKWARD = {
    "an empty leaf": lambda m: any(not leaf.stats.weight for leaf in ft.leaves(m.trees[0])),
    "an unreachable leaf": lambda m: len(m.trees) == 1 and len(ft.regions(m)) < m.leaf_count,
    "pooled categories": lambda m: any(feature.pooled for feature in m.schema.features),
    "a date": lambda m: any(feature.kind == "date" for feature in m.schema.features),
    "a regression forest": lambda m: len(m.trees) > 1 and not m.schema.classes,
}


@pytest.mark.parametrize("case", AWKWARD)
def test_models_include(case):
    assert AWKWARD[case](find(models(max_depth=2), AWKWARD[case], settings=SEARCH))


@pytest.mark.parametrize("size", [math.inf, 2.0**-149])
def test_thresholds_may_be_infinite_or_subnormal(size):
    some = models(ft.Schema([ft.Feature("x")]), tests=[ft.Threshold], max_trees=1)
    assert find(some, lambda model: size in map(abs, thresholds(model)), settings=SEARCH)


def test_a_failing_model_shrinks_to_a_stump():
    def has_ranges(model):
        return any(isinstance(node.test, ft.Ranges) for node in splits(model))

    model = find(models(ft.Schema([ft.Feature("x")]), max_depth=3), has_ranges, settings=SHRINK)
    assert (model.leaf_count, model.tree.test.cuts) == (2, (0.0,))


@given(
    models(
        task="regression",
        precision="float64",
        kinds=["number"],
        tests=[ft.Threshold],
        min_trees=2,
        extreme_values=False,
    )
)
def test_options_narrow_the_models(model):
    assert (model.schema.task, model.schema.precision) == ("regression", "float64")
    assert len(model.trees) >= 2
    assert len(thresholds(model)) == len(splits(model))
    assert all(abs(t) <= 1e6 for t in thresholds(model))


@given(schemas(), st.data())
def test_a_split_weighs_what_its_children_do(schema, data):
    model = ft.Model(schema, [data.draw(trees(schema, max_depth=3))])
    assert ft.depth(model.tree) <= 3
    for node in splits(model):
        assert node.stats.weight == sum(child.stats.weight for child in node.children)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("x", float(np.float32(0.1))),
        ("x", float(np.nextafter(np.float32(0.1), np.float32(1)))),
        ("x", math.nextafter(float(np.float32(0.1)), 1)),
        ("x", None),
        ("colour", "teal"),
        ("colour", "unseen"),
    ],
)
def test_rows_soon_hit_the_edges(name, value):
    model = classifier(split(ft.Threshold(0, float(np.float32(0.1))), 0, 1), "x", COLOUR)
    soon = settings(SEARCH, max_examples=300)
    assert find(rows(model), lambda row: row[name] == value, settings=soon)[name] == value


def test_rows_reach_a_tiny_region():
    model = chain(6)
    assert find(rows(model), lambda row: row["x"] == 4, settings=SEARCH) == {"x": 4}


@given(st.data())
def test_rows_keep_to_their_options(data):
    day = ft.Feature("day", "date", unit="D", epoch="1970-01-01")
    model = classifier(split(ft.Ranges(0, [10, 18, 30]), 0, 1, 2, 0), "age", COLOUR, day)
    where = {"age": "< 18", "day": ">= 2024-01-01, < 2024-02-01"}
    row = data.draw(rows(model, where=where, missing=False))
    assert row["age"] < 18
    assert row["colour"] in COLOUR.codes
    assert dt.date(2024, 1, 1) <= row["day"] < dt.date(2024, 2, 1)


@given(tables(weights="fractional", extreme_values=True, awkward_names=True), st.data())
def test_every_learner_fits_every_table_of_its_task(table, data):
    model = table.fit(data.draw(learners(table.task, forests=True)))
    assert (model.schema.task, model.schema.names) == (table.task, tuple(table.X))


@given(tables(consistent=True, missing=False))
def test_a_consistent_table_gives_each_row_one_target(table):
    features = list(zip(*table.X.values(), strict=True))
    assert len(set(zip(features, table.y, strict=True))) == len(set(features))
    assert not any(None in row for row in features)
    assert table.take([1, 1, 0]).y == [table.y[1], table.y[1], table.y[0]]
