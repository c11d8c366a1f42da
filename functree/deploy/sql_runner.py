"""Running an SQL export in SQLite, and in DuckDB if that is installed, both in memory."""

from __future__ import annotations

import datetime as dt
import math
import sqlite3
from contextlib import closing
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from functree.arrays.flat import Floats
from functree.data.dates import date_numbers
from functree.data.matching import needed_features
from functree.deploy.comparing import (
    Advance,
    Outputs,
    Rows,
    Run,
    are_close,
    as_label,
    as_numbers,
    outputs,
    with_spellings,
)
from functree.errors import FunctreeError
from functree.exporters.sql.expression import class_asked_for
from functree.exporters.sql.literals import quoted
from functree.model import Model
from functree.prediction.bounds import upper_bounds
from functree.schema import Feature, Schema

# A table in SQLite has at most 2,000 columns.
_COLUMNS = 2000
_FIRST_AND_LAST = np.array(["0001-01-03", "9999-12-29"], "datetime64[us]")


def run_sql(model: Model, path: Path, matrix: Floats, advance: Advance) -> Run:
    source = path.read_bytes().decode(errors="replace")
    rows = with_spellings(model.schema, _storable(model.schema, matrix))
    every = rows.columns()
    columns = {model.schema.features[i]: every[i] for i in _columns_to_make(model)}
    query = f"SELECT\n{source}\nFROM functree_rows"
    results = {"SQLite": _in_sqlite(query, columns, len(rows.matrix))}
    if find_spec("duckdb"):
        advance(0.5)
        results["DuckDB"] = _in_duckdb(query, columns, len(rows.matrix))
    found = [value for values in results.values() for value in values]
    if any(not values or len(values) % len(rows.matrix) for values in results.values()):
        raise FunctreeError("it does not give one answer for each row")

    times = len(found) // len(rows.matrix)
    expected, wanted = outputs(model, rows.matrix), class_asked_for(source)
    if wanted is None:
        due = expected.answers * times
    elif expected.probabilities is not None and wanted < len(model.schema.classes):
        due = expected.probabilities[:, wanted].tolist() * times
    else:
        raise FunctreeError(f"it gives the probability of class number {wanted}, which is no class")
    if wanted is None and model.schema.classes:
        found = [as_label(model.schema, value) for value in found]
        wrong = np.array([a != b for a, b in zip(found, due, strict=True)])
    else:
        wrong = ~are_close(model, as_numbers(found), np.array(due))
    repeated = Rows(np.tile(rows.matrix, (times, 1)), np.tile(rows.spelt, (times, 1)), rows.schema)
    return Run(repeated, Outputs(due), Outputs(found), wrong, tuple(results))


def _storable(schema: Schema, matrix: Floats) -> Floats:
    """The rows with real dates, and again as the least and greatest doubles that round to them."""
    ordered = np.array([feature.kind != "category" for feature in schema.features])
    with np.errstate(over="ignore"):
        seen = matrix.astype(schema.precision).astype(np.float64)
    variants = [matrix]
    if schema.precision == "float32" or any(feature.unit for feature in schema.features):
        low, high = (sign * upper_bounds(sign * seen, schema.precision) for sign in (-1, 1))
        variants += [np.where(ordered, end, matrix) for end in (low, high)]
    stored = np.array(variants)
    for index, feature in enumerate(schema.features):
        if feature.unit:
            units = stored[:, :, index].clip(*date_numbers(feature, _FIRST_AND_LAST))
            stored[:, :, index] = np.floor(units[0]), np.ceil(units[1]), np.floor(units[2])
    return stored.reshape(-1, len(ordered))


def _columns_to_make(model: Model) -> list[int]:
    """The features that the model tests, then as many others as a table can have."""
    tested = np.flatnonzero(needed_features(model))
    chosen: dict[str, int] = {}
    for index in (*tested.tolist(), *range(len(model.schema.features))):
        feature = model.schema.features[index]
        if feature.name and "\0" not in feature.name and len(chosen) < _COLUMNS:
            chosen.setdefault(feature.name.lower(), index)
    return list(chosen.values())


def _in_sqlite(query: str, columns: dict[Feature, list[Any]], count: int) -> list[Any]:
    """Dates are ISO 8601 text, and every gap is NULL."""
    names = [quoted(feature.name, '"') for feature in columns] or ["nothing_tested"]
    cells = [
        list(map(_for_sqlite, own)) if f.kind != "number" else own for f, own in columns.items()
    ]
    try:
        with closing(sqlite3.connect(":memory:")) as database:
            database.execute(f"CREATE TABLE functree_rows ({', '.join(names)})")
            insert = f"INSERT INTO functree_rows VALUES ({', '.join('?' * len(names))})"
            database.executemany(insert, zip(*cells or [[0] * count], strict=True))
            return [value for value, *_ in database.execute(query)]
    except (sqlite3.Error, ValueError) as error:
        raise FunctreeError(f"SQLite could not run it: {error!s:.300}") from error


def _for_sqlite(value: Any) -> Any:
    if type(value) is int and value >= 2**63:
        return float(value)
    return value.isoformat() if isinstance(value, dt.date) else value


def _in_duckdb(query: str, columns: dict[Feature, list[Any]], count: int) -> list[Any]:
    """Dates are dates. The rows come with NULL for gaps, and again with NaN or the empty text."""
    import duckdb
    import pyarrow

    def column(feature: Feature, values: list[Any]) -> Any:
        kind = dt.date if feature.unit else type(next(iter(feature.codes), ""))
        kind = float if feature.kind == "number" else kind
        if kind in (bool, int):  # a decimal holds every integer, signed or not
            values = [None if value is None else int(value) for value in values]
            large = any(value is not None and value >= 2**63 for value in values)
            own = pyarrow.decimal128(20) if large else pyarrow.int64()
        elif feature.unit == "D" and not feature.zoned:
            own = pyarrow.date32()
        elif feature.unit:
            own = pyarrow.timestamp("us", "UTC" if feature.zoned else None)
        else:
            own = pyarrow.float64() if kind is float else pyarrow.string()
        nulls, gap = pyarrow.array(values, own), {float: math.nan, str: ""}.get(kind)
        return pyarrow.chunked_array([nulls, nulls if gap is None else nulls.fill_null(gap)])

    arrays = {feature.name: column(feature, values) for feature, values in columns.items()}
    table = pyarrow.table(arrays or {"nothing_tested": [0] * 2 * count})
    # A subquery may reorder the rows, so they are numbered.
    number = "functree_row" + "_" * max(map(len, table.column_names))
    table = table.append_column(number, pyarrow.array(np.arange(2 * count)))
    try:
        with duckdb.connect(config={"enable_external_access": False}) as database:
            database.register("functree_rows", table)
            return [
                value for value, *_ in database.execute(f"{query} ORDER BY {number}").fetchall()
            ]
    except duckdb.Error as error:
        raise FunctreeError(f"DuckDB could not run it: {error!s:.300}") from error
