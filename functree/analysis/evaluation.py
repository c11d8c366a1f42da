"""How well a model answers rows whose targets are known."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from attrs import frozen
from numpy.typing import NDArray

from functree import limits
from functree.analysis.scores import (
    ClassificationScores,
    Evaluation,
    RegressionScores,
    rare_classes,
)
from functree.arrays.flat import Floats
from functree.data.labelled import labelled_matrix
from functree.errors import FunctreeError
from functree.history import Validation
from functree.model import Model
from functree.prediction.batch import answers, answers_and_probabilities, probabilities
from functree.runtime.partitioned import is_partitioned
from functree.schema import Label, Schema

# A class that was ruled out, and then occurs, is charged as if it had this probability.
LEAST_PROBABILITY = float(np.finfo(np.float64).eps)
_BLOCK_CELLS = 2**23


@frozen(eq=False)
class Exam:
    """A model, and rows to try it on."""

    model: Model
    matrix: NDArray[Any]
    targets: Floats
    threads: int | None = None

    @cached_property
    def answered(self) -> NDArray[Any]:
        return self._whole[0] if self._whole else answers(self.model, self.matrix, self.threads)

    @cached_property
    def _whole(self) -> tuple[NDArray[Any], Floats] | None:
        """Every row's answer and probabilities, if there are classes and those fit in memory."""
        fits = 0 < len(self.targets) * len(self.model.schema.classes) <= _BLOCK_CELLS
        return answers_and_probabilities(self.model, self.matrix, self.threads) if fits else None

    def blocks(self) -> Iterator[tuple[Floats, NDArray[np.intp]]]:
        """The probabilities and the true classes, few enough rows at a time to fit in memory."""
        size, labels = _BLOCK_CELLS // len(self.model.schema.classes), self.targets.astype(np.intp)
        if self._whole:
            yield self._whole[1], labels
            return
        for start in range(0, len(labels), size):
            own = slice(start, start + size)
            yield probabilities(self.model, self.matrix[own], self.threads), labels[own]


def evaluate(model: Model, X: Any, y: Any = None, *, threads: int | None = None) -> Evaluation:
    """Score a model on `X`. `y` is the targets or a column's name, by default the model's."""
    if is_partitioned(X):
        from functree.cluster.scoring import evaluated

        return evaluated(model, X, y)
    matrix, targets, extra = labelled_matrix(model, X, y)
    if not len(targets):
        raise FunctreeError("there are no rows with a target to score the model on")
    return scores((*model.schema.classes, *extra), [Exam(model, matrix, targets, threads)])


def scores(classes: tuple[Label, ...], exams: Sequence[Exam]) -> Evaluation:
    """The scores of all the exams' answers together."""
    answered = np.concatenate([exam.answered for exam in exams])
    targets = np.concatenate([exam.targets for exam in exams])
    if not classes:
        return _regression_scores(answered, targets)
    size = len(classes)
    limits.require_at_most(size, limits.CLASSES, "distinct labels")
    cells = targets.astype(np.intp) * size + answered
    confusion = np.bincount(cells, minlength=size * size).reshape(size, size)
    right, actual = confusion.diagonal(), confusion.sum(axis=1)
    precision, recall = right / confusion.sum(axis=0).clip(1), right / actual.clip(1)
    given, squares = _given_to_truth(exams)
    shares, halved = actual[actual > 0] / len(targets), 2 if size <= 2 else 1
    return ClassificationScores(
        len(targets),
        float(right.sum() / len(targets)),
        float(recall[actual > 0].mean()),
        classes,
        tuple(map(tuple, confusion.tolist())),
        dict(zip(classes, precision.tolist(), strict=True)),
        dict(zip(classes, recall.tolist(), strict=True)),
        auc=_auc(exams, given, targets, actual),
        log_loss=0.0 - float(np.log(given.clip(LEAST_PROBABILITY, 1)).mean()),
        brier=max(0.0, squares / len(targets) + float(1 - 2 * given.mean())) / halved,
        baseline={
            "accuracy": float(shares.max()),
            "balanced_accuracy": 1 / len(shares),
            "auc": 0.5,
            "log_loss": 0.0 - float(shares @ np.log(shares)),
            "brier": float(1 - shares @ shares) / halved,
        },
    )


