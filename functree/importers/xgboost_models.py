"""XGBoost's boosters and estimators as models."""

from __future__ import annotations

import json
import os
from collections.abc import Callable, Mapping, Sequence
from itertools import chain, pairwise
from pathlib import Path
from typing import Any

import numpy as np
from attrs import evolve
from numpy.typing import NDArray

from functree.combine import Link, Sum
from functree.data.notices import notice
from functree.errors import FunctreeError, Option
from functree.importers.bisection import last_where
from functree.importers.building import column_names, imported
from functree.importers.questions import (
    Questions,
    among,
    at_most,
    below,
    by_column,
    missing_at,
    widened,
)
from functree.importers.source import (
    Answers,
    Skeleton,
    Source,
    blamed,
    by_name,
    joined,
    library,
    read_model,
    with_levels,
)
from functree.model import Model

_OBJECTIVES: dict[Link, str] = {
    "identity": "reg:squarederror reg:squaredlogerror reg:pseudohubererror reg:absoluteerror "
    "reg:quantileerror rank:ndcg rank:map rank:pairwise binary:logitraw",
    "logistic": "reg:logistic binary:logistic",
    "softmax": "multi:softmax multi:softprob",
    "exp": "count:poisson reg:gamma reg:tweedie survival:cox survival:aft",
    "step": "binary:hinge",
}
_LINKS = {name: link for link, names in _OBJECTIVES.items() for name in names.split()}
_ZERO_LEAF = {
    "id": 0,
    "tree_param": {"num_feature": "1", "num_nodes": "1", "size_leaf_vector": "1"},
    **{key: [-1] for key in ("left_children", "right_children", "parents")},
    **{key: [0] for key in ("split_indices", "default_left")},
    **{key: [0.0] for key in ("split_conditions", "base_weights", "loss_changes", "sum_hessian")},
}
_ADDS_NOTHING = {
    "gbtree_model_param": {"num_parallel_tree": "1", "num_trees": "1"},
    "iteration_indptr": [0, 1],
    "tree_info": [0],
    "trees": [_ZERO_LEAF],
}


def from_xgboost(
    model: Any,
    *,
    feature_names: Sequence[str] | None = None,
    target: str = "y",
    classes: Sequence[Any] | None = None,
    categories: Mapping[str, Sequence[Any]] | None = None,
) -> Model:
    """The model that answers as an XGBoost booster, estimator or saved file does.

    `classes` names the classes 0, 1 and so on, and `categories` the codes of each feature given.
    """
    if isinstance(model, str | os.PathLike):
        model = _opened(Path(model))
    source = xgboost_source(model, feature_names, categories)
    return imported(source, feature_names, target, classes)


def _opened(path: Path) -> Any:
    """The booster in a file, or the estimator if one saved it."""
    xgboost, saved = library("xgboost", "xgboost"), bytearray(read_model(path))
    with blamed(f"XGBoost cannot read {path}"):
        booster = xgboost.Booster(model_file=saved)
        kind = json.loads(booster.attr("scikit_learn") or "{}").get("_estimator_type")
    if kind is None:
        return booster
    library("sklearn", "sklearn")
    kinds = {"classifier": xgboost.XGBClassifier, "regressor": xgboost.XGBRegressor}
    with blamed(f"XGBoost cannot read {path}"):
        estimator = kinds.get(kind, xgboost.XGBRanker)()
        estimator.load_model(saved)
    return estimator


