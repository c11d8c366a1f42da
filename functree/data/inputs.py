"""The user's rows as the numbers that a model's trees compare, and back.

Each function takes a model or a schema. Given a model, it reads only the features that some tree
tests: the others come out as missing, whatever they hold, and may be absent if they have names.
"""

from __future__ import annotations

import datetime as dt
import math
from collections import Counter
from itertools import compress
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from functree.data.columns import Coded, Column, Dates, Numbers, Typed, Written, cell_at
from functree.data.dates import date_numbers, date_scale, number_date
from functree.data.forms import as_typed
from functree.data.matching import column_names, needed_features, require_width, row_values
from functree.data.notices import notice, plural
from functree.data.remembering import as_trained
from functree.data.table import Table, as_table, frame_matrix, number_matrix, stacked
from functree.data.values import amount, clock, label, look_up, measure, plain, ticks, units
from functree.errors import FunctreeError
from functree.model import Model
from functree.schema import Feature, Label, Schema

# How many cells held each (feature's name, value) that the model does not know.
Unseen: TypeAlias = Counter[tuple[str, Label]]
Reader: TypeAlias = Model | Schema
Floats: TypeAlias = NDArray[np.float64]


def input_matrix(reader: Reader, X: Any) -> NDArray[Any]:
    """Any table as numbers, category codes and dates' numbers, with NaN for missing and unseen."""
    schema = schema_of(reader)
    if not schema.has_categories:
        if (matrix := number_matrix(X)) is not None:
            require_width(schema, matrix.shape[1], "X has {} columns")
            return matrix
        if (frame := frame_matrix(X)) is not None and frame[0] == schema.names:
            return frame[1]
    matrix, unseen = table_matrix(reader, as_table(X, needed_names(reader)))
    report_unseen(unseen)
    return matrix


def schema_of(reader: Reader) -> Schema:
    return reader.schema if isinstance(reader, Model) else reader


def needed_names(reader: Reader) -> tuple[str, ...]:
    schema = schema_of(reader)
    needed = tuple(compress(schema.names, needed_features(reader))) if schema.named else ()
    return needed or schema.names


def table_matrix(reader: Reader, table: Table) -> tuple[NDArray[Any], Unseen]:
    """The input matrix, and the unseen categories that were met."""
    unseen: Unseen = Counter()
    features = schema_of(reader).features
    if not table.columns:
        return np.empty((0, len(features))), unseen
    numbers = []
    for feature, cells in zip(features, _feature_cells(reader, table), strict=True):
        if cells is None:
            numbers.append(np.broadcast_to(np.float32("nan"), len(table)))
        elif feature.kind == "category":
            codes, strange = category_codes(feature, cells)
            numbers.append(codes)
            unseen.update({(feature.name, x): n for x, n in strange.counts().items()})
        else:
            numbers.append(_ordered_numbers(feature, cells))
    return stacked(numbers, len(table)), unseen


def table_row(reader: Reader, table: Table, index: int) -> list[Any]:
    """One of a table's rows in the model's order, with a file's cells read as its features."""
    return [
        None if cells is None else cell_at(cells, index) for cells in _feature_cells(reader, table)
    ]


def _feature_cells(reader: Reader, table: Table) -> list[Typed | None]:
    schema = schema_of(reader)
    names = column_names(schema, needed_features(reader), table)
    columns = as_trained(schema, table, dict(zip(schema.names, names, strict=True)))
    cells = [_read_as(f, columns.get(f.name), table.from_file) for f in schema.features]
    return list(map(_in_ticks, cells)) if schema.ticks else cells


def _in_ticks(column: Typed | None) -> Typed | None:
    match column:
        case Numbers(durations=durations) if durations is not None:
            return Numbers(np.where(np.isnat(durations), np.nan, durations.astype(np.int64)))
        case Coded(levels, codes):
            return Coded(list(map(ticks, levels)), codes)
    return column


def _read_as(feature: Feature, column: Column | None, from_file: bool) -> Typed | None:
    if feature.kind == "category" and not feature.categories:  # It was left out of training.
        return None
    if from_file and feature.kind == "date" and isinstance(column, Numbers):
        # Only functree counts the feature's units. In a file a number is 20240131, or a mistake.
        digits = column.coded()
        return Coded([x if x is None else f"{x:.15g}" for x in digits.levels], digits.codes)
    return column.read_as(feature) if isinstance(column, Written) else column


