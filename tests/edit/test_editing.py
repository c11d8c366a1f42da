"""Hand-made nodes: how they are written, and that nothing removes them."""

import datetime as dt

import numpy as np
import pytest

import functree as ft
from functree.cli.main import main

RANDOM = np.random.default_rng(0)
X = {
    "age": RANDOM.integers(18, 70, 600).astype(float),
    "age <= limit": RANDOM.random(600),
    "city": RANDOM.choice(["Oslo", "Turin", "Bath, Avon"], 600),
    "since": [dt.date(2024, 1, 1) + dt.timedelta(day) for day in range(600)],
}
Y = np.where((X["age <= limit"] > 0.3) ^ (RANDOM.random(600) < 0.1), "good", "bad")
ROW = {"age": 20, "age <= limit": 0.1, "city": "Oslo", "since": dt.date(2024, 3, 1)}


@pytest.fixture(scope="module")
def model():
    return ft.fit(X, Y, ft.CART(max_depth=4))


@pytest.fixture(scope="module")
def edited(model):
    return ft.replace(model, 0, ft.split(model, "age <= 20", "bad", model.tree))


@pytest.mark.parametrize(
    ("condition", "feature", "met", "unmet"),
    [
        ("age <= 20", "age", [20, -1], [20.001, None]),
        ("age<20", "age", [19.999], [20, None]),
        ("age >= 0.1", "age", [0.1], [0.0999, None]),
        ("18 < age <= 20", "age", [19, 20], [18, 21, None]),
        ("age = 20", "age", [20], [19.99, 20.01, None]),
        ("age != 20", "age", [19, 21], [20, None]),
        ("age is missing", "age", [None], [3]),
        ("city is not missing", "city", ["Oslo"], [None, "Rome"]),
        ("age <= limit > 0.5", "age <= limit", [0.6], [0.5]),
        ("city = Oslo", "city", ["Oslo"], ["Turin", "Rome", None]),
        ("city in {'Bath, Avon', Turin}", "city", ["Bath, Avon", "Turin"], ["Oslo"]),
        ("city not in {Oslo}", "city", ["Turin"], ["Oslo", None]),
        ("since < 2024-03-01", "since", [dt.date(2024, 2, 29)], [dt.date(2024, 3, 1)]),
    ],
)
def test_a_condition_means_what_it_says(model, condition, feature, met, unmet):
    stump = ft.replace(model, 0, ft.split(model, condition, "good", "bad"))
    answers = [ft.predict_one(stump, ROW | {feature: value}) for value in met + unmet]
    assert answers == ["good"] * len(met) + ["bad"] * len(unmet)


def test_missing_values_can_be_sent_the_other_way(model):
    stump = ft.replace(model, 0, ft.split(model, "age > 20", "good", "bad", missing="yes"))
    assert ft.predict_one(stump, ROW | {"age": None}) == "good"


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda m: ft.split(m, "agee <= 20", "bad", "good"), "did you mean 'age'"),
        (lambda m: ft.split(m, "city = Olso", "bad", "good"), "did you mean 'Oslo'"),
        (lambda m: ft.split(m, "city <= 3", "bad", "good"), "no order"),
        (lambda m: ft.split(m, "age <= old", "bad", "good"), "needs a number"),
        (lambda m: ft.split(m, "age <= 20 and city = Oslo", "bad", "good"), "number|condition"),
        (lambda m: ft.split(m, "young", "bad", "good"), "cannot read the condition"),
        (lambda m: ft.leaf(m, "Bad"), "did you mean 'bad'"),
        (lambda m: ft.leaf(m, {"bad": 0.5}), "add up to 1"),
        (lambda m: ft.leaf(m, [0.5, 0.5]), "no class"),
        (lambda m: ft.leaf(m, np.array([0.5, 0.5])), "no class"),
        (lambda m: ft.subtree(m, 999), "node must be a number from 0 to"),
        (lambda m: ft.subtree(m, 0, tree=1), "tree must be a number from 0 to 0"),
        (lambda m: ft.replace(m, 1, "bad"), "new must be a tree"),
        (lambda m: ft.refit(m, X, ["fair", *Y[1:]]), "no class 'fair'"),
        (lambda m: ft.quantize(m, bits=1), "from 2 to 32"),
    ],
)
def test_a_mistake_is_named(model, make, message):
    with pytest.raises(ft.FunctreeError, match=message):
        make(model)


def test_an_edit_shares_the_rest_and_drops_the_history(model, edited):
    assert edited.tree.children[1] is model.tree
    assert (edited.learner, edited.validation) == (None, None)
    assert [edited.tree.stats.weight, edited.tree.children[0].stats.weight] == [0, 0]


def test_refitting_counts_a_hand_made_leafs_rows_and_keeps_its_answer(edited):
    young = ft.refit(edited, X, Y).tree.children[0].stats
    assert (young.weight, young.answer) == ((X["age"] <= 20).sum(), ft.Vote((1, 0), 0))
    learned = ft.refit(edited, X, Y, keep_edits=False).tree.children[0].stats
    assert learned.answer.proportions[1] == pytest.approx((Y[X["age"] <= 20] == "good").mean())


@pytest.mark.parametrize("refitted", [False, True])
def test_no_pruning_removes_a_hand_made_rule(edited, refitted, tmp_path):
    ft.save(ft.refit(edited, X, Y) if refitted else edited, tmp_path / "m.json")
    loaded = ft.load(tmp_path / "m.json")
    for method in (ft.CostComplexity(1e9), ft.CostComplexity(np.inf), ft.ReducedError(X, Y)):
        pruned = ft.simplify(ft.prune(loaded, method))
        assert pruned.leaf_count < loaded.leaf_count
        assert ft.predict_one(pruned, ROW | {"age <= limit": 0.9}) == "bad"
    assert ft.cost_complexity_path(loaded).leaves[-1] == 2


def test_a_leaf_of_a_sum_is_rounded_to_its_arithmetic():
    zero = ft.Leaf(ft.Stats(1, 0, ft.Scores((0, 0, 0))))
    schema = ft.Schema([ft.Feature("x")], "y", "abc")
    model = ft.Model(schema, [zero], ft.Sum((0, 0, 0), "softmax", "whole", divisor=4))
    edited = ft.replace(model, 0, ft.leaf(model, {"c": 0.8}))
    assert ft.predict_scores(edited, [[0]]).tolist() == [[0, 0, 0.75]]


def test_class_weights_that_an_edit_dropped_are_asked_for():
    model = ft.fit(X, Y, ft.CART(max_depth=2, class_weight={"bad": 3}))
    edited = ft.replace(model, 2, ft.leaf(model, "bad"))
    with pytest.raises(ft.FunctreeError, match="class_weight="):
        ft.refit(edited, X, Y)
    found = ft.refit(edited, X, Y, class_weight={"bad": 3}).tree.stats
    assert (found.weight, found.rows) == (model.tree.stats.weight, 600)


def test_the_commands_refit_and_quantize(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    x = np.arange(50.0)
    ft.save(ft.fit({"x": x}, np.sqrt(x), ft.Forest(trees=5)), "m.json")
    np.savetxt("new.csv", np.c_[x, -x], delimiter=",", header="x,y", comments="")
    assert main(["refit", "m.json", "new.csv", "-o", "r.json"]) == 0
    assert ft.predict_one(ft.load("r.json"), [49]) < -45
    assert main(["quantize", "r.json", "--data", "new.csv", "-o", "q.json"]) == 0
    assert "no score moves by more than 0.10" in capsys.readouterr().out
    assert ft.load("q.json").combine.arithmetic == "whole"