def xgboost_source(
    model: Any,
    feature_names: Sequence[str] | None = None,
    categories: Mapping[str, Sequence[Any]] | None = None,
) -> Source:
    xgboost, name = library("xgboost", "xgboost"), type(model).__name__
    booster, is_estimator = _booster(model), isinstance(model, xgboost.XGBModel)
    with blamed(f"this {name} is not fitted"):
        document = json.loads(booster.save_raw("json"))
    learner = document["learner"]
    method, objective = learner["gradient_booster"], learner["objective"]["name"]
    if method["name"] == "gblinear":
        raise FunctreeError("cannot import the booster 'gblinear', which has no trees")
    if objective not in _LINKS:
        raise FunctreeError(f"cannot import the objective {objective!r}")
    if (targets := int(learner["learner_model_param"].get("num_target", 1))) > 1:
        raise FunctreeError(f"this {name} has {targets} outputs, and a model has one")
    forest = method.get("gbtree", method)["model"]
    trees, outputs = forest["trees"], np.array(forest["tree_info"], np.int64)
    if not trees:
        raise FunctreeError(f"this {name} has no trees")
    drop = np.array(method.get("weight_drop", []), np.float32)
    levels = forest.get("cats", {}).get("enc", [])
    link, classifies = _LINKS[objective], objective.startswith(("binary:", "multi:"))
    if is_estimator:
        classifies = isinstance(model, xgboost.XGBClassifier) or link in ("softmax", "step")
    base, last_negative = _start_and_cut(xgboost, document, booster.num_features())
    skeleton = _skeleton(trees, outputs, len(base))
    if len(drop):
        skeleton = _with_dropout(skeleton, drop, base if is_estimator else np.zeros_like(base))
    combine = Sum(base.tolist(), link, "float32")
    if classifies and len(base) == 1:
        # An estimator compares whatever it predicts with a half, even a raw score.
        cut = last_negative() if is_estimator or link != "identity" else 0.0
        combine = evolve(combine, link="step" if link == "step" else "logistic", cut=cut)
    missing = np.nan if not is_estimator or model.missing is None else model.missing
    questions = _questions(trees, skeleton, booster.feature_types, booster.num_features())
    if not np.isnan(missing):
        questions = [missing_at(asked, missing, "float32") for asked in questions]

    def ask(X: Any) -> Answers:
        X = X if hasattr(X, "tocsr") else np.asarray(X, np.float64)
        rows = None if is_estimator else xgboost.DMatrix(X, feature_types=booster.feature_types)

        def predicted(raw: bool) -> Any:
            if rows is not None:
                return booster.predict(rows, output_margin=raw, validate_features=False)
            kind = "margin" if raw else "value"
            return booster.inplace_predict(
                X, predict_type=kind, missing=missing, validate_features=False
            )

        scores, values = predicted(True), predicted(False)
        if objective == "multi:softmax":
            return Answers(scores, values)
        if link == "softmax":
            return Answers(scores, values.argmax(axis=1), values)
        labels = values > 0.5 if classifies and (is_estimator or link != "identity") else None
        return Answers(scores, labels, values if link == combine.link else None)

    source = Source(
        name=name if is_estimator else "XGBoost",
        skeleton=skeleton,
        questions=questions,
        combine=combine,
        ask=ask,
        columns=booster.num_features(),
        names=booster.feature_names,
        classes=np.arange(max(len(base), 2)) if classifies else None,
        when_sparse=lambda asked: missing_at(asked, 0),  # as a zero is left out
    )
    names = column_names(source, feature_names)
    given = by_name(categories, names)
    kept = {
        column: _levels(own, names[column])
        for column, own in enumerate(levels)
        if own["values"] and column not in given
    }
    return with_levels(source, kept | given, unseen=np.inf)


def _booster(model: Any) -> Any:
    """The trees that the object's own `predict` uses."""
    xgboost, name = library("xgboost", "xgboost"), type(model).__name__
    if not isinstance(model, xgboost.Booster | xgboost.XGBModel):
        raise FunctreeError(f"expected an XGBoost booster, estimator or file, not a {name}")
    with blamed(f"this {name} is not fitted"):
        booster = model if isinstance(model, xgboost.Booster) else model.get_booster()
        best, rounds = booster.attr("best_iteration"), booster.num_boosted_rounds()
    if best is None or int(best) + 1 >= rounds or getattr(model, "booster", "") == "gblinear":
        return booster
    if booster is not model:
        return booster[: int(best) + 1]
    notice(
        f"took all {rounds} rounds, as Booster.predict does; to stop at the best one, import "
        f"booster[:{int(best) + 1}]"
    )
    return booster


