"""Folding scikit-learn's preprocessing into the questions that trees ask.

Each step turns questions about its output columns into questions about its input columns.
"""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from itertools import accumulate
from typing import Any

import numpy as np
import sklearn
from attrs import evolve
from numpy.typing import NDArray
from sklearn import compose, feature_selection, frozen, impute, pipeline, preprocessing
from sklearn.utils.validation import check_is_fitted

from functree.errors import FunctreeError
from functree.importers.folding import before_filling, before_rising, indicated
from functree.importers.questions import (
    Questions,
    Sets,
    is_gap,
    tabulated,
    unread,
    unseen_level,
)
from functree.importers.source import Answers, Source, blamed, library
from functree.schema import Precision

_SCALERS = (
    preprocessing.StandardScaler,
    preprocessing.MinMaxScaler,
    preprocessing.MaxAbsScaler,
    preprocessing.RobustScaler,
)
_ENCODERS = (preprocessing.OneHotEncoder, preprocessing.OrdinalEncoder, preprocessing.TargetEncoder)


def after_steps(steps: Sequence[Any], source: Source, precision: Precision) -> Source:
    """A source that takes what the first of some steps does."""
    questions = source.questions
    if _is_sparse(steps, False):
        questions = list(map(source.when_sparse, questions))
    with warnings.catch_warnings(action="ignore"):
        questions = _through_all(steps, questions, precision)
    first = next((step for step in steps if hasattr(step, "n_features_in_")), None)
    names = source.names if first is None else getattr(first, "feature_names_in_", None)

    def ask(cells: NDArray[Any]) -> Answers:
        X: Any = cells.astype(precision) if cells.dtype.kind == "f" else cells
        if names is not None:
            X = library("pandas", "sklearn").DataFrame(X, columns=names, dtype=X.dtype)
            texts = {asked.column for asked in questions if isinstance(asked, Sets)}
            X = X.astype({name: precision for i, name in enumerate(names) if i not in texts})
        for step in steps:
            X = step.transform(X)
        return source.ask(X)

    columns = source.columns if first is None else first.n_features_in_
    return evolve(
        source, questions=questions, ask=ask, columns=columns, names=names, takes_infinity=False
    )


def _is_sparse(steps: Sequence[Any], given: bool) -> bool:
    for step in steps:
        if isinstance(step, pipeline.Pipeline):
            given = _is_sparse([own for _, own in step.steps], given)
        elif isinstance(step, pipeline.FeatureUnion):
            given = any(_is_sparse([own], given) for _, own in step.transformer_list)
        else:
            given = getattr(step, "sparse_output_", getattr(step, "sparse_output", given))
    return given


def _through_all(
    steps: Sequence[Any], questions: list[Questions], precision: Precision
) -> list[Questions]:
    for place, step in reversed(list(enumerate(steps))):
        questions = _through(step, questions, precision)
        if place:  # what it drops, the step before has still to make
            questions += _unread(step, questions)
    return questions


def _unread(step: Any, questions: list[Questions]) -> list[Questions]:
    columns = set(range(getattr(step, "n_features_in_", 0))) - {asked.column for asked in questions}
    return list(map(unread, sorted(columns)))


def through_columns(
    step: Any, questions: list[Questions], columns: Any, precision: Precision = "float64"
) -> list[Questions]:
    """Questions about a table, of which a step is given some columns."""
    found = _through(step, questions, precision)
    return [evolve(asked, column=int(columns[asked.column])) for asked in found]


def _through(step: Any, questions: list[Questions], precision: Precision) -> list[Questions]:
    name = type(step).__name__
    if step is None or step == "passthrough":
        return questions
    if isinstance(step, preprocessing.FunctionTransformer) and step.func is None:
        return questions
    if isinstance(step, frozen.FrozenEstimator):
        return _through(step.estimator, questions, precision)
    if isinstance(step, pipeline.Pipeline):
        return _through_all([own for _, own in step.steps], questions, precision)
    folds = {
        (compose.ColumnTransformer,): _side_by_side,
        _SCALERS: _scaled,
        _ENCODERS: _encoded,
        (impute.SimpleImputer,): _imputed,
        (impute.MissingIndicator,): _indicated,
        (feature_selection.SelectorMixin,): _selected,
    }
    fold = next((fold for kinds, fold in folds.items() if isinstance(step, kinds)), None)
    if fold is None:
        raise FunctreeError(
            f"cannot fold {name} into the trees exactly: only ColumnTransformer, SimpleImputer, "
            "scalers, one-hot, ordinal and target encoders, and feature selectors"
        )
    with blamed(f"cannot fold {name} into the trees"):
        check_is_fitted(step)
        return fold(step, questions, precision)


