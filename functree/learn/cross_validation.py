"""Scoring a learner on rows that it has not seen."""

from __future__ import annotations

import time
from typing import Any

import numpy as np
from attrs import frozen
from numpy.typing import NDArray

from functree.analysis.evaluation import Evaluation, scores
from functree.data.dataset import encoded
from functree.data.training import TrainingData
from functree.errors import FunctreeError
from functree.learn.fit import Learner, checked, examples_for, model_from
from functree.learn.folds import fold_numbers
from functree.learn.forest import Progress
from functree.learn.options import is_whole
from functree.learn.rows import all_rows
from functree.learn.workers import Shared, spread
from functree.model import Model
from functree.prediction.batch import answers
from functree.runtime.threads import thread_count
from functree.schema import Precision


@frozen
class CrossValidation:
    """The scores of all held-out answers together, and each fold's scores, model and fit time."""

    pooled: Evaluation
    folds: tuple[Evaluation, ...]
    models: tuple[Model, ...]
    seconds: tuple[float, ...]

    @property
    def score(self) -> float:
        """The pooled accuracy, or RMSE for regression."""
        return self.pooled.score


def cross_validate(
    X: Any,
    y: Any,
    learner: Learner | None = None,
    *,
    folds: Any = 5,
    seed: int = 0,
    precision: Precision | None = None,
    threads: int | None = None,
    progress: Progress | None = None,
    **options: Any,
) -> CrossValidation:
    """Fit without each fold in turn, and score on it. Other options are those of `fit`.

    `folds` is a count, for folds that are stratified and shuffled by `seed`; or each row's fold;
    or pairs of training and test indices, as scikit-learn's splitters give. Weights apply to
    fitting: each row of some weight counts once in the scores.
    """
    learner = checked(learner)
    if not is_whole(seed) or seed < 0:
        raise FunctreeError(f"seed must be a whole number of 0 or more, not {seed!r}")
    given = examples_for(learner, X, y, **options)
    data = encoded(given, precision, thread_count(threads))
    rows = all_rows(data)
    if is_whole(folds):
        if not 2 <= folds <= len(rows.entries):
            raise FunctreeError(
                f"folds must be from 2 to the {len(rows.entries)} rows, not {folds}"
            )
        numbers = fold_numbers(data, rows, folds, seed)
        masks = [(numbers != fold, numbers == fold) for fold in range(folds)]
    else:
        masks = _given_folds(folds, given, rows.indices)
    results = []
    for result in spread(_fold, Shared(data, rows, learner), masks, thread_count(threads)):
        results.append(result)
        if progress:
            progress(len(results), len(masks))
    models, seconds, answered = zip(*results, strict=True)
    targets = [data.targets[rows.indices[test]] for _, test in masks]
    each = tuple(scores(data.schema.classes, *pair) for pair in zip(answered, targets, strict=True))
    pooled = scores(data.schema.classes, np.concatenate(answered), np.concatenate(targets))
    return CrossValidation(pooled, each, models, seconds)


def _fold(shared: Shared, masks: tuple[Any, Any]) -> tuple[Model, float, NDArray[Any]]:
    data, rows, start = shared.data, shared.rows, time.perf_counter()
    model = model_from(data, rows.where(masks[0]), shared.learner, 1)
    return (
        model,
        time.perf_counter() - start,
        answers(model, data.values[rows.indices[masks[1]]], 1),
    )


def _given_folds(folds: Any, given: TrainingData, indices: NDArray[Any]) -> list[tuple[Any, Any]]:
    """Masks over `indices`, from folds that count the user's rows, unlabelled ones included."""
    own = indices if given.kept is None else given.kept[indices]
    items = list(folds) if np.iterable(folds) else []
    if items and all(isinstance(item, tuple | list) and len(item) == 2 for item in items):
        masks = [(np.isin(own, train), np.isin(own, test)) for train, test in items]
    elif len(items) == len(given.targets) if given.kept is None else len(items) > given.kept[-1]:
        numbers = np.asarray(items)[own]
        masks = [(numbers != fold, numbers == fold) for fold in np.unique(numbers)]
    else:
        raise FunctreeError("folds must be a count, a fold for each row, or (train, test) pairs")
    if not all(train.any() and test.any() for train, test in masks):
        raise FunctreeError("every fold needs some rows to train on and some to test on")
    return masks
