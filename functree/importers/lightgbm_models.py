"""LightGBM's boosters and estimators as models."""

from __future__ import annotations

import math
import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from attrs import evolve
from numpy.typing import NDArray

from functree.combine import Link, Sum
from functree.errors import FunctreeError, Option
from functree.importers.building import column_names, imported
from functree.importers.questions import (
    Index,
    Questions,
    among,
    at_most,
    by_column,
    missing_within,
)
from functree.importers.source import (
    Answers,
    Skeleton,
    Source,
    blamed,
    by_name,
    library,
    read_model,
    with_levels,
)
from functree.model import Model
from functree.prediction.choices import last_total_before

_OBJECTIVES: dict[Link, str] = {
    "identity": "regression regression_l1 huber fair quantile mape lambdarank rank_xendcg custom",
    "logistic": "binary cross_entropy multiclassova",
    "softmax": "multiclass",
    "exp": "poisson gamma tweedie",
    "softplus": "cross_entropy_lambda",
}
_LINKS = {name: link for link, names in _OBJECTIVES.items() for name in names.split()}

# LightGBM reads the numbers in (_BELOW_ZERO, _ZERO] as zero.
_ZERO = float(np.float32(1e-35))
_BELOW_ZERO = math.nextafter(-_ZERO, -1)
# A split's `decision_type` has these two flags, and above them what it counts as missing.
_CATEGORICAL, _DEFAULT_LEFT = 1, 2
_NOTHING_MISSING, _ZERO_MISSING = 0, 1

Fields = dict[str, str]


def from_lightgbm(
    model: Any,
    *,
    feature_names: Sequence[str] | None = None,
    target: str = "y",
    classes: Sequence[Any] | None = None,
    categories: Mapping[str, Sequence[Any]] | None = None,
) -> Model:
    """The model that answers as a LightGBM booster, estimator or saved file does.

    `classes` names the classes 0, 1 and so on, and `categories` the codes of each feature given.
    """
    if isinstance(model, str | os.PathLike):
        model = _opened(Path(model))
    source = lightgbm_source(model, feature_names, categories)
    return imported(source, feature_names, target, classes)


def _opened(path: Path) -> Any:
    lightgbm, saved = library("lightgbm", "lightgbm"), read_model(path)
    if b"end of trees" not in saved:  # LightGBM would read past the end, and stop the process
        raise FunctreeError(f"{path} is not a whole LightGBM model")
    with blamed(f"LightGBM cannot read {path}"):
        # With their sizes it reads trees on other threads, where an error ends the process.
        return lightgbm.Booster(model_str=re.sub(r"tree_sizes=.*\n", "", saved.decode(), count=1))


def lightgbm_source(
    model: Any,
    feature_names: Sequence[str] | None = None,
    categories: Mapping[str, Sequence[Any]] | None = None,
) -> Source:
    lightgbm, name = library("lightgbm", "lightgbm"), type(model).__name__
    if not isinstance(model, lightgbm.Booster | lightgbm.LGBMModel):
        raise FunctreeError(f"expected a LightGBM booster, estimator or file, not a {name}")
    with blamed(f"this {name} is not fitted"):
        booster = model if isinstance(model, lightgbm.Booster) else model.booster_
    text = booster.model_to_string().partition("\nend of trees")[0]
    head, *trees = map(_fields, text.split("\nTree="))
    if not trees:
        raise FunctreeError(f"this {name} has no trees")
    if any(tree.get("is_linear") == "1" and tree["leaf_coeff"].strip() for tree in trees):
        raise FunctreeError("cannot import linear_tree=True: a model's leaves are constants")
    combine, classes = _combine(head, len(trees), model)
    skeleton, splits = _skeleton(trees, len(combine.base))
    names, ranges = head["feature_names"].split(" "), head["feature_infos"].split(" ")

    def ask(X: Any) -> Answers:
        X = X if hasattr(X, "tocsr") else np.asarray(X, np.float64)
        scores, values = (booster.predict(X, raw_score=raw) for raw in (True, False))
        if classes is None:
            return Answers(values if combine.link == "identity" else scores, None, values)
        table = values if values.ndim > 1 else np.column_stack([1 - values, values])
        return Answers(scores, table.argmax(axis=1), values)

    source = Source(
        name="LightGBM" if booster is model else name,
        skeleton=skeleton,
        questions=_questions(trees, splits, ranges),
        combine=combine,
        ask=ask,
        columns=len(names),
        names=None if names == [f"Column_{i}" for i in range(len(names))] else names,
        classes=classes,
        takes_infinity=True,
        when_sparse=lambda asked: asked,
    )
    levels = by_name(categories, column_names(source, feature_names))
    if categories is None:
        levels = _frame_levels(booster.pandas_categorical or [], ranges)
    return with_levels(source, levels, unseen=np.nan)


