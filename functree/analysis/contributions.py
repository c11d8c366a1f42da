"""How far each feature moves the score of each row of a table.

A test moves it from the split's own answer, the mean of its children's, to that of the child
taken. So the moves along a path add up to the leaf's amount less the root's. `Explanation` works
out the same for one row, without a kernel.
"""

from __future__ import annotations

from typing import Annotated, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from functree.analysis.paths import answered
from functree.arrays import flat
from functree.model import Model
from functree.prediction.batch import leaf_numbers
from functree.prediction.lowering import lowered
from functree.prediction.totals import totalled
from functree.runtime.compiled import (
    ConstFloats,
    ConstInts,
    ConstLongs,
    Grid,
    array_of,
    inlined,
    kernel,
    unsigned,
)
from functree.runtime.threads import thread_count, thread_map

_LEAVES_AT_ONCE = 2**22


class Contributions(NamedTuple):
    """For each row: its class index or value, and a score that is `base` plus its `moves`."""

    answers: NDArray[Any]
    scores: flat.Floats
    base: flat.Floats
    moves: flat.Floats  # a column for each feature


class _Ancestry(NamedTuple):
    """Every tree's nodes in one list, and a ragged list of what each would add to the scores."""

    roots: ConstLongs
    parents: ConstInts
    features: ConstInts
    starts: ConstLongs
    outputs: ConstInts
    amounts: ConstFloats


def contributions(model: Model, matrix: NDArray[Any], threads: int | None = None) -> Contributions:
    """Where each class has a score, a row's is that of its answer."""
    meaning, ancestry, threads = lowered(model), model.derived(_ancestry), thread_count(threads)
    rows, size = len(matrix), max(min(_LEAVES_AT_ONCE // len(model.trees), 2**14), 1)
    found, scores = np.empty(rows, np.intp if meaning.classes else float), np.empty(rows)
    moves = np.zeros((rows, len(model.schema.features) + 1))  # the last column is the base

    def fill(start: int) -> None:
        own = slice(start, start + size)
        leaves = np.ascontiguousarray(leaf_numbers(model, matrix[own], 1).T, np.int64)
        totals = totalled(model, matrix[own], lambda totals: totals, 1)
        found[own] = answered(model, totals, leaves[0])
        outputs = found[own].astype(np.int32) if model.width else np.zeros(len(totals), np.int32)
        scores[own] = meaning.scores(totals)[np.arange(len(totals)), outputs]
        moves[own, -1] = np.array(meaning.base)[outputs] / meaning.divisor
        _add_moves(ancestry, not model.width, leaves, outputs, moves[own])

    thread_map(fill, range(0, rows, size), threads)
    return Contributions(found, scores, moves[:, -1], moves[:, :-1])


def furthest(moves: flat.Floats, count: int) -> tuple[NDArray[np.intp], flat.Floats]:
    """Each row's `count` largest moves either way, after their features. No move has feature -1."""
    features, sizes, lines = (
        np.empty((len(moves), count), np.intp),
        abs(moves),
        np.arange(len(moves)),
    )
    for column in features.T:
        column[:] = best = sizes.argmax(axis=1)
        column[sizes[lines, best] == 0] = -1
        sizes[lines, best] = 0
    return features, np.where(features < 0, 0.0, np.take_along_axis(moves, features, axis=1))


def _ancestry(model: Model) -> _Ancestry:
    meaning, nodes = lowered(model), flat.concatenate(model.nodes)
    is_split = nodes.arity > 0
    if model.width:
        counts, outputs, amounts = nodes.share_count, nodes.share_class, nodes.share
    else:
        counts, outputs, amounts = np.ones_like(nodes.arity), 0 * nodes.arity, nodes.answer
    own = is_split.repeat(counts)
    counts = np.where(is_split, counts, meaning.payments.counts)
    of_split = is_split.repeat(counts)
    all_outputs, all_amounts = np.empty(len(of_split), np.int32), np.empty(len(of_split))
    all_outputs[of_split], all_amounts[of_split] = outputs[own], amounts[own] * (meaning.votes or 1)
    all_outputs[~of_split], all_amounts[~of_split] = meaning.payments[1:]
    each = zip(model.nodes, meaning.roots, strict=False)
    parents = np.concatenate([flat.parents(tree) + root for tree, root in each]).astype(np.int32)
    all_amounts /= meaning.divisor
    columns = meaning.roots[:-1].copy(), parents, nodes.feature, flat.offsets(counts)
    for column in (found := _Ancestry(*columns, all_outputs, all_amounts)):
        column.setflags(write=False)
    return found


@inlined
def _amount(ancestry: _Ancestry, is_plain: bool, node: int, output: int) -> float:
    if is_plain:
        return ancestry.amounts[node]  # type: ignore[no-any-return]
    found = 0.0
    for entry in range(ancestry.starts[node], ancestry.starts[node + unsigned(1)]):
        if ancestry.outputs[unsigned(entry)] >= output:
            if ancestry.outputs[unsigned(entry)] == output:
                found = ancestry.amounts[unsigned(entry)]
            break
    return found


@kernel
def _add_moves(
    ancestry: _Ancestry,
    is_plain: bool,  # every node has one amount
    leaves: Annotated[NDArray[np.int64], array_of(np.int64, 2)],
    outputs: Annotated[NDArray[np.int32], array_of(np.int32)],
    moves: Grid,
) -> None:
    for tree, root in enumerate(ancestry.roots):
        for row, output in enumerate(outputs):
            node = unsigned(root + leaves[tree, row])
            after = _amount(ancestry, is_plain, node, output)
            while node != unsigned(root):
                node = unsigned(ancestry.parents[node])
                before = _amount(ancestry, is_plain, node, output)
                moves[row, unsigned(ancestry.features[node])] += after - before
                after = before
            moves[row, -1] += after
