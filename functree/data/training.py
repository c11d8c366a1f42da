"""Whatever the user trains on, as features, a matrix of numbers, targets and weights."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from attrs import evolve, field, frozen
from numpy.typing import NDArray

from functree import limits
from functree.data.columns import Column, Numbers, Written, typed
from functree.data.features import feature_of, is_identifier
from functree.data.frames import as_column
from functree.data.notices import notice
from functree.data.remembering import spellings
from functree.data.table import (
    Table,
    as_table,
    frame_matrix,
    is_name,
    number_matrix,
    positional_names,
    stacked,
)
from functree.data.targets import (
    group_numbers,
    labelled_rows,
    require_length,
    targets_of,
    weights_of,
)
from functree.errors import FunctreeError, Option
from functree.schema import Feature, Form, Label, Precision, Schema, Task

Names: TypeAlias = Iterable[str | int] | str


@frozen(eq=False)
class TrainingData:
    """`targets` are class indices or values. `kept` lists the rows, if any were left out.

    `groups` numbers each row's group from 0, in order of their values.
    """

    features: tuple[Feature, ...]
    named: bool
    values: NDArray[Any]
    target: str
    classes: tuple[Label, ...]
    label_type: str
    targets: NDArray[np.float64]
    weights: NDArray[np.float64] | None
    kept: NDArray[np.intp] | None = None
    groups: NDArray[np.intp] | None = None
    spellings: Mapping[str, Any] = field(factory=dict)  # fields of the schema


def training_schema(given: TrainingData, columns: NDArray[Any], precision: Precision) -> Schema:
    """The schema, with what encoding found out about the `columns`."""
    facts = columns["fractions"].tolist(), columns["missing"].tolist()
    return Schema(
        tuple(map(_as_found, given.features, *facts)),
        given.target,
        given.classes,
        precision=precision,
        label_type=given.label_type,
        named=given.named,
        **given.spellings,
    )


def _as_found(feature: Feature, fractions: bool, gaps: bool) -> Feature:
    if feature.kind == "number":
        return _number(feature.name, feature.form, feature.suffix, not fractions, gaps)
    if feature.kind == "category":
        return evolve(feature, had_missing=gaps)
    return evolve(feature, whole=not fractions, had_missing=gaps, zoned=bool(feature.zoned))


@lru_cache(maxsize=4096)
def _number(name: str, form: Form | None, suffix: str, whole: bool, gaps: bool) -> Feature:
    return Feature(name, form=form, suffix=suffix, whole=whole, had_missing=gaps)


def training_data(
    X: Any,
    y: Any,
    *,
    task: Task | None = None,
    categorical: Names = (),
    ignore: Names = (),
    weights: Any = None,
    groups: Any = None,
    max_categories: int | None = None,
    drop_identifiers: bool = False,
) -> TrainingData:
    """Check and type a table. `y`, `weights` and `groups` are values, or a column's name."""
    if max_categories is not None and (type(max_categories) is not int or max_categories < 2):
        raise FunctreeError(Option("max_categories"), f" must be 2 or more; got {max_categories!r}")
    categorical, ignore = _listed(categorical), _listed(ignore)
    needed = [name for name in (y, weights, groups) if is_name(name)]
    if not (categorical or ignore or needed):
        if (matrix := number_matrix(X)) is not None:
            features = _unnamed_features(matrix.shape[1])
            return _from_matrix(features, False, matrix, y, task, weights, groups)
        if (frame := frame_matrix(X)) is not None and _target_name(y) not in frame[0]:
            limits.require_at_most(len(frame[0]), limits.FEATURES, "columns")
            features = tuple(map(Feature, frame[0]))
            return _from_matrix(features, True, frame[1], y, task, weights, groups)

    table = as_table(X, without=set(ignore).difference(needed))
    as_categories = set(map(table.find, categorical))
    unused = set(map(table.find, ignore))
    if is_name(weights):
        unused.add(name := table.find(weights))
        weights = table.columns[name]
    if is_name(groups):
        unused.add(name := table.find(groups))
        groups = table.columns[name]
    target, column = _target_column(table, y)
    if target in as_categories:
        task = task or "classification"
        column = column.coded() if isinstance(column, Written) and task != "regression" else column
    labels = _labels(target, column, len(table), task, weights, groups)
    rows, kept = len(labels.targets), labels.kept

    pairs = []
    for name, source in table.columns.items():
        if name == target or (name in unused and table.named):
            continue
        if name not in unused:
            cells = source.coded() if name in as_categories else typed(source)
            cells = cells if kept is None else cells.take(kept)
            if not (drop_identifiers and name not in as_categories and is_identifier(cells)):
                pairs.append(feature_of(name, cells, max_categories))
                continue
            notice(
                f"left out column {name!r}, which is different in nearly every row: name it in ",
                Option("categorical"),
                " to keep it",
            )
        if not table.named:
            pairs.append((_placeholder(name, source), np.full(rows, np.nan, np.float32)))
    _require_features(len(pairs))
    features, columns = zip(*pairs, strict=True)
    ordered = [feature.name for feature in features if feature.kind != "category"]
    spelt = spellings(table, ordered if labels.classes else [*ordered, target])
    return TrainingData(features, table.named, stacked(columns, rows), *labels, spelt)