def _fields(block: str) -> Fields:
    return dict(line.partition("=")[::2] for line in block.split("\n"))


def _combine(head: Fields, trees: int, model: Any) -> tuple[Sum, NDArray[Any] | None]:
    objective, *settings = head.get("objective", "custom").split()
    width, classes = int(head["num_tree_per_iteration"]), getattr(model, "classes_", None)
    if objective not in _LINKS or (objective == "custom" and (width > 1 or classes is not None)):
        raise FunctreeError(f"cannot import the objective {objective!r}, whose link is unknown")
    link: Link = "square" if "sqrt" in settings else _LINKS[objective]
    if classes is not None and link not in ("logistic", "softmax"):
        raise FunctreeError(f"cannot import a classifier with the objective {objective!r}")
    is_regressor = type(model).__name__ == "LGBMRegressor"
    if classes is None and (width > 1 or (objective == "binary" and not is_regressor)):
        classes = np.arange(max(width, 2))
    gain = next((float(s[8:]) for s in settings if s.startswith("sigmoid:")), 1.0)
    rounds = trees // width if "average_output" in head else 1
    if link == "identity":
        return Sum([0.0], divisor=rounds), None

    def is_second(score: float) -> bool:
        chance = 1 / (1 + math.exp(min(-gain * (score / rounds), 700)))
        return chance > 1 - chance

    cut = last_total_before(is_second, "float64") if classes is not None and width == 1 else 0
    # A forest's raw score is its total, so its mean belongs to the link.
    return Sum([0.0] * width, link, gain=gain / rounds, cut=cut), classes


def _column(trees: list[Fields], key: str, dtype: Any) -> NDArray[Any]:
    return np.array(" ".join([tree.get(key, "") for tree in trees]).split(), dtype)


def _skeleton(trees: list[Fields], width: int) -> tuple[Skeleton, Index]:
    """Every tree's splits and then every tree's leaves, and each tree's count of splits."""
    leaves = _column(trees, "num_leaves", np.int64)
    splits = leaves - 1
    first_split, first_leaf = splits.cumsum() - splits, splits.sum() + leaves.cumsum() - leaves
    below = np.column_stack([_column(trees, f"{s}_child", np.int64) for s in ("left", "right")])
    children = np.where(
        below < 0,
        ~below + first_leaf.repeat(splits)[:, None],
        below + first_split.repeat(splits)[:, None],
    )
    for tree in trees:
        if tree["num_leaves"] == "1":  # which has no weight, and may have no count
            tree["leaf_weight"] = tree["leaf_count"] = tree.get("leaf_count") or "0"

    def of_leaves(key: str) -> NDArray[np.float64]:
        return np.concatenate([np.zeros(len(below)), _column(trees, key, np.float64)])

    skeleton = Skeleton(
        np.where(splits, first_split, first_leaf),
        np.vstack([children, np.full((leaves.sum(), 2), -1)]),
        of_leaves("leaf_value")[:, None],
        of_leaves("leaf_weight").clip(0),
        of_leaves("leaf_count"),
        np.concatenate([_column(trees, "split_gain", np.float64), np.zeros(leaves.sum())]),
        np.arange(len(trees)) % width,
    )
    return skeleton, splits


