"""Adding up the leaves exactly, though an ensemble adds in float32 and in any order.

Totals have the shape `[N]` where there is one output, and `[N, outputs]` otherwise.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from functree import limits
from functree.arrays import flat
from functree.arrays.flat import Floats
from functree.exporters.onnx.builder import Graph, Weights
from functree.prediction.lowering import Lowered

FLOAT32_BITS = 24
# The name of the constant into which an ensemble's weights point, where they are not amounts.
TABLE = "amounts"
# Where every leaf has a line of amounts: how many of one row wait in memory to be added, and from
# how few trees.
CELLS_AT_ONCE, FEWEST = 512, 8


class Trees(NamedTuple):
    """A graph, the input matrix in it, and the branches and the meaning of the model's trees."""

    graph: Graph
    matrix: str
    branches: dict[str, Any]
    meaning: Lowered
    first_leaves: NDArray[np.intp]  # those of the first tree


def leaf_weights(meaning: Lowered) -> Weights:
    """The payments, and a zero for a tree's last leaf if it has none: it shows where that ends."""
    counts, outputs, amounts = meaning.payments
    # All that a base of 0.0 does is to make -0.0 into 0.0, so it need not be added after this.
    amounts = amounts + np.copysign(0.0, meaning.base[0])
    last = meaning.roots[1:] - 1
    idle = last[counts[last] == 0]
    at = meaning.starts[idle]
    places = np.insert(flat.owners(counts), at, idle)
    trees = np.searchsorted(meaning.roots, places, "right") - 1
    entries = np.insert(outputs, at, 0), np.insert(amounts, at, 0.0)
    return Weights(trees, places - meaning.roots[trees], *entries)


def adds_in_any_order(meaning: Lowered) -> bool:
    """Whether every sum of the base and of one amount from some of the trees is a float32."""
    numbers = np.append(meaning.payments.amounts, [x for x in meaning.base if x])
    if np.signbit(numbers[numbers == 0]).any():
        return False
    fractions, exponents = np.frexp(numbers[numbers != 0])
    bits = np.ldexp(fractions, 53).astype(np.int64)
    unit = float(np.ldexp(bits & -bits, exponents - 53).min(initial=2.0**100))
    if unit < 2.0**-100 or abs(numbers).max(initial=0) > unit * 2**FLOAT32_BITS:
        return False
    reach = np.array(meaning.reach)
    return bool(abs(np.append(reach, reach - meaning.base)).max() <= unit * 2**FLOAT32_BITS)


def totals(trees: Trees) -> str:
    """Each row's totals, in the type of the model's."""
    meaning = trees.meaning
    leaves, outputs = leaf_weights(meaning), len(meaning.base)
    if adds_in_any_order(meaning):
        return _in_any_order(trees, leaves, 1)
    if meaning.arithmetic == "whole":
        return _in_any_order(trees, *_in_limbs(leaves, outputs))
    speaks_for = np.zeros(len(meaning.roots) - 1, np.int64)
    np.maximum.at(speaks_for, leaves.treeids, leaves.ids)
    if ((leaves.ids == speaks_for[leaves.treeids]) | (leaves.weights == 0)).all():
        return _numbers_in_order(trees, leaves, speaks_for)
    return _lines_in_order(trees, leaves)


