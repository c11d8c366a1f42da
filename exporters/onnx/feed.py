"""The inputs of an ONNX export, and how to fill them."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from functree.data.inputs import input_matrix
from functree.model import Model
from functree.schema import Feature, Schema


class Port(NamedTuple):
    """An input of the graph, of shape `[N, width]`. Text has the type "object"."""

    name: str
    dtype: str
    width: int


def ports(schema: Schema) -> list[Port]:
    if not schema.has_categories:
        return [Port("X", schema.precision, len(schema.features))]
    # To ONNX, the empty name means no input at all.
    nameless = unused_name("unnamed", set(schema.names))
    return [Port(f.name or nameless, _dtype(f, schema.precision), 1) for f in schema.features]


def unused_name(name: str, taken: set[str]) -> str:
    while name in taken:
        name += "_"
    return name


def _dtype(feature: Feature, precision: str) -> str:
    if feature.kind != "category":
        return precision
    exact = all(not isinstance(x, str) and float(x) == x for x in feature.codes)
    return "float64" if feature.codes and exact else "object"


def onnx_inputs(model: Model, X: Any) -> dict[str, NDArray[Any]]:
    """Any table as the feed for the model's ONNX export: `session.run(None, feed)`."""
    return matrix_feed(model.schema, input_matrix(model, X), ports(model.schema))


def matrix_feed(schema: Schema, matrix: NDArray[Any], inputs: list[Port]) -> dict[str, Any]:
    with np.errstate(over="ignore"):
        if not schema.has_categories:
            return {inputs[0].name: np.ascontiguousarray(matrix, schema.precision)}
        return {
            port.name: _column(feature, matrix[:, [index]], port.dtype)
            for index, (feature, port) in enumerate(zip(schema.features, inputs, strict=True))
        }


def _column(feature: Feature, numbers: NDArray[Any], dtype: str) -> NDArray[Any]:
    if feature.kind != "category":
        return numbers.astype(dtype)
    known = feature.categories + feature.pooled[:1]
    values = [*map(str, known), ""] if dtype == "object" else [*known, np.nan]
    codes = np.where(np.isnan(numbers), len(known), numbers).astype(np.intp)
    return np.array(values, dtype)[codes]
