import numpy as np
import pytest

import functree as ft
from functree.testing import assert_agrees, assert_exports_agree, assert_round_trips, assertions
from tests.analysis.by_hand import classifier, leaf, regressor, split

COLOUR = ft.Feature("colour", "category", ["blue", "red"])
CUT = np.float32(0.1)
BY_COLOUR = split(ft.Categories(1, [[0], [1]]), 1, 2)
MODEL = classifier(split(ft.Threshold(0, float(CUT)), 0, BY_COLOUR), "x", COLOUR)


def port(is_low=lambda x: x is None or np.float32(x) <= CUT, is_red=lambda c: c == "red"):
    return lambda row: "no" if is_low(row["x"]) else "yes" if is_red(row["colour"]) else "perhaps"


def test_a_faithful_port_agrees_and_an_ordinary_model_passes_every_check():
    assert_agrees(MODEL, port())
    assert_round_trips(MODEL)
    assert_exports_agree(MODEL, optimize="speed")


@pytest.mark.parametrize(
    ("faulty", "row"),
    [
        (port(is_low=lambda x: x is None or np.float32(x) < CUT), "'x': 0.1,"),
        (port(is_low=lambda x: x is None or x <= 0.1), "'x': 0.10000000149"),
        (port(is_low=lambda x: x is not None and np.float32(x) <= CUT), "'x': None"),
        (port(is_low=lambda x: x <= CUT), "'x': None.*raised TypeError"),
        (port(is_red=lambda c: c not in ("blue", None)), "'colour': 'unseen"),
    ],
)
def test_a_faulty_port_is_caught_with_its_row(faulty, row):
    with pytest.raises(AssertionError, match=row):
        assert_agrees(MODEL, faulty)


def test_tolerance_applies_to_values():
    assert_agrees(regressor(leaf(1.0)), lambda row: 1.25, tolerance=0.25)
    with pytest.raises(AssertionError, match=r"gives 1\.0 and the function 1\.25"):
        assert_agrees(regressor(leaf(1.0)), lambda row: 1.25, tolerance=0.2)


def test_a_wrong_export_or_load_is_caught(monkeypatch):
    other = ft.Model(MODEL.schema, [BY_COLOUR])
    monkeypatch.setattr(assertions, "export", lambda model, path: ft.export(other, path))
    monkeypatch.setattr(assertions, "load", lambda path: other)
    with pytest.raises(AssertionError, match="disagrees"):
        assert_exports_agree(MODEL, ".py")
    with pytest.raises(AssertionError, match=r"changed from \.json"):
        assert_round_trips(MODEL)
