"""A table of named columns, and how the tables that people have become one."""

from __future__ import annotations

import unicodedata
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from functools import cached_property, lru_cache
from typing import Any, TypeGuard

import numpy as np
from attrs import evolve, field, frozen
from numpy.typing import NDArray

from functree import limits
from functree.data.columns import EXACT_INTEGERS, Column, cell_at
from functree.data.frames import as_column, is_pandas, named_columns
from functree.data.objects import array_column, values_column
from functree.errors import FunctreeError, suggestion


def _columns(columns: Mapping[str, Any]) -> dict[str, Column]:
    return {name: as_column(name, values) for name, values in columns.items()}


@frozen(eq=False, repr=False)
class Table:
    """Columns of one length. Those of a table that is not `named` are x0, x1 and so on.

    Names in a table `from_file` match a model's whatever their case and padding.

    >>> table = Table({"size": [1.5, 2.5], "colour": ["red", None]})
    >>> len(table), table.names, table.row(1)
    (2, ('size', 'colour'), {'size': 2.5, 'colour': None})
    """

    columns: Mapping[str, Column] = field(converter=_columns)
    named: bool = field(default=True, kw_only=True)
    from_file: bool = field(default=False, kw_only=True)
    missing: tuple[str, ...] = field(default=(), kw_only=True)  # as the file was read

    def __attrs_post_init__(self) -> None:
        lengths = {len(column): name for name, column in self.columns.items()}
        if len(lengths) > 1:
            found = ", ".join(f"{name!r} has {length:,}" for length, name in lengths.items())
            raise FunctreeError(f"columns must have the same number of rows, but {found}")

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(self.columns)

    def __len__(self) -> int:
        return next(map(len, self.columns.values()), 0)

    def __contains__(self, name: object) -> bool:
        return name in self.columns

    def keys(self) -> tuple[str, ...]:
        """The names, so that `dict(table)` is a mapping of arrays."""
        return self.names

    def __getitem__(self, name: str) -> NDArray[Any]:
        """A column as an array: numbers with NaN, dates with NaT, or objects with None."""
        return self.columns[self.find(name)].array()

    def __repr__(self) -> str:
        return f"<Table: {len(self):,} rows of {', '.join(self.names):.200}>"

    def find(self, column: str | int) -> str:
        """The exact name of a column given by name or position. A number is first a label."""
        if isinstance(column, int | np.integer):
            if str(column) in self.columns or all(name.isdigit() for name in self.columns):
                return self.find(str(column))
            if -len(self.columns) <= column < len(self.columns):
                return self.names[column]
            raise FunctreeError(f"there is no column {column}: the table has {len(self.columns)}")
        if (name := self.matching(column)) is None:
            hint = suggestion(column, self.columns)
            raise FunctreeError(f"there is no column {column!r}: {hint}")
        return name

    def matching(self, name: str) -> str | None:
        """The exact name of the one column that goes by this name, if there is one."""
        if name in self.columns:
            return name
        return self._by_words.get(_words(name)) if self.from_file else None

    @cached_property
    def _by_words(self) -> dict[str, str | None]:
        return by_spelling(self.columns, _words)

    def drop(self, *names: str) -> Table:
        """The table without these columns."""
        dropped = set(map(self.find, names))
        return evolve(self, columns={k: v for k, v in self.columns.items() if k not in dropped})

    def with_column(self, name: str, values: Any) -> Table:
        """The table with one column added or replaced."""
        return evolve(self, columns={**self.columns, name: values})

    def take(self, rows: Any) -> Table:
        """The rows that a slice, a mask or a sequence of indices picks."""
        picked = np.arange(len(self))[list(rows) if isinstance(rows, tuple) else rows]
        return evolve(self, columns={k: v.take(picked) for k, v in self.columns.items()})

    def row(self, index: int) -> dict[str, Any]:
        """One row, by name."""
        return {name: cell_at(column, index) for name, column in self.columns.items()}


def is_name(given: object) -> TypeGuard[str | int]:
    """Whether this picks a column, and is not the values themselves."""
    return isinstance(given, str) or type(given) is int


def folded(text: object) -> str:
    """Text without its case, padding, letter width or a closing full stop."""
    return " ".join(unicodedata.normalize("NFKC", str(text)).split()).casefold().removesuffix(".")


def by_spelling(names: Iterable[str], spell: Callable[[str], str]) -> dict[str, str | None]:
    """The name that has each spelling, or None where several do."""
    found: dict[str, str | None] = {}
    for name in names:
        spelling = spell(name)
        found[spelling] = None if spelling in found else name
    return found


def _words(name: str) -> str:
    return folded(str(name).replace("_", " ").removeprefix("#"))


@lru_cache(maxsize=16)
def positional_names(count: int) -> tuple[str, ...]:
    limits.require_at_most(count, limits.FEATURES, "columns")
    return tuple(f"x{i}" for i in range(count))


