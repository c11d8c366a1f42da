"""The same tests, with statistics from other rows."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from functree.arrays import flat, packing
from functree.arrays.flat import Floats
from functree.combine import Sum, Votes
from functree.data.labelled import weighed_matrix
from functree.data.notices import notice
from functree.edit.tallies import Tally, gathered, leaf_tally
from functree.errors import FunctreeError, Option, require
from functree.history import Plain, Recipe
from functree.learn.class_weights import class_factors
from functree.learn.kernels.records import TIE
from functree.learn.learners import CART
from functree.model import Model, fine_resolution, trusted_model
from functree.prediction.batch import leaf_indices
from functree.prediction.router import router
from functree.runtime.partitioned import is_partitioned
from functree.runtime.threads import thread_count, thread_map


def refit(
    model: Model,
    X: Any,
    y: Any = None,
    *,
    weights: Any = None,
    class_weight: Any = None,
    keep_edits: bool = True,
    threads: int | None = None,
) -> Model:
    """The model with its tests as they are, and every count and answer taken from these rows.

    A branch that none of them takes answers as its parent. A hand-made leaf gets their count but
    keeps its answer, unless `keep_edits=False`. So do all the leaves of a sum.
    """
    require(isinstance(model, Model), "model", "a Model", model)
    if is_partitioned(X):
        from functree.cluster.scoring import tallied

        tallies = tallied(model, X, y, weights)
    else:
        tallies = leaf_tallies(model, X, y, weights, threads)
    return with_tallies(model, tallies, class_weight, keep_edits)


def leaf_tallies(model: Model, X: Any, y: Any, weights: Any, threads: int | None) -> list[Tally]:
    """For each tree, what a table's rows add up to at its leaves."""
    schema = model.schema
    matrix, targets, weights, extra = weighed_matrix(model, X, y, weights)
    if extra:
        raise FunctreeError(f"the model has no class {extra[0]!r}: to learn a new class, fit again")
    classes = 0 if isinstance(model.combine, Sum) else len(schema.classes)

    def tally(nodes: flat.Nodes) -> Tally:
        reached = leaf_indices(router([nodes], schema.precision), matrix)
        return leaf_tally(len(nodes.kind), classes, reached, targets, weights)

    return thread_map(tally, model.nodes, thread_count(threads))


def with_tallies(
    model: Model, tallies: Sequence[Tally], class_weight: Any = None, keep_edits: bool = True
) -> Model:
    """The model whose trees have these tallies at their leaves."""
    if not tallies[0].weight.any():
        raise FunctreeError("there are no rows with a target and some weight to refit on")
    if isinstance(model.combine, Sum):
        notice("a sum's scores were fitted together, so refit counts the rows and keeps the scores")
    factors, forest = _class_factors(model, tallies[0], class_weight), []
    for nodes, at_leaves in zip(model.nodes, tallies, strict=True):
        tally = gathered(nodes, at_leaves)
        counted = nodes._replace(weight=tally.weight.copy(), rows=tally.weight.copy())
        if isinstance(model.combine, Sum):
            forest.append(_with_mean_scores(counted, nodes.impurity * nodes.weight, model.width))
            continue
        kept = (nodes.by_hand > 0) & (nodes.arity == 0) & keep_edits
        if tally.by_class:
            found = _with_votes(counted, tally.table * factors, kept, _uses_entropy(nodes))
        else:
            found = _with_means(counted, tally, kept)
        forest.append(found if keep_edits else found._replace(by_hand=0 * nodes.by_hand))
    trees = tuple(
        tree if _alike(old, new) else packing.assemble(new, model.width)
        for tree, old, new in zip(model.trees, model.nodes, forest, strict=True)
    )
    if all(new is old for new, old in zip(trees, model.trees, strict=True)):
        return model
    combine = model.combine
    if isinstance(combine, Votes) and combine.resolution >= fine_resolution(model.nodes):
        combine = Votes(max(combine.resolution, fine_resolution(forest)))
    return trusted_model(model.schema, trees, combine, model.decision)


