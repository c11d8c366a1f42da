"""Predicting, evaluating and refitting, a partition at a time."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import dask
import numpy as np
import pandas as pd

from functree.analysis.evaluation import Exam, scores
from functree.analysis.scores import Evaluation
from functree.cluster.partitions import each_partition, reduced, with_columns
from functree.data.labelled import labelled_matrix
from functree.edit.refitting import leaf_tallies
from functree.edit.tallies import Tally, merged
from functree.errors import FunctreeError
from functree.model import Model


def predicted(predict: Callable[..., Any], model: Model, frame: Any, **options: Any) -> Any:
    """A lazy series of answers, or frame of probabilities, with the table's own index."""
    options["threads"] = options["threads"] or 1  # the cluster has its own
    shape = _predicted(frame._meta, model, predict, options)
    return frame.map_partitions(_predicted, dask.delayed(model), predict, options, meta=shape)


def _predicted(rows: Any, model: Model, predict: Callable[..., Any], options: Any) -> Any:
    found, schema = predict(model, rows, **options), model.schema
    if found.ndim == 2:
        return pd.DataFrame(found, rows.index, list(schema.classes))
    return pd.Series(found, rows.index, found.dtype, schema.target)


class _Answered(NamedTuple):
    """What scoring needs of an `Exam`, without its rows."""

    model: Any
    targets: Any
    answered: Any
    probabilities: Any

    def blocks(self) -> Iterator[tuple[Any, Any]]:
        yield self.probabilities, self.targets.astype(np.intp)


def evaluated(model: Model, frame: Any, y: Any) -> Evaluation:
    frame, (target,) = with_columns(frame, y=y)
    parts = list(filter(None, dask.compute(*each_partition(_answered, frame, model, target))))
    if not sum(len(own.targets) for own, _ in parts):
        raise FunctreeError("there are no rows with a target to score the model on")
    # Each partition numbered the labels that the model lacks in its own way.
    known = model.schema.classes
    classes = tuple(dict.fromkeys([*known, *(label for _, extra in parts for label in extra)]))
    exams: Any = []
    for own, extra in parts:
        places = np.array([*range(len(known)), *map(classes.index, extra)], np.float64)
        targets = places[own.targets.astype(np.intp)] if extra else own.targets
        exams.append(own._replace(model=model, targets=targets))
    return scores(classes, exams)


def _answered(rows: Any, _: int, model: Model, target: str | None) -> Any:
    if rows[target or model.schema.target].isna().all():
        return None
    matrix, targets, extra = labelled_matrix(model, rows, target)
    exam = Exam(model, matrix, targets, 1)
    shares = np.concatenate([block for block, _ in exam.blocks()]) if model.schema.classes else None
    return _Answered(None, targets, exam.answered, shares), extra


def tallied(model: Model, frame: Any, y: Any, weights: Any) -> list[Tally]:
    frame, names = with_columns(frame, y=y, weights=weights)
    found = reduced(_merged, each_partition(_tallied, frame, model, *names))
    if found is None:
        raise FunctreeError("there are no rows with a target to refit on")
    return list(found)


def _tallied(rows: Any, _: int, model: Model, target: str | None, weights: str | None) -> Any:
    labelled = rows[target or model.schema.target].notna().any()
    return leaf_tallies(model, rows, target, weights, 1) if labelled else None


def _merged(*parts: list[Tally]) -> list[Tally]:
    return list(map(merged, *parts))
