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
from functree.learn.class_weights import rows_behind
from functree.learn.kernels import records
from functree.learn.kernels.best_first import put_in_preorder, rounded_gain
from functree.learn.kernels.binary_columns import tally_binary
from functree.learn.kernels.categories import score_groups
from functree.learn.kernels.few_values import tally_few_values
from functree.learn.kernels.fused_growth import grow_nodes
from functree.learn.kernels.midpoints import midpoints
from functree.learn.kernels.records import NEVER, Growth, Scratch
from functree.learn.kernels.tally import BLOCK_SIZE, PASS_CELLS, TILE_WORDS
from functree.learn.learners import C45
from functree.learn.problem import Problem
from functree.learn.rows import Rows
from functree.runtime.compiled import link
from functree.runtime.sorting import COUNTS
from functree.runtime.threads import abandonment, thread_map
from functree.tree import Fork, Leaf, Stats, Tree


class Grown(NamedTuple):
    """A kernel's job as it ended, and the parts of its buffers that it filled."""

    job: Any
    frames: NDArray[Any]
    nodes: NDArray[Any]
    shares: NDArray[Any]
    operands: NDArray[Any]
    arena: NDArray[Any]


def remaining_steps(problem: Problem, rows: Rows) -> Tree:
    """The whole subtree that grows from these rows, with at most the learner's `max_leaves`."""
    return packing.assemble(remaining_nodes(problem, rows), len(problem.data.schema.classes))


def remaining_nodes(problem: Problem, rows: Rows, features: range | None = None) -> flat.Nodes:
    """The same as arrays, with tests on every feature or only on `features`."""
    features = range(len(problem.source.columns)) if features is None else features
    return _nodes(problem, _grown(problem, rows, features, one_node=False))


def one_step(problem: Problem, rows: Rows, threads: int) -> Tree | Fork[Rows | Leaf]:
    """A leaf, or the best test with each child's rows."""
    return outcome(problem, searched(problem, rows, range(len(problem.source.columns)), threads))


