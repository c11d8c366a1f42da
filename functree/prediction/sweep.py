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

from functree.prediction.descend import Grid, Payout, descend, pay
from functree.prediction.router import Router
from functree.prediction.sweep_plan import MOVE, Plan
from functree.runtime.compiled import Floats, Matrix, array_of, as_float32, inner, kernel, unsigned
from functree.runtime.simd import FLOAT_LANES, if_at_most, load, store

# The states of this many rows stay in vector registers through a whole tree.
BLOCK = 256
# Counting the cuts below a value, eight values at a time, beats a search up to here.
_FEW_CUTS = 48


class Scratch(NamedTuple):
    """Buffers for a span of whole blocks."""

    columns: Annotated[NDArray[np.uint8], array_of(np.uint8, 2)]  # a line a block
    lines: Grid  # the totals, a line an output
    values: Floats
    states: Annotated[NDArray[np.uint8], array_of(np.uint8)]
    rows: Annotated[NDArray[np.uint32], array_of(np.uint32, 2)]


def scratch_for(plan: Plan, blocks: int, outputs: int) -> Scratch:
    return Scratch(
        np.empty((blocks, plan.columns * BLOCK), np.uint8),
        np.zeros((outputs, blocks * BLOCK)),
        np.zeros(BLOCK),
        np.empty(BLOCK, np.uint8),
        np.empty((4, BLOCK + 1), np.uint32),
    )


@kernel
def sweep_leaves(
    matrix: Matrix, plan: Plan, paths: Router, payout: Payout, totals: Grid, scratch: Scratch
) -> None:
    """Add to each row's totals what its leaf in each tree pays, in tree order."""
    span, lines = scratch.lines.shape[1], scratch.lines
    for start in range(0, len(matrix), span):
        rows, own = matrix[start : start + span], totals[start : start + span]
        for first in range(0, len(rows), BLOCK):
            _fill_columns(rows[first : first + BLOCK], plan, scratch, first // BLOCK)
        for row in range(len(own) if len(plan.amounts) else 0):
            for output in range(len(lines)):
                lines[output, row] = own[row, output]
        for top in plan.tops:
            for first in range(0, len(rows), BLOCK):
                _sweep(
                    scratch.columns[first // BLOCK], plan.moves[top.moves : top.end], scratch.states
                )
                _finish(rows[first : first + BLOCK], plan, top, paths, payout, own, first, scratch)
        for row in range(len(own) if len(plan.amounts) else 0):
            for output in range(len(lines)):
                own[row, output] = lines[output, row]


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
    plan: Plan,
    top: Any,
    paths: Router,
    payout: Payout,
    totals: Grid,
    first: int,
    scratch: Scratch,
) -> None:
    """From each row's exit to its leaf, and that leaf's pay."""
    states, line = scratch.states, scratch.lines[top.output][first:]
    if top.whole and len(plan.amounts):
        _add(line, plan.exit_amounts[top.exits :], states, BLOCK, payout.narrow)
        return
    exits, count = plan.exits[top.exits :], len(rows)
    block, places, leaves, active = (
        scratch.rows[0],
        scratch.rows[1],
        scratch.rows[2],
        scratch.rows[3],
    )
    for row in range(count):
        block[row], leaves[row] = row, exits[states[row]]
    if not top.whole:
        kept = unsigned(0)
        for row in range(count):
            active[kept], places[kept] = row, leaves[row]
            kept += unsigned(paths.steps[leaves[row]].first != leaves[row])
        descend(rows, paths, False, np.int64(kept), active, places, leaves)
    if len(plan.amounts):
        _add(line, plan.amounts, leaves, count, payout.narrow)
    else:
        pay(payout, block[:count], leaves, totals[first:])


@inner
def _add(line: Floats, amounts: Floats, places: Any, count: int, narrow: bool) -> None:
    for row in range(count):
        line[row] += amounts[places[row]]
    for row in range(BLOCK if narrow else 0):
        line[row] = as_float32(line[row])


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