def _questions(trees: list[Fields], counts: Index, ranges: list[str]) -> list[Questions]:
    tested, kind = (_column(trees, key, np.int64) for key in ("split_feature", "decision_type"))
    given = _column(trees, "threshold", np.float64)
    coded, missing = kind & _CATEGORICAL > 0, kind >> 2
    near_zero = (given >= -_ZERO) & (given < _ZERO)
    thresholds = np.where(near_zero, np.where(given < 0, _BELOW_ZERO, _ZERO), given)
    missing_left = (
        np.where(missing == _NOTHING_MISSING, given >= 0, kind & _DEFAULT_LEFT > 0) & ~coded
    )
    members = _members(trees, np.flatnonzero(coded), given, counts)
    found: list[Questions] = []
    for column, splits in by_column(tested, np.arange(len(tested)), len(ranges)):
        if _holds_codes(ranges[column]):
            found.append(among(column, splits, members, missing_left))
            continue
        asked = at_most(column, splits, thresholds, missing_left)
        asked = evolve(asked, marks=asked.marks[~near_zero[splits]])  # it cuts at 0 in any column
        zero = missing[splits] == _ZERO_MISSING
        found.append(missing_within(asked, _BELOW_ZERO, _ZERO, zero) if zero.any() else asked)
    return found


def _holds_codes(described: str) -> bool:
    return described != "none" and not described.startswith("[")


def _members(
    trees: list[Fields], splits: Index, thresholds: NDArray[Any], counts: Index
) -> tuple[Index, Index]:
    """Each split of categories with each code in its set, which its threshold picks out."""
    bounds = [
        np.array(tree.get("cat_boundaries", "0").split(), np.int64)
        for tree in trees
        if tree.get("num_cat", "0") != "0"
    ]
    sizes = np.concatenate([np.empty(0, np.int64), *map(np.diff, bounds)])
    sets = _column(trees, "num_cat", np.int64)
    own = (sets.cumsum() - sets).repeat(counts)[splits] + thresholds[splits].astype(np.int64)
    words = _column(trees, "cat_threshold", "<u4")
    bits = np.flatnonzero(np.unpackbits(words.view(np.uint8), bitorder="little"))
    starts = 32 * (sizes.cumsum() - sizes)
    which = starts.searchsorted(bits, "right") - 1
    return splits[own.argsort()][which], bits - starts[which]


def _frame_levels(levels: list[list[Any]], ranges: list[str]) -> dict[int, list[Any]]:
    """The columns that a frame's categories belong to. LightGBM keeps only their order."""

    def likeness(column: int, count: int) -> int:
        """3 for codes, 2 for numbers that span the codes, 1 for some of them, and 0 for others."""
        if ranges[column] == "none":
            return 1
        seen = list(map(float, ranges[column].strip("[]").split(":")))
        if not all(-1 <= x < count and x.is_integer() for x in seen):
            return 0
        if _holds_codes(ranges[column]):
            return 3
        return 2 if seen == [0, count - 1] else int(seen[0] >= 0)

    def matched(step: int, least: int) -> list[int | None]:
        columns = iter(range(len(ranges))[::step])
        return [
            next((c for c in columns if likeness(c, len(own)) >= least), None)
            for own in levels[::step]
        ][::step]

    for least in (3, 2, 1):
        if None not in (first := matched(1, least)) and first == matched(-1, least):
            return {c: own for c, own in zip(first, levels, strict=True) if c is not None}
    raise FunctreeError(
        f"LightGBM does not record which columns have the categories {levels!s:.100}: give ",
        Option("categories"),
        "{name: frame[name].cat.categories, ...} in Python",
    )