def _side_by_side(step: Any, questions: list[Questions], precision: Precision) -> list[Questions]:
    if step.transformer_weights:
        raise FunctreeError("cannot fold a ColumnTransformer's transformer_weights into the trees")
    found: list[Questions] = []
    for name, part, _ in step.transformers_:
        columns, made = step._transformer_to_input_indices[name], step.output_indices_[name]
        if part != "drop" and len(columns):
            own = _within(questions, made.start, made.stop)
            found += through_columns(part, own, columns, precision)
    return found


def _within(questions: list[Questions], start: int, stop: float) -> list[Questions]:
    """Those about a run of columns, numbered from its start."""
    own = (asked for asked in questions if start <= asked.column < stop)
    return [evolve(asked, column=asked.column - start) for asked in own]


def _scaled(step: Any, questions: list[Questions], precision: Precision) -> list[Questions]:
    with sklearn.config_context(assume_finite=True):
        return before_rising(questions, step.transform, step.n_features_in_, precision)


def _selected(step: Any, questions: list[Questions], precision: Precision) -> list[Questions]:
    kept = step.get_support(indices=True)
    found = [evolve(asked, column=int(kept[asked.column])) for asked in questions]
    takes_missing = sklearn.utils.get_tags(step).input_tags.allow_nan
    found += _unread(step, found)
    return [evolve(asked, takes_missing=asked.takes_missing and takes_missing) for asked in found]


def _marker(step: Any) -> Any:
    """What an imputer takes as missing."""
    return np.nan if type(step.missing_values).__name__ == "NAType" else step.missing_values


def _imputed(step: Any, questions: list[Questions], precision: Precision) -> list[Questions]:
    fills, marker = step.statistics_, _marker(step)
    kept = [c for c, fill in enumerate(fills) if step.keep_empty_features or not is_gap(fill)]
    if fills.dtype.kind == "f":
        fills = fills.astype(precision).astype(getattr(step, "_fill_dtype", precision))
    found: list[Questions] = []
    for asked in _within(questions, 0, len(kept)):
        column = kept[asked.column]
        found.append(evolve(before_filling(asked, fills[column], marker, precision), column=column))
    if step.add_indicator:
        found += _indicated(step.indicator_, _within(questions, len(kept), np.inf), precision)
    return found + _unread(step, found)


def _indicated(step: Any, questions: list[Questions], precision: Precision) -> list[Questions]:
    marker = _marker(step)
    found = [
        evolve(indicated(asked, marker, precision), column=int(step.features_[asked.column]))
        for asked in questions
    ]
    others = set(range(step.n_features_in_)) - set(step.features_.tolist())
    takes_missing = is_gap(marker) and not step.error_on_new
    return found + [evolve(unread(column), takes_missing=takes_missing) for column in others]


def _encoded(step: Any, questions: list[Questions], precision: Precision) -> list[Questions]:
    """Tabulate what the encoder makes of each category, of an unseen one and of a missing one."""
    if any(own.dtype.kind in "mM" for own in step.categories_):
        raise FunctreeError(f"cannot fold a {type(step).__name__} of dates or durations")
    lenient = getattr(step, "handle_unknown", "ignore") != "error"
    levels = [tuple(x for x in own.tolist() if not is_gap(x)) for own in step.categories_]
    gaps = [[x for x in own[-2:].tolist() if is_gap(x)] for own in step.categories_]
    if any(len(own) > 1 for own in gaps):
        raise FunctreeError(
            f"this {type(step).__name__} tells None from NaN, which are both missing to a model"
        )
    probes = np.empty((max(map(len, levels)) + 2, len(levels)), object)
    for cells, own, gap in zip(probes.T, levels, gaps, strict=True):
        cells[:] = (*own, *gap)[0]
        cells[: len(own)] = own
        if lenient and (stranger := unseen_level(own)) is not None:
            cells[-2] = stranger
        if gap or lenient:
            cells[-1] = (*gap, np.nan)[0]
    made = step.transform(probes)
    made = made.tocsc() if hasattr(made, "tocsc") else np.asarray(made)
    one_hot = isinstance(step, preprocessing.OneHotEncoder)
    widths = step._n_features_outs if one_hot else [made.shape[1] // len(levels)] * len(levels)
    ends, found = list(accumulate(widths)), list[Questions]()

    def about(asked: Questions, column: int, outputs: NDArray[Any]) -> Questions:
        outputs = np.concatenate([outputs[: len(levels[column])], outputs[-2:]], dtype=np.float64)
        outputs[-2:][[not lenient, not (lenient or gaps[column])]] = np.inf
        return tabulated(asked, column, levels[column], outputs, gap=(*gaps[column], np.nan)[0])

    for asked in questions:
        if len(asked.splits) or not one_hot:
            outputs = made[:, [asked.column]]
            outputs = outputs.toarray() if hasattr(outputs, "toarray") else outputs
            column = int(np.searchsorted(ends, asked.column, "right"))
            found.append(about(asked, column, outputs.ravel()))
    return found + [about(unread(c), c, np.zeros(len(probes))) for c in range(len(levels))]