def number_matrix(X: Any) -> NDArray[Any] | None:
    """Rows of nothing but numbers, without names, as a float array; floats are not copied."""
    if isinstance(X, list | tuple):
        if not X or not isinstance(X[0], list | tuple | np.ndarray) or str in map(type, X[0]):
            return None
        try:
            X = np.array(X)
        except ValueError:
            return None
        if X.dtype.kind == "f" and (np.abs(X) >= EXACT_INTEGERS).any():
            return None  # Some of them may have been integers, and have merged.
    if type(X) is not np.ndarray or X.ndim != 2:
        return None
    if X.dtype == np.float64 or X.dtype == np.float32:
        return X
    if X.dtype.kind not in "biuf":
        return None
    if X.dtype.kind == "f" or X.itemsize <= 2 or not X.size:
        return X.astype(np.float32 if X.itemsize <= 2 else np.float64)
    size = max(-int(X.min()), int(X.max()))
    return X.astype(np.float32 if size <= 2**24 else np.float64) if size <= EXACT_INTEGERS else None


def frame_matrix(X: Any) -> tuple[tuple[str, ...], NDArray[Any]] | None:
    """The names and values of a pandas frame of plain numbers, found without visiting columns."""
    if not is_pandas(X, 2):
        return None
    names, types = tuple(X.columns.tolist()), set(X.dtypes.tolist())
    if set(map(type, names)) != {str} or len(set(names)) < len(names) or len(types) != 1:
        return None
    dtype = types.pop()
    if not isinstance(dtype, np.dtype) or dtype.kind not in "iuf":
        return None
    matrix = number_matrix(X.to_numpy())
    return None if matrix is None else (names, matrix)


def as_table(
    X: Any, only: Collection[str] | None = None, without: Collection[object] = ()
) -> Table:
    """Any table as a `Table`, with no look at columns that are not needed.

    Named columns in `without` come back blank. If all those in `only` are there, no others do.
    """
    if isinstance(X, Table):
        return X
    if (pairs := named_columns(X)) is not None:
        return _named_table(
            [(k, _blank(v) if isinstance(k, str) and k in without else v) for k, v in pairs], only
        )
    if hasattr(X, "tocsr"):
        raise FunctreeError("sparse matrices are not supported: pass X.toarray()")
    if hasattr(X, "__array__"):
        array = np.asarray(X) if isinstance(X, np.matrix) else np.asanyarray(X)
        if array.ndim != 2:
            raise _not_a_table(f"an array of shape {array.shape}")
        names = positional_names(array.shape[1])
        return Table(dict(zip(names, map(array_column, names, array.T), strict=True)), named=False)
    if isinstance(X, str | bytes) or not isinstance(X, Iterable):
        raise _not_a_table(f"{X!r:.60}")
    return _rows_table(list(X), only)


def _blank(values: Any) -> NDArray[np.float64]:
    return np.broadcast_to(np.nan, len(values))


def _not_a_table(found: str) -> FunctreeError:
    return FunctreeError(
        f"X must be a table of rows and columns, but is {found}: write one row as [row], "
        "one column as X.reshape(-1, 1), and a file as read_table(path)"
    )


def _named_table(pairs: list[tuple[Any, Any]], only: Collection[str] | None) -> Table:
    limits.require_at_most(len(pairs), limits.FEATURES, "columns")
    counted = all(label == i and type(label) is int for i, (label, _) in enumerate(pairs))
    if counted and set(only or ()).isdisjoint(map(str, range(len(pairs)))):
        columns = dict(zip(positional_names(len(pairs)), (v for _, v in pairs), strict=True))
        return Table(columns, named=False)
    columns = {str(label): values for label, values in pairs}
    if len(columns) < len(pairs):
        require_unique([str(label) for label, _ in pairs])
    if only is not None and all(name in columns for name in only):
        columns = {name: columns[name] for name in only}
    return Table(columns)


def require_unique(names: Sequence[str]) -> None:
    for name, count in Counter(names).items():
        if count > 1:
            raise FunctreeError(f"{count} columns are named {name!r}: give each its own name")


def _rows_table(rows: list[Any], only: Collection[str] | None) -> Table:
    if rows and all(isinstance(row, Mapping) for row in rows):
        labels = dict.fromkeys(label for row in rows for label in row) or [""]
        return _named_table([(k, [row.get(k) for row in rows]) for k in labels], only)
    for index, row in enumerate(rows):
        if isinstance(row, str | bytes | Mapping) or not hasattr(row, "__len__"):
            raise _not_a_table(f"a list with {row!r:.60} in place of row {index}")
        if len(row) != len(rows[0]):
            raise FunctreeError(f"row {index} has {len(row)} values, but row 0 has {len(rows[0])}")
    names = positional_names(len(rows[0]) if rows else 0)
    columns = map(values_column, names, zip(*rows, strict=True))
    return Table(dict(zip(names, columns, strict=True)), named=False)


def stacked(columns: Sequence[NDArray[Any]], rows: int) -> NDArray[Any]:
    """Columns as a column-major matrix, of float32 if that loses nothing."""
    narrow = np.empty((len(columns), rows), np.float32)
    with np.errstate(over="ignore"):
        for slot, column in zip(narrow, columns, strict=True):
            slot[:] = column
            if column.dtype != np.float32 and ((slot != column) & (slot == slot)).any():
                return np.array(columns, np.float64).T
    return narrow.T
