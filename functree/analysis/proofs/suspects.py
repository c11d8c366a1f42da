"""The pairs of leaves at which a pair of trees moves a total. With none, the total cannot move.

That holds in floating point too, since rounding keeps order.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from functree.analysis.proofs.goals import amounts_of
from functree.analysis.proofs.space import Space
from functree.arrays import flat
from functree.model import Model
from functree.prediction.lowering import lowered

# For a leaf of the first side, those of the second that a row may reach with it.
Suspects: TypeAlias = dict[int, list[int]]
Move: TypeAlias = tuple[int, int]  # an output and a sign
Moves: TypeAlias = tuple[Move, ...]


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


def doubtful_trees(space: Space, sought: Collection[Moves]) -> dict[Moves, list[int]]:
    """For each set of moves, the pairs that a look at their arrays does not clear of them."""
    if not sought:
        return {}
    first, second = (side.model for side in space.sides)
    if first is not second:
        pairs = enumerate(zip(first.nodes, second.nodes, strict=True))
        unlike = [tree for tree, (a, b) in pairs if a is not b and not flat.equal(a, b)]
        return dict.fromkeys(sought, unlike)
    nodes, roots = flat.concatenate(first.nodes), lowered(first).roots
    on_free = np.isin(nodes.feature, space.free) & (nodes.arity > 0)

    def trees_with(marked: NDArray[np.bool_]) -> set[int]:
        return set(np.flatnonzero(np.add.reduceat(marked, roots[:-1])).tolist())

    if not space.order:
        return dict.fromkeys(sought, sorted(trees_with(on_free)))
    ordered, overlapping = on_free & (nodes.kind != flat.MISSING), _overlapping(first, nodes)
    making = {move: trees_with(ordered & overlapping(move)) for move in set().union(*sought)}
    return {moves: sorted(set().union(*(making[move] for move in moves))) for moves in sought}


def _overlapping(model: Model, nodes: flat.Nodes) -> Callable[[Move], NDArray[np.bool_]]:
    """For a move, the splits at which a leaf of a child makes it from one of the child before."""
    below, owner, ends = flat.children(nodes), flat.owners(nodes.arity), flat.ends(nodes)
    later = np.flatnonzero(owner[1:] == owner[:-1]) + 1
    leaves_before = flat.offsets(nodes.arity == 0)

    def extreme(reduce: np.ufunc, amounts: flat.Floats, children: Any) -> flat.Floats:
        edges = leaves_before[np.c_[below[children], ends[below[children]]]]
        # From the last subtree back, so that nothing is reduced between one and the next.
        order, extremes = np.argsort(-edges[:, 0], kind="stable"), np.empty(len(edges))
        extremes[order] = reduce.reduceat(np.append(amounts, 0), edges[order].ravel())[::2]
        return extremes

    def splits_making(move: Move) -> NDArray[np.bool_]:
        (output, sign), found = move, np.zeros(len(ends), np.bool_)
        if len(later):
            amounts = sign * amounts_of(model, output)[nodes.arity == 0]
            moved = extreme(np.maximum, amounts, later) > extreme(np.minimum, amounts, later - 1)
            found[owner[later[moved]]] = True
        return found

    return splits_making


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
