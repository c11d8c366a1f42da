import datetime as dt
import re
import subprocess
import sys

import pytest
from hypothesis import given

import functree as ft
from functree.testing import COMBINES, models
from tests.analysis.by_hand import chain, classifier, leaf, regressor, split

COLOUR = ft.Feature("colour", "category", ["blue", "green", "red"])
MODEL = classifier(
    split(ft.Categories(1, [[0, 1], [2]]), split(ft.Ranges(0, [1, 2.5]), 0, 1, 2, default=2), 2),
    "x",
    COLOUR,
)


def test_a_line_for_each_branch():
    assert ft.to_text(MODEL).splitlines() == [
        "Classification of y: 4 leaves, depth 2, 4 rows",
        "├─ [1] colour in {blue, green} (or missing)",
        "│  ├─ [2] x <= 1 → no (1 row, 100%)",
        "│  ├─ [3] 1 < x <= 2.5 → perhaps (1 row, 100%)",
        "│  └─ [4] x > 2.5 (or missing) → yes (1 row, 100%)",
        "└─ [5] colour = red → yes (1 row, 100%)",
    ]


def test_a_depth_limit_counts_what_it_hides():
    assert ft.to_text(MODEL, max_depth=1).splitlines()[1:] == [
        "├─ [1] colour in {blue, green} (or missing) → no (3 rows, 100%) … 3 leaves",
        "└─ [5] colour = red → yes (1 row, 100%)",
    ]
    with pytest.raises(ft.FunctreeError, match="max_depth"):
        ft.to_text(MODEL, max_depth=-1)


def test_the_summary_states_task_and_learner():
    model = ft.fit([[0], [1]], [1e9, 1e9 + 1], ft.CART(max_depth=2), task="regression")
    assert ft.to_text(model).splitlines() == [
        "Regression of y by CART(max_depth=2): 2 leaves, depth 1, 2 rows",
        "├─ [1] x0 <= 0.5 → 1000000000 (1 row)",
        "└─ [2] x0 > 0.5 → 1000000001 (1 row)",
    ]


@pytest.mark.parametrize(
    ("x", "y", "shown"),
    [
        ([0.001, 0.002], [0, 1], "x > 0.0015 "),
        ([1700000000, 1700000060], [0, 1], "x > 1700000030 "),
        ([1, 2, None, None], [0, 0, 1, 1], "x is missing "),
        ([dt.date(2024, 1, 1), dt.date(2024, 1, 4)], [0, 1], "x > 2024-01-02 "),
    ],
)
def test_thresholds_read_as_the_data_did(x, y, shown):
    text = ft.to_text(ft.fit({"x": x}, y, ft.CART()))
    assert shown in text
    assert "inf" not in text


def test_a_branch_lists_only_the_categories_that_can_reach_it():
    below = split(ft.Categories(0, [[0, 2], [1]]), 0, 1)
    text = ft.to_text(
        classifier(split(ft.Categories(0, [[0, 1], [2]]), below, 2, default=1), COLOUR)
    )
    assert "│  ├─ [2] colour = blue → no" in text


def test_a_branch_that_no_row_takes_is_marked():
    model = classifier(split(ft.Threshold(0, 1), split(ft.Threshold(0, 2), 0, 1), 2))
    assert "x > 2 (unreachable)" in ft.to_text(model)


def test_a_forest_is_shown_tree_by_tree():
    forest = ft.Model(regressor(leaf(1.0)).schema, [leaf(1.0), leaf(2.0), leaf(3.0)])
    assert ft.to_text(forest, max_trees=1) == (
        "Regression of y: 3 trees, 3 leaves\n\nTree 0\n[0] → 1 (1 row)\n\n… 2 more trees"
    )


def test_a_deep_chain_takes_space_in_proportion():
    lines = ft.to_text(chain(5000)).splitlines()
    assert sum("→" in line for line in lines) == 5000
    assert max(map(len, lines)) < 140
    assert "[9984], at depth 4,992" in lines


@given(models(combines=COMBINES, decisions=True))
def test_colour_is_the_only_escape_that_reaches_a_terminal(model):
    plain = ft.to_text(model)
    assert plain.replace("\n", "").isprintable()
    assert sum(" → " in f" {line}" for line in plain.splitlines()) == model.leaf_count
    coloured = ft.to_text(model, color=True)
    assert coloured != plain == re.sub(r"\x1b\[[\d;]+m", "", coloured)


def test_showing_a_model_needs_no_compiler(tmp_path):
    ft.save(MODEL, tmp_path / "m.json")
    script = (
        "import sys, functree as ft; m = ft.load(sys.argv[1])\n"
        "ft.to_text(m), ft.to_dot(m), ft.to_html(m), ft.rules(m), str(ft.explain(m, [1, 'red']))\n"
        "ft.to_svg(m), ft.equivalent(m, m)\n"
        "print(sorted({'numba', 'pyarrow', 'pandas'} & set(sys.modules)))"
    )
    assert subprocess.check_output([sys.executable, "-c", script, tmp_path / "m.json"]) == b"[]\n"
