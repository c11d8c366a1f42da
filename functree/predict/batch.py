"""Predictions for a table of rows."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from functree import flat
from functree.data.inputs import input_matrix
from functree.errors import FunctreeError
from functree.flat import Floats
from functree.model import Model, trusted_model
from functree.predict.blend import blended
from functree.predict.descend import BLOCK, Payout, add_leaves
from functree.predict.router import Router, router
from functree.schema import Schema
from functree.threads import thread_count, thread_map

MissingRule: TypeAlias = Literal["default", "blend"]


def predict(
    model: Model, X: Any, *, missing: MissingRule = "default", threads: int | None = None
) -> NDArray[Any]:
    """The label or value for each row of `X`.

    With `missing="blend"`, a missing or unseen value takes every branch in proportion to its
    training weight, as in Quinlan's C4.5. No export does that.
    """
    matrix, classes = input_matrix(model.schema, X), model.schema.classes
    if _blends(missing):
        mixed = blended(model, matrix)
        return model.schema.labels[mixed.argmax(axis=1)] if classes else mixed[:, 0]
    found = answers(model, matrix, threads)
    return model.schema.labels.take(found) if classes else found


def predict_proba(
    model: Model, X: Any, *, missing: MissingRule = "default", threads: int | None = None
) -> Floats:
    """Each row's class probabilities, in the order of `model.schema.classes`."""
    if not model.schema.classes:
        raise FunctreeError("a regression model has no class probabilities: use predict")
    matrix = input_matrix(model.schema, X)
    return blended(model, matrix) if _blends(missing) else probabilities(model, matrix, threads)


def _blends(missing: str) -> bool:
    if missing not in ("default", "blend"):
        raise FunctreeError(f"missing must be 'default' or 'blend', not {missing!r}")
    return missing == "blend"


def answers(model: Model, matrix: NDArray[Any], threads: int | None = None) -> NDArray[Any]:
    """The class index or value for each row of an input matrix."""
    classes, trees = len(model.schema.classes), len(model.trees)
    paths = model.derived(_paths)
    if classes and trees > 1:
        votes = model.derived(_class_payout)
        return _summed(matrix, paths, votes, classes, lambda t: t.argmax(axis=1), threads)
    finish = (lambda t: t[:, 0].astype(np.intp)) if classes else (lambda t: t[:, 0] / trees)
    return _summed(matrix, paths, model.derived(_answer_payout), 1, finish, threads)


def probabilities(model: Model, matrix: NDArray[Any], threads: int | None = None) -> Floats:
    """The class probabilities for each row of an input matrix."""
    whole = len(model.trees) * model.resolution if len(model.trees) > 1 else 1
    paths, payout = model.derived(_paths), model.derived(_class_payout)
    return _summed(
        matrix, paths, payout, len(model.schema.classes), lambda t: t / whole + 0.0, threads
    )


def leaf_indices(paths: Router, matrix: NDArray[Any]) -> NDArray[np.intp]:
    """The preorder index of the leaf that each row reaches in a single tree."""
    payout = _one_each(paths.preorder.astype(np.float64))
    return _summed(matrix, paths, payout, 1, lambda t: t[:, 0].astype(np.intp), 1)


def tree_totals(schema: Schema, nodes: flat.Nodes, matrix: NDArray[Any]) -> Floats:
    """Each row's class proportions in a single tree, or its value in one column."""
    width = len(schema.classes) or 1
    if not len(matrix):
        return np.empty((0, width))
    model = trusted_model(schema, (flat.assemble(nodes, len(schema.classes)),))
    return probabilities(model, matrix, 1) if schema.classes else answers(model, matrix, 1)[:, None]


def _summed(
    matrix: NDArray[Any],
    paths: Router,
    payout: Payout,
    width: int,
    finish: Callable[[Floats], NDArray[Any]],
    threads: int | None,
) -> NDArray[Any]:
    """`finish` of each row's totals, a chunk at a time, so that a forest's rows stay in cache."""
    trees = len(paths.roots)
    size = 32_768 if trees == 1 else 4096

    def chunk(start: int) -> NDArray[Any]:
        rows = matrix[start : start + size]
        totals = np.full((len(rows), width), -0.0)  # the zero that adding leaves -0.0 alone
        add_leaves(rows, paths, payout, totals, np.empty((3, BLOCK), np.uint32))
        return finish(totals)

    parts = thread_map(chunk, range(0, max(len(matrix), 1), size), thread_count(threads))
    return np.concatenate(parts) if len(parts) > 1 else parts[0]


def _paths(model: Model) -> Router:
    return router(model.nodes, model.schema.precision)


def _one_each(amounts: Floats) -> Payout:
    return Payout(
        np.arange(len(amounts) + 1, dtype=np.int32), np.zeros(len(amounts), np.int32), amounts
    )


def _answer_payout(model: Model) -> Payout:
    return _one_each(
        np.concatenate([n.answer for n in model.nodes])[model.derived(_paths).preorder]
    )


def _class_payout(model: Model) -> Payout:
    """A tree's proportions or a forest's votes, in the router's order, for leaves alone."""
    at_leaves = [flat.select(nodes, leaf := nodes.arity == 0, ~leaf) for nodes in model.nodes]
    leaves = flat.concatenate(at_leaves)
    amount = flat.vote_shares(leaves, model.resolution) if len(at_leaves) > 1 else leaves.share
    counts = np.concatenate([np.where(n.arity, 0, n.share_count) for n in model.nodes])
    order = model.derived(_paths).preorder
    start = flat.offsets(counts[order])
    entries = np.repeat(flat.offsets(counts)[order] - start[:-1], counts[order]) + np.arange(
        start[-1]
    )
    return Payout(
        start.astype(np.int32), leaves.share_class[entries], amount[entries].astype(np.float64)
    )