def _class_factors(model: Model, tally: Tally, class_weight: Any) -> Floats | float:
    if not tally.by_class:
        require(class_weight is None, Option("class_weight"), "None for this model", class_weight)
        return 1.0
    if class_weight is None and (class_weight := _recorded(model.learner)) is None:
        if any(((n.rows != n.weight) & (n.rows > 0)).any() for n in model.nodes):
            raise FunctreeError(
                "this model was fitted under class weights, and no longer records them: give ",
                *(Option("class_weight"), " again, or {} for none"),
            )
        return 1.0
    checked = CART(class_weight=class_weight).class_weight
    return class_factors(model.schema.classes, tally.table.sum(axis=0), checked)


def _recorded(recipe: Plain) -> Plain:
    """The class weights of a learner, or of the one inside it."""
    for name, value in recipe.options if isinstance(recipe, Recipe) else ():
        if (found := value if name == "class_weight" else _recorded(value)) is not None:
            return found
    return None


def _inheriting(nodes: flat.Nodes, answers: Floats, own: Floats, kept: NDArray[Any]) -> Floats:
    """The answers, with its parent's for a node of no weight, and its `own` for one `kept`."""
    source = np.where(nodes.weight > 0, np.arange(len(answers)), flat.parents(nodes))
    while not np.array_equal(source, further := source[source]):
        source = further
    answers = answers[source]
    answers[kept] = own[kept]
    return answers


def _with_means(nodes: flat.Nodes, tally: Tally, kept: NDArray[Any]) -> flat.Nodes:
    weight, mean, error = tally.table.T
    return nodes._replace(
        impurity=np.nan_to_num(error / np.where(weight, weight, 1)),
        answer=_inheriting(nodes, mean, nodes.answer, kept),
    )


def _with_votes(nodes: flat.Nodes, table: Floats, kept: NDArray[Any], entropy: bool) -> flat.Nodes:
    weight, heaviest = table.sum(axis=1), table.max(axis=1, keepdims=True)
    tied = table >= heaviest * (1 - TIE)  # rounding must not break a tie
    shares = np.where(tied, heaviest, table) / np.where(weight, weight, 1)[:, None]
    answered = _inheriting(nodes, shares, flat.proportions(nodes, table.shape[1]), kept)
    impurity = _impurities(flat.with_shares(nodes, shares), entropy) * (weight > 0)
    labels = np.where(kept, nodes.answer, answered.argmax(axis=1))
    return flat.with_shares(nodes, answered)._replace(
        weight=weight, impurity=impurity, answer=labels
    )


def _with_mean_scores(nodes: flat.Nodes, losses: Floats, width: int) -> flat.Nodes:
    """A split shows the mean of its leaves' scores, and keeps the gain that it was grown for."""
    old = flat.proportions(nodes, width) if width else nodes.answer[:, None]
    weighed = gathered(nodes, Tally(old * nodes.weight[:, None], True)).table
    weight = np.where(nodes.weight, nodes.weight, 1)
    means = np.where(
        ((nodes.arity > 0) & (nodes.weight > 0))[:, None], weighed / weight[:, None], old
    )
    nodes = nodes._replace(impurity=losses / weight)
    return flat.with_shares(nodes, means) if width else nodes._replace(answer=means[:, 0])


def _impurities(nodes: flat.Nodes, entropy: bool) -> Floats:
    terms = -np.log2(nodes.share) if entropy else 1 - nodes.share
    owner = flat.owners(nodes.share_count)
    return np.bincount(owner, nodes.share * terms, len(nodes.kind)).astype(np.float64) + 0.0


def _uses_entropy(nodes: flat.Nodes) -> bool:
    """Told from the impurities, since an edited model has no recipe."""
    entropy, gini = (abs(_impurities(nodes, own) - nodes.impurity) for own in (True, False))
    return bool(nodes.weight @ entropy < nodes.weight @ gini)


def _alike(old: Any, new: Any) -> bool:
    """Whether only the order of addition tells two trees apart."""
    slack = {"impurity": 1e-12 * abs(old.impurity).max(), "answer": 1e-13 * abs(old.answer).max()}
    return all(
        a.shape == b.shape and np.allclose(a, b, 1e-11, slack.get(name, 0))
        for name, a, b in zip(old._fields, old, new, strict=True)
    )
