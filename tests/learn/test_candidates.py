"""Each feature's best test at a node, against Quinlan's figures and a brute-force search."""

import numpy as np
import pytest

import functree as ft
from tests.learn import oracle
from tests.learn.test_against_oracle import awkward_table

# From J. R. Quinlan, "Induction of Decision Trees" (1986), table 1.
WEATHER = ft.dataset(
    {
        "outlook": [{"s": "sunny", "o": "overcast", "r": "rain"}[c] for c in "ssorrrossrsoor"],
        "temperature": [{"h": "hot", "m": "mild", "c": "cool"}[c] for c in "hhhmcccmcmmmhm"],
        "humidity": [{"h": "high", "n": "normal"}[c] for c in "hhhhnnnhnnnhnh"],
        "windy": [{"t": "true", "f": "false"}[c] for c in "ftfffttfffttft"],
    },
    list("NNPPPNPNPPPPPN"),
)


@pytest.mark.parametrize("learner", [ft.ID3(), ft.C45()], ids=repr)
def test_the_weather_table_gives_quinlans_gains(learner):
    found = ft.candidates(WEATHER, range(14), learner)
    assert [round(each.gain, 3) for each in found] == [0.247, 0.029, 0.152, 0.048]
    assert [round(each.gain_ratio, 3) for each in found] == [0.156, 0.019, 0.152, 0.049]
    assert str(found).splitlines()[:3] == [
        "  feature       gain  gain ratio  test",
        "* outlook      0.247       0.156  = overcast, = rain, = sunny",
        "  humidity     0.152       0.152  = high, = normal",
    ]


def test_below_the_root_a_used_feature_has_no_test():
    outlook, _, humidity, _ = ft.candidates(WEATHER, (0, 1, 7, 8, 10), ft.ID3())
    assert (outlook.test, outlook.gain, outlook.chosen) == (None, 0, False)
    assert (round(humidity.gain, 3), humidity.gain_ratio, humidity.chosen) == (
        0.971,
        pytest.approx(1),
        True,
    )


def test_a_limit_that_stops_the_node_hides_no_gain():
    found = ft.candidates(WEATHER, None, ft.ID3(min_gain=0.5, max_depth=0))
    assert round(found[0].gain, 3) == 0.247
    assert not any(each.chosen for each in found)


@pytest.mark.parametrize(("criterion", "classes"), [("gini", 3), ("squared_error", 0)])
def test_each_gain_is_the_best_on_that_feature_alone(criterion, classes):
    X, y = awkward_table(np.random.default_rng(classes), 200, classes, missing=0.3)
    task, rows = "classification" if classes else "regression", np.arange(0, 200, 2)
    data, learner = ft.dataset(X, y, task=task), ft.CART(criterion=criterion)
    found, whole = ft.candidates(data, rows, learner), oracle.loss(criterion, y[rows], rows * 0 + 1)
    for j, each in enumerate(found):
        loss, _, first = oracle.best_split(ft.dataset(X[:, [j]], y, task=task), rows, criterion)
        assert each.gain == pytest.approx((whole - loss) / 100)
        information = oracle.loss("entropy", first, np.ones(100)) / 100
        assert each.gain_ratio == pytest.approx(each.gain / information)
    assert [each.test for each in found if each.chosen] == [ft.grow(data, rows, learner).test]


def test_only_a_tree_learner_has_candidates():
    with pytest.raises(ft.FunctreeError, match="candidates takes dataset"):
        ft.candidates(WEATHER, None, ft.Forest())