def category_codes(feature: Feature, column: Typed) -> tuple[NDArray[np.float32], Coded]:
    """Each row's code, and the column of just those values that are taken for missing."""
    cells = column.moments() if isinstance(column, Dates) else column.coded()
    known, unseen = feature.codes, feature.unseen_code
    codes = [math.nan if x is None else look_up(x, known, unseen) for x in cells.levels]
    strange = [
        None if x is None or c == c else label(x) for x, c in zip(cells.levels, codes, strict=True)
    ]
    rows = cells.codes if any(x is not None for x in strange) else cells.codes[:0]
    return np.array(codes, np.float32).take(cells.codes), Coded(strange, rows)


def report_unseen(unseen: Unseen) -> None:
    """One notice for all the categories that training never saw."""
    if not unseen:
        return
    shown = [f"{value!r:.40} in {name!r} ({n:,})" for (name, value), n in unseen.most_common(3)]
    listed = ", ".join(shown + ["..."] * (len(unseen) > 3))
    notice(f"treated {plural(unseen.total(), 'value')} never seen in training as missing: {listed}")


def _ordered_numbers(feature: Feature, column: Typed) -> NDArray[Any]:
    match column:
        case Numbers():
            return column.array()
        case Dates(moments, zoned) if feature.kind == "date" and feature.zoned in (None, zoned):
            return date_numbers(feature, moments)
    cells = column.moments() if isinstance(column, Dates) else column
    numbers = np.full(len(cells.levels), np.nan)
    for code in np.unique(cells.codes).tolist():
        try:
            numbers[code] = _cell(feature, cells.levels[code])
        except FunctreeError as error:
            raise FunctreeError(f"row {np.argmax(cells.codes == code)}: ", error) from None
    return numbers.take(cells.codes)


def input_row(reader: Reader, row: Any) -> list[float]:
    """One row, a sequence or a mapping, as a line of the input matrix."""
    kind, schema = type(row), reader.schema if isinstance(reader, Model) else reader
    if schema.all_numbers:
        if kind is np.ndarray:
            if row.dtype.kind == "f" and row.shape == (len(schema.features),):
                return row.tolist()  # type: ignore[no-any-return]
        elif (kind is list or kind is tuple) and len(row) == len(schema.features):
            try:
                # The sum refuses text, and a NumPy duration, of which float() gives the ticks.
                return [x if type(x) is float else float(x + 0.0) for x in row]
            except (TypeError, ValueError, OverflowError):
                pass
    values = row_values(reader, row)
    values = [ticks(plain(value)) for value in values] if schema.ticks else values
    cells = zip(schema.features, values, needed_features(reader), strict=True)
    return [_cell(feature, value) if needed else math.nan for feature, value, needed in cells]


def _cell(feature: Feature, value: Any) -> float:
    if (type(value) not in (float, int) and (value := plain(value)) is None) or (
        type(value) is float and value != value
    ):
        return math.nan
    try:
        if feature.kind == "category":
            return float(look_up(value, feature.codes, feature.unseen_code))
        if feature.kind == "date":
            return units(value, *date_scale(feature), feature.zoned)
        if feature.form:
            return clock(value, feature.form)
        return measure(value, feature.suffix) if feature.suffix else amount(value)
    except (TypeError, ValueError, OverflowError):
        found = f"{value}" if isinstance(value, dt.date) else f"{value!r:.60}"
        raise FunctreeError(
            f"column {feature.name!r} needs a {_wanted(feature)}, but has {found}"
        ) from None


def _wanted(feature: Feature) -> str:
    if feature.zoned:
        return "time with a zone, as in training, such as 2024-01-31T18:30Z"
    if feature.kind == "date":
        zone = ", with no zone, as in training" if feature.zoned is False else ""
        return f"date such as 2024-01-31{zone}"
    if feature.form or feature.suffix:
        return f"value such as {as_typed(feature, 600, '600')}"
    return feature.kind


def user_value(feature: Feature, x: float) -> Label | dt.date | None:
    """A value that becomes `x` in the input matrix: a category, a date, a number or None."""
    if x != x:
        return None
    if feature.kind == "category":
        return (feature.categories + feature.pooled[:1])[int(x)]
    return number_date(feature, float(x)) if feature.kind == "date" else float(x)
