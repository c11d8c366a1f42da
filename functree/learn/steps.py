"""The step of growing, as a pure function around the kernel and the buffers that it writes."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from functree.arrays import flat, packing
from functree.data.dataset import read_only
from functree.learn.buffers import resumed, scratch_for
from functree.learn.grown import Grown, nodes_of
from functree.learn.kernels import records
from functree.learn.kernels.best_first import put_in_preorder, rounded_gain
from functree.learn.kernels.binary_columns import tally_binary
from functree.learn.kernels.categories import score_groups
from functree.learn.kernels.few_values import tally_few_values
from functree.learn.kernels.fused_growth import grow_nodes
from functree.learn.kernels.records import Growth
from functree.learn.problem import Problem
from functree.learn.rows import Rows
from functree.runtime.compiled import link
from functree.runtime.threads import thread_map
from functree.tree import Fork, Leaf, Stats, Tree


def remaining_steps(problem: Problem, rows: Rows) -> Tree:
    """The whole subtree that grows from these rows, with at most the learner's `max_leaves`."""
    return packing.assemble(remaining_nodes(problem, rows), len(problem.data.schema.classes))


def remaining_nodes(problem: Problem, rows: Rows, features: range | None = None) -> flat.Nodes:
    """The same as arrays, with tests on every feature or only on `features`."""
    features = range(len(problem.source.columns)) if features is None else features
    return nodes_of(problem, _grown(problem, rows, features, one_node=False))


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
    head = packing.first_head(nodes_of(problem, grown), len(problem.data.schema.classes))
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
