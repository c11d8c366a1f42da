"""Reading scikit-learn's trees, forests, boostings and isolation forests."""

from __future__ import annotations

import copy
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from attrs import evolve
from numpy.typing import NDArray
from sklearn import dummy, ensemble, tree

from functree.combine import Combine, Link, Mean, Sum
from functree.errors import FunctreeError
from functree.importers.pipelines import through_columns
from functree.importers.questions import (
    Bools,
    Index,
    Questions,
    Sets,
    at_most,
    by_column,
    widened,
)
from functree.importers.source import Answers, Skeleton, Source, joined
from functree.prediction.choices import last_total_before

_AVERAGED = (
    tree.DecisionTreeClassifier,
    tree.DecisionTreeRegressor,
    ensemble.RandomForestClassifier,
    ensemble.RandomForestRegressor,
    ensemble.ExtraTreesClassifier,
    ensemble.ExtraTreesRegressor,
)
_BOOSTED = (ensemble.GradientBoostingClassifier, ensemble.GradientBoostingRegressor)
_BINNED = (ensemble.HistGradientBoostingClassifier, ensemble.HistGradientBoostingRegressor)
_LINKS: dict[str, tuple[Link, float]] = {
    "IdentityLink": ("identity", 1),
    "LogLink": ("exp", 1),
    "LogitLink": ("logistic", 1),
    "HalfLogitLink": ("logistic", 2),
    "MultinomialLogit": ("softmax", 1),
}
_BY_HASH = 2  # the `split_kind` of a random split of categories


def sklearn_source(estimator: Any) -> Source:
    name = type(estimator).__name__
    readers = {
        _AVERAGED: _averaged,
        _BOOSTED: _boosted,
        _BINNED: _binned,
        (ensemble.IsolationForest,): _isolating,
    }
    reader = next((read for kinds, read in readers.items() if isinstance(estimator, kinds)), None)
    if reader is None:
        raise FunctreeError(
            f"cannot import {name}: only decision trees, random forests, extra-trees, gradient "
            "boosting and isolation forests, alone or at the end of a pipeline"
        )
    if not any(hasattr(estimator, part) for part in ("tree_", "estimators_", "_predictors")):
        raise FunctreeError(f"this {name} is not fitted")
    if (outputs := getattr(estimator, "n_outputs_", 1)) != 1:
        raise FunctreeError(f"this {name} has {outputs} outputs, and a model has one")
    # On several threads a forest adds its trees in no fixed order.
    estimator = copy.copy(estimator)
    estimator.n_jobs, estimator.verbose = 1, 0
    return reader(estimator)


def _source(
    estimator: Any, skeleton: Skeleton, questions: list[Questions], combine: Combine, ask: Any
) -> Source:
    if (encoders := getattr(estimator, "_preprocessor", None)) is not None:
        coded = estimator.is_categorical_
        own = [asked for asked in questions if coded[asked.column]]
        questions = [asked for asked in questions if not coded[asked.column]]
        own = [evolve(asked, column=int(coded[: asked.column].sum())) for asked in own]
        questions += through_columns(encoders.transformers_[0][1], own, coded.nonzero()[0])
    return Source(
        name=type(estimator).__name__,
        skeleton=skeleton,
        questions=questions,
        combine=combine,
        ask=ask,
        columns=estimator.n_features_in_,
        names=getattr(estimator, "feature_names_in_", None),
        classes=getattr(estimator, "classes_", None),
    )


def _labels(estimator: Any, X: Any) -> Any:
    return estimator.classes_.searchsorted(estimator.predict(X))


def _averaged(estimator: Any) -> Source:
    members = getattr(estimator, "estimators_", [estimator])

    def ask(X: Any) -> Answers:
        if hasattr(estimator, "classes_"):
            return Answers(estimator.predict_proba(X), _labels(estimator, X))
        return Answers(estimator.predict(X))

    return _source(estimator, *_members(members, estimator.n_features_in_), Mean(), ask)


def _sum(estimator: Any, base: NDArray[Any], cut: float = 0.0) -> tuple[Sum, Any]:
    """How a boosting's trees combine, and how to ask it."""
    if (named := type(estimator._loss.link).__name__) not in _LINKS:
        raise FunctreeError(f"cannot import the loss {estimator.loss!r}, whose link is {named}")
    link, gain = _LINKS[named]
    classes = len(getattr(estimator, "classes_", ()))

    def ask(X: Any) -> Answers:
        if classes:
            scores, chances = estimator.decision_function(X), estimator.predict_proba(X)
            return Answers(scores, _labels(estimator, X), chances)
        values = estimator.predict(X)
        return Answers(values if link == "identity" else estimator._raw_predict(X), None, values)

    return Sum(base.ravel().tolist(), link, gain=gain, cut=cut if classes == 2 else 0), ask


def _boosted(estimator: Any) -> Source:
    start, columns = estimator.init_, estimator.n_features_in_
    if not isinstance(start, str | dummy.DummyClassifier | dummy.DummyRegressor):
        raise FunctreeError(f"cannot import a boosting that starts from a {type(start).__name__}")
    members = estimator.estimators_.ravel()
    skeleton, questions = _members(members, columns)
    skeleton = skeleton._replace(
        values=estimator.learning_rate * skeleton.values,
        outputs=np.arange(len(members)) % estimator.estimators_.shape[1],
    )
    questions = [evolve(asked, takes_missing=False) for asked in questions]
    base = estimator._raw_predict_init(np.zeros((1, columns), np.float32))
    # A score of exactly 0 gives the second class.
    return _source(estimator, skeleton, questions, *_sum(estimator, base, -math.ulp(0)))