def searched(problem: Problem, rows: Rows, features: range, threads: int = 1) -> Grown:
    """The one node that these rows make, when its test must be on one of `features`."""
    job = problem.job[0]
    if job["multiway"] or job["max_features"] < len(features):
        threads = 1  # these choices need every feature in view
    size = -(-len(features) // threads)
    shares = [features[first : first + size] for first in range(0, len(features), size)]
    grown, *rivals = thread_map(
        lambda own: _grown(problem, rows, own, one_node=True), shares, threads
    )
    loss = abs(grown.nodes[0]["impurity"] * grown.nodes[0]["weight"])
    for rival in rivals:
        if _gain(rival) > _gain(grown) + records.TIE * loss:
            grown = rival
    return grown


def outcome(problem: Problem, grown: Grown) -> Tree | Fork[Rows | Leaf]:
    """A searched node as the value that `unfold` takes."""
    head = packing.first_head(_nodes(problem, grown), len(problem.data.schema.classes))
    if isinstance(head, Leaf):
        return head
    test, _, default, stats = head
    empty = Leaf(Stats(0.0, 0.0, stats.answer))
    children = grown.frames[::-1][["start", "size", "depth", "seed", "low", "high"]].tolist()
    seeds = [
        Rows(_owned(grown.arena[0], start, size), depth, seed, (low, high)) if size else empty
        for start, size, depth, seed, low, high in children
    ]
    return Fork(test, tuple(seeds), default, stats, rounded_gain(_gain(grown)))


def _gain(grown: Grown) -> float:
    return float(grown.nodes[0]["gain"]) if len(grown.frames) else -np.inf


def _owned(arena: NDArray[Any], start: int, size: int) -> NDArray[Any]:
    entries = arena[start : start + size]
    return read_only(entries if 3 * size > len(arena) else entries.copy())  # a view holds it all


def _grown(problem: Problem, rows: Rows, features: range, one_node: bool) -> Grown:
    jobs, size, (low, high) = problem.job.copy(), len(rows.entries), rows.bounds
    job, budget = jobs[0], 0 if one_node else problem.learner.max_leaves or 0
    job["first_feature"], job["end_feature"] = features.start, features.stop
    job["one_node"], job["max_leaves"], job["usual_criterion"] = one_node, budget, job["criterion"]
    job["frames"], job["parked"], job["free"] = 1, 1, size
    room = 1 if one_node else min(size, 2 * budget or size)
    root = {"size": size, "half": -1, "depth": rows.depth, "seed": rows.seed}
    growth = Growth(
        records.filled(records.FRAME, 64 + 2 * room * (budget > 0), **root, low=low, high=high),
        np.empty(room + 1, records.NODE),
        np.empty(2 * room + job["classes"], records.PAIR),
        np.empty(256, records.PAIR),
        np.empty(room if budget else 1, records.PAIR),
        np.empty((1 if one_node else 2, size), records.ROW),
    )
    if job["any_few"] and (rows.weights == 1).all():
        job["counts_rows"] = True
        link(tally_few_values)
    if job["any_binary"]:
        link(tally_binary)
    if job["any_groups"]:
        link(score_groups)
    scratch, given = scratch_for(problem, size), rows.entries.view()
    given.setflags(write=True)  # only to have the arena's type: a second would double the code
    while (status := grow_nodes(jobs, problem.source, scratch, growth, given)) != records.DONE:
        growth = resumed(status, job, growth)
    nodes, shares = growth.nodes[: job["nodes"]], growth.shares[: job["shares"]]
    operands = growth.operands[: job["operands"]]
    if budget:
        nodes, shares, operands = map(np.empty_like, (nodes, shares, operands))
        work = np.empty((2, len(nodes)), np.int32)
        operands = operands[: put_in_preorder(growth, nodes, shares, operands, *work)]
    return Grown(job, growth.frames[: job["frames"]], nodes, shares, operands, growth.arena)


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
        max(job["frames"], job["parked"]) + job["branches"] + 3,
        job["nodes"] + 1,
        job["shares"] + job["classes"],
        job["operands"] + job["branches"],
        job["forks"] + 1,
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
    cells = PASS_CELLS + slots * max(classes, records.MOMENTS)
    limits.require_at_most(cells, limits.TABLE_CELLS, "pairs of a category and a class")
    table = np.empty(cells + 8)  # to start on a cache line, which no slot then straddles
    return Scratch(
        table=table[-table.__array_interface__["data"][0] // 8 % 8 :],
        sides=np.empty(PASS_CELLS + 2 * slots),
        tops=np.empty(PASS_CELLS // 2 + slots, np.uint32),
        opened=np.empty(PASS_CELLS // 2 + slots, np.uint8),
        order=np.empty((2, rows + COUNTS), np.uint64),
        plans=np.empty(width, records.PLAN),
        spare_plans=np.empty(width, records.PLAN),
        features=np.empty(width, np.int32),
        constant_at=np.full(width, NEVER, np.int32),
        channel=np.empty(classes, np.uint32),
        members=np.empty(problem.all_categories + width, np.int32),
        branches=np.empty(2 * problem.most_branches + 2),
        child_of=np.empty(problem.most_branches + 1, np.int32),
        places=np.empty(problem.most_branches + 1, np.int32),
        blocks=np.empty(width * BLOCK_SIZE, np.int32),
        seen=np.zeros(len(problem.data) * int(problem.job["by_ratio"][0]) + 1, np.uint8),
        floats=np.empty(PASS_CELLS),
        words=np.empty(TILE_WORDS + classes, np.uint32),
        abandoned=np.frombuffer(abandonment(), np.uint8),
    )


def _nodes(problem: Problem, grown: Grown) -> flat.Nodes:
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
    monotone, classes = grown.job["monotone"], grown.job["classes"]
    if monotone and not classes:
        answer = nodes["held"].copy()
    if problem.scale != 1:
        with np.errstate(over="ignore"):
            impurity = np.nan_to_num(impurity / problem.scale / problem.scale)
        answer /= problem.scale
    found = flat.Nodes(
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
    found = with_rows(problem, found)
    return voting(found, nodes["held"]) if monotone and classes else found


def with_rows(problem: Problem, nodes: flat.Nodes) -> flat.Nodes:
    """The nodes with the rows behind their weights, which class weights set apart."""
    if problem.learner.class_weight is None:
        return nodes._replace(rows=nodes.weight)
    return nodes._replace(rows=rows_behind(nodes, 1 / problem.source.unscale))


def voting(nodes: flat.Nodes, second: Floats) -> flat.Nodes:
    """The nodes with these shares for the second of two classes."""
    both = np.column_stack([1 - second, second])  # so that the first's are in order too
    owner, label = both.nonzero()
    return nodes._replace(
        answer=(second > 0.5).astype(np.float64),
        share_count=np.bincount(owner).astype(np.int32),
        share_class=label.astype(np.int32),
        share=both[owner, label],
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
