"""From `fit`'s options to a learner."""

from __future__ import annotations

from argparse import Namespace
from typing import Any

import attrs

import functree as ft
from functree.cli.lists import listed_pairs
from functree.data.columns import Column
from functree.errors import FunctreeError, Option

_TREE_OPTIONS = (
    "criterion",
    "max_depth",
    "max_leaves",
    "min_samples_split",
    "min_samples_leaf",
    "min_gain",
    "min_impurity",
    "class_weight",
    "prune",
    "alpha",
    "confidence",
    "bins",
    "lookahead",
    "monotone",
    "smoothing",
    "jitter",
)
_FLASH_OPTIONS = {"max_bytes": "bytes", "inputs": "inputs", "missing_input": "missing", "cc": "cc"}
_FLAGS = (*_TREE_OPTIONS, *_FLASH_OPTIONS, "metric", "trees")
_KINDS = {"auto": "Auto", "cart": "CART", "id3": "ID3", "c45": "C45", "compact": "Compact"}


def chosen_learner(arguments: Namespace, table: ft.Table, target: str) -> Any:
    given = {k: v for k in _FLAGS if (v := getattr(arguments, k)) is not None}
    if arguments.max_features is not None and "trees" not in given:
        raise FunctreeError("--max-features is for forests: add --trees")
    name = arguments.learner or _implied_learner(given)
    if "class_weight" in given:
        given["class_weight"] = class_weights(given["class_weight"], table.columns[target])
    if "monotone" in given:
        given["monotone"] = _monotone(given["monotone"], table)
    if name == "compact":
        if "max_bytes" not in given:
            raise FunctreeError("a model for flash needs its budget: add --max-bytes")
        given = {_FLASH_OPTIONS.get(flag, flag): value for flag, value in given.items()}
    if name in ("auto", "compact"):
        return _learner(name, given | {"seed": arguments.seed})
    trees = given.pop("trees", None)
    learner = _learner(name, _with_pruning(given, name, arguments))
    if trees is None:
        return learner
    features: dict[str, Any] = (
        {"max_features": _number(arguments.max_features)} if arguments.max_features else {}
    )
    return ft.Forest(learner, trees=trees, seed=arguments.seed, **features)


def _implied_learner(given: dict[str, Any]) -> str:
    if given.keys() & _FLASH_OPTIONS.keys():
        return "compact"
    return "auto" if "metric" in given or given.keys() <= {"monotone"} else "cart"


def _learner(name: str, options: dict[str, Any]) -> Any:
    kind = getattr(ft, _KINDS[name])
    for option in options:
        if option not in attrs.fields_dict(kind):
            raise FunctreeError(
                f"--learner {name} takes no ", Option(option), ": drop it, or change the learner"
            )
    return kind(**options)


def _with_pruning(given: dict[str, Any], learner: str, arguments: Namespace) -> dict[str, Any]:
    """The options with --prune, --alpha and --confidence folded into the learner's own."""
    options = {k: v for k, v in given.items() if k not in ("alpha", "confidence")}
    implied = {"cost-complexity": arguments.alpha, "error-based": arguments.confidence}
    methods = {arguments.prune, *(k for k, v in implied.items() if v is not None)} - {None}
    if len(methods) > 1:
        raise FunctreeError(
            "--alpha is for --prune cost-complexity, and --confidence for error-based"
        )
    match methods.pop() if methods else None:
        case "none":
            options["prune"] = None
        case "cost-complexity":
            options["prune"] = ft.CostComplexity(arguments.alpha, seed=arguments.seed)
        case "error-based" if arguments.confidence is not None and learner == "c45":
            options["confidence"] = arguments.confidence
        case "error-based" if arguments.confidence is not None:
            options["prune"] = ft.ErrorBased(arguments.confidence)
    return options


def class_weights(text: str, target: Column) -> Any:
    if "=" not in text:
        return text
    labels = {str(label): label for label in target.coded().counts()}
    pairs = listed_pairs([text], labels, "class_weight", "LABEL=WEIGHT")
    return {labels.get(label, label): _number(weight) for label, weight in pairs}


def _monotone(texts: list[str], table: ft.Table) -> dict[str, str]:
    pairs = listed_pairs(texts, table, "monotone", "COLUMN=increasing or COLUMN=decreasing")
    return {table.find(name): direction for name, direction in pairs}


def _number(text: str) -> int | float | str:
    """The text as a number if it is one. The learner refuses what it cannot take."""
    try:
        return int(text) if text.isdigit() else float(text)
    except ValueError:
        return text
