"""How well a model answers rows whose targets are known."""

from __future__ import annotations

from typing import Any, TypeAlias

import numpy as np
from attrs import frozen
from numpy.typing import NDArray

from functree import limits
from functree.arrays.flat import Floats
from functree.data.inputs import labelled_matrix
from functree.errors import FunctreeError
from functree.model import Model
from functree.prediction.batch import answers
from functree.schema import Label, Schema


@frozen
class ClassificationScores:
    """`confusion[i][j]` counts the rows of `classes[i]` that were answered `classes[j]`.

    A class that is never answered has precision 0, and one with no rows has recall 0.
    """

    rows: int
    accuracy: float
    balanced_accuracy: float
    classes: tuple[Label, ...]
    confusion: tuple[tuple[int, ...], ...]
    precision: dict[Label, float]
    recall: dict[Label, float]

    @property
    def score(self) -> float:
        return self.accuracy


@frozen
class RegressionScores:
    rows: int
    rmse: float
    mae: float
    r2: float

    @property
    def score(self) -> float:
        return self.rmse


Evaluation: TypeAlias = ClassificationScores | RegressionScores


def evaluate(model: Model, X: Any, y: Any = None, *, threads: int | None = None) -> Evaluation:
    """Score a model on `X`. `y` is the targets or a column's name, by default the model's."""
    matrix, targets, extra = labelled_matrix(model.schema, X, y)
    classes = (*model.schema.classes, *extra)
    return scores(classes, answers(model, matrix, threads), targets)


def scores(classes: tuple[Label, ...], answered: NDArray[Any], targets: Floats) -> Evaluation:
    if not len(targets):
        raise FunctreeError("there are no rows with a target to score the model on")
    if not classes:
        error, spread = _rms(answered - targets), _rms(targets - targets.mean())
        explained = 1 - (error / spread) ** 2 if spread else float(not error)
        return RegressionScores(
            len(targets), error, float(np.abs(answered - targets).mean()), explained
        )
    size = len(classes)
    limits.require_at_most(size, limits.CLASSES, "distinct labels")
    cells = targets.astype(np.intp) * size + answered
    confusion = np.bincount(cells, minlength=size * size).reshape(size, size)
    right, actual = confusion.diagonal(), confusion.sum(axis=1)
    precision, recall = right / confusion.sum(axis=0).clip(1), right / actual.clip(1)
    return ClassificationScores(
        len(targets),
        float(right.sum() / len(targets)),
        float(recall[actual > 0].mean()),
        classes,
        tuple(map(tuple, confusion.tolist())),
        dict(zip(classes, precision.tolist(), strict=True)),
        dict(zip(classes, recall.tolist(), strict=True)),
    )


def score(
    schema: Schema, answered: NDArray[Any], targets: Floats, weights: Floats | None = None
) -> float:
    """The one figure that stands for a model: accuracy, or RMSE for regression."""
    if schema.classes:
        return float(np.average(answered == targets, weights=weights))
    return _rms(answered - targets, weights)


def _rms(errors: Floats, weights: Floats | None = None) -> float:
    unit = float(np.abs(errors).max()) or 1.0  # so that the squares neither overflow nor vanish
    return unit * float(np.sqrt(np.average((errors / unit) ** 2, weights=weights)))
