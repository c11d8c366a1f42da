"""The datatype, and the two recursions over it.

    Tree = Leaf(stats) | Split(test, children, default, stats)
    Test = Threshold | Ranges | Categories | Missing

`fold` consumes a tree and `unfold` builds one. Both keep their own stack, so depth is no limit.
"""

from __future__ import annotations

import heapq
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future
from itertools import count
from queue import SimpleQueue
from typing import Any, Generic, TypeAlias, TypeVar

from attrs import field, frozen

from functree.errors import FunctreeError

Result = TypeVar("Result")
Seed = TypeVar("Seed")


def _sorted_groups(groups: Iterable[Iterable[int]]) -> tuple[tuple[int, ...], ...]:
    return tuple(tuple(sorted(group)) for group in groups)


@frozen
class Threshold:
    """`x <= value` takes the first child, and anything larger the second."""

    feature: int
    value: float


@frozen
class Ranges:
    """`x` takes child `i` for the first `x <= cuts[i]`, and the last child above every cut."""

    feature: int
    cuts: tuple[float, ...] = field(converter=tuple[float, ...])


@frozen
class Categories:
    """A category whose code is in `groups[i]` takes child `i`; one in no group, the default."""

    feature: int
    groups: tuple[tuple[int, ...], ...] = field(converter=_sorted_groups)


@frozen
class Missing:
    """A value takes the first child, and its absence the second, which is the default."""

    feature: int


Test: TypeAlias = Threshold | Ranges | Categories | Missing


@frozen
class Vote:
    """A classifier's answer: each class's share of the weight, and the heaviest one's index."""

    proportions: tuple[float, ...] = field(converter=tuple[float, ...])
    label: int


@frozen
class Scores:
    """What a leaf adds to each of a sum's several scores. For one score, a number does."""

    amounts: tuple[float, ...] = field(converter=tuple[float, ...])


@frozen
class Stats:
    """The training weight that reached a node, its impurity, and its vote, mean or scores.

    `rows` counts the rows behind that weight where the two differ, as under class weights, and is
    0 beside a weight that counts nothing. Pruning spares a node made `by_hand`.
    """

    weight: float
    impurity: float
    answer: Vote | Scores | float
    rows: float | None = field(default=None, kw_only=True)
    by_hand: bool = field(default=False, kw_only=True)


@frozen
class Leaf:
    """The end of a path."""

    stats: Stats


@frozen(eq=False, repr=False, getstate_setstate=False)
class Split:
    """A test, a child for each outcome, and the child that missing and unseen values take."""

    test: Test
    children: tuple[Tree, ...] = field(converter=tuple["Tree", ...])
    default: int
    stats: Stats

    # The methods that attrs would generate recurse, and so overflow on a deep tree.
    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Split):
            return NotImplemented
        return self is other or all(
            a == b for a, b in zip(_heads(self), _heads(other), strict=True)
        )

    def __hash__(self) -> int:
        return hash(tuple(_heads(self)))

    def __repr__(self) -> str:
        parts: list[str] = []
        pending: list[Tree | str] = [self]
        while pending:
            match item := pending.pop():
                case Split(test, children, default, stats):
                    parts.append(f"Split(test={test!r}, children=(")
                    pending.append(f"), default={default!r}, stats={stats!r})")
                    pending.extend([x for child in reversed(children) for x in (child, ", ")][:-1])
                case _:
                    parts.append(str(item))
        return "".join(parts)

    def _repr_mimebundle_(self, **_: object) -> dict[str, str]:
        """At the end of a notebook's cell, where a large tree's repr would be megabytes."""
        count, hint = len(leaves(self)), "Model(model.schema, [tree]) draws it"
        brief = f"<Split on {self.test}, {count:,} leaves: {hint}>"
        return {"text/plain": repr(self) if count <= 4 else brief}

    def __reduce__(self) -> tuple[Any, ...]:
        return from_heads, (list(_heads(self)),)


Tree: TypeAlias = Leaf | Split


@frozen
class Fork(Generic[Seed]):
    """A split whose children are still seeds: what a step of `unfold` returns to go on."""

    test: Test
    seeds: tuple[Seed, ...]
    default: int
    stats: Stats
    gain: float = 0.0


def fold(
    tree: Tree,
    leaf: Callable[[Leaf], Result],
    split: Callable[[Split, tuple[Result, ...]], Result],
) -> Result:
    """Replace each leaf by `leaf(node)`, and each split by `split(node, its children's results)`.

    >>> stump = Split(Missing(0), [Leaf(Stats(1, 0, 2.0))] * 2, 1, Stats(2, 0, 2.0))
    >>> fold(stump, lambda leaf: 1, lambda split, sizes: 1 + sum(sizes))
    3
    """
    results: list[Result] = []
    pending: list[tuple[Tree, bool]] = [(_checked(tree), False)]
    while pending:
        node, children_done = pending.pop()
        if isinstance(node, Leaf):
            results.append(leaf(node))
        elif children_done:
            first = len(results) - len(node.children)
            results[first:] = [split(node, tuple(results[first:]))]
        else:
            pending.append((node, True))
            pending.extend([(child, False) for child in reversed(node.children)])
    return results[0]


