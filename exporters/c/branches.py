"""Trees as binary branches on integers, which the nested, packed and dense layouts all write.

Every kind of split becomes a chain of branches that ends in its default child. A branch is taken
only by a value that is present, so missing and unseen values need no rule of their own.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cache
from typing import NamedTuple, TypeAlias

import numpy as np
from attrs import frozen

from functree.arrays import flat
from functree.exporters.c.inputs import Inputs, bit_patterns, last_at_most
from functree.schema import Schema

AT_MOST, ABOVE, AMONG = range(3)

Condition: TypeAlias = tuple[int, int | tuple[int, ...]]


class Branch(NamedTuple):
    """If the feature is `AT_MOST` or `ABOVE` a key, or `AMONG` some codes, `taken`; else `rest`.

    An integer's key is itself. A float's is the bits of its magnitude, with its sign.
    """

    feature: int
    relation: int
    operand: int | tuple[int, ...]
    taken: Node
    rest: Node
    size: int  # the branches in this subtree


Node: TypeAlias = Branch | int  # a leaf is its answer's code


@frozen
class Program:
    """Trees to write as C, and how many bits the codes in their leaves need."""

    roots: tuple[Node, ...]
    inputs: Inputs
    code_bits: int


def size(node: Node) -> int:
    return 0 if isinstance(node, int) else node.size


def branches(roots: Sequence[Node]) -> Iterator[Branch]:
    """Each branch, then those under its `taken`, then those under its `rest`."""
    pending = list(reversed(roots))
    while pending:
        if not isinstance(node := pending.pop(), int):
            yield node
            pending += node.rest, node.taken


def program_of(schema: Schema, nodes: flat.Nodes, codes: list[int], inputs: Inputs) -> Program:
    """The trees in `nodes`, whose leaves give `codes`, less the splits that change no code."""
    keys = _keys(nodes.threshold, schema, inputs)
    cut_keys = _keys(nodes.operand, schema, inputs)
    [greatest] = _keys(np.array([np.inf]), schema, inputs)
    least = inputs.limits[0] if inputs.whole else -greatest
    kinds, arities, features, defaults = (column.tolist() for column in nodes[:4])
    starts = flat.offsets(nodes.operand_count)
    answers = list(codes)
    built: list[Node] = []
    every_code = cache(lambda count: tuple(range(count)))

    def compare(relation: int, key: int) -> Condition:
        # No key stands for a cut below every integer, but the opposite test at the top does.
        return (relation, key) if key >= least else (AT_MOST + ABOVE - relation, greatest)

    def arms(index: int, children: list[Node]) -> list[tuple[Condition, Node]]:
        own, default = slice(starts[index], starts[index + 1]), defaults[index]
        feature = schema.features[features[index]]
        if kinds[index] == flat.CATEGORIES:
            pairs = zip(nodes.operand[own].tolist(), nodes.operand_branch[own], strict=True)
            return _category_arms(list(pairs), children, default)
        if kinds[index] == flat.RANGES:
            cuts = cut_keys[own]
            return [(compare(AT_MOST, cuts[i]), children[i]) for i in range(default)] + [
                (compare(ABOVE, cuts[i - 1]), children[i]) for i in range(len(cuts), default, -1)
            ]
        if feature.kind == "category":
            return [((AMONG, every_code(feature.code_count)), children[0])]
        return [((AT_MOST, greatest), children[0])]

    for index in reversed(range(len(kinds))):
        if kinds[index] == flat.LEAF:
            built.append(answers.pop())
        elif kinds[index] == flat.THRESHOLD:
            low, high = built.pop(), built.pop()
            relation, taken, rest = (AT_MOST, low, high) if defaults[index] else (ABOVE, high, low)
            built.append(_branch(features[index], compare(relation, keys[index]), taken, rest))
        else:
            children = [built.pop() for _ in range(arities[index])]
            rest = children[defaults[index]]
            for condition, taken in reversed(arms(index, children)):
                rest = _branch(features[index], condition, taken, rest)
            built.append(rest)
    return Program(tuple(reversed(built)), inputs, max(codes).bit_length())


def _branch(feature: int, condition: Condition, taken: Node, rest: Node) -> Node:
    if condition[1] == () or (isinstance(taken, int) and taken == rest):
        return rest
    return Branch(feature, *condition, taken, rest, 1 + size(taken) + size(rest))


def _category_arms(
    pairs: list[tuple[float, int]], children: list[Node], default: int
) -> list[tuple[Condition, Node]]:
    """One arm for each child but the default, leaves that answer alike counting as one child."""
    first_alike: dict[int, int] = {}
    alike = {
        i: first_alike.setdefault(child, i) if isinstance(child, int) else i
        for i, child in enumerate(children)
    }
    groups: dict[int, list[int]] = {}
    for code, child in pairs:
        if alike[child] != alike[default]:
            groups.setdefault(alike[child], []).append(int(code))
    return [((AMONG, tuple(group)), children[child]) for child, group in groups.items()]


def _keys(cuts: flat.Floats, schema: Schema, inputs: Inputs) -> list[int]:
    last = last_at_most(cuts, schema.precision, inputs)
    if inputs.whole:
        keys = np.clip(last, inputs.limits[0] - 1, inputs.limits[1]).astype(np.int64)
    else:
        keys = bit_patterns(np.abs(last), inputs.dtype).astype(np.int64) * np.where(last < 0, -1, 1)
    return list(keys.tolist())
