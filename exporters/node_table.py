"""Trees as plain lists, which the Python and JavaScript exports walk."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import Any

from functree.arrays import flat
from functree.prediction.lowering import Payments


def node_table(
    nodes: flat.Nodes, answers: Iterable[Any], spell: Callable[[int, int], Any]
) -> Iterator[list[Any]]:
    """In preorder, `[answer]` for a leaf, and `[feature, test, children, default]` for a split.

    A test lists its cuts, of which `Missing` has none, or else its groups of categories, each
    written by `spell(feature, code)`.
    """
    answers, children = iter(answers), iter(flat.children(nodes).tolist())
    operands = zip(nodes.operand.tolist(), nodes.operand_branch.tolist(), strict=True)
    tests = nodes.kind, nodes.arity, nodes.feature, nodes.default, nodes.threshold
    columns = (column.tolist() for column in (*tests, nodes.operand_count))
    for kind, arity, feature, default, threshold, count in zip(*columns, strict=True):
        test: list[Any]
        match kind:
            case flat.LEAF:
                yield [next(answers)]
                continue
            case flat.THRESHOLD:
                test = [threshold]
            case flat.CATEGORIES:
                test = [[] for _ in range(arity)]
                for code, child in islice(operands, count):
                    test[child].append(spell(feature, int(code)))
            case _:
                test = [cut for cut, _ in islice(operands, count)]
        yield [feature, test, list(islice(children, arity)), default]


def leaf_payments(
    nodes: flat.Nodes, paid: Payments, whole: bool
) -> Iterator[list[tuple[int, float]]]:
    """What each leaf adds, in preorder, as (output, amount) pairs."""
    amounts = paid.amounts.astype("int64" if whole else "float64")
    pairs = zip(paid.outputs.tolist(), amounts.tolist(), strict=True)
    return (list(islice(pairs, count)) for count in paid.counts[nodes.arity == 0].tolist())
