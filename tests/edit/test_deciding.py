"""Thresholds and costs: given, or found on rows."""

import numpy as np
import pytest

import functree as ft
from functree.cli.main import main


def readings(rows, seed):
    random = np.random.default_rng(seed)
    X = random.normal(size=(rows, 3))
    risk = X[:, 0] + X[:, 1] / 2 + random.normal(size=rows) / 2
    return X, np.where(risk > 1.8, "fault", "ok"), np.digitize(risk, [0, 1.8])


X, Y, GRADES = readings(2000, 0)
HELD_X, HELD_Y, HELD_GRADES = readings(1000, 1)
TREE = ft.CART(max_depth=5, min_samples_leaf=20)
each_learner = pytest.mark.parametrize("learner", [TREE, ft.Forest(TREE, trees=9)], ids=str)


@each_learner
def test_a_threshold_changes_labels_and_never_probabilities(learner):
    model = ft.fit(X, Y, learner)
    shares = ft.predict_proba(model, HELD_X)
    for threshold in (0.05, np.unique(shares[:, 0])[3]):
        decided = ft.decide(model, "fault", threshold=threshold)
        assert np.array_equal(ft.predict_proba(decided, HELD_X), shares)
        assert np.array_equal(ft.predict(decided, HELD_X) == "fault", shares[:, 0] >= threshold)
    assert decided.validation is None
    assert ft.decide(decided, costs={}).decision is None


@each_learner
@pytest.mark.parametrize(("measure", "other"), [("recall", "precision"), ("precision", "recall")])
def test_the_threshold_found_is_the_best_that_reaches_what_is_wanted(learner, measure, other):
    model = ft.fit(X, Y, learner)
    shares, actual = ft.predict_proba(model, HELD_X)[:, 0], HELD_Y == "fault"
    every = [
        {"recall": (shares >= t)[actual].mean(), "precision": actual[shares >= t].mean()}
        for t in np.unique(shares[shares > 0])
    ]
    found = ft.evaluate(ft.decide(model, "fault", HELD_X, HELD_Y, **{measure: 0.8}), HELD_X, HELD_Y)
    assert getattr(found, measure)["fault"] >= 0.8
    assert getattr(found, other)["fault"] == max(x[other] for x in every if x[measure] >= 0.8)


@each_learner
def test_one_class_of_several_can_be_given_a_recall(learner):
    model = ft.fit(X, GRADES, learner)
    decided = ft.decide(model, 2, HELD_X, HELD_GRADES, recall=0.9)
    before, after = (ft.evaluate(m, HELD_X, HELD_GRADES).recall[2] for m in (model, decided))
    assert before < 0.9 <= after < 1


def test_pruning_and_simplifying_keep_the_splits_that_a_decision_needs():
    model = ft.fit(X, Y, TREE)
    decided = ft.decide(model, "fault", threshold=0.03)
    assert np.array_equal(ft.predict(ft.simplify(decided), HELD_X), ft.predict(decided, HELD_X))
    assert not np.array_equal(*(ft.locate(ft.simplify(m), X) for m in (model, decided)))

    def cost(m):
        return np.where(HELD_Y == "fault", 97, 3) @ (ft.predict(m, HELD_X) != HELD_Y)

    method = ft.ReducedError(HELD_X, HELD_Y)
    unaware = ft.decide(ft.prune(model, method), "fault", threshold=0.03)
    assert cost(ft.prune(decided, method)) <= cost(decided)
    assert cost(ft.prune(decided, method)) < cost(unaware)
    assert ft.prune(decided, ft.CostComplexity(0.01)).decision == decided.decision


@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        (["fault"], {}, "give just one of"),
        (["falt"], {"threshold": 0.1}, "did you mean 'fault'"),
        ([], {"threshold": 0.1}, "say which class"),
        (["fault"], {"recall": 95}, "needs rows"),
        (["fault", X, Y], {"recall": 95}, "at most 1"),
        (["fault", X, Y], {"precision": 0.999}, r"the most is \d+\.\d%"),
        ([], {"costs": {"fault": -1}}, "each cost must be"),
    ],
)
def test_a_mistake_is_named(arguments, options, message):
    with pytest.raises(ft.FunctreeError, match=message):
        ft.decide(ft.fit(X, Y, ft.CART(max_depth=1)), *arguments, **options)


def test_the_command_finds_and_saves_a_decision(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    ft.save(ft.fit(dict(zip("abc", X.T, strict=True)), GRADES, TREE), "m.json")
    np.savetxt("held.csv", np.c_[HELD_X, HELD_GRADES], "%g", ",", header="a,b,c,y", comments="")
    line = "decide m.json --class 2 --recall 0.9 --data held.csv -o d.json"
    assert main(line.split()) == 0
    assert ft.evaluate(ft.load("d.json"), ft.read_table("held.csv")).recall[2] >= 0.9
    assert main(["decide", "m.json", "--costs", "2=5,1=2", "-o", "d.json"]) == 0
    assert ft.load("d.json").decision == ft.Costs((1, 2, 5))
    assert main(["decide", "m.json", "--class", "2", "--threshold", "0.2"]) == 2
    assert "--threshold is for two classes" in capsys.readouterr().err
