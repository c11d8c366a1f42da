"""Pruning as functions from model to model. The result shares every subtree left untouched."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache

import numpy as np
from attrs import evolve, frozen
from numpy.typing import NDArray

from functree.arrays import flat
from functree.arrays.flat import Floats
from functree.combine import Combine, Single, Sum, miss_costs
from functree.errors import FunctreeError
from functree.learn.learners import CostComplexity, ReducedError
from functree.learn.pruning.complexity import (
    along_path,
    costs,
    critical_alphas,
    path_alphas,
)
from functree.learn.pruning.marks import marks
from functree.model import Model, trusted_model
from functree.prediction.choices import decided
from functree.prediction.lowering import held_scores
from functree.tree import Fork, Leaf, Scores, Split, Stats, Tree, Vote, fold, unfold


@frozen(eq=False)
class ComplexityPath:
    """From `alphas[i]` up to the next, the pruned model has `leaves[i]` and `impurities[i]`."""

    alphas: Floats
    leaves: NDArray[np.int64]
    impurities: Floats


def prune(model: Model, method: CostComplexity | ReducedError) -> Model:
    """The model with some subtrees made leaves, tree by tree. Hand-made nodes stay."""
    if isinstance(model.combine, Sum) and isinstance(method, ReducedError):
        raise FunctreeError("a sum's trees have no errors of their own to reduce: use shrink")
    critical = model.derived(_critical) if isinstance(method, CostComplexity) else None
    ends = marks(model, model.nodes, method, critical)
    each = zip(model.trees, model.nodes, ends, strict=True)
    return _with_trees(model, tuple(_with_leaves_at(*tree, model.combine) for tree in each))


def cost_complexity_path(model: Model) -> ComplexityPath:
    """Every size that `CostComplexity` can prune to. A forest's impurity is its trees' mean."""
    critical = model.derived(_critical)
    alphas = path_alphas(np.concatenate(critical))
    totals = np.zeros((2, len(alphas)))
    for nodes, own in zip(_weighed(model), critical, strict=True):
        totals += along_path(nodes, own, [np.ones(len(own)), costs(nodes)], alphas)
    leaves, impurities = totals
    return ComplexityPath(alphas, leaves.astype(np.int64), impurities / len(critical))


def simplify(model: Model) -> Model:
    """The model without the splits whose children all give the same answer. No answer changes.

    Where trees combine, the proportions or scores must be the same too. Hand-made nodes stay.
    """

    @cache
    def answer(given: Vote | Scores | float) -> object:
        if not (isinstance(given, Vote) and isinstance(model.combine, Single)):
            return given
        decision = model.decision
        return decided(decision, np.array([given.proportions]))[0] if decision else given.label

    def merged(split: Split, children: tuple[Tree, ...]) -> Tree:
        first, nodes = children[0].stats.answer, (split, *children)
        alike = (isinstance(c, Leaf) and answer(c.stats.answer) == answer(first) for c in children)
        if all(alike) and not any(node.stats.by_hand for node in nodes):
            agrees = answer(split.stats.answer) == answer(first)
            return Leaf(split.stats if agrees else evolve(split.stats, answer=first))
        if all(new is old for new, old in zip(children, split.children, strict=True)):
            return split
        return Split(split.test, children, split.default, split.stats)

    return _with_trees(model, tuple(fold(tree, lambda leaf: leaf, merged) for tree in model.trees))


def _critical(model: Model) -> list[Floats]:
    known = any(nodes.impurity.any() or nodes.rows.any() for nodes in model.nodes)
    if isinstance(model.combine, Sum):
        known = any(nodes.impurity.any() for nodes in model.nodes)
    if not known and model.leaf_count > len(model.trees):
        raise FunctreeError("this model does not record what its splits gain, so it has no alphas")
    return [critical_alphas(nodes) for nodes in _weighed(model)]


def _weighed(model: Model) -> Sequence[flat.Nodes]:
    """Under a decision, weight and Gini impurity count each class by the cost of missing it."""
    if model.decision is None or isinstance(model.combine, Sum):
        return model.nodes
    class_costs, forest = np.array(miss_costs(model.decision)), []
    for nodes in model.nodes:
        owner, shares = flat.owners(nodes.share_count), nodes.share * class_costs[nodes.share_class]
        totals = np.bincount(owner, shares)
        gini = 1 - np.bincount(owner, (shares / totals[owner]) ** 2).astype(np.float64)
        forest.append(nodes._replace(weight=nodes.weight * totals, impurity=gini))
    return forest


def _with_leaves_at(
    tree: Tree, nodes: flat.Nodes, marks: NDArray[np.bool_], combine: Combine
) -> Tree:
    marked_before = np.append(0, np.cumsum(marks & (nodes.arity > 0))).tolist()
    ends = flat.ends(nodes).tolist()

    def step(seed: tuple[Tree, int]) -> Tree | Fork[tuple[Tree, int]]:
        node, index = seed
        if isinstance(node, Leaf) or marked_before[ends[index]] == marked_before[index]:
            return node
        if marks[index]:
            return Leaf(_as_leaf(node.stats, combine))
        seeds, index = [], index + 1
        for child in node.children:
            seeds.append((child, index))
            index = ends[index]
        return Fork(node.test, tuple(seeds), node.default, node.stats)

    return unfold(step, (tree, 0))


def _as_leaf(stats: Stats, combine: Combine) -> Stats:
    if not isinstance(combine, Sum):
        return stats
    amounts = getattr(stats.answer, "amounts", [stats.answer])
    return evolve(stats, answer=held_scores(amounts, combine.arithmetic))


def _with_trees(model: Model, trees: tuple[Tree, ...]) -> Model:
    if all(new is old for new, old in zip(trees, model.trees, strict=True)):
        return model
    return trusted_model(model.schema, trees, model.combine, model.decision, learner=model.learner)
