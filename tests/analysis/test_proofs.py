"""Every exact question beside brute force, on a grid that holds every cell of small models."""

import itertools
import math

import numpy as np
import pytest
from attrs import evolve
from hypothesis import given
from hypothesis import strategies as st

import functree as ft
from functree import testing
from functree.analysis.proofs.answers import always, never
from functree.analysis.proofs.search import Search
from functree.analysis.regions import user_row
from functree.analysis.spans import beside
from functree.arrays import flat

SCHEMAS = testing.schemas(max_features=2, max_classes=3, kinds=["number", "category"])
PATIENT = {"seconds": 600}


@pytest.fixture(params=["as usual", "by the solver alone"], autouse=True)
def route(request, monkeypatch):
    if request.param != "as usual":

        def first_point(self, needs, climbs, beyond=False):
            return {variable: mask & -mask for variable, mask in self.space.start.items()}

        monkeypatch.setattr("functree.analysis.proofs.climbing.Climber.best", first_point)
        monkeypatch.setattr(Search, "is_small", False)


def models(schema):
    options = {"max_depth": 2, "max_trees": 4, "extreme_values": False}
    return testing.models(schema, combines=testing.COMBINES, decisions=True, **options)


def entangled(seed):
    """Trees that share their few thresholds and nearly cancel, as drawn ones seldom do."""
    random = np.random.default_rng(seed)
    X = random.integers(4, size=(60, 3)).astype(float)
    y = X[:, 0] * random.choice([0, 0.3, 1]) + X[:, 1] % 2 + random.normal(size=60) / 3
    X[random.random(X.shape) < 0.1] = np.nan
    classes = random.choice([0, 2, 3])
    y = np.argsort(np.argsort(y)) * classes // 60 if classes else y
    forest = ft.Forest(ft.CART(max_depth=2), trees=5, max_features=2, seed=seed, out_of_bag=False)
    model = ft.fit(dict(zip("abc", X.T, strict=True)), y, forest, categorical="c")
    if not classes:
        as_sum = ft.Model(
            ft.Schema(model.schema.features, "y", (0, 1)), model.trees, ft.Sum(-4, "logistic")
        )
        return [model, as_sum, ft.quantize(as_sum, 3)][random.integers(3)]
    model = evolve(model, combine=[ft.Mean(), ft.Votes(3), ft.Votes()][random.integers(3)])
    return ft.decide(model, costs={0: random.choice([1, 2.5])})


MODELS = st.integers(0, 10**6).map(entangled) | SCHEMAS.flatmap(models)


def axes(*each):
    """For each feature, values on both sides of every cut, or every code; and then NaN."""
    schema = each[0].schema
    features, cuts = flat.cuts_of(flat.concatenate(n for model in each for n in model.nodes))
    for index, feature in enumerate(schema.features):
        own = [0.0, *cuts[features == index]]
        sides = sorted({*own, *(beside(x, math.inf, schema.precision) for x in own)})
        yield [*(range(feature.code_count) if feature.kind == "category" else sides), math.nan]


def on_grid(predict, model, *others):
    own = list(axes(model, *others))
    rows = [user_row(model.schema, point) for point in itertools.product(*own)]
    found = predict(model, rows)
    return found.reshape(*map(len, own), *found.shape[1:])


@given(MODELS)
def test_outcomes_and_bounds(model):
    schema, answers = model.schema, set(on_grid(ft.predict, model).ravel().tolist())
    found = ft.outcomes(model, **PATIENT)
    assert list(found) == sorted(answers)
    assert [ft.predict_one(model, row) for row in found.values()] == list(found)
    label = schema.classes[-1] if schema.classes else None
    last = lambda m, rows: ft.predict_scores(m, rows).reshape(len(rows), -1)[:, -1]  # noqa: E731
    scores, ends = on_grid(last, model), ft.bounds(model, label=label, **PATIENT)
    assert ends.proved
    assert last(model, [ends.low_row, ends.high_row]).tolist() == list(ends.reached)
    assert ends.low <= scores.min() <= scores.max() <= ends.high
    assert [ends.low, ends.high] == pytest.approx([scores.min(), scores.max()], rel=1e-5, abs=1e-4)
    some = max(answers) if schema.classes else f">= {max(answers)!r}"
    if schema.classes or math.isfinite(max(answers)):
        assert not never(model, some, **PATIENT)
        assert bool(always(model, some, **PATIENT)) == (len(answers) == 1)


@st.composite
def pairs(draw):
    """A model, and one that is unrelated, edited, quantized or simplified."""
    a = draw(MODELS)
    node = draw(st.integers(0, len(a.nodes[0].kind) - 1))
    edited = ft.replace(a, node, draw(st.sampled_from(ft.leaves(a.trees[-1]))))
    near = [edited, edited, ft.quantize(a, 5), ft.simplify(a), evolve(a, trees=a.trees[::-1])]
    return a, draw(st.sampled_from(near) | models(a.schema))