def unfold(
    step: Callable[[Seed], Tree | Fork[Seed]],
    seed: Seed,
    *,
    priority: Callable[[Fork[Seed]], float] = lambda fork: fork.gain,
    max_leaves: int | None = None,
    pool: Executor | None = None,
) -> Tree:
    """Build a tree from a seed. `step` turns a seed into a finished tree, or a `Fork` of seeds.

    With `max_leaves`, forks open in order of `priority`, highest first, and one that the budget
    cannot pay for becomes a leaf. Steps are pure, so a `pool` may run them in any order.

    >>> def halve(n):
    ...     stats = Stats(n, 0, float(n))
    ...     return Leaf(stats) if n == 1 else Fork(Threshold(0, n / 2), (n // 2,) * 2, 0, stats)
    >>> depth(unfold(halve, 8)), len(leaves(unfold(halve, 8, max_leaves=3)))
    (3, 3)
    """
    trees: dict[int, Tree] = {}
    opened: list[tuple[int, Test, list[int], int, Stats]] = []
    forks: list[tuple[float, int, Fork[Seed]]] = []
    steps = _Steps(step, pool)
    steps.start(seed)
    leaf_count = 1
    while steps.running or forks:
        # A budget must see every candidate before it spends; without one, any fork may open.
        if steps.running and (max_leaves is not None or not forks):
            place, outcome = steps.finish()
            if isinstance(outcome, Fork):
                heapq.heappush(forks, (-priority(outcome), place, outcome))
            else:
                trees[place] = outcome
            continue
        _, place, fork = heapq.heappop(forks)
        if max_leaves is not None and leaf_count + len(fork.seeds) - 1 > max_leaves:
            trees[place] = Leaf(fork.stats)
        else:
            leaf_count += len(fork.seeds) - 1
            below = [steps.start(child) for child in fork.seeds]
            opened.append((place, fork.test, below, fork.default, fork.stats))
    for place, test, below, default, stats in reversed(opened):
        trees[place] = Split(test, tuple(map(trees.pop, below)), default, stats)
    return trees[0]


class _Steps(Generic[Seed]):
    """Runs the steps of an unfold, here or on a pool, numbering them as they start."""

    def __init__(self, step: Callable[[Seed], Tree | Fork[Seed]], pool: Executor | None) -> None:
        self.step, self.pool, self.places, self.running = step, pool, count(), 0
        self.done: SimpleQueue[tuple[int, Callable[[], Tree | Fork[Seed]]]] = SimpleQueue()

    def start(self, seed: Seed) -> int:
        place = next(self.places)
        self.running += 1
        if self.pool is None:
            self.done.put((place, lambda: self.step(seed)))
        else:
            future: Future[Tree | Fork[Seed]] = self.pool.submit(self.step, seed)
            future.add_done_callback(lambda ended: self.done.put((place, ended.result)))
        return place

    def finish(self) -> tuple[int, Tree | Fork[Seed]]:
        self.running -= 1
        place, result = self.done.get()
        return place, result()


def walk(tree: Tree) -> Iterator[Tree]:
    """Every node in preorder: a split, then each of its children's nodes in turn."""
    pending = [_checked(tree)]
    while pending:
        yield (node := pending.pop())
        if isinstance(node, Split):
            pending.extend(reversed(node.children))


def leaves(tree: Tree) -> tuple[Leaf, ...]:
    """The leaves, from first to last."""
    return tuple(node for node in walk(tree) if isinstance(node, Leaf))


def depth(tree: Tree) -> int:
    """The number of tests on the longest path."""
    return fold(tree, lambda leaf: 0, lambda split, depths: 1 + max(depths))


def branch(split: Split, x: float) -> int:
    """The child that a value takes: a number at the model's precision, a code, or NaN."""
    if x != x:
        return split.default
    match split.test:
        case Threshold(_, value):
            return int(x > value)
        case Ranges(_, cuts):
            return sum(1 for cut in cuts if x > cut)
        case Categories(_, groups):
            return next((i for i, group in enumerate(groups) if x in group), split.default)
        case Missing():
            return 0


def _checked(tree: Tree) -> Tree:
    if not isinstance(tree, Leaf | Split):
        raise FunctreeError(f"expected a tree, such as model.tree, not a {type(tree).__name__}")
    return tree


# A node without its children. In preorder, the heads determine the tree.
Head: TypeAlias = Leaf | tuple[Test, int, int, Stats]


def _heads(tree: Tree) -> Iterator[Head]:
    for node in walk(tree):
        yield (
            node
            if isinstance(node, Leaf)
            else (node.test, len(node.children), node.default, node.stats)
        )


def from_heads(heads: list[Head]) -> Tree:
    built: list[Tree] = []
    for head in reversed(heads):
        if isinstance(head, Leaf):
            built.append(head)
        else:
            test, arity, default, stats = head
            built.append(Split(test, tuple([built.pop() for _ in range(arity)]), default, stats))
    return built[0]