def _regression_scores(answered: Floats, targets: Floats) -> RegressionScores:
    error, spread = _rms(answered - targets), _rms(targets - targets.mean())
    deviation = float(np.abs(targets - np.median(targets)).mean())
    return RegressionScores(
        len(targets),
        error,
        float(np.abs(answered - targets).mean()),
        1 - (error / spread) ** 2 if spread else float(not error),
        baseline={"rmse": spread, "mae": deviation, "r2": float(not spread)},
    )


def _given_to_truth(exams: Sequence[Exam]) -> tuple[Floats, float]:
    """Each row's probability of its true class, and the sum of every probability's square."""
    given, squares = [], 0.0
    for exam in exams:
        for block, labels in exam.blocks():
            own = block[np.arange(len(labels)), labels.clip(max=block.shape[1] - 1)]
            given.append(own * (labels < block.shape[1]))
            squares += float(np.einsum("ij,ij->", block, block))
    return np.concatenate(given), squares


def _auc(
    exams: Sequence[Exam], given: Floats, targets: Floats, actual: NDArray[Any]
) -> float | None:
    """The chance that a class's own row gets more of its probability than another row does."""
    if np.count_nonzero(actual) < 2:
        return None
    order = np.argsort(targets.astype(np.uint16), kind="stable")
    own = [np.sort(part) for part in np.split(given[order], actual.cumsum()[:-1])]
    known = np.flatnonzero(actual[: len(exams[0].model.schema.classes)])
    # Each of two classes has the other's AUC.
    known = known[1:] if len(known) == len(actual) == 2 else known
    half_wins = np.zeros(len(actual))
    for exam in exams:
        for block, _ in exam.blocks():
            for label in known:
                column, ours = np.sort(block[:, label]), own[label]
                # Ties count half, and it is quicker to look up the shorter list.
                if len(ours) <= len(column):
                    half_wins[label] += _doubled_places(column, ours)
                else:
                    half_wins[label] += 2 * len(ours) * len(column) - _doubled_places(ours, column)
    sizes = actual[known].astype(np.float64)  # a class's rows tie with each other overall
    return float(np.mean((half_wins[known] - sizes**2) / (2 * sizes * (len(targets) - sizes))))


def _doubled_places(among: Floats, values: Floats) -> int:
    return int(among.searchsorted(values).sum() + among.searchsorted(values, "right").sum())


def score(
    schema: Schema, answered: NDArray[Any], targets: Floats, weights: Floats | None = None
) -> float:
    """The one figure that stands for a model: accuracy, or RMSE for regression."""
    if schema.classes:
        return float(np.average(answered == targets, weights=weights))
    return _rms(answered - targets, weights)


def validation(
    schema: Schema,
    method: str,
    answered: NDArray[Any],
    targets: Floats,
    weights: Floats | None = None,
) -> Validation | None:
    """What a model records of its answers for held-out rows; None if they are beyond scoring."""
    if not np.isfinite(found := score(schema, answered, targets, weights)):
        return None
    if not schema.classes:
        centre = np.average(targets, weights=None if weights is None else weights / weights.sum())
        return Validation(method, found, _rms(targets - centre, weights))
    labels, right = targets.astype(np.intp), answered == targets
    actual = np.bincount(labels, weights)
    recall = np.bincount(labels, right if weights is None else right * weights)
    rare = tuple((at, float(recall[at] / actual[at])) for at in rare_classes(actual.tolist()))
    return Validation(method, found, float(actual.max() / actual.sum()), rare)


def _rms(errors: Floats, weights: Floats | None = None) -> float:
    unit = float(np.abs(errors).max()) or 1.0  # so that the squares neither overflow nor vanish
    return unit * float(np.sqrt(np.average((errors / unit) ** 2, weights=weights)))