def _in_limbs(leaves: Weights, outputs: int) -> tuple[Weights, int]:
    """Whole amounts cut into runs of bits so short that each run's total is a float32."""
    bits = FLOAT32_BITS - int(leaves.treeids[-1]).bit_length()
    sizes = abs(leaves.weights).astype(np.int64)
    count = max(-(-int(sizes.max()).bit_length() // bits), 1)
    limbs = sizes[:, None] & (2**bits - 1) << bits * np.arange(count)
    kept = limbs > 0
    kept[:, 0] |= sizes == 0
    entry, limb = kept.nonzero()
    trees, nodes, ids, amounts = (column[entry] for column in leaves)
    return Weights(trees, nodes, limb * outputs + ids, np.copysign(limbs[kept], amounts)), count


def _in_any_order(trees: Trees, leaves: Weights, limbs: int) -> str:
    graph, matrix, branches, meaning, _ = trees
    outputs = len(meaning.base)
    total: str = graph.regressor(matrix, branches, leaves, limbs * outputs)
    if meaning.dtype != np.float32:
        total = graph.cast(total, meaning.dtype)
    if limbs > 1:
        total = graph.apply("Sum", *graph.apply("Split", total, axis=1, outputs=limbs))
    if any(meaning.base):
        total = graph.apply("Add", total, graph.constant(meaning.base, meaning.dtype))
    return total if outputs > 1 else graph.reshape(total)


def _numbers_in_order(trees: Trees, leaves: Weights, speaks_for: NDArray[np.int64]) -> str:
    """Where each tree adds to one output, the ensemble has a target for each round and output."""
    graph, meaning = trees.graph, trees.meaning
    outputs, first = len(meaning.base), int(any(meaning.base))
    order = np.argsort(speaks_for, kind="stable")
    rounds = np.empty_like(order)
    rounds[order] = (
        first + np.arange(len(order)) - speaks_for[order].searchsorted(speaks_for[order])
    )
    count, targets = int(rounds.max()) + 1, (rounds * outputs + speaks_for)[leaves.treeids]
    table, entries = _tabulated(np.append(meaning.base, leaves.weights)[:, None])
    pointers = leaves._replace(ids=targets, weights=entries[outputs:])
    found = _pointers(trees, pointers, count * outputs, entries[: first * outputs])
    # Gather would do, but costs more for each element.
    constant = graph.constant(table[:, 0], meaning.dtype, TABLE)
    terms: str = graph.apply("GatherElements", constant, graph.reshape(found))
    if count * outputs == 1:
        return terms
    return _last_sum(graph, graph.reshape(terms, count, *[outputs] * (outputs > 1)))


def _lines_in_order(trees: Trees, leaves: Weights) -> str:
    """Where leaves add to several outputs, the ensemble has a target for each tree."""
    graph, meaning = trees.graph, trees.meaning
    outputs, first = len(meaning.base), int(any(meaning.base))
    table, entries, pointers = leaf_lines(leaves, meaning)
    count = first + len(meaning.roots) - 1
    found = _pointers(trees, pointers._replace(ids=pointers.ids + first), count, entries[:first])
    constant = graph.constant(table, meaning.dtype, TABLE)
    step = max(CELLS_AT_ONCE // outputs, FEWEST)
    total = ""
    for start in range(0, count, step):
        block = graph.columns_of(found, start, start + step) if count > step else found
        terms = graph.apply("Gather", constant, block)
        if total:
            terms = graph.apply("Concat", graph.reshape(total, 1, outputs), terms, axis=1)
        total = _last_sum(graph, terms)
    return total


def leaf_lines(leaves: Weights, meaning: Lowered) -> tuple[Floats, Floats, Weights]:
    """A table of lines of amounts, the base's place in it, and weights that point into it."""
    outputs = len(meaning.base)
    places = meaning.roots[leaves.treeids] + leaves.nodeids
    _, firsts, leaf = np.unique(places, return_index=True, return_inverse=True)
    limits.require_at_most(len(firsts) * outputs, limits.TABLE_CELLS, "leaves times classes")
    lines = np.zeros((1 + len(firsts), outputs))
    lines[0], lines[1 + leaf, leaves.ids] = meaning.base, leaves.weights
    table, entries = _tabulated(lines)
    trees = leaves.treeids[firsts]
    return table, entries[:1], Weights(trees, leaves.nodeids[firsts], trees, entries[1:])


def _tabulated(lines: Floats) -> tuple[Floats, Floats]:
    """The distinct lines, and each line's place among them.

    Zeros come first, since a target that no leaf adds to points there.
    """
    width = lines.shape[1]
    bits = np.vstack([np.zeros(width), lines]).view(f"V{8 * width}" if width > 1 else np.uint64)
    distinct, places = np.unique(bits.ravel(), return_inverse=True)
    limits.require_at_most(len(distinct), 2**FLOAT32_BITS, "distinct leaves in ONNX")
    return distinct.view(np.float64).reshape(-1, width), places[1:].astype(float)


def _pointers(trees: Trees, leaves: Weights, targets: int, base: Floats) -> Any:
    """The ensemble's targets as indices. The first ones, which belong to no tree, hold `base`."""
    # onnxruntime drops a `base_values` that no leaf adds to, so the first tree's leaves carry it.
    carriers = trees.first_leaves
    nodes, ids = np.repeat(carriers, len(base)), np.tile(np.arange(len(base)), len(carriers))
    leaves = Weights(*map(np.append, (0 * ids, nodes, ids, base[ids]), leaves))
    order = np.lexsort((leaves.nodeids, leaves.treeids))
    leaves = Weights(*(column[order] for column in leaves))
    found = trees.graph.regressor(trees.matrix, trees.branches, leaves, targets)
    return trees.graph.cast(found, np.int32)


def _last_sum(graph: Graph, terms: str) -> str:
    """The sum along the second axis. Unlike ReduceSum, CumSum adds in order."""
    sums = graph.apply("CumSum", terms, graph.constant(1))
    return str(graph.apply("Gather", sums, graph.constant(-1), axis=1))
