"""One row's way through a model, read from the arrays so that no other node is built."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from functree.arrays import flat, packing
from functree.model import Model
from functree.prediction.choices import ByLeaf, chosen
from functree.prediction.lowering import lowered
from functree.schema import Label
from functree.tree import Leaf, Split, Tree, branch


class TreeView:
    """A tree's nodes by number."""

    def __init__(self, nodes: flat.Nodes, width: int) -> None:
        self.nodes, self.width = nodes, width
        self._owed = np.cumsum(nodes.arity - 1, dtype=np.int32)
        self._siblings: dict[int, int] = {}

    @cached_property
    def _share_starts(self) -> NDArray[np.int64]:
        return flat.offsets(self.nodes.share_count)

    @cached_property
    def _operand_starts(self) -> NDArray[np.int64]:
        return flat.offsets(self.nodes.operand_count)

    @cached_property
    def ends(self) -> NDArray[np.int64]:
        return flat.ends(self.nodes)

    def node(self, number: int) -> Tree:
        """A node without its children."""
        ragged = (self._share_starts, self._operand_starts)
        shares, operands = (slice(starts[number], starts[number + 1]) for starts in ragged)
        own = [slice(number, number + 1)] * flat.PER_NODE + [shares, shares, operands, operands]
        head = next(packing.heads(flat.indexed(self.nodes, own), self.width))
        return head if isinstance(head, Leaf) else Split(head[0], (), *head[2:])

    def split(self, number: int) -> Split:
        found = self.node(number)
        assert isinstance(found, Split)
        return found

    def amount(self, number: int, output: int) -> float:
        """A node's own mean, or its proportion or score for one class."""
        if not self.width:
            return self.nodes.answer.item(number)
        start, end = self._share_starts[number : number + 2].tolist()
        outputs = self.nodes.share_class[start:end].tolist()
        return self.nodes.share.item(start + outputs.index(output)) if output in outputs else 0.0

    def path(self, point: list[float]) -> tuple[int, ...]:
        """The nodes that a row passes. Its values are at the model's precision."""
        nodes, number, passed = self.nodes, 0, [0]
        while (kind := nodes.kind.item(number)) != flat.LEAF:
            x = point[nodes.feature.item(number)]
            if kind == flat.THRESHOLD and x == x:
                elders = int(x > nodes.threshold.item(number))
            else:
                elders = branch(self.split(number), x) if x == x else nodes.default.item(number)
            number += 1
            for _ in range(elders):
                number = self._siblings.get(number) or self._find_sibling(number)
            passed.append(number)
        return tuple(passed)

    def _find_sibling(self, number: int) -> int:
        """A subtree ends where one fewer is still to be read than before it."""
        size = (self._owed[number:] < self._owed[number - 1]).argmax()
        return self._siblings.setdefault(number, number + int(size) + 1)


def tree_view(model: Model, tree: int) -> TreeView:
    views = model.derived(_views)
    return views.get(tree) or views.setdefault(tree, TreeView(model.nodes[tree], model.width))


def _views(model: Model) -> dict[int, TreeView]:
    return {}


def descent(model: Model, node: int, tree: int = 0) -> tuple[list[tuple[Split, int]], Tree]:
    """Each split above a node with the child that leads there, and the node."""
    ends, path, here, number = tree_view(model, tree).ends, [], model.trees[tree], 0
    while number != node:
        assert isinstance(here, Split)
        child, number = 0, number + 1
        while ends[number] <= node:
            child, number = child + 1, ends[number]
        path.append((here, child))
        here = here.children[child]
    return path, here


def paid(model: Model, tree: int, leaf: int) -> Iterable[tuple[int, float]]:
    """Each output that a leaf adds to, with the amount."""
    meaning = lowered(model)
    place = meaning.roots.item(tree) + leaf
    own = slice(meaning.starts.item(place), meaning.starts.item(place + 1))
    _, outputs, amounts = meaning.payments
    return zip(outputs[own].tolist(), amounts[own].tolist(), strict=True)


def settled(model: Model, leaves: list[int]) -> tuple[Label, NDArray[Any]]:
    """The answer of a row that reaches these leaves, and its one line of totals."""
    meaning, classes = lowered(model), model.schema.classes
    totals = np.array([meaning.base], meaning.dtype)
    for tree, leaf in enumerate(leaves):
        for output, amount in paid(model, tree, leaf):
            totals[0, output] += meaning.dtype.type(amount)
    (found,) = answered(model, totals, leaves[:1]).tolist()
    return classes[found] if classes else found, totals


def answered(model: Model, totals: NDArray[Any], first_leaves: Any) -> NDArray[Any]:
    """Each row's class index or value, from its totals and its leaf in the first tree."""
    match choice := lowered(model).choice:
        case None:
            return lowered(model).finished(totals)[:, 0]
        case ByLeaf(labels):
            return np.asarray(labels.take(first_leaves))
        case _:
            return chosen(choice, totals)
