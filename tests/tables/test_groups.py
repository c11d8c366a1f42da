"""Each row's group, as training sees it."""

import numpy as np
import pytest

import functree as ft
from functree.data.training import training_data


@pytest.mark.filterwarnings("ignore::functree.FunctreeNotice")
def test_a_column_of_groups_is_no_feature_and_follows_the_kept_rows():
    table = {"x": [1, 2, 3, 4], "who": ["bo", None, "al", "bo"], "y": ["a", None, "b", "a"]}
    data = training_data(table, "y", groups="who")
    assert ([f.name for f in data.features], data.groups.tolist()) == (["x"], [1, 0, 1])


def test_groups_may_be_values():
    assert training_data(np.eye(3), [0, 1, 0], groups=[7.5, 2, 7.5]).groups.tolist() == [1, 0, 1]
    assert training_data(np.eye(3), [0, 1, 0]).groups is None


@pytest.mark.parametrize(
    ("groups", "message"), [([1, None, 2], "no value in row 1"), ([1], "groups has 1 values")]
)
def test_every_row_needs_a_group(groups, message):
    with pytest.raises(ft.FunctreeError, match=message):
        training_data(np.eye(3), [0, 1, 0], groups=groups)
