"""A model as plain data, and back: the document that specs/file-format.md defines."""

from __future__ import annotations

import math
import reprlib
from collections.abc import Sequence
from typing import Any, get_args

import attrs
import numpy as np
from numpy.typing import NDArray

from functree import limits
from functree.arrays import flat, packing
from functree.checks.combine import check_combine, check_decision, check_totals
from functree.checks.history import check_history
from functree.checks.nodes import check_forest
from functree.checks.schema import LABEL_TYPES, check_schema
from functree.combine import Combine, Decision, vector_width
from functree.errors import FunctreeError, located, require
from functree.exporters.migration import VERSION, migrated
from functree.history import Plain, Recipe, Validation
from functree.model import Model, trusted_model
from functree.schema import Feature, Label, Schema

FORMAT = "functree"

MODEL_FIELDS = (
    "format",
    "version",
    "schema",
    "learner",
    "combine",
    "decision",
    "validation",
    "trees",
)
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
    Feature: ("had_missing", "pools_unseen"),
    Schema: (),
}
COMBINES = {kind.__name__.lower(): kind for kind in get_args(Combine)}
DECISIONS = {kind.__name__.lower(): kind for kind in get_args(Decision)}
CATEGORY_TYPES = {kind.__name__: kind for kind in (str, bool, int, float)}
INFINITIES = {"inf": math.inf, "-inf": -math.inf}


def to_document(model: Model) -> dict[str, Any]:
    """The model as dicts, lists and finite scalars. What could not be read back is refused."""
    check_schema(model.schema)
    check_history(model.learner, model.validation)
    check_combine(model.combine, len(model.schema.classes), len(model.trees))
    check_decision(model.decision, len(model.schema.classes), model.combine)
    check_forest(model.schema, model.nodes, model.combine)
    check_totals(model.combine, model.nodes)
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
        }
        | _write_optional(schema),
        "learner": _write_option(model.learner),
        "combine": _write_case(model.combine),
        "decision": model.decision and _write_case(model.decision),
        "validation": validation
        and {
            "method": validation.method,
            "score": _write_number(validation.score),
            "baseline": None if validation.baseline is None else _write_number(validation.baseline),
        },
        "trees": [_write_nodes(nodes) for nodes in model.nodes],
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


def from_document(document: object) -> Model:
    """The model that a document describes, with everything about it checked."""
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise FunctreeError("this is not a functree model")
    document = _fields(migrated(document), MODEL_FIELDS, "the model")
    trees, schema = _list(document["trees"], "trees"), _read_schema(document["schema"])
    check_schema(schema)
    combine = _read_case(document["combine"], COMBINES, "combine")
    check_combine(combine, len(schema.classes), len(trees))
    decision = document["decision"]
    decision = None if decision is None else _read_case(decision, DECISIONS, "decision")
    check_decision(decision, len(schema.classes), combine)
    with located("learner"):
        learner: Any = _read_option(document["learner"], limits.OPTION_DEPTH)
    validation = _read_validation(document["validation"])
    check_history(learner, validation)
    forest = []
    for index, tree in enumerate(trees):
        with located(f"tree {index}"):
            forest.append(_read_nodes(tree))
    check_forest(schema, forest, combine)
    check_totals(combine, forest)
    width = vector_width(len(schema.classes), combine)
    assembled = tuple(packing.assemble(nodes, width) for nodes in forest)
    return trusted_model(
        schema, assembled, combine, decision, learner=learner, validation=validation
    )


def _fields(
    value: Any, names: Sequence[str], what: str, optional: Sequence[str] = ()
) -> dict[str, Any]:
    require(isinstance(value, dict), what, "an object", value)
    for name in names:
        if name not in value:
            raise FunctreeError(f"{what} has no field {name!r}")
    for name in value:
        if name not in names and name not in optional:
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


def _read_fields(value: object, required: Sequence[str], kind: Any) -> dict[str, Any]:
    optional = OPTIONAL_FIELDS[kind]
    fields = _fields(value, required, f"the {kind.__name__.lower()}", optional)
    return fields | {name: _read_option(fields[name], 3) for name in optional if name in fields}


def _read_case(value: Any, cases: dict[str, Any], what: str) -> Any:
    require(isinstance(value, dict), what, "an object", value)
    case = _choice(value.get("kind"), cases, f"{what}'s kind")
    types = {name: str(field.type) for name, field in attrs.fields_dict(case).items()}
    fields = _fields(value, ("kind", *types), what)
    for name, kind in types.items():
        if kind == "float":
            fields[name] = _read_numbers([fields[name]], name).item()
        elif kind.startswith("tuple"):
            fields[name] = _read_labels(fields[name], float, name, limits.CLASSES)
    return case(**{name: fields[name] for name in types})


def _read_schema(value: object) -> Schema:
    fields = _read_fields(value, SCHEMA_FIELDS, Schema)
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
    fields = _read_fields(value, _choice(value.get("kind"), FEATURE_FIELDS, "kind"), Feature)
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
    fields = _fields(value, TREE_FIELDS, "the tree", ("rows", "by_hand"))
    columns = {name: _read_numbers(_list(own, name), name) for name, own in fields.items()}
    marked, numbers = columns.get("by_hand", ()), np.arange(len(columns["kind"]))
    by_hand = np.isin(numbers, marked)
    require(np.array_equal(numbers[by_hand], marked), "by_hand", "ascending nodes", marked)
    columns = {"rows": columns["weight"]} | columns | {"by_hand": by_hand.astype(np.float64)}
    return flat.typed([columns[name] for name in flat.Nodes._fields])


def _read_validation(value: object) -> Validation | None:
    if value is None:
        return None
    method, *figures = map(
        _fields(value, names := ("method", "score", "baseline"), "validation").get, names
    )
    numbers = figures[:1] if figures[1] is None else figures
    return Validation(method, *_read_numbers(numbers, "score").tolist())  # type: ignore[arg-type]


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
