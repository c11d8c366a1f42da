"""Rows together with their targets, as a model that is already fitted reads them."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from functree.data.columns import Column, Written
from functree.data.frames import as_column
from functree.data.inputs import (
    Floats,
    Reader,
    category_codes,
    input_matrix,
    needed_names,
    schema_of,
)
from functree.data.remembering import as_trained
from functree.data.table import as_table, is_name
from functree.data.targets import labelled_rows, regression_values, require_length, weights_of
from functree.errors import FunctreeError
from functree.schema import Feature, Label, Schema


def labelled_matrix(
    reader: Reader, X: Any, y: Any = None
) -> tuple[NDArray[Any], Floats, tuple[Label, ...]]:
    """The input matrix, each row's class index or value, and the labels that the model lacks.

    `y` is the values, a column's name, or None for the model's target. Labels that the model
    lacks are numbered after its classes. Rows with no target are left out, with a notice.
    """
    matrix, targets, _, extra = weighed_matrix(reader, X, y)
    return matrix, targets, extra


def weighed_matrix(
    reader: Reader, X: Any, y: Any = None, weights: Any = None
) -> tuple[NDArray[Any], Floats, Floats, tuple[Label, ...]]:
    """The same, with each row's weight after its target. `weights` is values, a name or None."""
    schema = schema_of(reader)
    name, y = schema.target, schema.target if y is None else y
    if names := [str(given) for given in (y, weights) if is_name(given)]:
        table = as_table(X, (*needed_names(reader), *names))
        taken = [table.find(given) for given in (y, weights) if is_name(given)]
        if is_name(weights):
            weights = table.columns[taken[-1]]
        if is_name(y):
            name, y = taken[0], as_trained(schema, table, {name: taken[0]})[name]
        X = table.drop(*set(taken).difference(schema.names))
        X = X if X.columns else table
    matrix = input_matrix(reader, X)
    column = require_length("y", as_column(name, y), len(matrix))
    if not len(matrix):
        raise FunctreeError("the table has no rows to score")
    targets, extra = (
        _class_indices(schema, name, column)
        if schema.classes
        else (regression_values(name, column), ())
    )
    if weights is None:
        weights = np.ones(len(matrix))
    else:
        weights = weights_of(require_length("weights", as_column("weights", weights), len(matrix)))
    if (kept := labelled_rows(name, targets)) is not None:
        matrix, targets, weights = matrix[kept], targets[kept], weights[kept]
    return matrix, targets, weights, extra


def _class_indices(schema: Schema, name: str, column: Column) -> tuple[Floats, tuple[Label, ...]]:
    known = Feature(name, "category", schema.classes)
    cells = column.read_as(known) if isinstance(column, Written) else column
    codes, strange = category_codes(known, cells)
    if not (extra := sorted(strange.counts(), key=lambda x: (isinstance(x, str), x))):
        return codes.astype(np.float64), ()
    if np.isnan(codes).all():
        own, given = (
            ", ".join(map(repr, x[:8])) + ", ..." * (len(x) > 8) for x in (schema.classes, extra)
        )
        raise FunctreeError(
            f"the labels in {name!r} are {given}, but the model's classes are {own}: "
            "spell them as the model does"
        )
    indices = {x: index for index, x in enumerate(extra, len(schema.classes))}
    return np.fmax(codes, strange.recoded(indices, np.float64)), tuple(extra)
