"""A tree as arrays in preorder: the form that kernels, files and pickles use.

A node records how many children it has, not where they are. So trees join by concatenation, and
a cycle or a node with two parents cannot be written down.
"""

from __future__ import annotations

import gc
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import chain, islice
from numbers import Real
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from functree import limits
from functree.errors import FunctreeError
from functree.tree import (
    Categories,
    Head,
    Leaf,
    Missing,
    Ranges,
    Split,
    Stats,
    Test,
    Threshold,
    Tree,
    Vote,
    from_heads,
)

Ints: TypeAlias = NDArray[np.int32]
Floats: TypeAlias = NDArray[np.float64]

LEAF, THRESHOLD, RANGES, CATEGORIES, MISSING = range(5)


class Nodes(NamedTuple):
    """One entry a node, then two ragged lists, of which each node owns `..._count` entries."""

    kind: Ints
    arity: Ints  # 0 for a leaf
    feature: Ints  # 0 for a leaf
    default: Ints  # 0 for a leaf
    threshold: Floats  # 0 unless the kind is THRESHOLD
    weight: Floats
    impurity: Floats
    answer: Floats  # the label's index, or the mean
    share_count: Ints  # 0 in regression
    operand_count: Ints
    share_class: Ints  # the classes with a proportion above zero, ascending
    share: Floats
    operand: Floats  # the cuts of a RANGES test or the codes of a CATEGORIES test, ascending
    operand_branch: Ints  # the child that each of those leads to


DTYPES = tuple(
    np.float64
    if name in ("threshold", "weight", "impurity", "answer", "share", "operand")
    else np.int32
    for name in Nodes._fields
)
PER_NODE = Nodes._fields.index("share_class")


def from_columns(columns: Iterable[Any]) -> Nodes:
    """Nodes from copies of any sequences of numbers, in the order of the fields."""
    return Nodes._make(np.array(c, dtype) for c, dtype in zip(columns, DTYPES, strict=True))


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
    """The class proportions as a dense table, one row a node."""
    limits.require_at_most(len(nodes.kind) * classes, limits.TABLE_CELLS, "class proportions")
    table = np.zeros((len(nodes.kind), classes))
    table[owners(nodes.share_count), nodes.share_class] = nodes.share
    return table


def vote_shares(nodes: Nodes, resolution: int) -> Ints:
    """`nodes.share` in whole votes that add up to `resolution`, by largest remainder."""
    exact = nodes.share * resolution
    votes = np.floor(exact)
    owner = owners(nodes.share_count)
    spare = resolution - np.bincount(owner, votes, len(nodes.share_count))
    short = np.flatnonzero(spare[owner] > 0)
    short = short[np.lexsort((votes[short] - exact[short], owner[short]))]
    rank = np.arange(len(short)) - np.searchsorted(owner[short], owner[short])
    votes[short[rank < spare[owner[short]]]] += 1
    return votes.astype(np.int32)


def concatenate(parts: Iterable[Nodes]) -> Nodes:
    return Nodes._make(map(np.concatenate, zip(*parts, strict=True)))


def select(nodes: Nodes, keep: NDArray[np.bool_], split: NDArray[np.bool_]) -> Nodes:
    """The nodes in `keep`, of which those outside `split` become leaves."""
    shares, operands = (
        np.repeat(keep, nodes.share_count),
        np.repeat(keep & split, nodes.operand_count),
    )
    tests = ("kind", "arity", "feature", "default", "threshold", "operand_count")
    cleared = nodes._replace(**{name: np.where(split, getattr(nodes, name), 0) for name in tests})
    masks = [keep] * PER_NODE + [shares, shares, operands, operands]
    return Nodes(*(column[mask] for column, mask in zip(cleared, masks, strict=True)))


