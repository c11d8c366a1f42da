"""The pairs of leaves at which a pair of trees moves a total. With none, the total cannot move.

That holds in floating point too, since rounding keeps order.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np

from functree.analysis.proofs.goals import amounts_of
from functree.analysis.proofs.space import Space
from functree.arrays import flat
from functree.model import Model
from functree.prediction.lowering import lowered

# For a leaf of the first side, those of the second that a row may reach with it.
Suspects: TypeAlias = dict[int, list[int]]
Moves: TypeAlias = Sequence[tuple[int, int]]


def pair_off(first: Model, second: Model) -> bool:
    """Whether only their trees can make two models answer differently."""

    def finish(model: Model) -> object:
        return (
            model.schema.classes,
            len(model.trees),
            model.combine,
            model.decision,
            lowered(model).divisor,
        )

    return finish(first) == finish(second)


def doubtful_trees(space: Space, moves: Moves) -> list[int]:
    """The pairs that a look at their arrays does not clear."""
    first, second = (side.model for side in space.sides)
    if first is not second:
        pairs = enumerate(zip(first.nodes, second.nodes, strict=True))
        return [tree for tree, (a, b) in pairs if a is not b and not flat.equal(a, b)]
    nodes, roots = flat.concatenate(first.nodes), lowered(first).roots
    doubtful = np.isin(nodes.feature, space.free) & (nodes.arity > 0)
    if space.order:
        doubtful &= (nodes.kind != flat.MISSING) & _overlapping(first, nodes, moves)
    return list(np.flatnonzero(np.add.reduceat(doubtful, roots[:-1])).tolist())


def _overlapping(
    model: Model, nodes: flat.Nodes, moves: Moves
) -> np.ndarray[tuple[int], np.dtype[np.bool_]]:
    """The splits at which some leaf of a child makes a move from some leaf of the child before."""
    below, owner, ends = flat.children(nodes), flat.owners(nodes.arity), flat.ends(nodes)
    later = np.flatnonzero(owner[1:] == owner[:-1]) + 1
    leaves_before, found = flat.offsets(nodes.arity == 0), np.zeros(len(ends), np.bool_)

    def extreme(reduce: np.ufunc, amounts: flat.Floats, children: Any) -> flat.Floats:
        edges = leaves_before[np.c_[below[children], ends[below[children]]]]
        # From the last subtree back, so that nothing is reduced between one and the next.
        order, extremes = np.argsort(-edges[:, 0], kind="stable"), np.empty(len(edges))
        extremes[order] = reduce.reduceat(np.append(amounts, 0), edges[order].ravel())[::2]
        return extremes

    for output, sign in moves if len(later) else ():
        amounts = sign * amounts_of(model, output)[nodes.arity == 0]
        moved = extreme(np.maximum, amounts, later) > extreme(np.minimum, amounts, later - 1)
        found[owner[later[moved]]] = True
    return found


def suspects(space: Space, moves: Moves, trees: Sequence[int]) -> Suspects:
    models, found = [side.model for side in space.sides], Suspects()
    paid = [[(sign * amounts_of(m, output)).tolist() for m in models] for output, sign in moves]
    roots = list(zip(space.roots(0), space.roots(1), strict=True))
    for root, other_root in (roots[tree] for tree in trees):
        # In one tree, two rows go together until it tests a feature in which they may differ.
        same = models[0] is models[1]
        for fork, shared in space.walk(0, root, {}, stop_at=space.free) if same else [(root, {})]:
            for leaf, box in space.walk(0, fork, shared):
                for other, both in space.walk(1, fork if same else other_root, box):
                    if any(new[other] > old[leaf] for old, new in paid) and space.admits(both):
                        found.setdefault(leaf, []).append(other)
    return found
