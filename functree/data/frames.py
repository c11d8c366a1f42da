"""Columns from pandas, Polars and Arrow, none of which is imported to recognise it."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Set
from typing import Any

import numpy as np
from numpy.typing import NDArray

from functree.data.columns import Column, Dates, Numbers
from functree.data.objects import array_column, categorical_column, levels_column, values_column
from functree.data.values import plain
from functree.errors import FunctreeError

# Polars hands these to Arrow as addresses, or as a type that Arrow lacks.
_POLARS_OWN = ("Object", "Int128", "UInt128")


def is_pandas(value: object, dimensions: int) -> bool:
    return hasattr(type(value), "iloc") and getattr(value, "ndim", None) == dimensions


def named_columns(X: Any) -> Iterable[tuple[Any, Any]] | None:
    """The (name, values) pairs of anything that has them."""
    if isinstance(X, Mapping) or is_pandas(X, 2):
        return X.items()  # type: ignore[no-any-return]
    if hasattr(X, "get_columns"):
        return ((series.name, series) for series in X.get_columns())
    if hasattr(X, "column_names"):
        return zip(X.column_names, X.columns, strict=True)
    if isinstance(X, np.ndarray) and X.dtype.names:
        return ((name, X[name]) for name in X.dtype.names)
    return None


def as_column(name: str, values: Any) -> Column:
    """Any one-dimensional collection as a column."""
    if isinstance(values, list | tuple | range):
        return values_column(name, values)
    if isinstance(values, Column):
        return values
    if is_pandas(values, 1):
        return _pandas_column(name, values)
    if hasattr(values, "to_arrow") and str(values.dtype) in _POLARS_OWN:
        return values_column(name, values.to_list())
    if hasattr(values, "null_count"):
        return _arrow_column(name, values.to_arrow() if hasattr(values, "to_arrow") else values)
    if isinstance(values, str | bytes | Mapping | Set) or not isinstance(values, Iterable):
        raise FunctreeError(f"{name!r} must have one value for each row; got {values!r:.60}")
    if not hasattr(values, "__array__"):
        return values_column(name, list(values))
    return array_column(name, _vector(name, np.asanyarray(values)))


def _vector(name: str, values: NDArray[Any]) -> NDArray[Any]:
    if values.ndim == 0 or values.shape[1:] not in ((), (1,)):
        raise FunctreeError(f"{name!r} must have one value for each row; got shape {values.shape}")
    return values.reshape(-1)


def _arrow_column(name: str, array: Any) -> Column:
    from functree.data.arrow import arrow_column

    return arrow_column(name, array)


def _pandas_column(name: str, series: Any) -> Column:
    if isinstance(series.dtype, np.dtype):
        return array_column(name, series.to_numpy())
    values = series.array
    if hasattr(values.dtype, "tz"):
        return Dates(values.tz_convert(None).to_numpy(), zoned=True)
    if hasattr(values, "categories"):
        levels = [None, *map(plain, values.categories.tolist())]
        return categorical_column(name, levels, values.codes.astype(np.intp) + 1)
    if getattr(values.dtype, "storage", None) == "pyarrow":
        return _arrow_column(name, values.__arrow_array__())
    if values.dtype.kind in "iu" and hasattr(values.dtype, "numpy_dtype"):
        return Numbers(values.to_numpy(values.dtype.numpy_dtype, na_value=0), values.isna())
    if values.dtype.kind == "f":
        return Numbers(values.to_numpy(np.float64, na_value=np.nan))
    if hasattr(values, "to_timestamp"):
        codes, periods = values.factorize()
        return levels_column(name, [None, *periods], codes + 1)
    return values_column(name, np.asarray(values, object).tolist())
