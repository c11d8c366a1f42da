"""The user's rows as the numbers that a model's trees compare, and back."""

from __future__ import annotations

import datetime as dt
import math
from collections import Counter
from collections.abc import Mapping
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from functree.data.columns import Coded, Column, Dates, Numbers, Typed, Written, plain
from functree.data.dates import date_numbers, moment, number_date
from functree.data.frames import as_column, is_pandas
from functree.data.notices import notice, plural
from functree.data.table import Table, as_table, frame_matrix, number_matrix, stacked
from functree.data.targets import labelled_rows, regression_values, require_length
from functree.errors import FunctreeError, suggestion
from functree.schema import Feature, Label, Schema

# How many cells held each (feature's name, value) that the model does not know.
Unseen: TypeAlias = Counter[tuple[str, Label]]


def input_matrix(schema: Schema, X: Any) -> NDArray[Any]:
    """Any table as numbers, category codes and dates' numbers, with NaN for missing and unseen."""
    if not schema.has_categories:
        if (matrix := number_matrix(X)) is not None:
            _require_width(schema, matrix.shape[1], "X has {} columns")
            return matrix
        if (frame := frame_matrix(X)) is not None and frame[0] == schema.names:
            return frame[1]
    matrix, unseen = table_matrix(schema, as_table(X, schema.names))
    report_unseen(unseen)
    return matrix


def table_matrix(schema: Schema, table: Table) -> tuple[NDArray[Any], Unseen]:
    """The input matrix, and the unseen categories that were met."""
    unseen: Unseen = Counter()
    if not table.columns:
        return np.empty((0, len(schema.features))), unseen
    numbers = []
    for feature, column in zip(schema.features, _feature_columns(schema, table), strict=True):
        cells = _read_as(feature, column)
        if feature.kind == "category":
            cells, known = cells.coded(), feature.codes
            numbers.append(cells.recoded(known, unseen=feature.unseen_code))
            if not (feature.pools_unseen or all(x is None or x in known for x in cells.levels)):
                unseen.update(
                    {(feature.name, x): n for x, n in cells.counts().items() if x not in known}
                )
        else:
            numbers.append(_ordered_numbers(feature, cells))
    return stacked(numbers, len(table)), unseen


def table_row(schema: Schema, table: Table, index: int) -> list[Any]:
    """One of a table's rows in the model's order, with a file's cells read as its features."""
    pairs = zip(schema.features, _feature_columns(schema, table), strict=True)
    cells = (_read_as(feature, column).take(np.array([index])) for feature, column in pairs)
    return [plain(cell.array()[0]) for cell in cells]


def _read_as(feature: Feature, column: Column) -> Typed:
    if feature.kind == "category" and not feature.categories:  # It was left out of training.
        return Coded([None], np.zeros(len(column), np.uint8))
    return column.read_as(feature) if isinstance(column, Written) else column


def report_unseen(unseen: Unseen) -> None:
    """One notice for all the categories that training never saw."""
    if not unseen:
        return
    shown = [f"{value!r:.40} in {name!r} ({n:,})" for (name, value), n in unseen.most_common(3)]
    listed = ", ".join(shown + ["..."] * (len(unseen) > 3))
    notice(f"treated {plural(unseen.total(), 'value')} never seen in training as missing: {listed}")


def _feature_columns(schema: Schema, table: Table) -> list[Column]:
    width = len(table.columns)
    has_names = all(name in table for name in schema.names)
    # A file with no header may still have the target in the place that it had in training.
    with_target = table.from_file and width == len(schema.features) + 1 and has_names
    if (table.named and (schema.named or has_names)) or with_target:
        return [table.columns[_find(table, name, schema)] for name in schema.names]
    _require_width(schema, width, "X has {} columns")
    return list(table.columns.values())


def _find(table: Table, name: str, schema: Schema) -> str:
    try:
        return table.find(name)
    except FunctreeError:
        raise _no_column(name, table.names, schema) from None


def _no_column(name: str, present: Any, schema: Schema) -> FunctreeError:
    spare = [other for other in present if other not in (*schema.names, schema.target)]
    hint = suggestion(name, spare)
    near = f": is it {hint.removeprefix('did you mean ')}" if hint.startswith("did") else ""
    return FunctreeError(f"the model needs a column {name!r}, which the data does not have{near}")


def _require_width(schema: Schema, width: int, found: str) -> None:
    if width != len(schema.features):
        raise FunctreeError(
            f"{found.format(width)}, but the model has {len(schema.features)} features: "
            f"{', '.join(schema.names):.200}"
        )


