"""An ensemble laid out for sweeping: every test of a tree's top, on a block of rows at once.

Each feature is ranked among the model's cuts, and tables turn a rank into one or more byte
*columns*. A row's state in a tree is one byte: the first of the top's exits that it may still
reach. A *move* takes the rows in one state whose byte passes a test to a later state.
"""

from __future__ import annotations

from typing import Annotated, Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from functree.arrays import flat
from functree.model import Model
from functree.prediction.bounds import upper_bounds
from functree.prediction.lowering import Lowered, lowered
from functree.prediction.router import Router
from functree.runtime.compiled import Floats, Ints, array_of

EXITS = 256
TOGETHER = 4
_CUTS_IN_A_COLUMN = 255
_LARGEST_TABLES = 2**24

# A value's rank is the number of cuts below it, or its code. NaN has the last rank.
RANKING = np.dtype(
    [("feature", "i4"), ("start", "i4"), ("cuts", "i4"), ("coded", "i4"), ("columns", "i4")]
)
# The test is `column & mask > cut`.
MOVE = np.dtype([("column", "u4"), ("mask", "u1"), ("cut", "u1"), ("old", "u1"), ("new", "u1")])
TOP = np.dtype([("moves", "i4"), ("end", "i4"), ("exits", "i4"), ("whole", "i4"), ("output", "i4")])

Singles: TypeAlias = Annotated[NDArray[np.float32], array_of(np.float32)]


class Plan(NamedTuple):
    """Where every exit is a leaf and each tree speaks for one output, there are `amounts`.

    `tops` is then in groups of `TOGETHER` that share an output, filled up with trees of nothing.
    """

    rankings: Annotated[NDArray[Any], array_of(RANKING)]
    cuts: Floats  # each feature's, padded with infinities for a binary search
    tables: Annotated[NDArray[np.uint8], array_of(np.uint8)]  # each column's byte for each rank
    moves: Annotated[NDArray[Any], array_of(MOVE)]
    tops: Annotated[NDArray[Any], array_of(TOP)]
    exits: Ints  # the step of the router at which each lies
    amounts: Floats  # for each exit, and then -0.0
    narrow_amounts: Singles  # the same, in place of those, if they add in float32
    columns: int


def sweep_plan(model: Model, paths: Router) -> Plan | None:
    """The plan, unless descending each tree would be quicker."""
    nodes, roots = flat.concatenate(model.nodes), lowered(model).roots
    swept, is_exit = _tops(nodes, roots)
    # One move for each child but the first, from the state of the child before it.
    below, owner = flat.children(nodes), flat.owners(nodes.arity)
    child = np.arange(len(owner)) - flat.offsets(nodes.arity)[owner]
    (entry,) = ((child > 0) & swept[owner]).nonzero()
    split, exits_before = owner[entry], flat.offsets(is_exit)
    tree = roots.searchsorted(split, "right") - 1
    moves = np.empty(len(entry), MOVE)
    moves["old"], moves["new"] = (
        exits_before[below[entry - back]] - exits_before[roots[tree]] for back in (1, 0)
    )
    if not len(moves) or (found := _columns(model, nodes, split, child[entry], moves)) is None:
        return None
    rankings, cuts, tables = found
    tops = np.zeros(len(model.trees), TOP)
    starts = tree.searchsorted(np.arange(len(roots)))
    tops["moves"], tops["end"], tops["exits"] = starts[:-1], starts[1:], exits_before[roots[:-1]]
    tops["whole"] = np.diff(flat.offsets(is_exit & (nodes.arity > 0))[roots]) == 0
    columns = int(rankings["columns"].sum())
    if not _is_quicker(len(rankings), columns, np.diff(starts)):
        return None
    steps = np.empty_like(paths.preorder)
    steps[paths.preorder] = np.arange(len(steps))
    tops, amounts = _grouped(lowered(model), tops, is_exit)
    narrow = amounts.astype(np.float32) if lowered(model).dtype == np.float32 else np.empty(0, "f4")
    return Plan(rankings, cuts, tables, moves, tops, steps[is_exit], amounts, narrow, columns)


def _is_quicker(features: int, columns: int, moves: NDArray[Any]) -> bool:
    """By a rough count of the cycles that a row takes each way."""
    return bool(10 * features + columns + moves.sum() / 32 < 3 * np.log2(moves + 1).sum())


def _tops(nodes: flat.Nodes, roots: NDArray[np.int64]) -> tuple[Any, Any]:
    """The splits that are swept, which are those with the most under them, and the exits below."""
    swept, added = nodes.arity > 0, (nodes.arity - 1).clip(0)
    if len(large := np.flatnonzero(np.add.reduceat(added, roots[:-1]) >= EXITS)):
        sizes = flat.ends(nodes) - np.arange(len(swept))
        for root, end in zip(roots[large].tolist(), roots[large + 1].tolist(), strict=True):
            order = root + np.argsort(-sizes[root:end], kind="stable")
            swept[order[added[order].cumsum() >= EXITS]] = False
    reached = np.zeros(len(swept), np.bool_)
    reached[roots[:-1]] = reached[flat.children(nodes)[swept.repeat(nodes.arity)]] = True
    return swept, reached & ~swept


