"""The kernel that predicts with many trees by sweeping, as `sweep_plan.py` describes."""

from __future__ import annotations

from collections.abc import Callable
from typing import Annotated, Any, NamedTuple

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic
from numpy.typing import NDArray

from functree.prediction.descend import Payout, descend, pay
from functree.prediction.router import Router
from functree.prediction.sweep_plan import MOVE, TOGETHER, Plan
from functree.runtime.compiled import (
    Floats,
    Grid,
    Matrix,
    array_of,
    as_float32,
    inlined,
    inner,
    kernel,
    signed,
    unsigned,
)
from functree.runtime.simd import FLOAT_LANES, if_at_most, load, store

# The states of this many rows stay in vector registers through a whole tree.
BLOCK = 256
# Counting the cuts below a value, eight values at a time, beats a search up to here.
_FEW_CUTS = 48


class Scratch(NamedTuple):
    """Buffers for a span of whole blocks."""

    columns: Annotated[NDArray[np.uint8], array_of(np.uint8, 2)]  # a line a block
    values: Floats
    states: Annotated[NDArray[np.uint8], array_of(np.uint8, 2)]
    rows: Annotated[NDArray[np.uint32], array_of(np.uint32, 2)]


def scratch_for(plan: Plan, paths: Router, rows: int) -> Scratch:
    # Groups are of small trees, which stay in cache. Large ones are fetched once for many rows.
    nodes = 0 if len(plan.amounts) else len(paths.steps) // len(paths.roots)
    blocks = 1 + min(nodes, rows) // (2 * BLOCK)
    return Scratch(
        np.empty((blocks, plan.columns * BLOCK), np.uint8),
        np.zeros(BLOCK),
        np.empty((TOGETHER, BLOCK), np.uint8),
        np.empty((4, BLOCK + 1), np.uint32),
    )


