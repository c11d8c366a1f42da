"""A strategy for small training tables, full of ties and repeated rows."""

from __future__ import annotations

import datetime as dt
from collections.abc import Collection, Iterable
from typing import Any, Literal, get_args

from attrs import evolve, frozen
from hypothesis import strategies as st

from functree.learn.fit import fit
from functree.model import Model
from functree.schema import Kind, Label, Task
from functree.testing.schema_strategies import KINDS, given_or_any, words
from functree.testing.tree_strategies import numbers


@frozen
class TrainingTable:
    """The arguments of `ft.fit`: columns by name, and a target and perhaps a weight for a row."""

    X: dict[str, list[Any]]
    y: list[Label]
    task: Task
    weights: list[float] | None = None

    def fit(self, learner: Any = None, **options: Any) -> Model:
        return fit(self.X, self.y, learner, task=self.task, weights=self.weights, **options)

    def take(self, rows: Iterable[int]) -> TrainingTable:
        """These rows, in this order. A row may be named more than once."""
        rows = list(rows)
        return evolve(
            self,
            X={name: [column[i] for i in rows] for name, column in self.X.items()},
            y=[self.y[i] for i in rows],
            weights=self.weights and [self.weights[i] for i in rows],
        )


def _cells(kind: Kind, extreme: bool) -> st.SearchStrategy[st.SearchStrategy[Any]]:
    """What one column may hold."""
    match kind:
        case "number":
            few = st.integers(0, 3).map(float)
            return st.sampled_from([few, numbers("float32", extreme)])
        case "category":
            return st.sampled_from([st.sampled_from("abcdef"[:count]) for count in (3, 2, 6)])
        case "date":
            return st.just(st.dates(dt.date(2000, 1, 1), dt.date(2000, 3, 1)))


@st.composite
def tables(
    draw: st.DrawFn,
    *,
    task: Task | None = None,
    kinds: Collection[Kind] = KINDS,
    missing: bool = True,
    weights: Literal["whole", "fractional"] | None = None,
    consistent: bool = False,
    min_rows: int = 2,
    max_rows: int = 30,
    max_features: int = 4,
    max_classes: int = 4,
    extreme_values: bool = False,
    awkward_names: bool = False,
) -> TrainingTable:
    """Tables to fit. Every number is a float32 value, and every weight is above zero.

    In a `consistent` table, rows with the same features have the same target.
    """
    not_the_target = words(awkward_names).filter(lambda name: name != "y")
    names = draw(st.lists(not_the_target, min_size=1, max_size=max_features, unique=True))
    cells = [draw(_cells(draw(given_or_any(None, kinds)), extreme_values)) for _ in names]
    if missing:
        cells = [draw(st.sampled_from([cell, _sometimes_missing(cell)])) for cell in cells]
    task = draw(given_or_any(task, get_args(Task)))
    labels = st.integers(0, max_classes - 1)
    target: st.SearchStrategy[Label] = (
        draw(st.sampled_from([labels, labels.map("class {}".format)]))
        if task == "classification"
        else numbers("float32", extreme=False)
    )
    weight = st.floats(0.0625, 8, width=32) if weights == "fractional" else st.integers(1, 4)
    row = st.tuples(st.tuples(*cells), target, weight.map(float) if weights else st.just(1.0))
    # Left to itself, Hypothesis draws lists of about five rows: too few to grow much of a tree.
    least = draw(st.sampled_from([min_rows, *[(min_rows + max_rows) // 2] * 2]))
    rows, y, drawn_weights = zip(
        *draw(st.lists(row, min_size=least, max_size=max_rows)), strict=True
    )
    if consistent:
        first: dict[tuple[Any, ...], Label] = {}
        y = tuple(map(first.setdefault, rows, y))
    X = dict(zip(names, map(list, zip(*rows, strict=True)), strict=True))
    return TrainingTable(X, list(y), task, list(drawn_weights) if weights else None)


def _sometimes_missing(cell: st.SearchStrategy[Any]) -> st.SearchStrategy[Any]:
    return st.sampled_from([cell, cell, cell, st.none()]).flatmap(lambda chosen: chosen)
