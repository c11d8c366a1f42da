"""Pruning as functions from model to model. The result shares every subtree left untouched."""

from __future__ import annotations

import numpy as np
from attrs import evolve, frozen
from numpy.typing import NDArray

from functree.arrays import flat
from functree.arrays.flat import Floats
from functree.data.inputs import labelled_matrix
from functree.errors import FunctreeError
from functree.learn.kernels.records import TIE
from functree.learn.learners import CostComplexity, ReducedError
from functree.learn.pruning.complexity import (
    along_path,
    costs,
    critical_alphas,
    is_dropped,
    path_alphas,
)
from functree.learn.pruning.subtrees import losses_as_leaves
from functree.model import Model, trusted_model
from functree.prediction.batch import leaf_indices
from functree.prediction.router import router
from functree.schema import Schema
from functree.tree import Fork, Leaf, Split, Tree, Vote, fold, unfold


@frozen(eq=False)
class ComplexityPath:
    """From `alphas[i]` up to the next, the pruned model has `leaves[i]` and `impurities[i]`."""

    alphas: Floats
    leaves: NDArray[np.int64]
    impurities: Floats


def prune(model: Model, method: CostComplexity | ReducedError) -> Model:
    """The model with some subtrees made leaves. A forest's trees are pruned one by one."""
    match method:
        case CostComplexity(alpha) if alpha is not None:
            marks = [is_dropped(critical, alpha) for critical in model.derived(_critical)]
        case ReducedError():
            marks = reduced_error_marks(model.schema, model.nodes, method)
        case _:
            raise FunctreeError(
                f"prune takes CostComplexity(alpha) or ReducedError(X, y), not {method!r}; "
                "pruning that needs the training rows goes in a learner's prune="
            )
    return _with_trees(model, tuple(map(_with_leaves_at, model.trees, model.nodes, marks)))


def cost_complexity_path(model: Model) -> ComplexityPath:
    """Every size that `CostComplexity` can prune to. A forest's impurity is its trees' mean."""
    critical = model.derived(_critical)
    alphas = path_alphas(np.concatenate(critical))
    totals = np.zeros((2, len(alphas)))
    for nodes, own in zip(model.nodes, critical, strict=True):
        totals += along_path(nodes, own, [np.ones(len(own)), costs(nodes)], alphas)
    leaves, impurities = totals
    return ComplexityPath(alphas, leaves.astype(np.int64), impurities / len(critical))


def simplify(model: Model) -> Model:
    """The model without the splits whose children all give the same answer. No answer changes.

    A forest's leaves vote with their proportions, so there these must be the same too.
    """

    def answer(node: Tree) -> object:
        given = node.stats.answer
        return given.label if isinstance(given, Vote) and len(model.trees) == 1 else given

    def merged(split: Split, children: tuple[Tree, ...]) -> Tree:
        first = children[0]
        if all(isinstance(child, Leaf) and answer(child) == answer(first) for child in children):
            agrees = answer(split) == answer(first)
            return Leaf(split.stats if agrees else evolve(split.stats, answer=first.stats.answer))
        if all(new is old for new, old in zip(children, split.children, strict=True)):
            return split
        return Split(split.test, children, split.default, split.stats)

    return _with_trees(model, tuple(fold(tree, lambda leaf: leaf, merged) for tree in model.trees))


def reduced_error_marks(
    schema: Schema, trees: tuple[flat.Nodes, ...], method: ReducedError
) -> list[NDArray[np.bool_]]:
    """For each tree, the splits whose best pruned subtree does no better than a leaf."""
    matrix, targets, _ = labelled_matrix(schema, method.X, method.y)
    if not len(targets):
        raise FunctreeError("ReducedError needs at least one validation row")
    marks = []
    for nodes in trees:
        reached = leaf_indices(router([nodes], schema.precision), matrix)
        losses = losses_as_leaves(nodes, reached, targets, np.ones(len(targets)))
        gains = flat.savings(nodes, losses).tolist()
        parents = flat.parents(nodes).tolist()
        for node in range(len(gains) - 1, 0, -1):
            gains[parents[node]] += max(gains[node], 0)
        marks.append(np.array(gains) <= TIE * 1e-3 * losses[0])
    return marks


def _critical(model: Model) -> list[Floats]:
    return [critical_alphas(nodes) for nodes in model.nodes]


def _with_leaves_at(tree: Tree, nodes: flat.Nodes, marks: NDArray[np.bool_]) -> Tree:
    marked_before = np.append(0, np.cumsum(marks & (nodes.arity > 0))).tolist()
    ends = flat.ends(nodes).tolist()

    def step(seed: tuple[Tree, int]) -> Tree | Fork[tuple[Tree, int]]:
        node, index = seed
        if isinstance(node, Leaf) or marked_before[ends[index]] == marked_before[index]:
            return node
        if marks[index]:
            return Leaf(node.stats)
        seeds, index = [], index + 1
        for child in node.children:
            seeds.append((child, index))
            index = ends[index]
        return Fork(node.test, tuple(seeds), node.default, node.stats)

    return unfold(step, (tree, 0))


def _with_trees(model: Model, trees: tuple[Tree, ...]) -> Model:
    if all(new is old for new, old in zip(trees, model.trees, strict=True)):
        return model
    return trusted_model(model.schema, trees, model.combine, model.decision, learner=model.learner)
