"""Scoring a learner on rows that it has not seen."""

from __future__ import annotations

import time
from typing import Any

import numpy as np
from attrs import frozen
from numpy.typing import NDArray

from functree.analysis.evaluation import Exam, scores
from functree.analysis.scores import Evaluation, figure_text, grids_html
from functree.data.dataset import Dataset, encoded
from functree.data.training import TrainingData
from functree.errors import FunctreeError, Option, require
from functree.learn.fit import Learner, checked, examples_for, model_from
from functree.learn.folds import fold_numbers
from functree.learn.forest import Progress
from functree.learn.options import is_whole
from functree.learn.rows import Rows, all_rows
from functree.learn.workers import Shared, spread
from functree.model import Model
from functree.runtime.threads import thread_count
from functree.schema import Precision

Masks = list[tuple[NDArray[np.bool_], NDArray[np.bool_]]]


@frozen(repr=False)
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

    def __repr__(self) -> str:
        return f"<CrossValidation of {len(self.folds)} folds: {self.pooled!r}>"

    def _repr_html_(self) -> str:
        metric, (overall, *details) = self.pooled.metric, self.pooled.grids()
        each = [
            (
                str(number),
                f"{fold.rows:,}",
                figure_text(metric, fold.score),
                figure_text(metric, fold.baseline[metric]),
                f"{model.leaf_count:,}",
            )
            for number, (fold, model) in enumerate(zip(self.folds, self.models, strict=True))
        ]
        titles = ("fold", "rows", overall[1][0], "constant answer", "leaves")
        return grids_html([overall, [titles, *each], *details])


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

    `folds` is a count, for folds that are stratified and shuffled by `seed`, and that keep each
    of `groups` and the copies of each row whole; or each row's fold; or pairs of training and
    test indices, as scikit-learn's splitters give. Weights apply to fitting: each row of some
    weight counts once in the scores.
    """
    learner, threads = checked(learner), thread_count(threads)
    require(is_whole(seed) and seed >= 0, Option("seed"), "a whole number of 0 or more", seed)
    given = examples_for(learner, X, y, **options)
    data = encoded(given, precision, threads)
    rows = all_rows(data)
    if is_whole(folds):
        masks = dealt_folds(data, rows, folds, seed)
    else:
        masks = _given_folds(folds, given, rows.indices)
        _require_whole_groups(data, rows, masks)
    return validated(data, rows, learner, masks, threads, progress)


def validated(
    data: Dataset,
    rows: Rows,
    learner: Learner,
    masks: Masks,
    threads: int,
    progress: Progress | None,
) -> CrossValidation:
    results = []
    work = [(train, threads if len(masks) == 1 else 1) for train, _ in masks]
    for result in spread(_fold, Shared(data, rows, learner), work, threads):
        results.append(result)
        if progress:
            progress(len(results), len(masks))
    models, seconds = zip(*results, strict=True)
    held_out = (rows.indices[test] for _, test in masks)
    exams = [
        Exam(model, data.values[own], data.targets[own], threads)
        for model, own in zip(models, held_out, strict=True)
    ]
    each = tuple(scores(data.schema.classes, [exam]) for exam in exams)
    pooled = scores(data.schema.classes, exams) if len(exams) > 1 else each[0]
    return CrossValidation(pooled, each, models, seconds)


def _fold(shared: Shared, work: tuple[NDArray[np.bool_], int]) -> tuple[Model, float]:
    (train, threads), start = work, time.perf_counter()
    model = model_from(shared.data, shared.rows.where(train), shared.learner, threads)
    return model, time.perf_counter() - start


def group_count(data: Dataset, rows: Rows) -> int:
    """How many groups these rows fall in, where without `groups` each is its own."""
    return len(rows.entries if data.groups is None else np.unique(data.groups[rows.indices]))


def dealt_folds(data: Dataset, rows: Rows, folds: int, seed: int) -> Masks:
    most, kind = group_count(data, rows), "row" if data.groups is None else "group"
    if most < 2:
        raise FunctreeError(f"there is only one {kind}, so none can be held out")
    require(2 <= folds <= most, Option("folds"), f"from 2 to the {most} {kind}s", folds)
    return _masks(fold_numbers(data, rows, folds, seed))


def _masks(numbers: NDArray[Any]) -> Masks:
    return [(numbers != fold, numbers == fold) for fold in np.unique(numbers)]


def _given_folds(folds: Any, given: TrainingData, indices: NDArray[Any]) -> Masks:
    """Masks over `indices`, from folds that count the user's rows, unlabelled ones included."""
    own = indices if given.kept is None else given.kept[indices]
    items = list(folds) if np.iterable(folds) else []
    if items and all(isinstance(item, tuple | list) and len(item) == 2 for item in items):
        masks = [(np.isin(own, train), np.isin(own, test)) for train, test in items]
    elif len(items) == len(given.targets) if given.kept is None else len(items) > given.kept[-1]:
        masks = _masks(np.asarray(items)[own])
    else:
        raise FunctreeError(
            Option("folds"), " must be a count, a fold for each row, or (train, test) pairs"
        )
    if not all(train.any() and test.any() for train, test in masks):
        raise FunctreeError("every fold needs some rows to train on and some to test on")
    return masks


def _require_whole_groups(data: Dataset, rows: Rows, masks: Masks) -> None:
    if data.groups is None:
        return
    groups = data.groups[rows.indices]
    if any(np.isin(groups[test], groups[train]).any() for train, test in masks):
        raise FunctreeError(
            Option("folds"),
            " puts rows of one of the ",
            Option("groups"),
            " on both sides of a fold: give a count of folds, which keeps each group whole",
        )
