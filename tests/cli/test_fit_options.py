"""The flags of `fit` that choose a learner and say how it is scored."""

import json

import numpy as np
import pandas as pd
import pytest

import functree as ft
from functree.cli.main import main


@pytest.fixture
def fit(tmp_path, capsys):
    random = np.random.default_rng(0)
    who = np.arange(300) // 5
    near = random.random((60, 2))[who] + random.normal(0, 1e-3, (300, 2))
    frame = pd.DataFrame(near, columns=["a", "b,c"]).assign(who=who)
    frame["y"] = np.where(random.permutation(60)[who] < 10, "rare", "usual")
    frame.to_csv(table := tmp_path / "t.csv", index=False)

    def run(*flags, command="fit"):
        saving = ["-o", str(tmp_path / "m.json")] * (command == "fit")
        status = main([command, str(table), "-t", "y", "--threads", "1", *saving, *flags])
        out, error = capsys.readouterr()
        return error if status else json.loads(out) if "--json" in flags else out

    return run


def test_groups_reach_the_score_which_stands_beside_the_constant_answer(fit):
    plain = fit("--learner", "cart", "--ignore", "who", "--json")["held_out"]
    grouped = fit("--learner", "cart", "--groups", "who", "--json")["held_out"]
    assert plain["recall"]["rare"] > 0.8 > 0.5 > grouped["recall"]["rare"]
    assert grouped["baseline"] == pytest.approx(5 / 6)
    for text in (fit("--groups", "who"), fit("--groups", "who", command="compare")):
        assert "constant answer gets 83.3%" in text
        assert "recall of rare" in text


@pytest.mark.parametrize(
    ("flags", "learner"),
    [
        (["--lookahead", "--max-depth", "2"], "CART(max_depth=2, lookahead=True)"),
        (["--metric", "auc", "--max-leaves", "3"], "Auto(metric='auc', max_leaves=3, chosen="),
        (["--monotone", "b,c=decreasing"], "Auto(monotone=(('b,c', 'decreasing'),), chosen="),
        (["--trees", "2", "--monotone", "a=increasing"], "Forest(learner=CART(monotone="),
    ],
)
def test_flags_imply_their_learner(fit, flags, learner):
    assert fit(*flags, "--no-score", "--json")["learner"].startswith(learner)


def test_a_budget_of_bytes_gives_a_model_that_fits_it(fit, tmp_path):
    facts = fit("--max-bytes", "64", "--class-weight", "rare=3", "--groups", "who", "--json")
    assert facts["learner"] == "Compact(bytes=64, class_weight=(('rare', 3),))"
    assert facts["held_out"]["method"].startswith("a second fit to 240 of the rows")
    exported = ft.export(ft.load(tmp_path / "m.json"), tmp_path / "m.c")
    assert exported.table_bytes == facts["table_bytes"] <= 64


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--inputs", "int8"], "add --max-bytes"),
        (["--max-bytes", "99", "--max-depth", "2"], "compact takes no --max-depth"),
        (["--learner", "cart", "--metric", "auc"], "cart takes no --metric"),
        (["--lookahead"], "give --max-depth or --max-leaves"),
        (["--monotone", "a"], "COLUMN=increasing"),
    ],
)
def test_flags_that_do_not_go_together_are_named(fit, flags, message):
    assert message in fit(*flags)