@given(pairs(), st.booleans(), st.sampled_from([0, 0.03, 0.4]))
def test_equivalence(pair, probabilities, tolerance):
    def part(predict_all):
        old, new = predict_all(ft.predict)
        if not pair[0].schema.classes:
            with np.errstate(invalid="ignore"):
                return (abs(old - new) > tolerance).any()
        shares = abs(np.subtract(*predict_all(ft.predict_proba))) > tolerance
        return (old != new).any() or (probabilities and shares.any())

    verdict = ft.equivalent(*pair, probabilities=probabilities, tolerance=tolerance, **PATIENT)
    assert bool(verdict) != part(lambda f: [on_grid(f, model, *pair) for model in pair])
    assert verdict or part(lambda f: [f(model, [verdict.counterexample]) for model in pair])


@given(pairs())
def test_bounds_of_a_difference(pair):
    label = pair[0].schema.classes[-1] if pair[0].schema.classes else None
    last = lambda m, rows: ft.predict_scores(m, rows).reshape(len(rows), -1)[:, -1]  # noqa: E731
    gaps = np.subtract(*(on_grid(last, model, *pair) for model in pair))
    ends = ft.bounds(pair[0], label=label, minus=pair[1], **PATIENT)
    assert ends.low <= gaps.min() <= gaps.max() <= ends.high
    size = 1e-5 * max(abs(on_grid(last, model)).max() for model in pair) + 1e-4
    assert [ends.low, ends.high] == pytest.approx([gaps.min(), gaps.max()], abs=size)


@given(MODELS, st.booleans())
def test_independence_and_monotony(model, by_share):
    classes, feature = model.schema.classes, model.schema.features[0]
    answers = on_grid(ft.predict, model)
    verdict = ft.is_independent(model, feature.name, **PATIENT)
    assert bool(verdict) == (answers == answers[0]).all()
    if not verdict:
        assert list(verdict.change.changes) == [feature.name]
        assert len(set(ft.predict(model, list(verdict.counterexample)).tolist())) == 2
    if feature.kind == "category":
        return
    label = classes[0] if classes and by_share else None
    measure = ft.predict if label is None else lambda m, rows: ft.predict_proba(m, rows)[:, 0]
    ordered = on_grid(measure, model)[:-1]
    noise = 1e-15 if label is not None and isinstance(model.combine, ft.Sum) else 0
    verdict = ft.is_monotone(model, feature.name, "increasing", label=label, **PATIENT)
    if verdict:
        assert (ordered[:-1] <= (ordered[1:] + noise if noise else ordered[1:])).all()
    else:
        low, high = verdict.counterexample
        assert low[feature.name] < high[feature.name]
        assert low | {feature.name: 0} == high | {feature.name: 0}
        assert np.greater(*measure(model, [low, high]))


@given(MODELS, st.sampled_from(["sum", "max"]), st.data())
def test_counterfactuals(model, norm, data):
    schema, own = model.schema, list(axes(model))
    model = evolve(
        model, schema=evolve(schema, features=[evolve(f, whole=None) for f in schema.features])
    )
    start = [data.draw(st.sampled_from(axis)) for axis in own]
    row, fixed = user_row(schema, start), data.draw(st.sampled_from([(), schema.names[:1]]))
    answer, answers = ft.predict_one(model, row), on_grid(ft.predict, model)
    if not schema.classes and not math.isfinite(answer):
        return

    def price(feature, old, new):
        if old == new or (old != old and new != new):
            return 0
        if new != new or feature.name in fixed:
            return math.inf
        return abs(new - old) / 2 if feature.kind == "number" and old == old else 1

    points = itertools.product(*own)
    prices = np.array([list(map(price, schema.features, start, point)) for point in points], float)
    hits = (answers != answer if schema.classes else answers > answer).ravel()
    due = getattr(prices, norm)(axis=1)[hits].min(initial=math.inf)
    options = {"fixed": fixed, "scales": dict.fromkeys(schema.names, 2), "norm": norm}
    found = ft.counterfactual(
        model, row, None if schema.classes else f"> {answer!r}", **options, **PATIENT
    )
    assert found.proved
    assert found.distance == pytest.approx(due, rel=1e-5, abs=1e-5)
    if found:
        assert ft.predict_one(model, found.row) == found.answer != answer
        assert not set(found.changes) & set(fixed)


def test_a_class_that_wins_only_by_a_tie_is_found():
    first, second = (ft.Leaf(ft.Stats(1, 0, ft.Vote(np.eye(2)[label], label))) for label in (0, 1))
    stump = ft.Split(ft.Threshold(0, 0), [second, first], 0, second.stats)
    model = ft.Model(ft.Schema([ft.Feature("x")], "y", "ab"), [stump, stump, second, second])
    assert list(ft.outcomes(model)) == ["a", "b"]