@kernel
def sweep_leaves(
    matrix: Matrix, plan: Plan, paths: Router, payout: Payout, totals: Grid, scratch: Scratch
) -> None:
    """Add to each row's totals what its leaf in each tree pays, in tree order."""
    span, states = len(scratch.columns) * BLOCK, scratch.states
    for start in range(0, len(matrix), span):
        rows, own = matrix[start : start + span], totals[start : start + span]
        for first in range(0, len(rows), BLOCK):
            _fill_columns(rows[first : first + BLOCK], plan, scratch, first // BLOCK)
        for tree, top in enumerate(plan.tops):
            moves, place = plan.moves[top.moves : top.end], tree % TOGETHER
            for first in range(0, len(rows), BLOCK):
                block = own[first : first + BLOCK]
                _sweep(scratch.columns[first // BLOCK], moves, states[place])
                if not len(plan.amounts):
                    exits, rest = plan.exits[top.exits :], rows[first : first + BLOCK]
                    _finish(
                        rest, top.whole, exits, states[place], paths, payout, block, scratch.rows
                    )
                elif place == TOGETHER - 1:
                    group = plan.tops[tree - place :]
                    if payout.narrow:
                        _add_group(block, as_float32, plan.narrow_amounts, group, states)
                    else:
                        _add_group(block, np.float64, plan.amounts, group, states)


@inner
def _fill_columns(rows: Any, plan: Plan, scratch: Scratch, block: int) -> None:
    values, ranks, columns, table = (
        scratch.values,
        scratch.rows[0],
        scratch.columns[block],
        plan.tables,
    )
    for ranking in plan.rankings:
        feature, count = unsigned(ranking.feature), ranking.cuts
        for row in range(len(rows)):
            values[row] = rows[row, feature]
        if ranking.coded:
            for row in range(BLOCK):
                x = values[row]
                ranks[row] = x if (x >= 0) & (x <= count) else count + 1
        elif count <= _FEW_CUTS:
            _count_cuts(values, plan.cuts[ranking.start : ranking.start + count], ranks)
        else:
            _search_cuts(values, plan.cuts[ranking.start :], count, ranks)
        for _ in range(ranking.columns):
            for row in range(BLOCK):
                columns[row] = table[ranks[row]]
            columns, table = columns[BLOCK:], table[count + 2 :]


@inner
def _count_cuts(values: Floats, cuts: Floats, ranks: Any) -> None:
    for at in range(0, BLOCK, 2 * FLOAT_LANES):
        x, y = load(values, at), load(values, at + FLOAT_LANES)
        # NaN is at most nothing, so it starts one higher and passes every cut.
        p, q = if_at_most(x, x, 0.0, 1.0), if_at_most(y, y, 0.0, 1.0)
        for cut in cuts:
            p, q = if_at_most(x, cut, p, p + 1.0), if_at_most(y, cut, q, q + 1.0)
        store(values, at, p)
        store(values, at + FLOAT_LANES, q)
    for row in range(BLOCK):
        ranks[row] = np.int32(values[row])


@inner
def _search_cuts(values: Floats, cuts: Floats, count: int, ranks: Any) -> None:
    """Four searches go together, so that none waits for its last comparison."""
    widest = unsigned(1)
    while 2 * np.int64(widest) <= count:
        widest += widest
    for row in range(0, BLOCK, 4):
        w, x, y, z = values[row], values[row + 1], values[row + 2], values[row + 3]
        a = b = c = d = unsigned(-1)
        step = widest
        while step:
            a = a + step if w > cuts[a + step] else a
            b = b + step if x > cuts[b + step] else b
            c = c + step if y > cuts[c + step] else c
            d = d + step if z > cuts[d + step] else d
            step >>= unsigned(1)
        ranks[row], ranks[row + 1], ranks[row + 2], ranks[row + 3] = a, b, c, d
    for row in range(BLOCK):
        ranks[row] = ranks[row] + 1 if values[row] == values[row] else count + 1


@inner
def _finish(
    rows: Any,
    whole: int,
    exits: Any,
    states: Any,
    paths: Router,
    payout: Payout,
    totals: Grid,
    spare: Any,
) -> None:
    """From each row's exit to its leaf, and that leaf's pay."""
    block, places, leaves, active, kept = spare[0], spare[1], spare[2], spare[3], unsigned(0)
    for row in range(len(rows)):
        block[row], leaves[row] = row, exits[states[row]]
    for row in range(0 if whole else len(rows)):
        active[kept], places[kept] = row, leaves[row]
        kept += unsigned(paths.steps[leaves[row]].first != leaves[row])
    descend(rows, paths, False, signed(kept), active, places, leaves)
    pay(payout, block[: len(rows)], leaves, totals)


@inlined
def _add_group(totals: Grid, number: Any, amounts: Any, tops: Any, states: Any) -> None:
    """Four trees for one reading and writing of each total."""
    a, b = amounts[tops[0].exits :], amounts[tops[1].exits :]
    c, d = amounts[tops[2].exits :], amounts[tops[3].exits :]
    s, t, u, v, output = states[0], states[1], states[2], states[3], unsigned(tops[0].output)
    for row in range(len(totals)):
        totals[row, output] = (
            number(totals[row, output]) + a[s[row]] + b[t[row]] + c[u[row]] + d[v[row]]
        )


def _define_sweep(typing: Any, columns: Any, moves: Any, states: Any) -> Any:
    """Written in LLVM's own vectors, since numba would store the states after every move."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        source, listed, target = (
            context.make_array(kind)(context, builder, value)
            for kind, value in zip(signature.args, arguments, strict=True)
        )
        byte, word = ir.IntType(8), ir.IntType(32)
        vector = ir.VectorType(byte, BLOCK)
        state = cgutils.alloca_once_value(builder, vector(None))
        with cgutils.for_range(builder, listed.nitems) as loop:
            move = builder.bitcast(builder.gep(listed.data, [loop.index]), byte.as_pointer())

            def everywhere(field: str) -> Any:
                value = builder.load(builder.gep(move, [word(MOVE.fields[field][1])]))  # type: ignore[index]
                one = builder.insert_element(vector(None), value, word(0))
                return builder.shuffle_vector(one, one, ir.VectorType(word, BLOCK)(None))

            number = builder.load(builder.bitcast(move, word.as_pointer()), align=1)
            column = builder.gep(builder.bitcast(source.data, vector.as_pointer()), [number])
            tested = builder.and_(builder.load(column, align=1), everywhere("mask"))
            moving = builder.and_(
                builder.icmp_unsigned(">", tested, everywhere("cut")),
                builder.icmp_unsigned("==", old := builder.load(state), everywhere("old")),
            )
            builder.store(builder.select(moving, everywhere("new"), old), state)
        builder.store(
            builder.load(state), builder.bitcast(target.data, vector.as_pointer()), align=1
        )

    return numba.void(columns, moves, states), emit


_sweep: Callable[[Any, Any, Any], None] = intrinsic(_define_sweep)
