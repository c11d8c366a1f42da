"""What a model keeps of how its training file spelt things, and how later files are read by it."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

from functree.data.columns import Column, Memory, Written, without_values
from functree.data.table import Table
from functree.schema import Schema


def spellings(table: Table, names: Iterable[str]) -> dict[str, Any]:
    """The fields of a schema that say how these columns, once typed, were read."""
    if not table.from_file:
        return {}
    columns = ((name, table.columns[name]) for name in names if name in table)
    found = {name: column.memory() for name, column in columns if isinstance(column, Written)}
    return {
        "missing": table.missing,
        "decimals": tuple((k, x.decimal) for k, x in found.items() if x.decimal),
        "day_first": tuple((k, x.day_first) for k, x in found.items() if x.day_first is not None),
    }


def as_trained(schema: Schema, table: Table, names: Mapping[str, str | None]) -> dict[str, Column]:
    """The table's columns by the model's `names` for them, to be read as its training file was."""
    columns = {own: table.columns[name] for own, name in names.items() if name is not None}
    if not table.from_file:
        return columns
    decimals, day_first = dict(schema.decimals), dict(schema.day_first)
    peers = {
        mark: frozenset(names.get(own) or own for own in decimals if decimals[own] == mark)
        for mark in (".", ",", None)
    }
    missing = tuple(x for x in schema.missing if x not in table.missing)
    return {
        own: column.recalling(
            Memory(mark := decimals.get(own), day_first.get(own), missing, peers[mark])
        )
        if isinstance(column, Written)
        else without_values(column, missing)
        for own, column in columns.items()
    }
