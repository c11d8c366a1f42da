"""A model's scores as values, and as tables for a terminal or a notebook."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from html import escape
from typing import ClassVar, TypeAlias

from attrs import field, frozen

from functree.analysis.wording import label_text
from functree.history import Validation
from functree.schema import Label, Schema

Grid: TypeAlias = list[tuple[str, ...]]  # the first line holds the titles

# With more classes, a confusion matrix is too wide to read.
MATRIX_CLASSES = 12
# A class is rare with less than this much of an even share of the rows. Only a few are named.
RARE_SHARE, RARE_NAMED = 0.5, 3

_TITLES = {
    "accuracy": "accuracy",
    "balanced_accuracy": "balanced accuracy",
    "auc": "AUC",
    "log_loss": "log-loss",
    "brier": "Brier score",
    "rmse": "RMSE",
    "mae": "MAE",
    "r2": "R²",
}


class _Scores:
    """`baseline` has each figure of the best constant answer on the same rows, by its name."""

    __slots__ = ()
    metric: ClassVar[str]
    rows: int
    baseline: dict[str, float]

    @property
    def score(self) -> float:
        """The one figure that stands for a model: accuracy, or RMSE for regression."""
        return float(getattr(self, self.metric))

    def grids(self) -> list[Grid]:
        figures = [
            (_TITLES[name], figure_text(name, getattr(self, name)), figure_text(name, constant))
            for name, constant in self.baseline.items()
        ]
        return [[(f"{self.rows:,} rows", "model", "constant answer"), *figures]]

    def __repr__(self) -> str:
        figures = ", ".join(
            f"{title} {own} (constant {constant})" for title, own, constant in self.grids()[0][1:]
        )
        return f"<Scores on {self.rows:,} rows: {figures}>"

    def _repr_html_(self) -> str:
        return grids_html(self.grids())


@frozen(repr=False)
class ClassificationScores(_Scores):
    """`confusion[i][j]` counts the rows of `classes[i]` that were answered `classes[j]`.

    A class that is never answered has precision 0, and one with no rows has recall 0. `auc` is
    the mean of each class against the rest, and None if the rows are all of one class.
    """

    metric: ClassVar[str] = "accuracy"
    rows: int
    accuracy: float
    balanced_accuracy: float
    classes: tuple[Label, ...]
    confusion: tuple[tuple[int, ...], ...]
    precision: dict[Label, float]
    recall: dict[Label, float]
    auc: float | None = field(kw_only=True)
    log_loss: float = field(kw_only=True)
    brier: float = field(kw_only=True)
    baseline: dict[str, float] = field(kw_only=True)

    def rare_recall(self) -> tuple[tuple[int, float], ...]:
        rare = rare_classes([sum(counts) for counts in self.confusion])
        return tuple((index, self.recall[self.classes[index]]) for index in rare)

    def grids(self) -> list[Grid]:
        names = list(map(label_text, self.classes))
        each = [
            (name, f"{sum(counts):,}", f"{self.precision[label]:.1%}", f"{self.recall[label]:.1%}")
            for name, label, counts in zip(names, self.classes, self.confusion, strict=True)
        ]
        found: list[list[tuple[str, ...]]] = [
            *_Scores.grids(self),
            [("class", "rows", "precision", "recall"), *each],
        ]
        if len(names) <= MATRIX_CLASSES:
            lines = zip(names, self.confusion, strict=True)
            matrix = [(name, *(f"{count:,}" for count in counts)) for name, counts in lines]
            found.append([("actual \\ predicted", *names), *matrix])
        return found

    def __repr__(self) -> str:
        rare = _recall_texts(self.classes, self.rare_recall())
        return "; ".join([_Scores.__repr__(self)[:-1], *rare]) + ">"


@frozen(repr=False)
class RegressionScores(_Scores):
    metric: ClassVar[str] = "rmse"
    rows: int
    rmse: float
    mae: float
    r2: float
    baseline: dict[str, float] = field(kw_only=True)

    def rare_recall(self) -> tuple[tuple[int, float], ...]:
        return ()


Evaluation: TypeAlias = ClassificationScores | RegressionScores


def rare_classes(counts: Sequence[float]) -> list[int]:
    """The indices of the few rarest classes, among those with any rows."""
    present = sorted((count, index) for index, count in enumerate(counts) if count)
    bar = RARE_SHARE * sum(counts) / len(present)
    return [index for count, index in present[:RARE_NAMED] if count < bar]


def figure_text(metric: str, figure: float | None) -> str:
    if figure is None:
        return "undefined"
    return f"{figure:.1%}" if metric.endswith("accuracy") else f"{figure:.4g}"


def remarks(schema: Schema, validation: Validation) -> list[str]:
    """What must stand beside a held-out score: the constant answer's, and rare classes' recall."""
    found = _recall_texts(schema.classes, validation.recall)
    if validation.baseline is None:
        return found
    constant = figure_text("accuracy" if schema.classes else "rmse", validation.baseline)
    return [f"a constant answer gets {constant}", *found]


def _recall_texts(classes: Sequence[Label], recall: Iterable[tuple[int, float]]) -> list[str]:
    return [f"recall of {label_text(classes[at])} is {share:.1%}" for at, share in recall]


def grids_html(grids: Iterable[Grid]) -> str:
    def line(cells: tuple[str, ...], tag: str) -> str:
        rest = "".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in cells[1:])
        return f"<tr><th>{escape(cells[0])}</th>{rest}</tr>"

    tables = "".join(
        f"<table><thead>{line(titles, 'th')}</thead>"
        f"<tbody>{''.join(line(cells, 'td') for cells in body)}</tbody></table>"
        for titles, *body in grids
    )
    # The classes keep a notebook from reading the dollar signs in labels as mathematics.
    return f'<div class="tex2jax_ignore mathjax_ignore">{tables}</div>'
