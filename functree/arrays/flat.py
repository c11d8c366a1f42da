"""A tree as arrays in preorder: the form that kernels, files and pickles use.

A node records how many children it has, not where they are. So trees join by concatenation, and
a cycle or a node with two parents cannot be written down.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from functree import limits
from functree.errors import FunctreeError

Ints: TypeAlias = NDArray[np.int32]
Floats: TypeAlias = NDArray[np.float64]

LEAF, THRESHOLD, RANGES, CATEGORIES, MISSING = range(5)
SCORES = -1  # in place of a label, where a node's shares are `Scores`


class Nodes(NamedTuple):
    """One entry a node, then two ragged lists, of which each node owns `..._count` entries."""

    kind: Ints
    arity: Ints  # 0 for a leaf
    feature: Ints  # 0 for a leaf
    default: Ints  # 0 for a leaf
    threshold: Floats  # 0 unless the kind is THRESHOLD
    weight: Floats
    impurity: Floats
    answer: Floats  # the label's index, the mean or the one score, or SCORES
    share_count: Ints  # 0 where the answer is a number
    operand_count: Ints
    rows: Floats  # usually the weight
    by_hand: Ints
    share_class: Ints  # the classes whose proportion or score is not zero, ascending
    share: Floats
    operand: Floats  # the cuts of a RANGES test or the codes of a CATEGORIES test, ascending
    operand_branch: Ints  # the child that each of those leads to


DTYPES = tuple(
    np.float64
    if name in ("threshold", "weight", "impurity", "answer", "rows", "share", "operand")
    else np.int32
    for name in Nodes._fields
)
PER_NODE = Nodes._fields.index("share_class")


def typed(columns: Sequence[Any]) -> Nodes:
    """Columns of numbers in the types of `Nodes`, which must hold them exactly."""
    with np.errstate(invalid="ignore"):
        arrays: list[Any] = [
            column.astype(dtype) for column, dtype in zip(columns, DTYPES, strict=True)
        ]
    for name, array, column in zip(Nodes._fields, arrays, columns, strict=True):
        if array.dtype == np.int32 and (wrong := np.flatnonzero(array != column)).size:
            raise FunctreeError(f"{name}[{wrong[0]}] is {column[wrong[0]]}, not a valid index")
    return Nodes(*arrays)


def offsets(counts: Ints) -> NDArray[np.int64]:
    """Where each node's entries start in a ragged list, and where the last one's end."""
    starts = np.zeros(len(counts) + 1, np.int64)
    np.cumsum(counts, out=starts[1:])
    return starts


def owners(counts: Ints) -> NDArray[np.int64]:
    """The node that each entry of a ragged list belongs to."""
    return np.repeat(np.arange(len(counts)), counts)


def children(nodes: Nodes) -> NDArray[np.int64]:
    """Every node's children, as a ragged list with `nodes.arity` for its counts."""
    parent = owners(nodes.arity)
    younger = offsets(nodes.arity)[parent + 1] - 1 - np.arange(len(parent))
    return _next_owing(nodes, parent, younger)


def parents(nodes: Nodes) -> NDArray[np.int64]:
    """Each node's parent; the root is its own."""
    found = np.zeros(len(nodes.arity), np.int64)
    found[children(nodes)] = owners(nodes.arity)
    return found


def ends(nodes: Nodes) -> NDArray[np.int64]:
    """The index just past each node's subtree."""
    return _next_owing(nodes, np.arange(len(nodes.arity)), -1)


def _next_owing(nodes: Nodes, after: NDArray[np.int64], more: Any) -> NDArray[np.int64]:
    """The first place past each of `after` at which `more` more subtrees are still to be read."""
    owed = offsets(nodes.arity - 1)
    size = len(owed)
    places = np.sort(owed * size + np.arange(size))
    found: NDArray[np.int64] = places[places.searchsorted((owed[after] + more) * size + after + 1)]
    return found % size


def savings(nodes: Nodes, amounts: Floats) -> Floats:
    """For each split, its amount less those of its children; 0 for a leaf."""
    below = np.bincount(parents(nodes)[1:], amounts[1:], len(amounts))
    return np.where(nodes.arity, amounts - below, 0)


