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
from functree.model import Model
from functree.predict.blend import blended
from functree.predict.descend import ENTRY, Payout, add_leaves
from functree.predict.router import Router, router
from functree.threads import thread_count, thread_map

MissingRule: TypeAlias = Literal["default", "blend"]
_EVERY_TREE = np.empty((0, 0), np.uint8)
# A dense table is worth this many cells for each further class in a leaf, whose link is a guess.
_DENSE_CELLS = 64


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
    finish = _as_indices if classes else lambda t: t[:, 0] / trees
    return _summed(matrix, paths, model.derived(_answer_payout), 1, finish, threads)


def probabilities(model: Model, matrix: NDArray[Any], threads: int | None = None) -> Floats:
    """The class probabilities for each row of an input matrix."""
    whole = len(model.trees) * model.resolution if len(model.trees) > 1 else 1
    paths, payout = model.derived(_paths), model.derived(_class_payout)
    return _summed(
        matrix, paths, payout, len(model.schema.classes), lambda t: t / whole + 0.0, threads
    )


def partial_totals(
    model: Model, matrix: NDArray[Any], voting: NDArray[np.uint8], threads: int
) -> NDArray[Any]:
    """Each row's label, or sum of values, from only the trees whose bit for it is set."""
    classes = len(model.schema.classes)
    payout = model.derived(_class_payout if classes else _answer_payout)
    finish = (lambda t: t.argmax(axis=1)) if classes else (lambda t: t[:, 0])
    return _summed(matrix, model.derived(_paths), payout, classes or 1, finish, threads, voting)


def leaf_indices(paths: Router, matrix: NDArray[Any]) -> NDArray[np.intp]:
    """The preorder index of the leaf that each row reaches in a single tree."""
    return _summed(matrix, paths, _one_each(paths.preorder), 1, _as_indices, 1)


def _as_indices(totals: Floats) -> NDArray[np.intp]:
    return totals[:, 0].astype(np.intp)


def _summed(
    matrix: NDArray[Any],
    paths: Router,
    payout: Payout,
    width: int,
    finish: Callable[[Floats], NDArray[Any]],
    threads: int | None,
    voting: NDArray[np.uint8] = _EVERY_TREE,
) -> NDArray[Any]:
    """`finish` of each row's totals, a chunk of rows at a time."""
    threads = thread_count(threads)
    size = _chunk_size(paths, len(matrix), width, threads)

    def chunk(start: int) -> NDArray[Any]:
        rows, own = matrix[start : start + size], voting[:, start // 8 : (start + size) // 8].copy()
        totals = np.full((len(rows), width), -0.0)  # the zero that adding leaves -0.0 alone
        add_leaves(rows, paths, payout, own, totals, np.empty((4, len(rows) + 1), np.uint32))
        return finish(totals)

    parts = thread_map(chunk, range(0, max(len(matrix), 1), size), threads)
    return np.concatenate(parts) if len(parts) > 1 else parts[0]


def _chunk_size(paths: Router, rows: int, width: int, threads: int) -> int:
    """Few enough rows to stay in cache, unless fetching a forest's large trees again costs more."""
    trees = len(paths.roots)
    if trees == 1:
        return 8192 if width < 32 else 4096
    # The second bound keeps the totals small, and the third keeps Ctrl-C prompt.
    most = max(4096, min(8 * len(paths.steps) // trees, 2**20 // width, 2**23 // trees))
    chunks = threads * -(-max(rows, 1) // (most * threads))
    return max(1024, rows // chunks // 8 * 8 + 8)  # whole bytes of `voting`


def _paths(model: Model) -> Router:
    return router(model.nodes, model.schema.precision)


def _one_each(amounts: NDArray[Any]) -> Payout:
    return Payout(amounts.astype(np.float64).reshape(-1, 1), np.empty(0, ENTRY))


def _answer_payout(model: Model) -> Payout:
    answers = np.concatenate([nodes.answer for nodes in model.nodes])
    return _one_each(answers[model.derived(_paths).preorder])


def _class_payout(model: Model) -> Payout:
    """A tree's proportions, or a forest's votes."""
    preorder, classes = model.derived(_paths).preorder, len(model.schema.classes)
    leaves = flat.concatenate(map(_leaf_shares, model.nodes))
    amounts = flat.vote_shares(leaves, model.resolution) if len(model.trees) > 1 else leaves.share
    starts = flat.offsets(leaves.share_count)
    if len(preorder) * classes <= _DENSE_CELLS * (len(amounts) - model.leaf_count):
        dense = np.zeros((len(preorder), classes))
        dense[flat.owners(leaves.share_count), leaves.share_class] = amounts
        return Payout(dense.take(preorder, axis=0), np.empty(0, ENTRY))
    entries = np.empty(len(amounts), ENTRY)
    entries["amount"], entries["column"] = amounts, leaves.share_class
    entries["more"] = np.arange(len(preorder) + 1, len(preorder) + 1 + len(entries))
    entries["more"][starts[1:] - 1] = 0
    packed = entries.view(np.complex128)  # NumPy moves plain types far faster than records
    firsts = packed.take(starts.take(preorder), mode="clip")  # a split's own entry is never read
    return Payout(np.empty((0, 0)), np.concatenate([firsts, packed]).view(ENTRY))


def _leaf_shares(nodes: flat.Nodes) -> flat.Nodes:
    """Only the class proportions, and only those of the leaves."""
    own = (nodes.arity == 0).repeat(nodes.share_count).nonzero()[0]
    return flat.Nodes._make(column[:0] for column in nodes)._replace(
        share_count=nodes.share_count * (nodes.arity == 0),
        share_class=nodes.share_class.take(own),
        share=nodes.share.take(own),
    )
