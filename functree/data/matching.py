"""Which of the user's columns, or of a row's cells, is which of a model's features."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from functree.data.frames import is_pandas
from functree.data.notices import notice
from functree.data.table import Table, by_spelling
from functree.errors import FunctreeError, suggestion
from functree.model import Model
from functree.schema import Schema


def needed_features(reader: Model | Schema) -> Sequence[bool]:
    """Whether each feature must be read: all of a schema's, or those that a model's trees test."""
    return reader.derived(_tested) if isinstance(reader, Model) else [True] * len(reader.features)


def _tested(model: Model) -> list[bool]:
    tested = np.zeros(len(model.schema.features), bool)
    for nodes in model.nodes:
        tested[nodes.feature[nodes.arity > 0]] = True
    return list(tested.tolist())


def column_names(schema: Schema, needed: Sequence[bool], table: Table) -> list[str | None]:
    """The table's column for each feature, or None for one that is not needed."""
    width = len(table.columns)
    # A file with no header may still have the target in the place that it had in training.
    with_target = table.from_file and width == len(schema.features) + 1
    names = _labels(schema, table.columns)
    if (table.named and schema.named) or (names and (table.named or with_target)):
        spaced = _finder_of_spaced(table.names, schema)
        return [
            (spaced(name) if (own := table.matching(name)) is None else own) if wanted else None
            for name, wanted in zip(names or schema.names, needed, strict=True)
        ]
    require_width(schema, width, "X has {} columns")
    if table.named:
        _note_positions(table.names)
    return [name if wanted else None for name, wanted in zip(table.names, needed, strict=True)]


def row_values(reader: Model | Schema, row: Any) -> Any:
    """A row's cells in the order of the features. One that is not needed may be absent."""
    schema = reader.schema if isinstance(reader, Model) else reader
    if isinstance(row, Mapping):
        return _by_name(reader, schema, row)
    if isinstance(row, str | bytes) or not hasattr(row, "__len__") or getattr(row, "ndim", 1) != 1:
        raise FunctreeError(f"a row must be a sequence or a mapping of values; got {row!r:.60}")
    if is_pandas(row, 1):
        cells, numbered = dict(zip(map(str, row.index), row, strict=True)), row.index.dtype.kind
        by_label = numbered not in "iu" or not cells.keys().isdisjoint(schema.names)
        if by_label if schema.named else _labels(schema, cells):
            return _by_name(reader, schema, cells)
        if numbered not in "iu":
            _note_positions(list(cells))
    require_width(schema, len(row), "the row has {} values")
    return row


def _by_name(reader: Model | Schema, schema: Schema, row: Mapping[Any, Any]) -> list[Any]:
    if all(name in row for name in schema.names):
        return [row[name] for name in schema.names]
    cells = {str(key): value for key, value in row.items()}
    names = _labels(schema, cells) or schema.names
    pairs = zip(names, needed_features(reader), strict=True)
    spaced = _finder_of_spaced(cells, schema)
    return [cells.get(spaced(x) if wanted and x not in cells else x) for x, wanted in pairs]


def _labels(schema: Schema, present: Mapping[str, Any]) -> Sequence[str]:
    """The features' labels, if all are present. An unnamed one may go by its position's number."""
    if all(name in present for name in schema.names):
        return schema.names
    numbers = [] if schema.named else [name.removeprefix("x") for name in schema.names]
    return numbers if all(number in present for number in numbers) else ()


def _note_positions(names: Sequence[str]) -> None:
    notice(
        "the model was fitted on columns with no names, so these are read in the order given: "
        f"{', '.join(names):.200}"
    )


def _finder_of_spaced(present: Iterable[str], schema: Schema) -> Callable[[str], str]:
    """What finds the one column with spaces for an absent name's underscores, as in LightGBM."""
    own = {*schema.names, schema.target}
    spare = [name for name in present if name not in own]
    spelt = by_spelling(spare, lambda name: name.replace(" ", "_"))

    def find(name: str) -> str:
        if (found := spelt.get(name)) is not None:
            return found
        hint = suggestion(name, spare)
        near = f": is it {hint.removeprefix('did you mean ')}" if hint.startswith("did") else ""
        raise FunctreeError(
            f"the model needs a column {name!r}, which the data does not have{near}"
        )

    return find


def require_width(schema: Schema, width: int, found: str) -> None:
    if width != len(schema.features):
        raise FunctreeError(
            f"{found.format(width)}, but the model has {len(schema.features)} features: "
            f"{', '.join(schema.names):.200}"
        )
