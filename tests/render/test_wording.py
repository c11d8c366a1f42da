"""What every view says of decisions, sums, counts, hand-made nodes and missing values."""

import datetime as dt
import json
import re

import pytest
from attrs import evolve
from hypothesis import given

import functree as ft
from functree.analysis.regions import reachable
from functree.render.outline import as_span, outline
from functree.testing import models
from tests.analysis.by_hand import classifier, split
from tests.render.samples import BOOSTED

MONTHS = {"kind": "date", "unit": "D", "epoch": "2024-01-01", "form": "yyyy-mm"}
X, Y = {"x": [0, 0, 0, 0, 1, 1]}, ["ok", "ok", "ok", "fault", "fault", "fault"]


def page_words(model, **options):
    data = re.search(r'id="page">(.*?)</script>', ft.to_html(model, **options))[1]
    return json.dumps(json.loads(data)["drawings"])


def views(model, **options):
    each = (ft.to_text, ft.to_dot, ft.to_svg, ft.rules, page_words)
    return [str(view(model, **options)) for view in each]


def test_a_decision_changes_a_lone_trees_labels_and_is_stated():
    model = evolve(ft.fit(X, Y, ft.CART()), learner=None, decision=ft.Cutoff(0, 0.2))
    assert ft.to_text(model).splitlines() == [
        "Classification of y: 2 leaves, depth 1, 6 rows, "
        "answers fault at a probability of 0.2 or more",
        "├─ [1] x <= 0.5 → fault (4 rows, 25%)",
        "└─ [2] x > 0.5 → fault (2 rows, 100%)",
    ]
    assert all("4 rows, 25%" in view for view in [*views(model), str(ft.explain(model, [0]))])
    costly = evolve(model, decision=ft.Costs([5, 1]))
    assert "by the cost of missing a class {fault: 5, ok: 1}" in str(ft.explain(costly, [0]))


def test_a_sum_shows_what_each_leaf_adds():
    halved = evolve(BOOSTED, combine=ft.Sum(0.5, "logistic", divisor=2))
    assert ft.to_text(halved, max_depth=1, max_trees=1).splitlines() == [
        "Classification of y: 2 trees, 5 leaves, "
        "the score for yes is 0.25 plus the leaves, logistic link",
        "",
        "Tree 0",
        "├─ [1] a <= 0 (or missing) → -0.5 (1 row)",
        "└─ [2] a > 0 → +1 (2 rows) … 2 leaves",
        "",
        "… 1 more tree",
    ]
    assert str(ft.rules(halved)[-1]) == "Tree 1 [2] if b > 0 then score -2 (1 row)"
    assert "Showing the first 1 of 2 trees." in ft.to_dot(halved, max_trees=1)
    scores = ft.Leaf(ft.Stats(1, 0, ft.Scores([-1, 2])))
    several = ft.Model(BOOSTED.schema, [scores], ft.Sum([0, 0], "softmax"))
    assert str(ft.rules(several)) == "[0] always y = yes (score +2 for yes, -1 for no, 1 row)"


def test_rows_are_rows_under_class_weights():
    model = ft.fit(X, Y, ft.CART(class_weight={"fault": 100}))
    for view in views(model):
        assert (
            {"4 rows", "2 rows"}
            <= set(re.findall(r"[\d,]+ rows", view))
            <= {"6 rows", "4 rows", "2 rows"}
        )


def test_a_weight_that_counts_nothing_is_not_given_as_rows():
    unknown = ft.Leaf(ft.Stats(0.37, 0, ft.Vote([0.25, 0.75], 1), rows=0))
    model = ft.Model(BOOSTED.schema, [unknown])
    assert ft.to_text(model) == "Classification of y: 1 leaf, depth 0\n[0] → yes (75%)"


def test_nodes_made_by_hand_are_marked_and_given_no_invented_figures():
    model = ft.fit(X, Y, ft.CART())
    edited = ft.replace(model, 1, ft.split(model, "x <= -5", "ok", "fault"))
    assert ft.to_text(edited).splitlines()[1:4] == [
        "├─ [1] x <= 0.5 (split by hand)",
        "│  ├─ [2] x <= -5 → ok (by hand)",
        "│  └─ [3] x > -5 → fault (by hand)",
    ]
    refitted = ft.refit(ft.replace(model, 1, ft.leaf(model, "fault")), X, Y)
    for view in [*views(refitted), str(ft.explain(refitted, [0]))]:
        assert "by hand, 4 rows" in view
        assert "4 rows, " not in view


def test_missing_values_are_mentioned_where_training_had_some_or_on_request():
    model = ft.fit({"a": [0, 0, 1, 1, 1], "b": [0, 0, 0, 1, None]}, list("ppqrr"), ft.CART())
    assert re.findall(r"(\w) [<>]=? \S+ \(or missing", ft.to_text(model)) == ["b"]
    whole = ft.fit(X, Y, ft.CART())
    assert not any("or missing" in view for view in views(whole))
    assert all("or missing" in view for view in views(whole, show_missing=True))
    assert "missing values go this way" in str(ft.explain(whole, [None]))


def test_a_held_out_score_stands_beside_the_constant_answers():
    model = evolve(ft.fit(X, Y, ft.CART()), validation=ft.Validation("5-fold", 0.99, 0.985))
    for view in (ft.to_text, ft.to_html):
        assert "5-fold accuracy 99.0% (a constant answer gets 98.5%)" in view(model)


@pytest.mark.parametrize(
    ("options", "threshold", "value", "step"),
    [
        ({"suffix": " kg"}, 12.5, 13, "x > 12.5 kg: it is 13 kg"),
        ({"form": "hh:mm"}, 31_500, dt.time(9), "x > 08:45: it is 09:00"),
        (MONTHS, 75, dt.date(2024, 4, 1), "x > 2024-03: it is 2024-04"),
    ],
)
def test_values_are_shown_as_they_were_typed(options, threshold, value, step):
    model = classifier(split(ft.Threshold(0, threshold), 0, 1), ft.Feature("x", **options))
    assert step.partition(": ")[0] + " →" in ft.to_text(model)
    assert str(ft.explain(model, [value]).steps[0]) == step


@given(models(max_trees=1))
def test_the_outline_from_arrays_knows_what_regions_do(model):
    schema, entries = model.schema, list(outline(model, 0, None, True))
    regions = {visit.place: visit.region for visit in reachable(model.tree, ft.Region(schema))}
    assert [entry.number for entry in entries if entry.is_reached] == list(regions)
    for entry in entries[1:]:
        if entry.is_reached:
            index = model.nodes[0].feature[entry.parent]
            span = regions[entry.number].span(index)
            assert as_span(entry.known) == span
            assert entry.condition.or_missing <= span.missing
