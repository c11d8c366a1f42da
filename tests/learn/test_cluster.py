"""Dask DataFrames, in parts far smaller than the table."""

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest

import functree as ft


@pytest.fixture(autouse=True)
def small_parts(monkeypatch):
    monkeypatch.setattr("functree.cluster.fitting._rows_in_a_part", lambda schema: 1500)
    monkeypatch.setattr("functree.cluster.survey._SAMPLE", 300)
    with dask.config.set(scheduler="sync"):
        yield


def table(rows, seed):
    """Sorted by its target, with a category, a gap and a fraction that occur once each."""
    random = np.random.default_rng(seed)
    frame = pd.DataFrame({"x": random.normal(size=rows), "n": random.integers(9, size=rows) * 1.0})
    frame["c"], frame["w"] = random.choice(list("abc"), rows), random.integers(1, 4, rows)
    level = frame.x + (frame.c == "a") + frame.n / 4 + random.normal(size=rows) / 4
    frame["y"] = np.array(["low", "mid", "top"])[np.digitize(level, [0.5, 2])]
    frame.loc[5, "c"], frame.loc[6, "x"], frame.loc[7, "n"] = "rare", np.nan, 0.5
    return frame.sort_values("y", ignore_index=True)


FRAME, HELD_OUT = table(6000, 0), table(3000, 1)
ROWS = dd.from_pandas(FRAME, npartitions=6)


@pytest.mark.parametrize("trees", [9, 3])  # several to a part, and one
def test_a_forest_has_the_whole_tables_schema_statistics_and_score(trees):
    learner = ft.Forest(ft.CART(min_samples_leaf=10), trees=trees)
    found, whole = (ft.fit(X, "y", learner, weights="w") for X in (ROWS, FRAME))
    assert (found.schema, found.learner, len(found.trees)) == (whole.schema, whole.learner, trees)
    assert {tree.stats.weight for tree in found.trees} == {FRAME.w.sum()}
    assert ft.refit(found, FRAME, weights="w") == found
    assert ft.evaluate(found, HELD_OUT).accuracy > ft.evaluate(whole, HELD_OUT).accuracy - 0.01


def test_another_learner_says_what_it_sampled_and_is_refitted_on_everything():
    with pytest.warns(ft.FunctreeNotice, match=r"a sample of 1,\d\d\d of the 5,999 rows"):
        model = ft.fit(ROWS[["n", "c", "y"]], ROWS["x"], ft.CART(max_depth=3))
    assert model.tree.stats.weight == 5999
    assert model.tree.stats.answer == pytest.approx(FRAME.x.mean())


def test_predicting_evaluating_and_refitting_give_what_they_do_in_memory():
    model = ft.fit(HELD_OUT, "y", ft.CART(max_depth=4))
    rows = ROWS[(ROWS.y != "mid") | (ROWS.index < 2000)]  # which leaves a partition empty
    frame = rows.compute()
    assert ft.predict(model, rows).compute().tolist() == ft.predict(model, frame).tolist()
    assert np.array_equal(ft.predict_proba(model, rows).compute(), ft.predict_proba(model, frame))
    ours, due = ft.evaluate(model, rows), ft.evaluate(model, frame)
    assert (ours.confusion, ours.auc) == (due.confusion, pytest.approx(due.auc))
    assert ft.refit(model, rows) == ft.refit(model, frame)


def test_targets_from_outside_the_frame_are_refused():
    with pytest.raises(ft.FunctreeError, match="a column of the Dask DataFrame"):
        ft.fit(ROWS, FRAME.y.to_numpy())
