"""Which splits a way of pruning makes into leaves, for learners and for `prune` alike."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from functree.arrays import flat
from functree.arrays.flat import Floats
from functree.combine import Decision, miss_costs
from functree.data.labelled import labelled_matrix
from functree.errors import FunctreeError
from functree.learn.kernels.records import TIE
from functree.learn.learners import CostComplexity, ReducedError
from functree.learn.pruning.complexity import critical_alphas, is_dropped
from functree.learn.pruning.subtrees import losses_as_leaves, spared
from functree.model import Model
from functree.prediction.batch import leaf_indices
from functree.prediction.choices import node_labels
from functree.prediction.router import router
from functree.schema import Schema


def marks(
    of: Model | Schema,
    forest: Sequence[flat.Nodes],
    method: object,
    critical: Sequence[Floats] | None = None,
) -> list[NDArray[np.bool_]]:
    """For each tree, the nodes to end at. `critical` saves working out their alphas again."""
    schema, decision = (of.schema, of.decision) if isinstance(of, Model) else (of, None)
    match method:
        case CostComplexity(alpha) if alpha is not None:
            found = [is_dropped(own, alpha) for own in critical or map(critical_alphas, forest)]
        case ReducedError(X, y):
            matrix, targets, _ = labelled_matrix(of, X, y)
            if not len(targets):
                raise FunctreeError("ReducedError needs at least one validation row")
            found = [_no_better(schema, nodes, decision, matrix, targets) for nodes in forest]
        case _:
            raise FunctreeError(
                f"prune takes CostComplexity(alpha) or ReducedError(X, y), not {method!r}; "
                "pruning that needs the training rows goes in a learner's prune="
            )
    return [own & ~spared(nodes) for own, nodes in zip(found, forest, strict=True)]


def _no_better(
    schema: Schema,
    nodes: flat.Nodes,
    decision: Decision | None,
    matrix: NDArray[Any],
    targets: Floats,
) -> NDArray[np.bool_]:
    """The splits whose best pruned subtree loses as much on these rows as a leaf would."""
    reached, weights = (
        leaf_indices(router([nodes], schema.precision), matrix),
        np.ones(len(targets)),
    )
    if decision is not None:
        labels = node_labels(nodes, len(schema.classes), decision)
        nodes = nodes._replace(answer=labels.astype(np.float64))
        weights = np.take(miss_costs(decision), targets.astype(np.intp), mode="clip")
    losses = losses_as_leaves(nodes, reached, targets, weights)
    gains, parents = flat.savings(nodes, losses).tolist(), flat.parents(nodes).tolist()
    for node in range(len(gains) - 1, 0, -1):
        gains[parents[node]] += max(gains[node], 0)
    return np.array(gains) <= float(TIE * 1e-3 * losses[0])
