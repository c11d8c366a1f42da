"""From `fit`'s options to a learner."""

from __future__ import annotations

from argparse import Namespace
from typing import Any

import attrs

import functree as ft
from functree.data.columns import Column
from functree.errors import FunctreeError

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
)


def chosen_learner(arguments: Namespace, target: Column) -> Any:
    given = {k: v for k in _TREE_OPTIONS if (v := getattr(arguments, k)) is not None}
    if arguments.max_features is not None and arguments.trees is None:
        raise FunctreeError("--max-features is for forests: add --trees")
    name = arguments.learner or ("cart" if given or arguments.trees is not None else "auto")
    if name == "auto":
        if given or arguments.trees is not None:
            raise _not_an_option(next(iter(given), "trees"), name)
        return ft.Auto(seed=arguments.seed)
    kind = {"cart": ft.CART, "id3": ft.ID3, "c45": ft.C45}[name]
    options = _with_pruning(given, name, arguments)
    if "class_weight" in options:
        options["class_weight"] = _class_weight(options["class_weight"], target)
    for option in options.keys() - attrs.fields_dict(kind).keys():
        raise _not_an_option(option, name)
    learner = kind(**options)
    if arguments.trees is None:
        return learner
    features: dict[str, Any] = (
        {"max_features": _number(arguments.max_features)} if arguments.max_features else {}
    )
    return ft.Forest(learner, trees=arguments.trees, seed=arguments.seed, **features)


def _not_an_option(option: str, learner: str) -> FunctreeError:
    flag = option.replace("_", "-")
    return FunctreeError(f"--learner {learner} takes no --{flag}: drop it, or change the learner")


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


def _class_weight(text: str, target: Column) -> Any:
    if "=" not in text:
        return text
    labels = {str(label): label for label in target.coded().counts()}
    pairs = (pair.rpartition("=") for pair in text.split(","))
    return {labels.get(label, label): _number(weight) for label, _, weight in pairs}


def _number(text: str) -> int | float | str:
    """The text as a number if it is one. The learner refuses what it cannot take."""
    try:
        return int(text) if text.isdigit() else float(text)
    except ValueError:
        return text
