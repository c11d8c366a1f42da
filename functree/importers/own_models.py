"""functree's own models, as they come back from an estimator, a pipeline or a graph."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from attrs import evolve

from functree.arrays import flat
from functree.errors import FunctreeError, Option, require
from functree.importers.questions import (
    Bools,
    Index,
    Questions,
    Sets,
    at_most,
    by_column,
    ragged_places,
    widened,
)
from functree.importers.source import Answers, Skeleton, Source
from functree.model import Model
from functree.prediction import batch
from functree.schema import Feature


def renamed(
    model: Model, names: Sequence[str] | None, target: str, classes: Sequence[Any] | None
) -> Model:
    """The model with any names that were asked for. It has a target's name of its own."""
    require(classes is None, Option("classes"), "left out for a functree model", classes)
    schema = model.schema if target == "y" else evolve(model.schema, target=target)
    if names is not None:
        require(len(names) == len(schema.names), Option("feature_names"), "one a feature", names)
        features = [evolve(f, name=str(n)) for f, n in zip(schema.features, names, strict=True)]
        schema = evolve(schema, features=features, named=True)
    return model if schema == model.schema else evolve(model, schema=schema)


def own_source(estimator: Any) -> Source:
    """An estimator's model, with each split of many children as a chain of binary ones."""
    if not hasattr(estimator, "model_"):
        raise FunctreeError(f"this {type(estimator).__name__} is not fitted")
    model: Model = estimator.model_
    schema, nodes = model.schema, flat.concatenate(model.nodes)
    if any(feature.kind == "date" for feature in schema.features):
        raise FunctreeError("cannot fold a pipeline whose last step reads dates")
    roots = flat.offsets(np.array([len(own.kind) for own in model.nodes], np.int32))[:-1]
    below = np.concatenate([flat.children(n) + r for n, r in zip(model.nodes, roots, strict=True)])
    # A link of a chain asks whether to take one child. A leaf is a chain of one link.
    lengths = np.maximum(nodes.arity - 1, 1)
    node, first = flat.owners(lengths), flat.offsets(lengths)
    child = np.arange(len(node)) - first[node]
    splits = np.flatnonzero(nodes.arity[node])
    place = flat.offsets(nodes.arity)[node[splits]] + child[splits]
    children = np.full((len(node), 2), -1)
    children[splits, 0] = first[below[place]]
    is_last = child[splits] == lengths[node[splits]] - 1
    children[splits, 1] = np.where(is_last, first[below[place + 1]], splits + 1)
    values = flat.proportions(nodes, model.width) if model.width else nodes.answer[:, None]
    loss = nodes.weight * nodes.impurity
    loss -= np.bincount(flat.owners(nodes.arity), loss[below], len(loss))
    skeleton = Skeleton(
        first[roots],
        children,
        values[node],
        nodes.weight[node],
        nodes.rows[node],
        (loss / lengths)[node],
    )
    cuts = np.where(nodes.kind == flat.MISSING, np.inf, nodes.threshold)[node]
    cuts[nodes.kind[node] == flat.RANGES] = nodes.operand[
        nodes.kind.repeat(nodes.operand_count) == flat.RANGES
    ]
    cuts = widened(cuts) if schema.precision == "float32" else cuts
    missing_left = nodes.default[node] == child
    questions: list[Questions] = [
        _sets(schema.features[column], column, own, nodes, node[own], child[own], missing_left[own])
        if schema.features[column].kind == "category"
        else at_most(column, own, cuts, missing_left)
        for column, own in by_column(
            nodes.feature[node].astype(np.int64), splits, len(schema.names)
        )
    ]

    def ask(X: Any) -> Answers:
        X = X.tolist() if getattr(X, "dtype", None) == np.dtype(object) else X
        labels = schema.labels.searchsorted(batch.predict(model, X)) if schema.classes else None
        return Answers(batch.predict_scores(model, X), labels)

    return Source(
        name=type(estimator).__name__,
        skeleton=skeleton,
        questions=questions,
        combine=model.combine,
        ask=ask,
        columns=len(schema.features),
        classes=schema.labels if schema.classes else None,
    )


def _sets(
    feature: Feature,
    column: int,
    splits: Index,
    nodes: flat.Nodes,
    node: Index,
    child: Index,
    missing_left: Bools,
) -> Sets:
    branch = np.repeat(nodes.default[node, None], feature.code_count + 1, axis=1)
    branch[nodes.kind[node] == flat.MISSING, :-1] = 0
    counts = nodes.operand_count[node]
    entries = ragged_places(flat.offsets(nodes.operand_count)[node], counts)
    branch[flat.owners(counts), nodes.operand[entries].astype(int)] = nodes.operand_branch[entries]
    codes = [*feature.codes.values(), len(feature.categories) if feature.pools_unseen else -1, -1]
    left = branch[:, codes] == child[:, None]
    return Sets(column, splits, tuple(feature.codes), left, np.arange(len(splits)))
