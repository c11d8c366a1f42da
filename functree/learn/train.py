"""One tree from start to finish: grown, then pruned as its learner says."""

from __future__ import annotations

import numpy as np
from attrs import evolve

from functree.arrays import flat, packing
from functree.arrays.flat import Floats
from functree.data.dataset import Dataset
from functree.learn.folds import fold_numbers, splits_of
from functree.learn.grow import unfolded
from functree.learn.kernels.records import TIE
from functree.learn.learners import (
    C45,
    CostComplexity,
    ErrorBased,
    Pruning,
    ReducedError,
    TreeLearner,
)
from functree.learn.problem import Problem, problem
from functree.learn.pruning.complexity import (
    along_path,
    critical_alphas,
    is_dropped,
    path_alphas,
)
from functree.learn.pruning.error_based import collapsed, error_pruned
from functree.learn.pruning.marks import marks
from functree.learn.pruning.subtrees import cut, losses_as_leaves
from functree.learn.rows import Rows
from functree.prediction.batch import leaf_indices
from functree.prediction.router import router
from functree.runtime.threads import thread_map
from functree.tree import Tree


def trained_tree(
    data: Dataset, rows: Rows, learner: TreeLearner, threads: int, max_features: int | None = None
) -> Tree:
    posed = problem(
        data, rows.averaging_one() if isinstance(learner, C45) else rows, learner, max_features
    )
    if learner.prune is None and not isinstance(learner, C45):
        return unfolded(posed, threads)
    nodes = pruned(posed, grown(posed, threads), learner.pruning, threads)
    return packing.assemble(nodes, len(data.schema.classes))


def grown(posed: Problem, threads: int = 1) -> flat.Nodes:
    """The tree before pruning. C4.5 collapses it even then."""
    nodes = packing.flatten(unfolded(posed, threads), len(posed.data.schema.classes))
    return collapsed(nodes) if isinstance(posed.learner, C45) else nodes


def pruned(
    posed: Problem, nodes: flat.Nodes, pruning: Pruning | None, threads: int = 1
) -> flat.Nodes:
    match pruning:
        case ErrorBased(confidence):
            return error_pruned(posed, nodes, confidence)
        case CostComplexity(alpha=None):
            return _pruned_by_folds(posed, nodes, pruning, threads) if nodes.arity[0] else nodes
        case CostComplexity() | ReducedError():
            return cut(nodes, marks(posed.data.schema, [nodes], pruning)[0])
    return nodes


def _pruned_by_folds(
    posed: Problem, nodes: flat.Nodes, pruning: CostComplexity, threads: int
) -> flat.Nodes:
    """The subtree on the path that loses least on held-out rows, the smallest on a tie."""
    critical = critical_alphas(nodes)
    alphas = _typical_alphas(critical)

    def losses(split: tuple[Rows, Rows]) -> Floats:
        own = grown(evolve(posed, rows=split[0]))
        as_leaves = held_out_losses(posed, own, split[1])
        return along_path(own, critical_alphas(own), [as_leaves], alphas).ravel()

    numbers = fold_numbers(posed.data, posed.rows, pruning.folds, pruning.seed)
    total = np.sum(thread_map(losses, splits_of(posed.rows, numbers), threads), axis=0)
    return cut(nodes, is_dropped(critical, alphas[last_lowest(total)]))


def last_lowest(losses: Floats) -> int:
    return int(np.flatnonzero(losses <= losses.min() + TIE * 1e-3 * abs(losses).max())[-1])


def _typical_alphas(critical: Floats) -> Floats:
    """An alpha for each subtree on the path: the geometric middle of its range, as in Breiman."""
    roots = np.sqrt(path_alphas(critical))
    return np.append(roots[:-1] * roots[1:], np.inf)


def held_out_losses(posed: Problem, nodes: flat.Nodes, rows: Rows) -> Floats:
    """What each node would lose on these rows as a leaf, in the kernels' units."""
    data, scaled = posed.data, nodes._replace(answer=nodes.answer * posed.scale)
    reached = leaf_indices(router([nodes], data.schema.precision), data.values[rows.indices])
    return losses_as_leaves(scaled, reached, posed.source.targets[rows.indices], rows.weights)
