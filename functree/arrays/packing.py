"""Going between the two forms of a tree: `Leaf` and `Split` values, and `flat.Nodes` arrays."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import chain, islice
from numbers import Real
from typing import Any

import numpy as np

from functree import limits
from functree.arrays.flat import (
    CATEGORIES,
    LEAF,
    MISSING,
    PER_NODE,
    RANGES,
    SCORES,
    THRESHOLD,
    Floats,
    Nodes,
    concatenate,
    indexed,
    typed,
)
from functree.errors import FunctreeError
from functree.runtime.collector import collector_paused
from functree.tree import (
    Categories,
    Head,
    Leaf,
    Missing,
    Ranges,
    Scores,
    Split,
    Stats,
    Test,
    Threshold,
    Tree,
    Vote,
    from_heads,
)


class PackedSplit(Split):
    """A split whose descendants stay in arrays until someone asks for `children`.

    Building Python objects costs more than growing or loading the nodes does, and predicting and
    saving never need them.
    """

    __slots__ = ("nodes", "width")
    width: int
    nodes: Nodes

    def __getattr__(self, name: str) -> tuple[Tree, ...]:
        if name != "children":
            raise AttributeError(name)
        with collector_paused():
            whole = from_heads(list(heads(self.nodes, self.width)))
        assert isinstance(whole, Split)
        object.__setattr__(self, "children", whole.children)
        return whole.children

    def __reduce__(self) -> tuple[Any, ...]:
        return (assemble, (self.nodes, self.width)) if _packed(self) else super().__reduce__()


def _packed(tree: Tree) -> Nodes | None:
    # `attrs.evolve` makes a PackedSplit through the ordinary constructor, with no arrays.
    return getattr(tree, "nodes", None)


def assemble(nodes: Nodes, width: int) -> Tree:
    """The tree that well-formed `nodes` spell, which it takes over. `width` is the model's."""
    for column in nodes:
        column.setflags(write=False)
    head = first_head(nodes, width)
    if isinstance(head, Leaf):
        return head
    split = object.__new__(PackedSplit)
    parts = {
        "test": head[0],
        "default": head[2],
        "stats": head[3],
        "nodes": nodes,
        "width": width,
    }
    for name, part in parts.items():
        object.__setattr__(split, name, part)
    return split


def first_head(nodes: Nodes, width: int) -> Head:
    shares, operands = nodes.share_count[0], nodes.operand_count[0]
    own = map(slice, [1] * PER_NODE + [shares, shares, operands, operands])
    return next(heads(indexed(nodes, own), width))


def heads(nodes: Nodes, width: int) -> Iterator[Head]:
    """Each node as Python values, without its children."""
    columns = [column.tolist() for column in nodes]
    shares = zip(*columns[PER_NODE : PER_NODE + 2], strict=True)
    operands = zip(*columns[PER_NODE + 2 :], strict=True)
    votes: dict[object, Vote | Scores] = {}
    for row in zip(*columns[:PER_NODE], strict=True):
        kind, arity, feature, default, value, weight, impurity, answer = row[:8]
        share_count, listed, rows, by_hand = row[8:]
        if width:
            key = (answer, tuple(islice(shares, share_count)))
            if key not in votes:
                dense = [0.0] * width
                for label, share in key[1]:
                    dense[label] = share
                votes[key] = Scores(dense) if answer == SCORES else Vote(dense, int(answer))
            answer = votes[key]
        stats = Stats(
            weight, impurity, answer, rows=None if rows == weight else rows, by_hand=by_hand == 1
        )
        if kind == LEAF:
            yield Leaf(stats)
        elif kind == THRESHOLD:
            yield Threshold(feature, value), arity, default, stats
        else:
            yield _test(kind, feature, arity, islice(operands, listed)), arity, default, stats


def _test(kind: int, feature: int, arity: int, operands: Iterable[tuple[float, int]]) -> Test:
    if kind == MISSING:
        return Missing(feature)
    if kind == RANGES:
        return Ranges(feature, tuple(cut for cut, _ in operands))
    groups: list[list[int]] = [[] for _ in range(arity)]
    for code, child in operands:
        groups[child].append(int(code))
    return Categories(feature, groups)


def flatten(tree: Tree, width: int) -> Nodes:
    """The arrays that spell a tree. `width` is the model's."""
    if (nodes := _packed(tree)) and getattr(tree, "width", None) == width:
        return nodes
    parts: list[Nodes] = []
    rows: tuple[list[Any], list[Any], list[Any]] = [], [], []
    pending = [tree]
    while pending:
        node = pending.pop()
        if (nodes := _packed(node)) and getattr(node, "width", None) == width:
            parts += [_drain(*rows), nodes] if rows[0] else [nodes]
        else:
            try:
                _spell(node, width, *rows)
            except FunctreeError as error:
                place = len(rows[0]) + sum(len(part.kind) for part in parts)
                raise FunctreeError(f"node {place}: {error}") from None
            if isinstance(node, Split):
                pending.extend(reversed(node.children))
    nodes = concatenate([*parts, _drain(*rows)])
    for column in nodes:
        column.setflags(write=False)
    return nodes


def _spell(node: Tree, width: int, rows: list[Any], shares: list[Any], operands: list[Any]) -> None:
    stats = node.stats
    if not isinstance(stats, Stats):
        raise FunctreeError(f"a node's stats must be Stats, not {type(stats).__name__}")
    answer, own_shares, own_operands = stats.answer, [], []
    if isinstance(answer, Vote | Scores):
        vector, what, answer = (
            (answer.proportions, "proportions", answer.label)
            if isinstance(answer, Vote)
            else (answer.amounts, "scores", SCORES)
        )
        if not width or len(vector) != width:
            raise FunctreeError(f"a node has {len(vector)} {what} for {width} classes")
        own_shares = [pair for pair in enumerate(vector) if pair[1]]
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
    counts = len(own_shares), len(own_operands), stats.weight if stats.rows is None else stats.rows
    rows.append((*test, stats.weight, stats.impurity, answer, *counts, stats.by_hand))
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
