"""Arrow arrays as columns.

pyarrow imports pandas, which takes longer than a small fit, whenever it converts Python values or
NumPy arrays. So arrays cross over as buffers here.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from functree.data.columns import Coded, Column, Dates, Numbers
from functree.data.frames import as_column
from functree.data.objects import Unusable, duration_column, values_column


def arrow_column(name: str, array: Any) -> Column:
    """An Arrow array or chunked array as a column."""
    kind = array.type
    if kind in (pa.large_string(), pa.string(), pa.bool_()):
        return dictionary_column(array)
    if kind == pa.string_view():
        return dictionary_column(array.cast(pa.large_string()))
    if getattr(kind, "extension_name", "").startswith("pandas."):  # Periods or intervals.
        return as_column(name, array.to_pandas())
    if pa.types.is_dictionary(kind):
        if isinstance(kind.value_type, pa.ExtensionType):
            return as_column(name, array.to_pandas())
        return arrow_column(name, array.cast(kind.value_type)).coded()
    if pa.types.is_floating(kind) or pa.types.is_integer(kind):
        return numbers_column(array)
    if pa.types.is_timestamp(kind):
        return Dates(_ticks(array, f"datetime64[{kind.unit}]"), zoned=kind.tz is not None)
    if pa.types.is_date(kind):
        return Dates(_ticks(array.cast(pa.date64()), "datetime64[ms]"))
    if pa.types.is_duration(kind):
        return duration_column(_ticks(array, f"timedelta64[{kind.unit}]"))
    if pa.types.is_nested(kind):
        return Unusable(len(array), name, f"must hold single values, not {kind!s:.60}")
    return values_column(name, array.to_pylist())


def dictionary_column(array: Any) -> Coded:
    encoded = _whole(array.dictionary_encode(null_encoding="encode"))
    levels = [None if level == "" else level for level in encoded.dictionary.to_pylist()]
    return Coded(levels, _values(encoded.indices, "int32"))


def numbers_column(array: Any) -> Numbers:
    array = _whole(array)
    floating = pa.types.is_floating(array.type)
    values = _values(array, f"float{array.type.bit_width}" if floating else str(array.type))
    if not array.null_count:
        return Numbers(values)
    gaps = _gaps(array)
    return Numbers(np.where(gaps, np.nan, values)) if floating else Numbers(values * ~gaps, gaps)


def arrow_integers(values: NDArray[Any]) -> Any:
    buffer = pa.py_buffer(np.ascontiguousarray(values, np.int64))
    return pa.Array.from_buffers(pa.int64(), len(values), [None, buffer])


def arrow_texts(texts: Sequence[str]) -> Any:
    encoded = [text.encode() for text in texts]
    offsets = np.cumsum([0, *map(len, encoded)], dtype=np.int32)
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(b"".join(encoded))]
    return pa.Array.from_buffers(pa.string(), len(texts), buffers)


def blanked(cells: Any, texts: Sequence[str]) -> Any:
    """Text cells with null in place of each of these."""
    import pyarrow.compute as pc

    found = pc.is_in(cells, value_set=arrow_texts(texts))
    return pc.if_else(found, pa.nulls(1, pa.string())[0], cells)


def flags(array: Any) -> NDArray[np.bool_]:
    """Arrow booleans as NumPy's, with False for null."""
    return numbers_column(array.cast(pa.uint8())).values.astype(bool)


def text_bytes(chunk: Any) -> tuple[NDArray[np.int32], NDArray[np.uint8]]:
    """Where each cell of a string array starts, then where the last ends; and the bytes."""
    _, offsets, data = chunk.buffers()
    starts = np.frombuffer(offsets, np.int32, len(chunk) + 1, 4 * chunk.offset)
    return starts, np.frombuffer(data or b"", np.uint8)


def _whole(array: Any) -> Any:
    if not isinstance(array, pa.ChunkedArray):
        return array
    if not array.num_chunks:
        return pa.nulls(0, array.type)
    return array.chunk(0) if array.num_chunks == 1 else array.combine_chunks()


def _values(array: Any, dtype: str) -> NDArray[Any]:
    data = array.buffers()[1] or b""
    return np.frombuffer(data, dtype, array.offset + len(array))[array.offset :]


def _gaps(array: Any) -> NDArray[np.bool_]:
    valid = np.unpackbits(np.frombuffer(array.buffers()[0], np.uint8), bitorder="little")
    return np.logical_not(valid[array.offset : array.offset + len(array)])


def _ticks(array: Any, dtype: str) -> NDArray[Any]:
    array = _whole(array)
    ticks = _values(array, dtype)
    return np.where(_gaps(array), np.array("NaT", dtype), ticks) if array.null_count else ticks
