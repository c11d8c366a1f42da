import datetime as dt

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import functree as ft
from functree.analysis.wording import label_text, number_text
from functree.testing import COMBINES, models, rows
from tests.analysis.by_hand import chain, classifier, leaf, regressor, split

COLOUR = ft.Feature("colour", "category", ["blue", "green", "red"], pooled=["mauve", "teal"])
BY_COLOUR = split(ft.Categories(1, [[0], [1, 3]]), 1, 2, default=1)
MODEL = classifier(
    split(ft.Threshold(0, 5), split(ft.Threshold(0, 2.5), 0, BY_COLOUR), 0), "x", COLOUR
)


def test_each_features_conditions_are_merged():
    assert str(ft.rules(MODEL)).splitlines() == [
        "[2] if x <= 2.5 (or missing) then y = no (1 row, 100%)",
        "[4] if 2.5 < x <= 5 and colour = blue then y = perhaps (1 row, 100%)",
        "[5] if 2.5 < x <= 5 and colour in {green, red, mauve, teal} (or missing) "
        "then y = yes (1 row, 100%)",
        "[6] if x > 5 then y = no (1 row, 100%)",
    ]


def test_a_lone_leaf_is_a_rule_with_no_conditions():
    assert str(ft.rules(regressor(leaf(1.1)))) == "[0] always y = 1.1 (1 row)"


def test_most_of_many_categories_are_named_by_the_rest():
    letters = ft.Feature("letter", "category", "abcdefgh")
    model = classifier(split(ft.Categories(0, [[1, 2], []]), 0, 1, default=1), letters)
    assert [str(rule.region) for rule in ft.rules(model)] == [
        "letter in {b, c}",
        "letter not in {b, c} (or missing)",
    ]


@given(models(max_trees=1, combines=COMBINES, decisions=True), st.data())
def test_the_one_rule_that_a_row_meets_gives_its_answer(model, data):
    row = data.draw(rows(model))
    assert [r.answer for r in ft.rules(model) if row in r.region] == [ft.predict_one(model, row)]


def test_an_explanation_says_where_missing_and_unseen_values_went():
    assert str(ft.explain(MODEL, {"x": 3, "colour": "plaid"})).splitlines() == [
        "y = yes (1 row, 100%), at node 5",
        "  2.5 < x <= 5: it is 3",
        "  colour in {green, red, mauve, teal}: "
        "plaid is new to the model, and new values go this way",
    ]
    steps = ft.explain(MODEL, [np.nan, "red"]).steps
    assert [step.status for step in steps] == ["missing"]
    assert str(steps[0]) == "x <= 2.5: it is missing, and missing values go this way"


def test_an_explanation_rounds_as_prediction_does():
    model = classifier(split(ft.Threshold(0, float(np.float32(0.7))), 0, 1))
    assert str(ft.explain(model, [0.7]).steps[0]) == "x <= 0.7: it is 0.7"


def test_dates_are_explained_as_dates():
    day = ft.Feature("day", "date", unit="D", epoch="2024-01-01")
    model = classifier(split(ft.Threshold(0, 30.5), 0, 1), day)
    assert (
        str(ft.explain(model, [dt.date(2024, 2, 1)]).steps[0])
        == "day > 2024-01-31: it is 2024-02-01"
    )


@given(models(), st.data())
def test_each_path_ends_at_the_answer_of_its_tree(model, data):
    row = data.draw(rows(model))
    explanation = ft.explain(model, row)
    assert str(explanation).replace("\n", "").isprintable()
    for tree, path in zip(model.trees, explanation.paths, strict=True):
        answer = path.stats.answer
        answer = model.schema.classes[answer.label] if model.schema.classes else answer
        assert answer == ft.predict_one(ft.Model(model.schema, [tree]), row)


def test_a_forest_is_explained_tree_by_tree():
    forest = ft.Model(MODEL.schema, [leaf(2), leaf(0), BY_COLOUR])
    explanation = ft.explain(forest, [1, "red"])
    assert str(explanation).startswith("y = yes (probability 67%, 2 of 3 trees say so)\n")
    assert "\n\nTree 0: y = yes" in str(explanation)
    assert explanation.text(1).endswith("at node 0\n\n… 2 more trees")
    with pytest.raises(ft.FunctreeError, match=r"use \.paths"):
        _ = explanation.steps


def test_a_deep_chain_has_short_rules_and_a_short_explanation():
    model = chain(5000)
    assert str(ft.rules(model)[-2].region) == "4997.5 < x <= 4998.5"
    (path,) = ft.explain(model, [4998]).paths
    assert ([*map(str, path.steps)], len(path.nodes)) == (
        ["4997.5 < x <= 4998.5: it is 4998"],
        5000,
    )


@given(st.floats(allow_nan=False, width=32) | st.just(float(np.float32(7.038531e-26))))
def test_a_number_reads_back_as_itself(x):
    assert np.float32(float(number_text(x, "float32"))) == x
    assert float(number_text(x)) == x


@pytest.mark.parametrize("text", ["a\nb", "\x1b[2J", "\u202egnp", "a, b", " a", "'a'", "missing"])
def test_text_that_could_mislead_is_quoted(text):
    assert label_text(text) == repr(text)


@pytest.mark.filterwarnings("ignore::functree.FunctreeNotice")
@given(models(combines=COMBINES, decisions=True), st.data())
def test_rules_and_paths_name_the_leaves_that_a_row_reaches(model, data):
    row = data.draw(rows(model))
    explanation, met = ft.explain(model, row), [r for r in ft.rules(model) if row in r.region]
    leaves = ft.locate(model, {name: [value] for name, value in row.items()})[0].tolist()
    assert [path.nodes[-1] for path in explanation.paths] == leaves == [r.node for r in met]
    assert explanation.answer == ft.predict_one(model, row)
    assert str(explanation).replace("\n", "").isprintable()
    for rule, path in zip(met, explanation.paths, strict=True):
        asked = {step.condition.core for step in path.steps}
        assert {condition.core for condition in rule.region.conditions()} <= asked


@pytest.mark.parametrize("precision", ["float32", "float64"])
@pytest.mark.parametrize("test", ["x < 29", "x < 0", "x < -5", "x < 0.7", "x <= 29", "3 <= x < 7"])
def test_a_strict_bound_reads_as_it_was_written(test, precision):
    model = classifier(leaf(0), precision=precision)
    model = ft.replace(model, 0, ft.split(model, test, "yes", "no"))
    assert f"] {test} → yes" in ft.to_text(model)
    assert f"if {test} then y = yes" in str(ft.rules(model))
