"""What exact questions say: when time runs out, in words, and through the command."""

import subprocess
import sys

import numpy as np
import pytest

import functree as ft
from functree import testing
from functree.cli.main import main

RANDOM = np.random.default_rng(0)
X = {
    "age": RANDOM.integers(18, 80, 500),
    "income": RANDOM.normal(50, 15, 500).round(1),
    "sex": RANDOM.choice(["f", "m"], 500),
    "unused": np.zeros(500),
}
Y = np.where(X["income"] + X["age"] / 3 + 9 * (X["sex"] == "m") > 70, "good", "bad")


@pytest.fixture(scope="module")
def forest():
    return ft.fit(X, Y, ft.Forest(ft.CART(max_depth=3), trees=8))


def test_undecided_is_neither_true_nor_false(forest):
    for verdict in (
        ft.is_monotone(forest, "age", seconds=0),
        ft.is_independent(forest, "sex", seconds=0),
        ft.equivalent(forest, ft.quantize(forest, 4), seconds=0),
    ):
        assert (verdict.status, verdict.counterexample) == ("undecided", None)
        with pytest.raises(ft.Undecided, match="seconds="):
            bool(verdict)
    with pytest.raises(ft.Undecided, match="whether 'bad', 'good' can be answered"):
        ft.outcomes(forest, seconds=0)
    with pytest.raises(AssertionError, match="undecided"):
        testing.assert_never(forest, "good", where={"income": "< 20"}, seconds=0)


def test_what_was_reached_in_time_is_still_true(forest):
    hurried, exact = ft.bounds(forest, seconds=0), ft.bounds(forest)
    assert (hurried.proved, exact.proved) == (False, True)
    assert hurried.low <= exact.low <= hurried.reached[0]
    assert hurried.reached[1] <= exact.high <= hurried.high
    found = ft.counterfactual(forest, {"age": 30, "income": 30, "sex": "f"}, seconds=0)
    assert (found.proved, found.row) == (False, None)


def test_a_counterexample_leads_with_the_change_and_has_ordinary_values(forest):
    verdict = ft.is_independent(forest, ["sex", "unused"])
    said, (row, _) = repr(verdict), verdict.counterexample
    assert "when sex goes from" in said
    assert "unused" not in said
    assert 18 <= row["age"] <= 80
    assert 10 <= row["income"] <= 100


def test_a_counterfactual_keeps_whole_numbers_whole(forest):
    rows = ({"age": 30, "income": float(income), "sex": "f"} for income in range(40, 70))
    row = next(own for own in rows if ft.predict_one(forest, own | {"age": 79}) == "good")
    found = ft.counterfactual(forest, row, "good", fixed=["income", "sex"])
    ((old, new),) = found.changes.values()
    assert (old, new) == (30, int(new))
    answers = ft.predict(forest, [row | {"age": age} for age in range(30, int(new) + 1)])
    assert answers.tolist() == ["bad"] * (len(answers) - 1) + ["good"]


def test_unseen_categories_are_told_from_missing_ones():
    def model(pools_unseen):
        feature = ft.Feature("c", "category", "a", pooled="b", pools_unseen=pools_unseen)
        leaves = [ft.Leaf(ft.Stats(1, 0, value)) for value in (0.0, 1.0)]
        tree = ft.Split(ft.Missing(0), leaves, 1, leaves[0].stats)
        return ft.Model(ft.Schema([feature]), [tree] * 2)

    assert ft.equivalent(model(True), model(False)).counterexample == {"c": "unseen"}


def test_single_trees_need_no_solver(tmp_path):
    ft.save(ft.fit(X, Y, ft.CART(max_depth=4)), tmp_path / "m.json")
    code = """
import sys, functree as ft
sys.modules["highspy"] = None
m = ft.load("m.json")
ft.outcomes(m), ft.bounds(m), ft.is_monotone(m, "age"), ft.is_independent(m, "sex")
assert ft.counterfactual(m, [30, 30, "f", 0]) and ft.equivalent(m, m) and "numba" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, check=True)


@pytest.mark.parametrize(
    ("rule", "status", "said"),
    [
        ('never = "good"\nwhere = {income = "< 20", age = "< 30"}', 0, "1 held, 0 failed"),
        ('always = "good"\nwhere = {sex = ""}', 1, "sex: missing"),
        ('always = ["bad", "good"]\nwhere = {sex = ["f", ""]}', 0, "1 held"),
        ('never = "good"\nwhere = {sex = {not = "f"}}', 2, "'sex' has no category"),
        ('independent_of = "sex"\nprobabilities = "false"', 2, "must be true or false"),
        ('name = "fair"\nindependent_of = ["sex"]', 1, "fails      fair"),
        ('decreasing = "income"\nlabel = "good"', 1, "when income goes from"),
        ('equivalent_to = "m.json"\nprobabilities = true', 0, "holds"),
        ('increasing = "age"\nseconds = 0', 3, "undecided after 0 s"),
        ('never = "god"', 2, "rule 1: the model has no class 'god'"),
        ('never = "good"\nwere = {}', 2, "did you mean 'where'"),
        ("never = good", 2, "not TOML"),
    ],
)
def test_check_exits_by_its_worst_rule(forest, tmp_path, capsys, rule, status, said):
    ft.save(forest, tmp_path / "m.json")
    (tmp_path / "rules.toml").write_text(f"[[rule]]\n{rule}\n")
    assert main(["check", str(tmp_path / "m.json"), str(tmp_path / "rules.toml")]) == status
    assert said in "".join(capsys.readouterr())


@pytest.mark.parametrize("lone", [True, False])
def test_diff_counts_the_rows_that_change(forest, tmp_path, monkeypatch, capsys, lone):
    monkeypatch.chdir(tmp_path)
    old = ft.fit(X, Y, ft.CART(max_depth=2)) if lone else forest
    new = ft.fit(X, Y, ft.CART(max_depth=4))
    ft.save(old, "old.json"), ft.save(new, "new.json")
    lines = [",".join(map(str, row)) for row in [X, *zip(*X.values(), strict=True)]]
    (tmp_path / "rows.csv").write_text("\n".join(lines))
    assert main(["diff", "old.json", "new.json", "--data", "rows.csv"]) == 1
    first, second, *_ = capsys.readouterr().out.splitlines()
    changed = (ft.predict(old, X) != ft.predict(new, X)).sum()
    assert first == f"Answers change on {changed} of 500 rows"
    assert " where " in second
    assert "income" in second