def _start_and_cut(
    xgboost: Any, document: Any, columns: int
) -> tuple[NDArray[np.float32], Callable[[], float]]:
    """The starting scores, and the last score that gives at most a half, by XGBoost's own sums."""
    learner = document["learner"] | {
        "gradient_booster": {"name": "gbtree", "model": _ADDS_NOTHING},
        "feature_names": [],
        "feature_types": [],
    }
    text = json.dumps(document | {"learner": learner})
    bare = xgboost.Booster({"nthread": 1}, model_file=bytearray(text.encode()))

    def is_negative(scores: NDArray[Any]) -> Any:
        rows = np.zeros((len(scores), columns), np.float32)
        return bare.inplace_predict(rows, base_margin=scores).reshape(-1, 1) <= 0.5

    base = bare.inplace_predict(np.zeros((1, columns)), predict_type="margin").ravel()
    return base, lambda: last_where(is_negative, (1, 1), "float32").item()


def _column(trees: list[Any], key: str, dtype: Any) -> NDArray[Any]:
    return np.fromiter(chain.from_iterable(tree.get(key, ()) for tree in trees), dtype)


def _skeleton(trees: list[Any], outputs: NDArray[np.int64], width: int) -> Skeleton:
    sizes = np.array([len(tree["left_children"]) for tree in trees])
    left, right = (_column(trees, f"{side}_children", np.int64) for side in ("left", "right"))
    roots, children = joined(left, right, sizes)
    is_leaf, vectors = left < 0, int(trees[0]["tree_param"]["size_leaf_vector"]) > 1
    if not vectors:
        values = _column(trees, "split_conditions", np.float32)[:, None]
    elif "leaf_weights" in trees[0]:  # each leaf's place in that list stands as its right child
        lines = np.array([len(tree["leaf_weights"]) // width for tree in trees])
        place = np.where(is_leaf, right + (lines.cumsum() - lines).repeat(sizes), 0)
        values = _column(trees, "leaf_weights", np.float32).reshape(-1, width)[place]
    else:
        values = _column(trees, "base_weights", np.float32).reshape(-1, width)
    cover, gain = (_column(trees, key, np.float64) for key in ("sum_hessian", "loss_changes"))
    if not len(cover):
        cover, gain = np.ones(len(left)), np.zeros(len(left))
    return Skeleton(
        roots,
        children,
        values.astype(np.float64),
        cover.clip(0),
        np.zeros(len(left)),
        np.where(is_leaf, 0, gain),
        None if vectors else outputs,
    )


def _with_dropout(skeleton: Skeleton, weights: NDArray[Any], base: NDArray[Any]) -> Skeleton:
    """DART's leaves. An estimator adds the base to each and takes it off again, which rounds."""
    sizes = np.diff(skeleton.roots, append=len(skeleton.values))
    values = (skeleton.values.astype(np.float32) + base[0]) - base[0]
    return skeleton._replace(values=(values * weights.repeat(sizes)[:, None]).astype(np.float64))


def _questions(
    trees: list[Any], skeleton: Skeleton, types: list[str] | None, columns: int
) -> list[Questions]:
    tested = _column(trees, "split_indices", np.int64)
    missing_left = _column(trees, "default_left", bool)
    # A number goes left if it is below the threshold, and a category if it is not listed.
    thresholds = widened(below(_column(trees, "split_conditions", np.float32)).astype(np.float64))
    listing = [len(tree.get("categories_nodes", ())) for tree in trees]
    owners = _column(trees, "categories_nodes", np.int64) + skeleton.roots.repeat(listing)
    sizes = _column(trees, "categories_sizes", np.int64)
    members = owners.repeat(sizes), _column(trees, "categories", np.int64)
    coded = {*tested[owners].tolist(), *(i for i, kind in enumerate(types or []) if kind == "c")}
    return [
        among(column, splits, members, missing_left, members_left=False)
        if column in coded
        else at_most(column, splits, thresholds, missing_left)
        for column, splits in by_column(
            tested, np.flatnonzero(skeleton.children[:, 0] >= 0), columns
        )
    ]


def _levels(stored: Any, name: str) -> list[Any]:
    if "offsets" not in stored:
        return list(stored["values"])
    text = np.array(stored["values"]).astype(np.uint8).tobytes()
    if not text.isascii():  # XGBoost counts their characters, and keeps only that many bytes
        raise FunctreeError(
            f"XGBoost garbles names that are not ASCII, as some in {name!r} are: give ",
            Option("categories"),
            f"{{{name!r}: frame[{name!r}].cat.categories}} in Python",
        )
    return [text[start:end].decode() for start, end in pairwise(stored["offsets"])]