class PackedSplit(Split):
    """A split whose descendants stay in arrays until someone asks for `children`.

    Building Python objects costs more than growing or loading the nodes does, and predicting and
    saving never need them.
    """

    __slots__ = ("classes", "nodes")
    classes: int
    nodes: Nodes

    def __getattr__(self, name: str) -> tuple[Tree, ...]:
        if name != "children":
            raise AttributeError(name)
        with _collector_paused():
            whole = from_heads(list(heads(self.nodes, self.classes)))
        assert isinstance(whole, Split)
        object.__setattr__(self, "children", whole.children)
        return whole.children

    def __reduce__(self) -> tuple[Any, ...]:
        return (assemble, (self.nodes, self.classes)) if _packed(self) else super().__reduce__()


def _packed(tree: Tree) -> Nodes | None:
    # `attrs.evolve` makes a PackedSplit through the ordinary constructor, with no arrays.
    return getattr(tree, "nodes", None)


def assemble(nodes: Nodes, classes: int) -> Tree:
    """The tree that well-formed `nodes` spell, which it takes over. Regression has 0 `classes`."""
    for column in nodes:
        column.setflags(write=False)
    head = first_head(nodes, classes)
    if isinstance(head, Leaf):
        return head
    split = object.__new__(PackedSplit)
    parts = {
        "test": head[0],
        "default": head[2],
        "stats": head[3],
        "nodes": nodes,
        "classes": classes,
    }
    for name, part in parts.items():
        object.__setattr__(split, name, part)
    return split


def first_head(nodes: Nodes, classes: int) -> Head:
    shares, operands = nodes.share_count[0], nodes.operand_count[0]
    sizes = [1] * PER_NODE + [shares, shares, operands, operands]
    return next(heads(Nodes(*[a[:size] for a, size in zip(nodes, sizes, strict=True)]), classes))


def heads(nodes: Nodes, classes: int) -> Iterator[Head]:
    """Each node as Python values, without its children."""
    columns = [column.tolist() for column in nodes]
    shares = zip(*columns[PER_NODE : PER_NODE + 2], strict=True)
    operands = zip(*columns[PER_NODE + 2 :], strict=True)
    votes: dict[object, Vote] = {}
    for (
        kind,
        arity,
        feature,
        default,
        value,
        weight,
        impurity,
        answer,
        share_count,
        operand_count,
    ) in zip(*columns[:PER_NODE], strict=True):
        if classes:
            key = (answer, tuple(islice(shares, share_count)))
            if key not in votes:
                dense = [0.0] * classes
                for label, share in key[1]:
                    dense[label] = share
                votes[key] = Vote(tuple(dense), int(answer))
            answer = votes[key]
        stats = Stats(weight, impurity, answer)
        if kind == LEAF:
            yield Leaf(stats)
        elif kind == THRESHOLD:
            yield Threshold(feature, value), arity, default, stats
        else:
            yield (
                _test(kind, feature, arity, islice(operands, operand_count)),
                arity,
                default,
                stats,
            )


def _test(kind: int, feature: int, arity: int, operands: Iterable[tuple[float, int]]) -> Test:
    if kind == MISSING:
        return Missing(feature)
    if kind == RANGES:
        return Ranges(feature, tuple(cut for cut, _ in operands))
    groups: list[list[int]] = [[] for _ in range(arity)]
    for code, child in operands:
        groups[child].append(int(code))
    return Categories(feature, groups)


def flatten(tree: Tree, classes: int) -> Nodes:
    """The arrays that spell a tree. Regression has 0 `classes`."""
    if (nodes := _packed(tree)) and getattr(tree, "classes", None) == classes:
        return nodes
    parts: list[Nodes] = []
    rows: tuple[list[Any], list[Any], list[Any]] = [], [], []
    pending = [tree]
    while pending:
        node = pending.pop()
        if (nodes := _packed(node)) and getattr(node, "classes", None) == classes:
            parts += [_drain(*rows), nodes] if rows[0] else [nodes]
        else:
            try:
                _spell(node, classes, *rows)
            except FunctreeError as error:
                place = len(rows[0]) + sum(len(part.kind) for part in parts)
                raise FunctreeError(f"node {place}: {error}") from None
            if isinstance(node, Split):
                pending.extend(reversed(node.children))
    nodes = concatenate([*parts, _drain(*rows)])
    for column in nodes:
        column.setflags(write=False)
    return nodes