def _listed(names: Names | None) -> tuple[str | int, ...]:
    return () if names is None else (names,) if isinstance(names, str | int) else tuple(names)


@lru_cache(maxsize=16)
def _unnamed_features(count: int) -> tuple[Feature, ...]:
    return tuple(map(Feature, positional_names(count)))


def _from_matrix(
    features: tuple[Feature, ...],
    named: bool,
    matrix: NDArray[Any],
    y: Any,
    task: Task | None,
    weights: Any,
    groups: Any,
) -> TrainingData:
    target = _target_name(y)
    is_plain = type(y) is np.ndarray and y.ndim == 1 and y.dtype.kind in "iuf"
    column = Numbers(y) if is_plain else as_column(target, y)
    labels = _labels(target, column, len(matrix), task, weights, groups)
    _require_features(len(features))
    values = matrix if labels.kept is None else matrix[labels.kept]
    return TrainingData(features, named, values, *labels)


def _target_name(y: Any) -> str:
    name = getattr(y, "name", None)
    return name if isinstance(name, str) and name else "y"


def _target_column(table: Table, y: Any) -> tuple[str, Column]:
    if is_name(y):
        return (name := table.find(y)), table.columns[name]
    label = str(getattr(y, "name", None))
    column = as_column(name := label if label.isdigit() and label in table else _target_name(y), y)
    if name in table and hasattr(y, "name") and _same_cells(column, table.columns[name]):
        notice(f"left out column {name!r}, which is the target itself")
        return name, column
    while name in table:
        name += "_"
    return name, column


def _same_cells(first: Column, second: Column) -> bool:
    return np.array_equal(first.coded().array(), second.coded().array())


class _Labels(NamedTuple):
    """The last fields of `TrainingData`."""

    target: str
    classes: tuple[Label, ...]
    label_type: str
    targets: NDArray[np.float64]
    weights: NDArray[np.float64] | None
    kept: NDArray[np.intp] | None
    groups: NDArray[np.intp] | None


def _labels(
    target: str, column: Column, rows: int, task: Task | None, weights: Any, groups: Any
) -> _Labels:
    if not rows:
        raise FunctreeError("the table has no rows to learn from")
    limits.require_at_most(rows, limits.ROWS, "rows")
    classes, label_type, targets = targets_of(target, require_length("y", column, rows), task)
    if weights is not None:
        weights = weights_of(require_length("weights", as_column("weights", weights), rows))
    if (kept := labelled_rows(target, targets)) is not None:
        targets, weights = targets[kept], None if weights is None else weights[kept]
    if weights is not None and not weights.any():
        raise FunctreeError("the weights are all zero: at least one row must count")
    if groups is not None:
        groups = group_numbers(require_length("groups", as_column("groups", groups), rows), kept)
    return _Labels(target, classes, label_type, targets, weights, kept, groups)


def _placeholder(name: str, column: Column) -> Feature:
    """An always-missing feature that keeps a left-out column's place among unnamed columns."""
    return Feature(name, "number" if isinstance(column, Numbers) else "category")


def _require_features(count: int) -> None:
    if not count:
        raise FunctreeError("the table has no columns to learn from, besides the target")
