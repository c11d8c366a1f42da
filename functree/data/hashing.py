"""Hashing a many-valued column into a fixed number of buckets."""

from __future__ import annotations

import zlib
from typing import Any

import numpy as np
from numpy.typing import NDArray

from functree import limits
from functree.data.frames import as_column
from functree.errors import FunctreeError
from functree.schema import Label


def hash_column(values: Any, buckets: int) -> NDArray[Any]:
    """Each value's bucket, as text so that it is a category, or None where the value is missing.

    The bucket is the CRC-32 (as in zlib and Ethernet) of the value's UTF-8 text, modulo `buckets`.
    It is padded with zeros, so that buckets sort in order. A whole number's text has no point.

    >>> hash_column(["123456789", None], 100).tolist()
    ['62', None]
    """
    if not isinstance(buckets, int | np.integer) or not 2 <= buckets <= limits.CATEGORIES:
        raise FunctreeError(f"buckets must be from 2 to {limits.CATEGORIES:,}; got {buckets!r}")
    column = as_column("values", values).coded()
    digits = len(str(buckets - 1))
    hashed = [
        None if level is None else f"{zlib.crc32(_text(level).encode()) % int(buckets):0{digits}}"
        for level in column.levels
    ]
    return np.array(hashed, object).take(column.codes)


def _text(value: Label) -> str:
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)