def _grouped(meaning: Lowered, tops: NDArray[Any], is_exit: Any) -> tuple[Any, Floats]:
    """The tops in their groups and the exits' amounts, if there can be groups."""
    counts, outputs, amounts = meaning.payments
    tree = flat.owners(np.diff(meaning.starts[meaning.roots]))
    tops["output"][tree] = outputs
    if not tops["whole"].all() or (tops["output"][tree] != outputs).any():
        return tops, np.empty(0)
    by_node = np.zeros(len(counts))
    by_node[counts > 0] = amounts
    spare = -np.bincount(tops["output"]) % TOGETHER
    idle = np.zeros(spare.sum(), TOP)
    idle["output"], idle["exits"] = flat.owners(spare.astype(np.int32)), np.count_nonzero(is_exit)
    tops = np.concatenate([tops, idle])
    return tops[np.argsort(tops["output"], kind="stable")], np.append(by_node[is_exit], -0.0)


def _columns(
    model: Model, nodes: flat.Nodes, split: NDArray[Any], child: NDArray[Any], moves: NDArray[Any]
) -> tuple[Any, Floats, Any] | None:
    """The rankings, cuts and tables that decide these moves, whose tests this fills in."""
    rankings, all_cuts, tables = [], [], []
    starts, precision = flat.offsets(nodes.operand_count), model.schema.precision
    order = np.argsort(nodes.feature[split], kind="stable")
    features, firsts = np.unique(nodes.feature[split[order]], return_index=True)
    columns = cells = placed = 0
    for index, own in zip(features.tolist(), np.split(order, firsts[1:]), strict=True):
        feature, is_plain = model.schema.features[index], nodes.kind[split[own]] == flat.THRESHOLD
        plain, others = own[is_plain], own[~is_plain]
        operands = [slice(starts[node], starts[node + 1]) for node in split[others].tolist()]
        coded, thresholds = feature.kind == "category", nodes.threshold[split[plain]]
        listed = [] if coded else [nodes.operand[at] for at in operands]
        cuts = np.unique(np.concatenate([thresholds, *listed]))
        ranks = feature.code_count if coded else len(cuts) + 1
        if (cells := cells + ranks * (len(others) + len(cuts) // 100 + 2)) > _LARGEST_TABLES:
            return None
        cut_bytes, column, moves["cut"][plain] = _cut_columns(
            cuts.searchsorted(thresholds), nodes.default[split[plain]], ranks
        )
        moves["column"][plain], moves["mask"][plain] = columns + column, 255
        passing = np.empty((len(others), ranks + 1), np.bool_)
        for line, move, at in zip(passing, others.tolist(), operands, strict=True):
            line[:] = _children_by_rank(nodes, split[move], at, cuts, ranks) >= child[move]
        bit = np.arange(len(others))  # eight such tests share a column
        moves["column"][others] = columns + len(cut_bytes) + bit // 8
        moves["mask"][others], moves["cut"][others] = 128 >> bit % 8, 0
        own_bytes = np.concatenate([cut_bytes, np.packbits(passing, axis=0)])
        padding = np.full(2 ** len(cuts).bit_length() - len(cuts), np.inf)
        rankings.append((index, placed, ranks - 1, coded, len(own_bytes)))
        all_cuts += [upper_bounds(cuts, precision), padding]
        tables.append(own_bytes.ravel())
        columns, placed = columns + len(own_bytes), placed + len(cuts) + len(padding)
    return np.array(rankings, RANKING), np.concatenate(all_cuts), np.concatenate(tables)


def _cut_columns(places: NDArray[Any], defaults: NDArray[Any], ranks: int) -> tuple[Any, Any, Any]:
    """A column for each run of cuts and way that NaN goes; and each test's column and cut."""
    run, cut = np.divmod(places, _CUTS_IN_A_COLUMN)
    kinds, column = np.unique(2 * run + defaults, return_inverse=True)
    table = np.arange(ranks + 1) - kinds[:, None] // 2 * _CUTS_IN_A_COLUMN
    table[:, -1] = 255 * (kinds % 2)
    return table.clip(0, 255).astype(np.uint8), column, cut


def _children_by_rank(
    nodes: flat.Nodes, node: int, operands: slice, cuts: Floats, ranks: int
) -> Any:
    children = np.full(ranks + 1, nodes.default[node])
    if nodes.kind[node] == flat.CATEGORIES:
        children[nodes.operand[operands].astype(np.intp)] = nodes.operand_branch[operands]
    else:  # a test for a missing value has no cuts
        children[:-1] = cuts.searchsorted(nodes.operand[operands]).searchsorted(np.arange(ranks))
    return children
