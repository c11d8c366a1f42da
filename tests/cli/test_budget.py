"""`budget`, and the other commands' ways to a number of bytes."""

import numpy as np
import pandas as pd
import pytest


@pytest.fixture
def sums(functree):
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(1200, 3)), columns=list("abc"))
    frame.assign(y=frame.sum(axis=1)).round(3).to_csv("sums.csv", index=False)


def test_budget_shows_what_more_bytes_buy(functree, sums):
    facts = functree("budget sums.csv -t y --bytes 100,50 --json").json
    small, large = facts["budgets"]
    assert small["bytes"] <= 50 < large["bytes"] <= 100
    assert large["score"] < small["score"] < facts["baseline"]


def test_budget_stops_where_more_would_not_help(functree):
    step = {"x": [*range(30), *range(100, 130)], "y": ["a"] * 30 + ["b"] * 30}
    pd.DataFrame(step).to_csv("step.csv", index=False)
    lines = functree("budget step.csv -t y --folds 2").out.splitlines()
    assert lines[0].split() == ["budget", "bytes", "of", "tables", "accuracy"]
    assert len(lines) == 4 and "would not help" in lines[-1]


def test_export_relearns_from_data(functree, sums):
    functree("fit sums.csv -t y --learner cart -o big.json --no-score")
    outcome = functree("export big.json -o m.c --max-bytes 100 --data sums.csv --json")
    assert outcome.json["table_bytes"] <= 100 and "on 1,200 rows, RMSE went" in outcome.err
    assert functree("evaluate m.pruned.json sums.csv --json").json["r2"] > 0.95
    assert "--max-bytes" in functree("export big.json -o m.c --data sums.csv", status=2).err
