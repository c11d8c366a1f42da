"""The step of growing, as a pure function around the kernel and the buffers that it writes."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from functree import limits
from functree.arrays import flat, packing
from functree.arrays.flat import Floats
from functree.data.dataset import read_only
from functree.errors import FunctreeError
from functree.learn.kernels import records
from functree.learn.kernels.fused_growth import sprout
from functree.learn.kernels.midpoints import midpoints
from functree.learn.kernels.records import NEVER, Growth, Scratch
from functree.learn.kernels.tally import BLOCK_SIZE, FEW_ROWS, PASS_CELLS
from functree.learn.learners import C45, CART
from functree.learn.problem import Problem
from functree.learn.rows import Rows
from functree.runtime.sorting import COUNTS
from functree.runtime.threads import abandonment, thread_map
from functree.tree import Fork, Leaf, Stats, Tree


class _Grown(NamedTuple):
    """The parts of a kernel's buffers that it filled."""

    frames: NDArray[Any]
    nodes: NDArray[Any]
    shares: NDArray[Any]
    operands: NDArray[Any]
    arena: NDArray[Any]


def remaining_steps(problem: Problem, rows: Rows) -> Tree:
    """The whole subtree that grows from these rows."""
    grown = _sprouted(problem, rows, range(len(problem.source.columns)), one_node=False)
    return packing.assemble(_nodes(problem, grown), len(problem.data.schema.classes))


