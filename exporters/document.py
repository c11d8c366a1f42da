"""A model as plain data, and back: the document that specs/file-format.md defines."""

from __future__ import annotations

import math
import reprlib
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from functree import flat, limits, packing
from functree.errors import FunctreeError
from functree.model import Model, Plain, Recipe, Validation, trusted_model
from functree.schema import Feature, Label, Schema
from functree.validation import (
    LABEL_TYPES,
    check_forest,
    check_history,
    check_schema,
    check_vote,
    located,
    require,
)

FORMAT = "functree"
VERSION = 1

MODEL_FIELDS = ("format", "version", "schema", "learner", "resolution", "validation", "trees")
SCHEMA_FIELDS = ("features", "named", "precision", "target", "label_type", "classes")
FEATURE_FIELDS = {
    "number": ("name", "kind", "whole"),
    "date": ("name", "kind", "whole", "unit", "epoch"),
    "category": ("name", "kind", "whole", "type", "categories", "pooled"),
}
CATEGORY_TYPES = {kind.__name__: kind for kind in (str, bool, int, float)}
INFINITIES = {"inf": math.inf, "-inf": -math.inf}


def to_document(model: Model) -> dict[str, Any]:
    """The model as dicts, lists and finite scalars. What could not be read back is refused."""
    check_schema(model.schema)
    check_history(model.learner, model.validation)
    check_vote(len(model.trees), model.resolution)
    check_forest(model.schema, model.nodes, model.resolution)
    longest = max(len(column) for nodes in model.nodes for column in nodes)
    limits.require_at_most(longest, limits.LIST_ENTRIES, "entries in one list")
    schema, validation = model.schema, model.validation
    return {
        "format": FORMAT,
        "version": VERSION,
        "schema": {name: getattr(schema, name) for name in SCHEMA_FIELDS}
        | {
            "features": [_write_feature(feature) for feature in schema.features],
            "classes": _write_labels(schema.classes),
        },
        "learner": _write_option(model.learner),
        "resolution": model.resolution,
        "validation": validation
        and {"method": validation.method, "score": _write_labels([float(validation.score)])[0]},
        "trees": [
            {name: _write_numbers(column) for name, column in nodes._asdict().items()}
            for nodes in model.nodes
        ],
    }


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
    }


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


def from_document(document: object) -> Model:
    """The model that a document describes, with everything about it checked."""
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise FunctreeError("this is not a functree model")
    version = document.get("version")
    if type(version) is int and version > VERSION:
        raise FunctreeError(
            f"format version {version} is newer than version {VERSION}, which this functree "
            "reads: upgrade functree"
        )
    require(type(version) is int and version == VERSION, "version", str(VERSION), version)
    _fields(document, MODEL_FIELDS, "the model")
    trees, resolution = _list(document["trees"], "trees"), document["resolution"]
    check_vote(len(trees), resolution)
    schema = _read_schema(document["schema"])
    check_schema(schema)
    with located("learner"):
        learner: Any = _read_option(document["learner"], limits.OPTION_DEPTH)
    validation = _read_validation(document["validation"])
    check_history(learner, validation)
    forest = []
    for index, tree in enumerate(trees):
        with located(f"tree {index}"):
            forest.append(_read_nodes(tree))
    check_forest(schema, forest, resolution)
    assembled = tuple(packing.assemble(nodes, len(schema.classes)) for nodes in forest)
    return trusted_model(schema, assembled, learner, resolution, validation)


def _fields(value: Any, names: Sequence[str], what: str) -> dict[str, Any]:
    require(isinstance(value, dict), what, "an object", value)
    for name in names:
        if name not in value:
            raise FunctreeError(f"{what} has no field {name!r}")
    for name in value:
        if name not in names:
            raise FunctreeError(f"{what} has the unknown field {reprlib.repr(name)}")
    return dict(value)


def _list(value: Any, what: str, limit: int = limits.LIST_ENTRIES) -> list[Any]:
    require(isinstance(value, list), what, "a list", value)
    limits.require_at_most(len(value), limit, what)
    return value  # type: ignore[no-any-return]


def _choice(value: Any, choices: dict[str, Any], what: str) -> Any:
    if not (isinstance(value, str) and value in choices):
        require(False, what, "one of " + ", ".join(map(repr, choices)), value)
    return choices[value]


def _read_schema(value: object) -> Schema:
    fields = _fields(value, SCHEMA_FIELDS, "the schema")
    label_type = _choice(fields["label_type"], LABEL_TYPES, "label_type")
    classes = _read_labels(fields["classes"], label_type, "classes", limits.CLASSES)
    features = []
    for index, feature in enumerate(_list(fields["features"], "features", limits.FEATURES)):
        with located(f"feature {index}"):
            features.append(_read_feature(feature))
    fields.update(features=features, classes=classes)
    return Schema(**fields)


def _read_feature(value: Any) -> Feature:
    require(isinstance(value, dict), "a feature", "an object", value)
    fields = _fields(value, _choice(value.get("kind"), FEATURE_FIELDS, "kind"), "the feature")
    if "type" in fields:
        kind = _choice(fields.pop("type"), CATEGORY_TYPES, "type")
        for name in ("categories", "pooled"):
            fields[name] = _read_labels(fields[name], kind, name, limits.CATEGORIES)
    return Feature(**fields)


def _read_labels(value: object, kind: type, what: str, limit: int) -> list[Any]:
    labels = _list(value, what, limit)
    if kind is float:
        return list(_read_numbers(labels, what).tolist())
    require(set(map(type, labels)) <= {kind}, what, f"all {kind.__name__}", labels)
    return labels


def _read_numbers(values: list[Any], what: str) -> flat.Floats:
    if not set(map(type, values)) <= {int, float}:
        for index, value in enumerate(values):
            if type(value) not in (int, float) and value not in ("inf", "-inf"):
                require(False, f"{what}[{index}]", "a number", value)
    try:
        return np.array(values, np.float64)
    except OverflowError:
        raise FunctreeError(f"{what} holds a number too large for float64") from None


def _read_nodes(value: object) -> flat.Nodes:
    fields = _fields(value, flat.Nodes._fields, "the tree")
    columns = [_read_numbers(_list(fields[name], name), name) for name in flat.Nodes._fields]
    return flat.typed(columns)


def _read_validation(value: object) -> Validation | None:
    if value is None:
        return None
    fields = _fields(value, ("method", "score"), "validation")
    return Validation(fields["method"], _read_numbers([fields["score"]], "score").item())


def _read_option(value: Any, room: int) -> Any:
    require(room, "an option", f"at most {limits.OPTION_DEPTH} levels deep", value)
    match value:
        case list():
            return tuple(_read_option(item, room - 1) for item in value)
        case {"float": text} if len(value) == 1:
            return _choice(text, INFINITIES, "float")
        case dict():
            _fields(value, ("name", "options"), "a learner")
            name, options = value["name"], value["options"]
            require(isinstance(options, dict), "options", "an object", options)
            return Recipe(name, tuple((k, _read_option(v, room - 1)) for k, v in options.items()))
        case _:
            return value
