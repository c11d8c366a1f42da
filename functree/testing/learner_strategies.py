"""A strategy for learners and their options."""

from __future__ import annotations

from typing import Any

from hypothesis import strategies as st

from functree.learn.forest import Forest
from functree.learn.learners import C45, CART, ID3, CostComplexity, TreeLearner
from functree.schema import Task


def learners(
    task: Task = "classification",
    *,
    limits: bool = True,
    pruning: bool = True,
    forests: bool = False,
) -> st.SearchStrategy[TreeLearner | Forest]:
    """Learners for a task, which shrink towards `CART()`. Only CART does regression.

    `limits` lets them stop early, `pruning` lets them prune, and `forests` adds small forests.
    """
    optional: dict[str, st.SearchStrategy[Any]] = {}
    if limits:
        optional |= {
            "max_depth": st.integers(0, 5),
            "max_leaves": st.integers(1, 12),
            "min_samples_split": st.integers(2, 8),
            "min_samples_leaf": st.integers(1, 4),
            "min_gain": st.sampled_from([0.01, 0.1]),
        }
    if pruning:
        named = ["cost-complexity", *["error-based"] * (task == "classification")]
        optional["prune"] = st.sampled_from(
            [None, CostComplexity(0.01), CostComplexity(0.1), *named]
        )
    fixed = {} if pruning else {"prune": st.none()}

    def family(learner: Any, **own: st.SearchStrategy[Any]) -> st.SearchStrategy[TreeLearner]:
        options = st.fixed_dictionaries(fixed, optional=optional | own)
        return options.map(lambda chosen: learner(**chosen))

    single = family(CART)
    if task == "classification":
        criteria = st.sampled_from(["gini", "entropy"])
        single = (
            family(CART, criterion=criteria)
            | family(ID3, criterion=criteria, bins=st.integers(2, 6))
            | family(C45, confidence=st.sampled_from([0.1, 0.5]))
        )
    if not forests:
        return single
    return single | st.builds(
        Forest,
        single,
        trees=st.integers(2, 5),
        max_features=st.sampled_from([None, 1, "all"]),
        seed=st.integers(0, 9),
    )
