"""The memory that the growing kernels are handed, since they allocate none."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from functree import limits
from functree.errors import FunctreeError
from functree.learn.kernels import records
from functree.learn.kernels.records import NEVER, Growth, Scratch
from functree.learn.kernels.tally import BLOCK_SIZE, PASS_CELLS, TILE_WORDS
from functree.learn.problem import Problem
from functree.runtime.sorting import COUNTS
from functree.runtime.threads import abandonment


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