def _ordered_numbers(feature: Feature, column: Typed) -> NDArray[Any]:
    match column:
        case Numbers():
            return column.array()
        case Dates(moments) if feature.kind == "date":
            return date_numbers(feature, moments)
    cells = column.coded()
    numbers = np.full(len(cells.levels), np.nan)
    for code in np.unique(cells.codes).tolist():
        try:
            numbers[code] = _cell(feature, cells.levels[code])
        except FunctreeError as error:
            raise FunctreeError(f"row {np.argmax(cells.codes == code)}: {error}") from None
    return numbers.take(cells.codes)


def input_row(schema: Schema, row: Any) -> list[float]:
    """One row, a sequence or a mapping, as a line of the input matrix."""
    kind = type(row)
    if schema.all_numbers:
        if kind is np.ndarray:
            if row.dtype.kind == "f" and row.shape == (len(schema.features),):
                return row.tolist()  # type: ignore[no-any-return]
        elif (kind is list or kind is tuple) and len(row) == len(schema.features):
            try:
                return [*map(float, row)]
            except (TypeError, ValueError, OverflowError):
                pass
    return list(map(_cell, schema.features, row_values(schema, row)))


def row_values(schema: Schema, row: Any) -> Any:
    labelled = is_pandas(row, 1) and schema.named and row.index.dtype.kind not in "iu"
    if labelled or isinstance(row, Mapping):
        for name in schema.names:
            if name not in row:
                raise _no_column(name, row.keys(), schema)
        return [row[name] for name in schema.names]
    if isinstance(row, str | bytes) or not hasattr(row, "__len__") or getattr(row, "ndim", 1) != 1:
        raise FunctreeError(f"a row must be a sequence or a mapping of values; got {row!r:.60}")
    _require_width(schema, len(row), "the row has {} values")
    return row


def _cell(feature: Feature, value: Any) -> float:
    if type(value) not in (float, int) and (value := plain(value)) is None:
        return math.nan
    try:
        if feature.kind == "category":
            return float(feature.codes.get(value, feature.unseen_code))
        if feature.kind == "date" and isinstance(value, str | dt.date):
            return float(date_numbers(feature, np.array(moment(value), "datetime64[us]")))
        return float(value)
    except (TypeError, ValueError, OverflowError):
        wanted = "date such as 2024-01-31" if feature.kind == "date" else feature.kind
        raise FunctreeError(
            f"column {feature.name!r} needs a {wanted}, but has {value!r:.60}"
        ) from None


def user_value(feature: Feature, x: float) -> Label | dt.date | None:
    """A value that becomes `x` in the input matrix: a category, a date, a number or None."""
    if x != x:
        return None
    if feature.kind == "category":
        return (feature.categories + feature.pooled[:1])[int(x)]
    return number_date(feature, float(x)) if feature.kind == "date" else float(x)


def labelled_matrix(
    schema: Schema, X: Any, y: Any = None
) -> tuple[NDArray[Any], NDArray[np.float64], tuple[Label, ...]]:
    """The input matrix, each row's class index or value, and the labels that the model lacks.

    `y` is the values, a column's name, or None for the model's target. Labels that the model
    lacks are numbered after its classes. Rows with no target are left out, with a notice.
    """
    name = schema.target
    if y is None or isinstance(y, str):
        X = as_table(X, (*schema.names, y or name))
        name = X.find(y or name)
        y = X.columns[name]
        X = X if name in schema.names else X.drop(name)
    matrix = input_matrix(schema, X)
    column = require_length("y", as_column(name, y), len(matrix))
    if not len(matrix):
        raise FunctreeError("the table has no rows to score")
    targets, extra = (
        _class_indices(schema, name, column)
        if schema.classes
        else (regression_values(name, column), ())
    )
    kept = labelled_rows(name, targets)
    return (matrix, targets, extra) if kept is None else (matrix[kept], targets[kept], extra)


def _class_indices(
    schema: Schema, name: str, column: Column
) -> tuple[NDArray[np.float64], tuple[Label, ...]]:
    known = Feature(name, "category", schema.classes)
    labels = _read_as(known, column).coded()
    extra = sorted(
        labels.counts().keys() - known.codes.keys(), key=lambda x: (isinstance(x, str), x)
    )
    indices = {label: index for index, label in enumerate((*schema.classes, *extra))}
    return labels.recoded(indices, np.float64), tuple(extra)