def proportions(nodes: Nodes, classes: int) -> Floats:
    """The class proportions, or the scores, as a dense table, one row a node."""
    limits.require_at_most(len(nodes.kind) * classes, limits.TABLE_CELLS, "class proportions")
    table = np.zeros((len(nodes.kind), classes))
    table[owners(nodes.share_count), nodes.share_class] = nodes.share
    return table


def vote_shares(counts: Ints, shares: Floats, resolution: int) -> Floats:
    """Each node's proportions in whole votes that add up to `resolution`, by largest remainder."""
    votes, (mixed,) = np.full(len(shares), float(resolution)), (counts > 1).repeat(counts).nonzero()
    votes[mixed] = _by_remainder(counts.compress(counts > 1), shares.take(mixed), resolution)
    return votes


def _by_remainder(counts: Ints, shares: Floats, resolution: int) -> Floats:
    owner, exact = owners(counts), shares * resolution
    totals = np.bincount(owner, exact, len(counts))
    if (stray := abs(totals - resolution) > 0.5).any():  # they add up to 1 only nearly
        exact = np.where(stray[owner], exact / totals[owner] * resolution, exact)
    votes = np.floor(exact)
    spare = resolution - np.bincount(owner, votes, len(counts))
    short = np.flatnonzero(spare[owner] > 0)
    short = short[np.lexsort((votes[short] - exact[short], owner[short]))]
    rank = np.arange(len(short)) - np.searchsorted(owner[short], owner[short])
    votes[short[rank < spare[owner[short]]]] += 1
    return votes


def equal(first: Sequence[Any], second: Sequence[Any]) -> bool:
    return all(map(np.array_equal, first, second))


def concatenate(parts: Iterable[Nodes]) -> Nodes:
    return Nodes._make(map(np.concatenate, zip(*parts, strict=True)))


def indexed(nodes: Sequence[Any], indices: Iterable[Any]) -> Nodes:
    """Each column under an index of its own."""
    return Nodes._make([column[index] for column, index in zip(nodes, indices, strict=True)])


def select(nodes: Nodes, keep: NDArray[np.bool_], split: NDArray[np.bool_]) -> Nodes:
    """The nodes in `keep`, of which those outside `split` become leaves."""
    shares, operands = (
        np.repeat(keep, nodes.share_count),
        np.repeat(keep & split, nodes.operand_count),
    )
    tests = ("kind", "arity", "feature", "default", "threshold", "operand_count")
    cleared = nodes._replace(**{name: np.where(split, getattr(nodes, name), 0) for name in tests})
    masks: list[Any] = [keep] * PER_NODE + [shares, shares, operands, operands]
    return indexed(cleared, masks)


def leaf_amounts(nodes: Nodes, vectors: bool) -> tuple[Ints, Ints, Floats]:
    """What the leaves hold, as a ragged list: each node's count, then outputs and amounts."""
    is_leaf = nodes.arity == 0
    if not vectors:
        amounts = nodes.answer.compress(is_leaf)
        return is_leaf.astype(np.int32), np.zeros(len(amounts), np.int32), amounts
    own = is_leaf.repeat(nodes.share_count).nonzero()[0]
    return nodes.share_count * is_leaf, nodes.share_class.take(own), nodes.share.take(own)


def with_shares(nodes: Nodes, table: Floats) -> Nodes:
    """The inverse of `proportions`."""
    owner, column = table.nonzero()
    return nodes._replace(
        share_count=np.bincount(owner, minlength=len(table)).astype(np.int32),
        share_class=column.astype(np.int32),
        share=table[owner, column],
    )


def levels(nodes: Nodes) -> list[NDArray[np.intp]]:
    """The nodes at each depth, from the root down."""
    size = len(nodes.kind)
    depths = np.arange(size) - np.bincount(ends(nodes), minlength=size)[:size].cumsum()
    return np.split(np.argsort(depths, kind="stable"), np.bincount(depths).cumsum()[:-1])


def cuts_of(nodes: Nodes) -> tuple[Ints, Floats]:
    """The feature and the value of every threshold and every cut between ranges."""
    plain, owner = nodes.kind == THRESHOLD, owners(nodes.operand_count)
    ranged = nodes.kind[owner] == RANGES
    return (
        np.concatenate([nodes.feature[plain], nodes.feature[owner[ranged]]]),
        np.concatenate([nodes.threshold[plain], nodes.operand[ranged]]),
    )
