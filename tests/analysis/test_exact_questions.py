"""`equivalent`, `outcomes` and `is_monotone`, against brute force and on cases solved by hand."""

import datetime as dt
import itertools
import math

import numpy as np
import pytest
from attrs import evolve
from hypothesis import given
from hypothesis import strategies as st

import functree as ft
from functree.analysis.equivalence import differences
from functree.analysis.where import region_where
from functree.data.inputs import user_value
from functree.testing import models, trees
from tests.analysis.by_hand import chain, classifier, leaf, leaf_of, regressor, split

small_trees = models(max_trees=1, max_depth=3, max_features=2, awkward_names=False)
COLOUR = ft.Feature("colour", "category", ["blue", "red"])
DAY = ft.Feature("when", "date", unit="D", epoch="1970-01-01")


def axis(name, *some_models):
    """Enough values of a feature to fall in every gap between the models' tests, ascending."""
    values = set()
    for model in some_models:
        index = model.schema.names.index(name)
        feature = model.schema.features[index]
        values |= set(feature.codes) if feature.kind == "category" else {0.0}
        for node in ft.walk(model.tree):
            match node:
                case ft.Split(ft.Threshold(i, cut)) if i == index:
                    values |= around(cut, feature)
                case ft.Split(ft.Ranges(i, cuts)) if i == index:
                    values = values.union(*(around(cut, feature) for cut in cuts))
    return sorted(values)


def around(cut, feature):
    with np.errstate(over="ignore"):
        next32 = float(np.nextafter(np.float32(cut), np.float32(np.inf)))
        near = [cut, next32, cut / 2 + next32 / 2, float(np.float32(cut))]
    near += [math.nextafter(x, math.inf) for x in near]
    if feature.kind == "date":
        return {float(whole(x)) for x in near for whole in (math.floor, math.ceil)}
    return {x for x in near if x == x}


def grid(*some_models, **fixed):
    names = some_models[0].schema.names
    axes = [fixed.get(name) or [*axis(name, *some_models), None] for name in names]
    return [dict(zip(names, row, strict=True)) for row in itertools.product(*axes)]


@st.composite
def variants(draw, model):
    """The model with a subtree replaced, its columns reversed, or its precision raised."""
    schema = model.schema
    place, places = draw(st.integers(0, 12)), itertools.count()
    other, last = draw(trees(schema, max_depth=1)), len(schema.features) - 1
    reverse = draw(st.booleans())

    def rebuilt(node, children):
        test = evolve(node.test, feature=last - node.test.feature) if reverse else node.test
        return ft.Split(test, children, node.default, node.stats)

    grafted = ft.fold(
        model.tree,
        lambda x: other if next(places) == place else x,
        lambda node, children: ft.Split(node.test, children, node.default, node.stats),
    )
    schema = evolve(
        schema,
        features=schema.features[:: -1 if reverse else 1],
        precision=draw(st.sampled_from([schema.precision, "float64"])),
    )
    return ft.Model(schema, [ft.fold(grafted, lambda x: x, rebuilt)])


@given(small_trees, st.data())
def test_differences_are_exactly_the_rows_answered_differently(a, data):
    b = data.draw(variants(a))
    found = list(differences(a, b))
    for row in grid(a, b):
        answers = ft.predict_one(a, row), ft.predict_one(b, row)
        expected = [answers] if answers[0] != answers[1] else []
        assert [d.answers for d in found if row in d.region] == expected
    for difference in found:
        assert tuple(ft.predict_one(m, difference.row) for m in (a, b)) == difference.answers
    assert bool(ft.equivalent(a, b)) == (not found)


@given(small_trees, st.data())
def test_outcomes_are_the_answers_on_a_complete_grid(model, data):
    feature = data.draw(st.sampled_from(model.schema.features))
    values = axis(feature.name, model)
    if feature.kind == "category":
        wanted = allowed = data.draw(st.lists(st.sampled_from([*values, None]), min_size=1))
    else:
        with np.errstate(over="ignore"):
            values = np.array(values, model.schema.precision).tolist()
        bound, sign = data.draw(st.sampled_from(values)), data.draw(st.sampled_from("<>"))
        wanted = f"{sign}= {user_value(feature, bound)}"
        allowed = [x for x in values if (x <= bound if sign == "<" else x >= bound)]
    found = ft.outcomes(model, {feature.name: wanted})
    assert {ft.predict_one(model, row) for row in grid(model, **{feature.name: allowed})} <= set(
        found
    )
    for answer, row in found.items():
        assert ft.predict_one(model, row) == answer
        assert row in region_where(model.schema, {feature.name: wanted})


