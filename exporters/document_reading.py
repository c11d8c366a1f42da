"""The model that a document describes, with everything about it checked."""

from __future__ import annotations

import reprlib
from collections.abc import Sequence
from typing import Any, get_args

import attrs
import numpy as np

from functree import limits
from functree.arrays import flat, packing
from functree.checks.combine import check_combine, check_decision, check_totals
from functree.checks.history import check_history
from functree.checks.nodes import check_forest
from functree.checks.schema import LABEL_TYPES, check_schema
from functree.combine import Combine, Decision, vector_width
from functree.errors import FunctreeError, located, require
from functree.exporters.document import (
    FEATURE_FIELDS,
    FORMAT,
    INFINITIES,
    OPTIONAL_FIELDS,
    SCHEMA_FIELDS,
    TREE_FIELDS,
)
from functree.exporters.migration import migrated
from functree.history import Recipe, Validation
from functree.model import Model, trusted_model
from functree.schema import Feature, Schema

MEANING_FIELDS = ("version", "schema", "combine", "decision")
MODEL_FIELDS = ("format", *MEANING_FIELDS, "learner", "validation", "trees")
COMBINES = {kind.__name__.lower(): kind for kind in get_args(Combine)}
DECISIONS = {kind.__name__.lower(): kind for kind in get_args(Decision)}
CATEGORY_TYPES = {kind.__name__: kind for kind in (str, bool, int, float)}


def from_document(document: object) -> Model:
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise FunctreeError("this is not a functree model")
    document = _fields(migrated(document), MODEL_FIELDS, "the model")
    trees = _list(document["trees"], "trees")
    schema, combine, decision = _read_meaning(document, len(trees))
    with located("learner"):
        learner: Any = _read_option(document["learner"], limits.OPTION_DEPTH)
    validation = _read_validation(document["validation"])
    check_history(learner, validation, len(schema.classes))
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


def read_meaning(value: object, trees: int = 1) -> tuple[Schema, Combine, Decision | None]:
    """What `write_meaning` wrote, for a model of that many trees."""
    fields = _fields(value, MEANING_FIELDS, "the model")
    return _read_meaning(migrated(fields), trees)


def _read_meaning(fields: dict[str, Any], trees: int) -> tuple[Schema, Combine, Decision | None]:
    check_schema(schema := _read_schema(fields["schema"]))
    combine = _read_case(fields["combine"], COMBINES, "combine")
    check_combine(combine, len(schema.classes), trees)
    decision = fields["decision"]
    decision = None if decision is None else _read_case(decision, DECISIONS, "decision")
    check_decision(decision, len(schema.classes), combine)
    return schema, combine, decision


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
    fields = _fields(value, ("method", "score", "baseline", "recall"), "validation")
    score, baseline = _read_numbers([fields["score"]], "score").item(), fields["baseline"]
    baseline = None if baseline is None else _read_numbers([baseline], "baseline").item()
    recall = []
    for pair in _list(fields["recall"], "recall", limits.CLASSES):
        require(isinstance(pair, list) and len(pair) == 2, "recall", "pairs", pair)
        recall.append((pair[0], _read_numbers(pair[1:], "recall").item()))
    return Validation(fields["method"], score, baseline, tuple(recall))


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
