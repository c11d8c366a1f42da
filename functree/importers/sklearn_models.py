"""scikit-learn's fitted trees as models, so that they can use the exporters."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn import ensemble, tree

from functree.arrays import flat, packing
from functree.data.table import positional_names
from functree.errors import FunctreeError
from functree.history import Recipe
from functree.model import Model
from functree.schema import Feature, Schema

_TREES = (tree.DecisionTreeClassifier, tree.DecisionTreeRegressor)
_FORESTS = (
    ensemble.RandomForestClassifier,
    ensemble.RandomForestRegressor,
    ensemble.ExtraTreesClassifier,
    ensemble.ExtraTreesRegressor,
)


def from_sklearn(
    estimator: Any, *, feature_names: Sequence[str] | None = None, target: str = "y"
) -> Model:
    """The model that answers as a fitted decision tree, random forest or extra-trees does."""
    name = type(estimator).__name__
    if not isinstance(estimator, _TREES + _FORESTS):
        raise FunctreeError(
            f"cannot import {name}: only decision trees, random forests and extra-trees"
        )
    if not hasattr(estimator, "n_outputs_"):
        raise FunctreeError(f"this {name} is not fitted")
    if estimator.n_outputs_ != 1:
        raise FunctreeError(f"this {name} has {estimator.n_outputs_} outputs, and a model has one")
    names = (
        getattr(estimator, "feature_names_in_", None) if feature_names is None else feature_names
    )
    if names is not None and len(names) != estimator.n_features_in_:
        raise FunctreeError(
            f"{len(names)} feature names were given for {estimator.n_features_in_} features"
        )
    features = [
        Feature(str(n))
        for n in (positional_names(estimator.n_features_in_) if names is None else names)
    ]
    labels = getattr(estimator, "classes_", np.empty(0))
    typed: dict[str, Any] = {"label_type": labels.dtype.name} if labels.dtype.kind in "biuf" else {}
    classes = [label.item() if isinstance(label, np.generic) else label for label in labels]
    schema = Schema(features, target, classes, named=names is not None, **typed)
    members = estimator.estimators_ if isinstance(estimator, _FORESTS) else [estimator]
    trees = [
        packing.assemble(_nodes(member.tree_, bool(classes)), len(classes)) for member in members
    ]
    return Model(schema, trees, learner=Recipe(name))


def _nodes(fitted: Any, classifies: bool) -> flat.Nodes:
    order, pending = [], [0]
    left, right = fitted.children_left.tolist(), fitted.children_right.tolist()
    while pending:  # trees grown best first are not stored in preorder
        order.append(node := pending.pop())
        if left[node] >= 0:
            pending += right[node], left[node]
    split, threshold = fitted.children_left[order] >= 0, fitted.threshold[order]
    default = split & (fitted.missing_go_to_left[order] == 0)
    kind = np.where(
        split, np.where(default & (threshold == np.inf), flat.MISSING, flat.THRESHOLD), flat.LEAF
    )
    # scikit-learn compares float32 inputs with a float64 threshold, which is to round it down.
    single = threshold.astype(np.float32)
    single = np.where(single > threshold, np.nextafter(single, np.float32(-np.inf)), single)
    values = fitted.value[order, 0]
    shares = values / values.sum(axis=1, keepdims=True) if classifies else values[:, :0]
    columns = (
        kind,
        2 * split,
        np.where(split, fitted.feature[order], 0),
        default,
        np.where(kind == flat.THRESHOLD, single, 0),
        fitted.weighted_n_node_samples[order],
        fitted.impurity[order].clip(0),
        values.argmax(axis=1) if classifies else values[:, 0],
        np.count_nonzero(shares, axis=1),
        np.zeros(len(order)),
        fitted.weighted_n_node_samples[order],
        np.zeros(len(order)),
        shares.nonzero()[1],
        shares[shares != 0],
        np.empty(0),
        np.empty(0),
    )
    return flat.typed(columns)
