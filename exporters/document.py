"""A model as plain data: the document that specs/file-format.md defines."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import attrs
import numpy as np
from numpy.typing import NDArray

from functree import limits
from functree.arrays import flat
from functree.checks.combine import check_combine, check_decision, check_totals
from functree.checks.history import check_history
from functree.checks.nodes import check_forest
from functree.checks.schema import check_schema
from functree.combine import Combine, Decision
from functree.exporters.migration import VERSION
from functree.history import Plain, Recipe, Validation
from functree.model import Model
from functree.schema import Feature, Label, Schema

FORMAT = "functree"

TREE_FIELDS = (
    *("kind", "arity", "feature", "default", "threshold", "weight", "impurity", "answer"),
    *("share_count", "operand_count", "share_class", "share", "operand", "operand_branch"),
)
SCHEMA_FIELDS = ("features", "named", "precision", "target", "label_type", "classes")
FEATURE_FIELDS = {
    "number": ("name", "kind", "whole"),
    "date": ("name", "kind", "whole", "unit", "epoch"),
    "category": ("name", "kind", "whole", "type", "categories", "pooled"),
}
# Written only where they differ from their defaults.
OPTIONAL_FIELDS = {
    Feature: ("had_missing", "pools_unseen", "form", "suffix", "zoned"),
    Schema: ("ticks", "missing", "decimals", "day_first"),
}
INFINITIES = {"inf": math.inf, "-inf": -math.inf}


def to_document(model: Model) -> dict[str, Any]:
    """The model as dicts, lists and finite scalars. What could not be read back is refused."""
    check_schema(model.schema)
    check_history(model.learner, model.validation, len(model.schema.classes))
    check_combine(model.combine, len(model.schema.classes), len(model.trees))
    check_decision(model.decision, len(model.schema.classes), model.combine)
    check_forest(model.schema, model.nodes, model.combine)
    check_totals(model.combine, model.nodes)
    longest = max(len(column) for nodes in model.nodes for column in nodes)
    limits.require_at_most(longest, limits.LIST_ENTRIES, "entries in one list")
    return {
        "format": FORMAT,
        **write_meaning(model),
        "learner": _write_option(model.learner),
        "validation": model.validation and _write_validation(model.validation),
        "trees": [_write_nodes(nodes) for nodes in model.nodes],
    }


def write_meaning(model: Model) -> dict[str, Any]:
    """The fields that say what trees mean: the version, schema, combine and decision."""
    schema = model.schema
    return {
        "version": VERSION,
        "schema": {name: getattr(schema, name) for name in SCHEMA_FIELDS}
        | {
            "features": [_write_feature(feature) for feature in schema.features],
            "classes": _write_labels(schema.classes),
        }
        | _write_optional(schema),
        "combine": _write_case(model.combine),
        "decision": model.decision and _write_case(model.decision),
    }


def _write_validation(validation: Validation) -> dict[str, Any]:
    return {
        "method": validation.method,
        "score": _write_number(validation.score),
        "baseline": None if validation.baseline is None else _write_number(validation.baseline),
        "recall": [[int(index), _write_number(share)] for index, share in validation.recall],
    }


def _write_nodes(nodes: flat.Nodes) -> dict[str, Any]:
    written = {name: _write_numbers(getattr(nodes, name)) for name in TREE_FIELDS}
    if not np.array_equal(nodes.rows, nodes.weight):
        written["rows"] = _write_numbers(nodes.rows)
    if nodes.by_hand.any():
        written["by_hand"] = np.flatnonzero(nodes.by_hand).tolist()
    return written


def _write_case(value: Combine | Decision) -> dict[str, Any]:
    written: dict[str, Any] = {"kind": type(value).__name__.lower()}
    for name, part in attrs.asdict(value, recurse=False).items():
        number = _write_number(part) if type(part) is float else part
        written[name] = _write_labels(part) if type(part) is tuple else number
    return written


def _write_optional(value: Feature | Schema) -> dict[str, Any]:
    declared = attrs.fields_dict(type(value))
    given = ((name, getattr(value, name)) for name in OPTIONAL_FIELDS[type(value)])
    return {name: _write_option(own) for name, own in given if own != declared[name].default}


def _write_number(number: float) -> Any:
    return _write_labels([float(number)])[0]


def _write_feature(feature: Feature) -> dict[str, Any]:
    known = feature.categories or feature.pooled or ("",)
    written = {
        "type": type(known[0]).__name__,
        "categories": _write_labels(feature.categories),
        "pooled": _write_labels(feature.pooled),
    }
    return {
        name: written[name] if name in written else getattr(feature, name)
        for name in FEATURE_FIELDS[feature.kind]
    } | _write_optional(feature)


def _write_labels(labels: Sequence[Label]) -> list[Any]:
    floats = labels and type(labels[0]) is float
    return _write_numbers(np.array(labels)) if floats else list(labels)


def _write_numbers(column: NDArray[Any]) -> list[Any]:
    """Whole numbers go as integers, which are much shorter in both encodings."""
    if column.dtype.kind == "i":
        return list(column.tolist())
    whole = (column == np.floor(column)) & (abs(column) <= 2**53)
    whole &= (column != 0) | ~np.signbit(column)
    written = column.astype(object)
    written[whole] = column[whole].astype(np.int64)
    for text, infinity in INFINITIES.items():
        written[column == infinity] = text
    return list(written.tolist())


def _write_option(value: Plain) -> Any:
    match value:
        case Recipe(name, options):
            return {"name": name, "options": {key: _write_option(item) for key, item in options}}
        case tuple():
            return [_write_option(item) for item in value]
        case float() if math.isinf(value):
            return {"float": repr(value)}
        case _:
            return value
