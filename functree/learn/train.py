"""One tree from start to finish: grown, then pruned as its learner says."""

from __future__ import annotations

import numpy as np
from attrs import evolve

from functree.arrays import flat, packing
from functree.arrays.flat import Floats
from functree.data.dataset import Dataset
from functree.learn.folds import fold_numbers, splits_of
from functree.learn.grow import unfolded
from functree.learn.held_out import node_losses
from functree.learn.jitter import blurred, sharpened
from functree.learn.kernels.records import TIE
from functree.learn.learners import (
    C45,
    CART,
    CostComplexity,
    ErrorBased,
    Pruning,
    ReducedError,
    TreeLearner,
)
from functree.learn.lookahead import looked_ahead
from functree.learn.problem import Problem, problem
from functree.learn.pruning.complexity import (
    along_path,
    critical_alphas,
    is_dropped,
    path_alphas,
)
from functree.learn.pruning.error_based import collapsed, error_pruned
from functree.learn.pruning.marks import marks
from functree.learn.pruning.subtrees import cut
from functree.learn.rows import Rows
from functree.learn.smoothing import smoothed
from functree.runtime.threads import thread_map
from functree.tree import Tree


def trained_tree(
    data: Dataset, rows: Rows, learner: TreeLearner, threads: int, max_features: int | None = None
) -> Tree:
    posed = problem(data, rows, learner, max_features)
    if learner.prune is None and not (learner.smoothing or _is_reworked(learner)):
        return _unpruned(posed, threads)
    nodes = pruned(posed, grown(posed, threads), learner.pruning, threads)
    return packing.assemble(smoothed(posed, nodes, learner.smoothing), len(data.schema.classes))


def _is_reworked(learner: TreeLearner) -> bool:
    return isinstance(learner, C45) or (isinstance(learner, CART) and learner.jitter > 0)


def _unpruned(posed: Problem, threads: int) -> Tree:
    looks_ahead = isinstance(posed.learner, CART) and posed.learner.lookahead
    return looked_ahead(posed, threads) if looks_ahead else unfolded(posed, threads)


def grown(posed: Problem, threads: int = 1) -> flat.Nodes:
    """The tree before pruning. C4.5 collapses it even then."""
    learner, classes = posed.learner, len(posed.data.schema.classes)
    if isinstance(learner, CART) and learner.jitter:
        tree = _unpruned(blurred(posed, threads), threads)
        return sharpened(posed, packing.flatten(tree, classes))
    nodes = packing.flatten(_unpruned(posed, threads), classes)
    return collapsed(nodes) if isinstance(learner, C45) else nodes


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
        as_leaves = node_losses(posed, own, split[1])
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