def _spell(
    node: Tree, classes: int, rows: list[Any], shares: list[Any], operands: list[Any]
) -> None:
    stats = node.stats
    if not isinstance(stats, Stats):
        raise FunctreeError(f"a node's stats must be Stats, not {type(stats).__name__}")
    answer, own_shares, own_operands = stats.answer, [], []
    if isinstance(answer, Vote):
        if not classes or len(answer.proportions) != classes:
            raise FunctreeError(
                f"a node has {len(answer.proportions)} proportions for {classes} classes"
            )
        own_shares = [pair for pair in enumerate(answer.proportions) if pair[1]]
        answer = answer.label
    test: tuple[int, int, int, int, float] = (LEAF, 0, 0, 0, 0.0)
    if isinstance(node, Split):
        value, outcomes = 0.0, 2
        match node.test:
            case Threshold(_, value):
                kind = THRESHOLD
            case Ranges(_, cuts):
                kind, outcomes = RANGES, len(cuts) + 1
                own_operands = [(cut, child) for child, cut in enumerate(cuts)]
            case Categories(_, groups):
                kind, outcomes = CATEGORIES, len(groups)
                own_operands = sorted((code, child) for child, g in enumerate(groups) for code in g)
            case Missing():
                kind = MISSING
            case other:
                raise FunctreeError(f"a split's test cannot be a {type(other).__name__}")
        if outcomes != len(node.children):
            raise FunctreeError(
                f"{node.test} has {outcomes} outcomes but {len(node.children)} children"
            )
        test = (kind, outcomes, node.test.feature, node.default, value)
    rows.append((*test, stats.weight, stats.impurity, answer, len(own_shares), len(own_operands)))
    shares += own_shares
    operands += own_operands


def _drain(rows: list[Any], shares: list[Any], operands: list[Any]) -> Nodes:
    columns: list[Floats] = []
    for entries, width in ((rows, PER_NODE), (shares, 2), (operands, 2)):
        for found in set(map(type, chain.from_iterable(entries))):
            if not issubclass(found, Real | np.bool_):
                raise FunctreeError(f"a node holds a {found.__name__} in place of a number")
        columns.extend(np.array(entries, np.float64).reshape(-1, width).T)
        entries.clear()
    return typed(columns)


def typed(columns: list[Floats]) -> Nodes:
    """Columns of numbers in the types of `Nodes`, which must hold them exactly."""
    with np.errstate(invalid="ignore"):
        arrays: list[Any] = [
            column.astype(dtype) for column, dtype in zip(columns, DTYPES, strict=True)
        ]
    for name, array, column in zip(Nodes._fields, arrays, columns, strict=True):
        if array.dtype == np.int32 and (wrong := np.flatnonzero(array != column)).size:
            raise FunctreeError(f"{name}[{wrong[0]}] is {column[wrong[0]]}, not a valid index")
    return Nodes(*arrays)


def expanded_size(trees: Iterable[Tree]) -> int:
    """The number of nodes, counting a shared subtree each time but visiting it once."""
    sizes: dict[int, int] = {}
    roots = list(trees)
    pending = list(roots)
    while pending:
        node = pending[-1]
        if nodes := _packed(node):
            sizes[id(pending.pop())] = len(nodes.kind)
        elif isinstance(node, Leaf):
            sizes[id(pending.pop())] = 1
        elif not isinstance(node, Split):
            raise FunctreeError(f"a tree must be a Leaf or a Split, not {type(node).__name__}")
        elif unknown := [child for child in node.children if id(child) not in sizes]:
            pending += unknown
        else:
            size = sizes[id(pending.pop())] = 1 + sum([sizes[id(c)] for c in node.children])
            limits.require_at_most(size, limits.NODES, "nodes")
    return sum(sizes[id(root)] for root in roots)


@contextmanager
def _collector_paused() -> Iterator[None]:
    """Trees hold no cycles, yet the collector would rescan them over and over as they are built."""
    enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if enabled:
            gc.enable()
