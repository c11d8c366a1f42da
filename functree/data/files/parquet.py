"""A Parquet file as the table that was saved in it."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet

from functree.data.arrow import arrow_column
from functree.data.columns import Column, Written, without_values
from functree.data.frames import as_column
from functree.data.notices import notice
from functree.data.objects import Unusable
from functree.data.table import Table, as_table
from functree.errors import FunctreeError


def parquet_tables(path: Path, missing: tuple[str, ...], whole: bool) -> Iterator[Table]:
    try:
        with pyarrow.parquet.ParquetFile(path) as file:
            frame = file.schema_arrow.pandas_metadata or {}
            saved = {column["field_name"]: column for column in frame.get("columns", ())}
            names = _column_names(file.schema_arrow.names, frame.get("index_columns", ()))
            # pandas saves the labels 0, 1, 2 of a frame that has no names as text.
            numbered = any("int" in x["numpy_type"] for x in frame.get("column_indexes", ()))
            streamed = not whole and file.metadata.num_rows
            for batch in file.iter_batches(columns=names) if streamed else [file.read(names)]:
                columns = {}
                for name, array in zip(batch.column_names, batch.columns, strict=True):
                    column = _as_saved(name, array, saved.get(name, {}))
                    if not isinstance(column, Written):
                        column = without_values(column, missing)
                    columns[int(name) if numbered and name.isdigit() else name] = column
                if len(columns) < batch.num_columns:
                    as_table(batch)  # It names the repeated column.
                table = as_table(columns)
                yield Table(table.columns, named=table.named, from_file=True, missing=missing)
    except (pa.ArrowException, OSError) as error:
        raise FunctreeError(f"cannot read the file as Parquet: {error}") from None


def _column_names(names: list[str], index: list[Any]) -> list[str]:
    """The columns, apart from those that were a frame's index."""
    for name in names:
        if name in index and not name.startswith("__index_level_"):
            notice(f"left out {name!r}, which was the index of the frame in this file")
    return [name for name in names if name not in index and not name.startswith("__index_level_")]


def _as_saved(name: str, array: Any, saved: dict[str, Any]) -> Column:
    """Parquet has no periods, and categories only of text. pandas notes what its columns were."""
    if (kind := saved.get("numpy_type", "")).startswith("period["):
        try:
            import pandas as pd
        except ImportError:
            return Unusable(len(array), name, "holds periods, which it takes pandas to read")
        if not isinstance(array.type, pa.ExtensionType):
            array = pd.api.types.pandas_dtype(kind).__from_arrow__(array)
            return as_column(name, pd.Series(array))
    column = arrow_column(name, array)
    is_categorical = saved.get("pandas_type") == "categorical"
    return column.coded() if is_categorical and not isinstance(column, Unusable) else column