def one_step(problem: Problem, rows: Rows, threads: int) -> Tree | Fork[Rows | Leaf]:
    """A leaf, or the best test with each child's rows."""
    width = len(problem.source.columns)
    if type(problem.learner) is not CART or problem.job["max_features"][0] < width:
        threads = 1  # these choices need every feature in view
    size = -(-width // threads)
    shares = [range(first, min(first + size, width)) for first in range(0, width, size)]
    grown, *rivals = thread_map(
        lambda own: _sprouted(problem, rows, own, one_node=True), shares, threads
    )
    loss = abs(grown.nodes[0]["impurity"] * grown.nodes[0]["weight"])
    for rival in rivals:
        if _gain(rival) > _gain(grown) + records.TIE * loss:
            grown = rival
    head = packing.first_head(_nodes(problem, grown), len(problem.data.schema.classes))
    if isinstance(head, Leaf):
        return head
    test, _, default, stats = head
    empty = Leaf(Stats(0.0, 0.0, stats.answer))
    seeds = [
        Rows(_owned(grown.arena[0], start, size), depth, seed) if size else empty
        for start, size, _, depth, seed, *_ in grown.frames[::-1].tolist()
    ]
    # Rounded, so that noise does not decide which of two equal forks a leaf budget opens.
    return Fork(test, tuple(seeds), default, stats, float(f"{_gain(grown):.9e}"))


def _gain(grown: _Grown) -> float:
    return float(grown.nodes[0]["gain"]) if len(grown.frames) else -np.inf


def _owned(arena: NDArray[Any], start: int, size: int) -> NDArray[Any]:
    entries = arena[start : start + size]
    return read_only(entries if 3 * size > len(arena) else entries.copy())  # a view holds it all


def _sprouted(problem: Problem, rows: Rows, features: range, one_node: bool) -> _Grown:
    jobs, size = problem.job.copy(), len(rows.entries)
    job = jobs[0]
    job["first_feature"], job["end_feature"], job["one_node"], job["frames"] = (
        features.start,
        features.stop,
        one_node,
        1,
    )
    room = 1 if one_node else size
    growth = Growth(
        np.empty(64, records.FRAME),
        np.empty(room + 1, records.NODE),
        np.empty(2 * room + job["classes"], records.PAIR),
        np.empty(256, records.PAIR),
        np.empty((1 if one_node else 2, size), records.ROW),
    )
    growth.frames[0] = (0, size, -1, rows.depth, rows.seed, *[0] * 7)
    scratch, given = scratch_for(problem, size), rows.entries.view()
    given.setflags(
        write=True
    )  # only so that it has the arena's type: a second would double the code
    while (status := sprout(jobs, problem.source, scratch, growth, given)) != records.DONE:
        growth = resumed(status, job, growth)
    frames, nodes, shares, operands, arena = growth
    return _Grown(
        frames[: job["frames"]],
        nodes[: job["nodes"]],
        shares[: job["shares"]],
        operands[: job["operands"]],
        arena,
    )


def resumed(status: int, job: Any, growth: Growth) -> Growth:
    """The buffers to go on with after a kernel has stopped short."""
    if status == records.CRITERION_FAILED:
        raise FunctreeError(
            "the custom criterion raised an error or gave no finite number; "
            "it must allow for classes of weight 0"
        )
    limits.require_at_most(job["nodes"], limits.NODES, "nodes")
    limits.require_at_most(job["shares"], limits.TABLE_CELLS // 4, "class proportions")
    limits.require_at_most(job["operands"], limits.TABLE_CELLS // 4, "categories in tests")
    limits.require_at_most(job["arena"], limits.ROWS, "shares of rows with missing values")
    needs = (
        job["frames"] + job["branches"] + 3,
        job["nodes"] + 1,
        job["shares"] + job["classes"],
        job["operands"] + job["branches"],
        job["arena"],
    )
    return Growth(*map(_enlarged, growth, needs))


def _enlarged(buffer: NDArray[Any], need: int) -> NDArray[Any]:
    size = buffer.shape[-1]
    if need <= size:
        return buffer
    larger = np.empty((*buffer.shape[:-1], max(need, 2 * size)), buffer.dtype)
    larger.view(np.uint8)[..., : size * buffer.itemsize] = buffer.view(np.uint8)
    return larger


def scratch_for(problem: Problem, rows: int) -> Scratch:
    width, classes = len(problem.source.columns), len(problem.data.schema.classes)
    groups = min(problem.most_branches, rows) + 2
    slots = 64 + max(records.RUN_SLOTS, 2 * groups + 64) + 1
    cells = PASS_CELLS + slots * max(classes, 3)
    limits.require_at_most(cells, limits.TABLE_CELLS, "pairs of a category and a class")
    return Scratch(
        table=np.empty(cells),
        losses=np.empty(PASS_CELLS + 2 * slots),
        tops=np.empty(PASS_CELLS // 2 + slots + FEW_ROWS, np.uint32),
        order=np.empty((2, rows + COUNTS), np.uint64),
        plans=np.empty(width, records.PLAN),
        spare_plans=np.empty(width, records.PLAN),
        features=np.empty(width, np.int32),
        constant_at=np.full(width, NEVER, np.int32),
        channel=np.empty(classes, np.uint32),
        members=np.empty(problem.all_categories + width, np.int32),
        branches=np.empty(2 * problem.most_branches + 2),
        side=np.empty(problem.most_branches + 1, np.int32),
        blocks=np.empty(width * BLOCK_SIZE, np.int32),
        abandoned=np.frombuffer(abandonment(), np.uint8),
    )


def _nodes(problem: Problem, grown: _Grown) -> flat.Nodes:
    """The kernel's records as a tree's arrays, with values in place of ranks."""
    nodes = grown.nodes
    kind, feature = nodes["kind"].copy(), nodes["feature"].copy()
    threshold, (cuts,) = np.zeros(len(nodes)), (kind == flat.THRESHOLD).nonzero()
    threshold[cuts] = _thresholds(
        problem, feature[cuts], nodes["below"][cuts], nodes["above"][cuts]
    )
    operand, operand_count = grown.operands["value"].copy(), nodes["operand_count"].copy()
    if problem.cuts and (ranges := kind == flat.RANGES).any():
        operand[ranges.repeat(operand_count)] = np.concatenate(
            [problem.cuts[f] for f in feature[ranges].tolist()]
        )
    impurity, answer = nodes["impurity"].copy(), nodes["answer"].copy()
    if problem.scale != 1:
        with np.errstate(over="ignore"):
            impurity = np.nan_to_num(impurity / problem.scale / problem.scale)
        answer /= problem.scale
    return flat.Nodes(
        kind,
        nodes["arity"].copy(),
        feature,
        nodes["default"].copy(),
        threshold,
        weight := nodes["weight"].copy(),
        impurity,
        answer,
        nodes["share_count"].copy(),
        operand_count,
        weight,
        np.zeros(len(nodes), np.int32),
        grown.shares["index"].copy(),
        grown.shares["value"].copy(),
        operand,
        grown.operands["index"].copy(),
    )


def _thresholds(problem: Problem, features: Any, below: Any, above: Any) -> Floats:
    values, thresholds = problem.data.values, np.empty(len(features))
    lows, highs = (values[rows, features].astype(np.float64) for rows in (below, above))
    midpoints(lows, highs, problem.data.schema.precision == "float32", thresholds)
    if isinstance(problem.learner, C45):  # its thresholds are values that occur in training
        for feature in set(features.tolist()):
            own, seen = features == feature, problem.sorted_values(feature)
            thresholds[own] = seen[seen.searchsorted(thresholds[own], "right") - 1]
    return thresholds
