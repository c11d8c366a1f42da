"""What `predict` adds to its answers, and what `show` and `explain` do with many trees."""

import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import functree as ft
from tests.render.samples import BOOSTED


def frame(outcome):
    return pd.read_csv(io.StringIO(outcome.out))


def test_reasons_add_up_to_the_score(functree):
    ft.save(BOOSTED, "boosted.json")
    Path("rows.csv").write_text("a,b\n1,1\n-1,-1\n")
    assert functree("predict boosted.json rows.csv --reasons 1 --scores --leaf").out.split() == [
        "y,leaf_0,leaf_1,reason_1,contribution_1,contribution_rest,base,score",
        "no,4,2,b,-3.5,1.0,1.25,-1.25",
        "yes,1,1,b,4.0,-2.0,1.25,3.25",
    ]
    first, _ = functree("predict boosted.json rows.csv --reasons 7 --json").json
    assert [first[f"reason_{rank}"] for rank in (1, 2, 3)] == ["b", "a", None]
    assert (first["contribution_3"], first["contribution_rest"]) == (0, 0)
    assert functree("predict boosted.json rows.csv --scores").out == "y,score\nno,-1.25\nyes,3.25\n"
    assert "--reasons must be" in functree("predict boosted.json rows.csv --reasons 0", 2).err


def test_a_trees_leaves_scores_and_reasons(functree, model):
    table = ft.read_table("data.csv")
    found = frame(functree("predict model.json data.csv --leaf --scores --reasons 2"))
    assert found["leaf"].tolist() == ft.locate(model, table)[:, 0].tolist()
    np.testing.assert_allclose(found.filter(like="score_"), ft.predict_scores(model, table))
    np.testing.assert_allclose(found.filter(regex="contribution|base").sum(axis=1), found["score"])
    assert found["reason_1"].tolist() == [
        next(iter(x)) for x in ft.explain(model, table).reasons(1)
    ]


def test_predict_needs_only_the_columns_that_are_tested(functree):
    ft.save(BOOSTED, "boosted.json")
    Path("rows.csv").write_text("a,b,c\n1,1,some text\n")
    assert functree("predict boosted.json rows.csv").out == "y\nno\n"
    facts = functree("explain boosted.json rows.csv --json").json
    assert (facts["nodes"], facts["contributions"]) == ([[0, 2, 4], [0, 2]], {"b": -3.5, "a": 1})


@pytest.mark.parametrize(("name", "shown"), [("t.html", 10), ("t.svg", 3), ("t.dot", 3)])
def test_show_says_how_many_trees_it_left_out(functree, model, name, shown):
    ft.save(ft.Model(model.schema, model.trees * 20), "forest.json")
    sentence = f"Showing the first {shown} of 20 trees."
    assert sentence in functree(f"show forest.json -o {name}").out
    assert sentence in Path(name).read_text()
    assert "Showing" not in functree(f"show forest.json -o {name} --max-trees 20 --depth 1").out


def test_show_writes_a_figure(functree, model):
    functree("show model.json -o tree.svg --show-missing")
    assert Path("tree.svg").read_text() == ft.to_svg(model, show_missing=True) + "\n"
    assert "--max-trees must be" in functree("show model.json --max-trees 0", 2).err