def _isolating(estimator: Any) -> Source:
    from sklearn.ensemble._iforest import _average_path_length

    columns, members = estimator.n_features_in_, estimator.estimators_
    sampled = estimator.estimators_features_ if members[0].n_features_in_ != columns else None
    skeleton, questions = _members(members, columns, sampled)
    depths = np.concatenate(estimator._decision_path_lengths)
    lengths = depths + np.concatenate(estimator._average_path_length_per_tree) - 1.0
    skeleton = skeleton._replace(values=lengths[:, None], loss=np.zeros(len(lengths)))

    def is_inlier(score: float) -> Any:
        return (-(2 ** -np.array([score])) - estimator.offset_ >= 0)[0]

    def ask(X: Any) -> Answers:
        return Answers(None, estimator.predict(X) > 0, 1 + estimator.score_samples(X))

    usual = len(members) * _average_path_length([estimator.max_samples_])[0]
    combine = Sum([0], "isolation", divisor=usual, cut=last_total_before(is_inlier, "float64"))
    return evolve(_source(estimator, skeleton, questions, combine, ask), classes=np.array([-1, 1]))


def _members(
    members: Sequence[Any], columns: int, sampled: Sequence[Index] | None = None
) -> tuple[Skeleton, list[Questions]]:
    """Trees of the ordinary kind. `sampled` has the columns that each was shown, if not all."""
    fitted = [member.tree_ for member in members]
    records = [own.__getstate__()["nodes"] for own in fitted]

    def field(name: str) -> NDArray[Any]:
        return np.concatenate([own[name] for own in records])

    sizes = np.array(list(map(len, records)))
    roots, children = joined(field("left_child"), field("right_child"), sizes)
    weight, splits = field("weighted_n_node_samples"), np.flatnonzero(children[:, 0] >= 0)
    loss = weight * field("impurity").clip(0)
    loss[splits] -= loss[children[splits, 0]] + loss[children[splits, 1]]
    values = np.concatenate([own.value[:, 0] for own in fitted])
    # A forest weighs a row by how often it was drawn, and its leaves hold each such row once.
    rows = field("n_node_samples").astype(np.float64)
    skeleton = Skeleton(roots, children, values, weight, rows, loss)
    tested, missing_left = field("feature"), field("missing_go_to_left") > 0
    if sampled is not None:
        tested = np.stack(sampled)[np.arange(len(sizes)).repeat(sizes), tested.clip(0)]
    given, counts = field("threshold"), getattr(fitted[0], "_n_categories", np.zeros(columns))
    takes_missing, found = members[0]._support_missing_values(np.zeros((1, 1))), list[Questions]()
    for column, own in by_column(tested, splits, columns):
        asked: Questions
        if sampled is None and counts[column] > 0:
            left = _members_left(
                field("left_cat_bitset")[own], counts[column], field("split_kind")[own]
            )
            asked = _sets(column, own, left, missing_left)
        else:
            asked = at_most(column, own, given, missing_left)
            marks = asked.marks if members[0].splitter == "best" else np.empty(0)
            asked = evolve(asked, cuts=widened(asked.cuts), marks=marks)
        found.append(evolve(asked, takes_missing=takes_missing))
    return skeleton, found


def _members_left(words: NDArray[np.uint32], count: int, kinds: Any = 0) -> Bools:
    """For each split and code, its bit in the split's words, or of a hash seeded by the first."""
    codes = np.arange(count, dtype=np.uint32)
    if not np.any(kinds == _BY_HASH):
        return np.asarray(words[:, codes // 32 % words.shape[1]] >> codes % 32 & 1 > 0)
    mixed = words[:, :1] ^ codes
    for shift, factor in ((16, 0x7FEB352D), (15, 0x846CA68B), (16, 1)):  # lowbias32
        mixed = (mixed ^ mixed >> shift) * np.uint32(factor)
    return np.asarray(mixed & 1 > 0)


def _sets(column: int, splits: Index, left: Bools, missing_left: Bools) -> Sets:
    lines = np.column_stack([left, *[missing_left[splits]] * 2])
    return Sets(column, splits, tuple(range(left.shape[1])), lines, np.arange(len(splits)))


def _binned(estimator: Any) -> Source:
    members = [member for stage in estimator._predictors for member in stage]
    nodes = np.concatenate([member.nodes for member in members], dtype=members[0].nodes.dtype)
    sizes, is_leaf = np.array([len(member.nodes) for member in members]), nodes["is_leaf"] > 0
    left, right = (
        np.where(is_leaf, -1, nodes[side].astype(np.int64)) for side in ("left", "right")
    )
    count = nodes["count"].astype(np.float64)
    skeleton = Skeleton(
        *joined(left, right, sizes),
        nodes["value"][:, None],
        count,
        count,
        np.where(is_leaf, 0, nodes["gain"]),
        np.arange(len(members)) % estimator.n_trees_per_iteration_,
    )
    columns, coded = estimator.n_features_in_, estimator.is_categorical_
    coded = np.zeros(columns, bool) if coded is None else coded
    tested = np.argsort(~coded, kind="stable")[nodes["feature_idx"]]  # it puts categories first
    bitsets = [member.raw_left_cat_bitsets for member in members]
    lengths, words = np.array(list(map(len, bitsets))), np.concatenate(bitsets)
    place = nodes["bitset_idx"] + (lengths.cumsum() - lengths).repeat(sizes)
    missing_left = nodes["missing_go_to_left"] > 0
    questions = [
        _sets(column, own, _members_left(words[place[own]], 2**8), missing_left)
        if coded[column]
        else at_most(column, own, nodes["num_threshold"], missing_left)
        for column, own in by_column(tested, np.flatnonzero(~is_leaf), columns)
    ]
    source = _source(
        estimator, skeleton, questions, *_sum(estimator, estimator._baseline_prediction)
    )
    return evolve(source, takes_infinity=True)