@given(
    models(max_trees=1, max_depth=3, max_features=2, kinds=["number", "date"], awkward_names=False)
)
def test_monotonicity_is_that_of_every_line_of_a_complete_grid(model):
    name = model.schema.names[0]
    moves = set()
    for row in grid(model, **{name: [0.0]}):
        line = [ft.predict_one(model, row | {name: x}) for x in axis(name, model)]
        moves |= {a < b for a, b in itertools.pairwise(line) if a != b}
    assert bool(ft.is_monotone(model, name)) == (len(moves) < 2)
    for direction, wrong in (("increasing", False), ("decreasing", True)):
        verdict = ft.is_monotone(model, name, direction)
        assert bool(verdict) == (wrong not in moves)
        if not verdict:
            low, high = verdict.counterexample
            assert low | {name: None} == high | {name: None}
            assert low[name] < high[name]
            before, after = ft.predict_one(model, low), ft.predict_one(model, high)
            assert before != after and (before < after) == wrong


def test_trees_that_test_in_another_order_are_equivalent():
    x, y = ft.Threshold(0, 1), ft.Threshold(1, 2)
    a = classifier(split(x, split(y, 0, 1), split(y, 1, 1)), "x", "y2")
    b = classifier(split(y, split(x, 0, 1), 1), "x", "y2")
    assert ft.equivalent(a, b)
    assert ft.equivalent(a, b).counterexample is None


def test_a_default_branch_alone_can_part_two_models():
    a, b = (classifier(split(ft.Threshold(0, 1), 0, 2, default=side)) for side in (0, 1))
    assert ft.equivalent(a, b, where={"x": "> -inf"})
    assert repr(ft.equivalent(a, b)) == (
        "not equivalent at {x: missing}\n"
        "where x is missing, the first answers no and the second yes"
    )


def test_the_same_threshold_means_less_at_a_higher_precision():
    a, b = (
        classifier(split(ft.Threshold(0, 0.5), 0, 1), precision=p) for p in ("float32", "float64")
    )
    assert 0.5 < ft.equivalent(a, b).counterexample["x"] < 0.5000001


def test_a_category_that_one_model_lacks_is_missing_to_it():
    more = ft.Feature("colour", "category", ["blue", "green", "red"])
    a = classifier(split(ft.Categories(0, [[0], [1]]), 0, 1), COLOUR)
    assert ft.equivalent(a, classifier(split(ft.Categories(0, [[0, 1], [2]]), 0, 1), more))
    other = classifier(split(ft.Categories(0, [[0], [1, 2]]), 0, 1), more)
    assert ft.equivalent(a, other).counterexample == {"colour": "green"}
    a, b = (classifier(split(ft.Missing(0), 0, 1, default=1), f) for f in (COLOUR, more))
    assert ft.equivalent(a, b).counterexample == {"colour": "green"}


def test_dates_are_compared_across_units_and_epochs():
    second = ft.Feature("when", "date", unit="s", epoch="1970-01-02")
    days = classifier(split(ft.Threshold(0, 1.5), 0, 1), DAY)
    assert ft.equivalent(days, classifier(split(ft.Threshold(0, 1), 0, 1), DAY))
    assert ft.equivalent(days, classifier(split(ft.Threshold(0, 86399), 0, 1), second))
    verdict = ft.equivalent(days, classifier(split(ft.Threshold(0, 86398), 0, 1), second))
    assert verdict.counterexample == {"when": dt.datetime(1970, 1, 2, 23, 59, 59)}


def test_a_feature_of_only_one_model_is_in_the_counterexample():
    a, b = classifier(leaf(0), "x"), classifier(split(ft.Threshold(0, 3), 0, 1), "z")
    assert ft.equivalent(a, b).counterexample == {"x": None, "z": 4}


def test_probabilities_and_tolerance():
    unsure = classifier(ft.Leaf(ft.Stats(4, 0.4, ft.Vote([0.75, 0.25, 0], 0))))
    assert ft.equivalent(unsure, classifier(leaf(0)))
    assert not ft.equivalent(unsure, classifier(leaf(0)), probabilities=True)
    assert ft.equivalent(unsure, classifier(leaf(0)), probabilities=True, tolerance=0.25)
    assert not ft.equivalent(regressor(leaf(1.0)), regressor(leaf(1.5)), tolerance=0.4)
    assert ft.equivalent(regressor(leaf(1.0)), regressor(leaf(1.5)), tolerance=0.5)


def staircase(leaves, seed):
    """Random steps that follow the sum of three features over the unit cube."""
    random = np.random.default_rng(seed)

    def step(box):
        count, low, high = box
        stats = ft.Stats(count, 0, float((low + high).sum() / 2))
        if count == 1:
            return ft.Leaf(stats)
        feature = int(random.choice(3, p=(high - low) / (high - low).sum()))
        share, on = random.uniform(0.3, 0.7), np.arange(3) == feature
        cut = float(np.float32((low + share * (high - low))[feature]))
        some = round(count * share)
        parts = (some, low, np.where(on, cut, high)), (count - some, np.where(on, cut, low), high)
        return ft.Fork(ft.Threshold(feature, cut), parts, 0, stats)

    return regressor(ft.unfold(step, (leaves, np.zeros(3), np.ones(3))), *"xyz")


