"""A model as a JavaScript module, and as a script for the page. See specs/javascript-export.md."""

from __future__ import annotations

import json
from collections.abc import Iterable
from importlib.resources import files
from itertools import chain
from typing import Any

import attrs
import numpy as np

from functree.data.dates import date_scale
from functree.data.matching import needed_features
from functree.exporters.fingerprint import stamp
from functree.exporters.node_table import leaf_payments, node_table
from functree.exporters.python_reading import sort_of
from functree.model import Model
from functree.prediction.choices import ByLeaf
from functree.prediction.lowering import lowered
from functree.runtime.collector import collector_paused
from functree.schema import Feature, Label

_HEADER = """\
// A model exported by functree, as an ES2022 module with no dependencies.
// {}
//
// A row is an array in the order of FEATURES, or an object or a Map with their names for keys.
// null, undefined, NaN and "" are missing.
"""

_EXPORTS = """
const answer = (row) => model.answer(model.read(row));

export const FEATURES = model.features.map(({ name }) => name);

/** The score before any link, or an array of them if the model has one for each class. */
export function predictScores(row) {
  const { scores } = answer(row);
  return %s;
}

/** For each tree, the leaf that one row reaches, by its node number. */
export const locate = (row) => model.paths(model.read(row)).map((path) => path.at(-1));
"""

_OF_A_CLASSIFIER = """
export const CLASSES = [...model.classes];

/** The label for one row. */
export const predict = (row) => model.classes[answer(row).label];

/** The probability of each of CLASSES for one row. */
export const predictProba = (row) => answer(row).probabilities;
"""

_OF_A_REGRESSION = """
/** The value for one row. */
export const predict = (row) => answer(row).value;
"""


def javascript_source(model: Model) -> str:
    """The text of the model's `.js` file."""
    return "".join(
        [
            _HEADER.format(stamp(model)),
            f"\n{evaluator_script(model, 'model')}\n",
            f"export const TARGET = {_literal(model.schema.target)};\n",
            _EXPORTS % ("scores" if model.width else "scores[0]"),
            _OF_A_CLASSIFIER if model.schema.classes else _OF_A_REGRESSION,
        ]
    )


@collector_paused()
def evaluator_script(model: Model, name: str) -> str:
    """Statements that define `evaluator`, and `name` as what that returns for this model.

    The text is ASCII, and nothing in it can end an HTML script element.
    """
    schema, meaning = model.schema, lowered(model)
    choice, whole = meaning.choice, meaning.arithmetic == "whole"
    trees = []
    for nodes, paid in zip(model.nodes, meaning.by_tree(), strict=True):
        answers = (list(chain(*pairs)) for pairs in leaf_payments(nodes, paid, whole))
        trees.append(_literal(list(node_table(nodes, answers, lambda _, code: code))))
    finish = ("base", "arithmetic", "divisor", "gain", "link")
    fields = {
        "features": _lines(map(_feature, schema.features, needed_features(model))),
        "classes": _labels(schema.classes),
        "precision": _literal(schema.precision),
        **{field: _literal(getattr(meaning, field)) for field in finish},
        "choice": _literal(
            {"labels": choice.labels.tolist()}
            if isinstance(choice, ByLeaf)
            else choice and attrs.asdict(choice)
        ),
        "trees": _lines(trees),
    }
    data = "".join(f"  {field}: {text},\n" for field, text in fields.items())
    evaluator = (files("functree.exporters") / "evaluator.js").read_text("utf-8")
    return f"{evaluator}\nconst {name} = evaluator({{\n{data}}});\n"


def _literal(value: Any) -> str:
    """JSON as Python writes it, with `Infinity` and `NaN`, is JavaScript."""
    return json.dumps(value, separators=(",", ":")).replace("<", "\\u003c")


def _labels(labels: tuple[Label, ...]) -> str:
    """Integers are all BigInts if any is too large for a number."""
    if any(type(label) is int and abs(label) >= 2**53 for label in labels):
        return "[" + ",".join(f"{label}n" for label in labels) + "]"
    return _literal(labels)


def _lines(items: Iterable[str]) -> str:
    return "[\n" + "".join(f"    {item},\n" for item in items) + "  ]"


def _feature(feature: Feature, needed: bool) -> str:
    fields = {"name": _literal(feature.name)}
    if needed:
        fields["read"] = _literal(sort := sort_of(feature))
        match sort:
            case "category":
                fields["categories"] = _labels(feature.categories)
                fields["pooled"] = _labels(feature.pooled)
                fields["unseen"] = _literal(feature.unseen_code)
            case "date":
                epoch, size = date_scale(feature)
                fields["epoch"] = f"{np.datetime64(epoch, 'us').astype(np.int64)}n"
                fields |= {"unit": f"{size}n", "zoned": _literal(feature.zoned)}
            case "clock":
                fields["form"] = _literal(feature.form)
            case "measure":
                fields["suffix"] = _literal(feature.suffix.strip())
    return "{ " + ", ".join(f"{field}: {text}" for field, text in fields.items()) + " }"
