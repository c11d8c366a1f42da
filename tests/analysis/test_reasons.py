"""Contributions and importances, for every way of combining trees."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import functree as ft
from functree.testing import COMBINES, models, rows
from tests.render.samples import BOOSTED

pytestmark = pytest.mark.filterwarnings("ignore::functree.FunctreeNotice")


def test_a_sum_is_explained_by_a_column_that_adds_up():
    assert str(ft.explain(BOOSTED, [1, 1, 1])).splitlines() == [
        "y = no (probability 78%, the sum of 2 trees)",
        "   1.25  before any test",
        "   -3.5  b is 1",
        "     +1  a is 1",
        "  -1.25  the score for yes",
        "",
        "Tree 0: score +2.5 (1 row), at node 4",
        "  a > 0: it is 1",
        "  b > 0: it is 1",
        "",
        "Tree 1: score -4 (1 row), at node 2",
        "  b > 0: it is 1",
    ]


TABLE = {"a": [1, -1], "b": [1, -1], "c": [0, 0]}


@pytest.mark.parametrize(
    "table",
    [
        TABLE,
        ft.Table(TABLE),
        pd.DataFrame(TABLE).drop(columns="c").assign(other=[[1], [2]]),
        pd.DataFrame(TABLE).to_dict("records"),
        np.array([[1.0, 1, 0], [-1, -1, 0]]),
        [(1, 1, 0), (-1, -1, 0)],
    ],
    ids=lambda table: type(table).__name__,
)
def test_any_table_is_explained_row_by_row(table):
    found = ft.explain(BOOSTED, table)
    assert found.answers.tolist() == [each.answer for each in found] == ["no", "yes"]
    assert found.contributions.tolist() == [[1, -3.5, 0], [-2, 4, 0]]
    assert found.reasons(1) == [{"b": -3.5}, {"b": 4}]
    assert found.reasons(9)[1] == found[-1].contributions == {"b": 4, "a": -2}
    assert str(found).splitlines()[0] == "0: y = no, score -1.25 from 1.25 by b -3.5, a +1"


def test_a_table_may_have_no_rows():
    assert ft.explain(BOOSTED, np.empty((0, 3))).reasons() == []


@given(models(combines=COMBINES, decisions=True, extreme_values=False), st.data())
def test_contributions_add_up_to_the_score_alike_for_a_row_and_a_table(model, data):
    sample = data.draw(st.lists(rows(model), min_size=3, max_size=3))
    found, scores = ft.explain(model, sample), ft.predict_scores(model, sample)
    assert found.answers.tolist() == ft.predict(model, sample).tolist()
    if model.width:
        scores = scores[range(3), [*map(model.schema.classes.index, found.answers)]]
    assert found.scores.tolist() == scores.tolist()
    slack = 1e-5 if getattr(model.combine, "arithmetic", "") == "float32" else 1e-9
    np.testing.assert_allclose(found.base + found.contributions.sum(axis=1), scores, slack, slack)
    for row, score, base, moves in zip(
        sample, scores, found.base, found.contributions, strict=True
    ):
        alone = ft.explain(model, row)
        assert (alone.score, alone.base) == (score, pytest.approx(base, abs=1e-9))
        own = [alone.contributions.get(name, 0) for name in model.schema.names]
        np.testing.assert_allclose(own, moves, atol=1e-9)


def test_explaining_builds_no_nodes(tmp_path):
    ft.save(BOOSTED, tmp_path / "m.json")
    model = ft.load(tmp_path / "m.json")
    assert str(ft.explain(model, [1, 1, 1])) and ft.to_text(model) and ft.to_html(model)
    for tree in model.trees:
        with pytest.raises(AttributeError):
            object.__getattribute__(tree, "children")


def test_with_no_impurities_a_sum_is_ranked_by_how_far_its_splits_move_the_score():
    a, b = 4 + 2 * 1, 2 * 0.25 + 2 * 16
    assert ft.importances(BOOSTED) == pytest.approx({"a": a / (a + b), "b": b / (a + b), "c": 0})


def test_a_rule_made_by_hand_adds_no_importance():
    X = np.random.default_rng(0).normal(size=(200, 2))
    model = ft.fit(X, 3 * (X[:, 0] > 0) + (X[:, 1] > 0) + 0.5, ft.CART(max_depth=2))
    guarded = ft.replace(model, 0, ft.split(model, "x1 > 9", 0.0, model.tree))
    assert ft.importances(guarded) == pytest.approx(ft.importances(model))
    emptied = ft.replace(model, 1, ft.leaf(model, 0.0))
    assert ft.importances(emptied)["x1"] == pytest.approx(ft.importances(model)["x1"], abs=0.03)


@pytest.mark.parametrize("classes", [2, 3])
def test_imported_boosters_keep_their_gains_and_contributions(classes):
    import lightgbm
    import xgboost

    random = np.random.default_rng(0)
    X = random.normal(size=(300, 3)).astype(np.float32)
    y = np.digitize(X @ [2, 1, 0.3] + random.normal(size=300), [-1, 1][: classes - 1])
    options = {"n_estimators": 8, "max_depth": 3, "n_jobs": 1}
    light = lightgbm.LGBMClassifier(**options, importance_type="gain", verbose=-1).fit(X, y)
    extreme = xgboost.XGBClassifier(**options, importance_type="total_gain").fit(X, y)
    for source, model in ((light, ft.from_lightgbm(light)), (extreme, ft.from_xgboost(extreme))):
        gains = source.feature_importances_ / source.feature_importances_.sum()
        np.testing.assert_allclose([*ft.importances(model).values()], gains, atol=1e-4)
    found = ft.explain(model, X)
    theirs = extreme.get_booster().predict(
        xgboost.DMatrix(X), pred_contribs=True, approx_contribs=True
    )
    theirs = theirs[range(len(X)), found.answers] if classes > 2 else theirs
    np.testing.assert_allclose(np.c_[found.contributions, found.base], theirs, atol=1e-4)
