"""Growing a tree: an unfold over immutable rows.

    step : Rows -> Tree | Fork(test, each child's Rows)

Every learner, and every tree of a forest, grows by this one recursion. What differs is the
`Problem`, which says how a test is chosen and when to stop.

`unfold` over `one_step` is the definition. `remaining_steps` is the same recursion fused into one
kernel, which the tests hold to the same trees, and it does nearly all the work.
"""

from __future__ import annotations

from contextlib import nullcontext

from functree.learn.problem import Problem
from functree.learn.rows import Rows
from functree.learn.steps import one_step, remaining_steps
from functree.runtime.threads import thread_pool
from functree.tree import Fork, Leaf, Tree, unfold

# Coming back to Python costs as much as searching a few thousand cells. So from a node with
# fewer than this, the kernel takes the remaining steps itself, and returns their subtree.
SMALL_NODE_CELLS = 2**19
# One budget of leaves cannot be shared out, so the kernel spends it alone, on one thread, unless
# there are this many cells for each leaf: then threads gain more than single steps lose.
_CELLS_A_LEAF = 2**15
# Steps this long go to a pool even on one thread, which leaves the caller free to hear Ctrl-C.
_LONG_STEP_CELLS = 2**22


def unfolded(problem: Problem, threads: int = 1) -> Tree:
    """The unpruned tree that grows from the problem's rows."""
    root, max_leaves = problem.rows, problem.learner.max_leaves
    width = int(problem.job["max_features"][0])
    cells = len(root.entries) * width
    threads_pay = threads > 1 and cells >= _CELLS_A_LEAF * (max_leaves or 0)

    def is_small(rows: Rows) -> bool:
        return len(rows.entries) * width < SMALL_NODE_CELLS

    def is_fused(rows: Rows) -> bool:
        if max_leaves is None:
            return is_small(rows)
        return rows is root and (is_small(rows) or not threads_pay)

    def step(rows: Rows | Leaf) -> Tree | Fork[Rows | Leaf]:
        if isinstance(rows, Leaf):  # a branch that no row took, which answers as its parent
            return rows
        if is_fused(rows):
            return remaining_steps(problem, rows)
        # Near the root there are too few nodes to go round, so threads share out the features.
        sharing = (
            1 if is_small(rows) else round(threads * len(rows.entries) / len(root.entries) - 0.25)
        )
        return one_step(problem, rows, max(sharing, 1))

    pooled = cells >= (SMALL_NODE_CELLS if threads > 1 else _LONG_STEP_CELLS)
    with thread_pool(threads) if pooled else nullcontext() as pool:
        seed: Rows | Leaf = root
        return unfold(step, seed, priority=lambda fork: fork.gain, max_leaves=max_leaves, pool=pool)
