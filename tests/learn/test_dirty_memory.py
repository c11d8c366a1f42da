"""Kernels are handed buffers that nobody has cleared, and must not depend on what is in them."""

import numpy as np
import pandas as pd
import pytest

import functree as ft

LEARNERS = [
    ft.CART(),
    ft.CART(max_leaves=9),
    ft.CART(max_depth=2, lookahead=True),
    ft.Forest(trees=4, max_features=0.9),
    ft.Auto(),
]


def table(width):
    """Numbers, gaps, flags, small counts and text, in turn."""
    random, rows = np.random.default_rng(width), 30 + 3 * width
    makers = [
        lambda: random.normal(size=rows),
        lambda: np.where(random.random(rows) < 0.2, np.nan, random.random(rows)),
        lambda: random.integers(2, size=rows),
        lambda: random.integers(7, size=rows),
        lambda: random.integers(20, size=rows).astype(str),
    ]
    return pd.DataFrame({f"c{j}": makers[j % 5]() for j in range(width)}), random.integers(
        3, size=rows
    )


@pytest.mark.parametrize("byte", [0x7F, 0x80, 0xFF])
@pytest.mark.parametrize("width", [3, 12, 15, 45])
def test_models_and_answers_do_not_depend_on_what_buffers_held(width, byte, monkeypatch):
    X, y = table(width)
    cases = [(one, task) for one in LEARNERS for task in ("classification", "regression")]
    cases += [(ft.C45(), None), (ft.ID3(), None)]

    def results():
        models = [ft.fit(X, y, learner, task=task) for learner, task in cases]
        return models, [ft.predict(model, X).tolist() for model in models]

    def dirty(*arguments, empty=np.empty, **options):
        made = empty(*arguments, **options)
        if not made.dtype.hasobject:
            made.reshape(-1, order="A").view(np.uint8)[:] = byte
        return made

    clean = results()
    monkeypatch.setattr(np, "empty", dirty)
    assert results() == clean