def test_unrelated_trees_within_a_tolerance_cost_about_their_size(monkeypatch):
    steps, divide = [], ft.Region.divide
    monkeypatch.setattr(ft.Region, "divide", lambda *given: steps.append(1) or divide(*given))
    a, b = staircase(2000, 0), staircase(2000, 1)
    assert ft.equivalent(a, b, tolerance=0.48, where=dict.fromkeys("xyz", ">= 0"))
    assert len(steps) < 2 * 4000  # two for each split; opening the first tree first takes six


def test_a_tolerance_leaves_out_only_the_differences_within_it():
    a, b = staircase(40, 0), staircase(40, 1)
    wide = [x.answers for x in differences(a, b) if abs(x.answers[0] - x.answers[1]) > 0.3]
    assert wide
    assert sorted(x.answers for x in differences(a, b, tolerance=0.3)) == sorted(wide)


@pytest.mark.parametrize(
    ("condition", "answers"),
    [
        ("<= 18", ["no"]),
        ("< 18", ["no"]),
        (18, ["no"]),
        (">= 18", ["no", "yes"]),
        ("> 18", ["yes"]),
        ("> 3, < 18.5", ["no", "yes"]),
        (None, ["yes"]),
    ],
)
def test_conditions_on_a_number(condition, answers):
    model = classifier(split(ft.Threshold(0, 18), 0, 2, default=1), "age")
    assert list(ft.outcomes(model, {"age": condition})) == answers


@pytest.mark.parametrize(
    ("condition", "answers"),
    [("< 1970-01-03", ["no"]), ("> 1970-01-02", ["yes"]), (dt.date(1970, 1, 3), ["yes"])],
)
def test_no_date_falls_between_two_days(condition, answers):
    model = classifier(split(ft.Threshold(0, 1.5), 0, 2), DAY)
    assert list(ft.outcomes(model, {"when": condition})) == answers


@pytest.mark.parametrize(
    ("where", "message"),
    [
        ({"aeg": 1}, "did you mean 'age'"),
        ({"colour": "bleu"}, "did you mean 'blue'"),
        ({"age": "under 18"}, "'age' needs a number"),
        ({"age": "> 5, < 3"}, "no value of 'age'"),
        ({"age": "<"}, "no value of 'age'"),
        ({"age": (1, 5)}, "comparisons such as"),
        ({"colour": [["blue"]]}, "no category"),
        ({"colour": {"in": "blue"}}, "no category"),
        ({"colour": []}, "no value of 'colour'"),
        ("age < 18", "takes a mapping"),
    ],
)
def test_a_wrong_condition_is_refused_rather_than_met_by_nothing(where, message):
    with pytest.raises(ft.FunctreeError, match=message):
        ft.outcomes(classifier(leaf(0), "age", COLOUR), where)


def test_a_dip_is_reported_with_round_numbers():
    model = regressor(split(ft.Ranges(0, [1.5, 4.5]), 1.0, 3.0, 2.0))
    verdict = ft.is_monotone(model, "x", "increasing")
    assert verdict.counterexample == ({"x": 4}, {"x": 5})
    assert repr(verdict) == "not increasing: the answer falls from 3 to 2 when x goes from 4 to 5"
    assert repr(ft.is_monotone(model, "x", where={"x": "> 2"})) == "decreasing"


def test_the_probability_of_one_class_can_be_followed():
    model = classifier(split(ft.Ranges(0, [1, 2]), 0, 1, 2))
    assert ft.is_monotone(model, "x", "decreasing", label="no")
    low, high = ft.is_monotone(model, "x", label="perhaps").counterexample
    assert [leaf_of(model, row).stats.answer.label for row in (low, high)] == [1, 2]


def test_deep_chains_are_answered():
    model = chain(5000)
    assert ft.equivalent(model, model)
    assert ft.equivalent(model, chain(4999)).counterexample == {"x": 4999}
    assert not ft.is_monotone(model, "x")
    assert ft.outcomes(model, {"x": "> 4998.5"}) == {"perhaps": {"x": 4999}}


def test_questions_without_a_meaning_are_refused():
    coloured = classifier(leaf(0), COLOUR)
    with pytest.raises(ft.FunctreeError, match="no order"):
        ft.is_monotone(coloured, "colour")
    with pytest.raises(ft.FunctreeError, match="did you mean 'increasing'"):
        ft.is_monotone(classifier(leaf(0)), "x", "increase")
    with pytest.raises(ft.FunctreeError, match="category in one model and a number"):
        ft.equivalent(coloured, classifier(leaf(0), "colour"))
    with pytest.raises(ft.FunctreeError, match="cannot be compared"):
        ft.equivalent(classifier(leaf(0)), regressor(leaf(0.0)))
