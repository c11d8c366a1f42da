"""C4.5's two ways to simplify a tree: collapsing, and pruning by estimated error."""

from __future__ import annotations

from statistics import NormalDist

import numpy as np

from functree.arrays import flat
from functree.errors import FunctreeError
from functree.learn.buffers import resumed, scratch_for
from functree.learn.grown import with_rows
from functree.learn.kernels import records
from functree.learn.kernels.error_pruning import prune_by_error
from functree.learn.problem import Problem
from functree.learn.pruning.subtrees import cut, leaf_totals
from functree.prediction.router import router


def collapsed(nodes: flat.Nodes) -> flat.Nodes:
    """A leaf in place of each subtree that makes as many training errors as one."""
    right = np.maximum.reduceat(nodes.share, flat.offsets(nodes.share_count)[:-1])
    errors = nodes.weight * (1 - right)
    return cut(nodes, leaf_totals(nodes, errors) >= errors - 1e-3)


def error_pruned(problem: Problem, nodes: flat.Nodes, confidence: float) -> flat.Nodes:
    """The tree after error-based pruning with subtree raising, its stats worked out afresh."""
    if not problem.data.schema.classes:
        raise FunctreeError("error-based pruning is for classification: use 'cost-complexity'")
    paths, size = router([nodes], problem.data.schema.precision), len(problem.rows.entries)
    arities = nodes.arity[paths.preorder]
    values = problem.data.values[problem.rows.indices].astype(np.float64, order="C", copy=False)
    growth = records.Growth(
        np.zeros(64, records.FRAME),
        np.zeros(len(arities) + 1, records.NODE),
        np.empty(len(nodes.share) + len(problem.data.schema.classes), records.PAIR),
        np.empty(0, records.PAIR),
        np.empty(0, records.PAIR),
        np.empty((1, 4 * size), records.ROW),
    )
    growth.arena[0, :size] = problem.rows.averaging_one().entries
    growth.arena["index"][0, :size] = np.arange(size)
    jobs, scratch = problem.job.copy(), scratch_for(problem, size)
    z = NormalDist().inv_cdf(1 - confidence)
    for stage in (records.PRUNE, records.WRITE):
        jobs["frames"], root = 1, growth.frames[0]
        root["start"], root["size"], root["free"] = 0, size, size
        root["place"], root["stage"] = 0, stage
        while status := prune_by_error(
            jobs, problem.source, scratch, growth, paths, arities, values, float(confidence), z
        ):
            growth = resumed(status, jobs[0], growth)
        growth.arena["weight"][0, :size] = problem.rows.weights

    written, shares = growth.nodes[: jobs["nodes"][0]], growth.shares[: jobs["shares"][0]]
    # Raising only removes nodes, so those that are left keep their order.
    keep, split = np.zeros((2, len(arities)), np.bool_)
    keep[written["feature"]], split[written["feature"]] = True, written["arity"] > 0
    tests = flat.select(nodes, keep, split)
    if jobs["monotone"][0]:  # nothing was raised, and the answers must stay within their bounds
        return tests
    if jobs["shares_missing"][0]:
        tests = tests._replace(default=np.where(tests.arity, written["default"], 0))
    stats = {name: written[name].copy() for name in ("weight", "impurity", "answer", "share_count")}
    votes = {"share_class": shares["index"].copy(), "share": shares["value"].copy()}
    return with_rows(problem, tests._replace(**stats, **votes))
