"""The choice that a learner faces at a node: each feature's best test, and what it gains."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from attrs import evolve, frozen

from functree.analysis.spans import divide, whole_span
from functree.analysis.wording import OR_MISSING, condition, label_text, listing
from functree.data.dataset import Dataset
from functree.errors import FunctreeError
from functree.learn.learners import CART, TreeLearner
from functree.learn.problem import Problem, problem
from functree.learn.rows import Rows, all_rows, chosen_rows
from functree.learn.steps import one_step, outcome, searched
from functree.tree import Fork, Leaf, Split, Test

_SHOWN = 4  # branches of a test, and categories of a branch


@frozen
class Candidate:
    """A feature's best test, or None where the learner allows it none.

    `gain` is the fall in impurity, and `gain_ratio` that over the entropy of the branches' weights.
    `branches` has each child's condition in words. The learner's own pick is `chosen`.
    """

    feature: str
    test: Test | None = None
    gain: float = 0.0
    gain_ratio: float = 0.0
    branches: tuple[str, ...] = ()
    chosen: bool = False


class Candidates(tuple[Candidate, ...]):
    """A tuple, in the order of the features, that prints as a table with the best gain first."""

    __slots__ = ()

    def __str__(self) -> str:
        lines: list[tuple[str, ...]] = [("", "feature", "gain", "gain ratio", "test")]
        lines += [
            (
                "*" * each.chosen,
                label_text(each.feature),
                *map(_figure, (each.gain, each.gain_ratio)),
                listing(each.branches, _SHOWN) if each.test else "none",
            )
            for each in sorted(self, key=lambda each: -each.gain)
        ]
        name, gain, ratio = (max(len(line[i]) for line in lines) for i in (1, 2, 3))
        return "\n".join(
            f"{a:1} {b:{name}}  {c:>{gain}}  {d:>{ratio}}  {e}" for a, b, c, d, e in lines
        )

    __repr__ = __str__


def _figure(x: float) -> str:
    return f"{x:.3f}" if x == 0 or 0.001 <= x < 1e6 else f"{x:.2e}"


def candidates(
    data: Dataset, rows: Sequence[int] | None = None, learner: TreeLearner | None = None
) -> Candidates:
    """Each feature's best test on some rows of a dataset, by default all, as `grow` would find it.

    >>> from functree import ID3, dataset
    >>> table = {"sky": ["sun", "sun", "rain", "rain"], "wind": ["no", "yes", "no", "no"]}
    >>> candidates(dataset(table, ["go", "go", "stay", "stay"]), learner=ID3())
      feature   gain  gain ratio  test
    * sky      1.000       1.000  = rain, = sun
      wind     0.311       0.384  = no, = yes
    """
    learner = CART() if learner is None else learner
    if not isinstance(data, Dataset) or not isinstance(learner, TreeLearner):
        raise FunctreeError(
            "candidates takes dataset(X, y), a tuple of rows, and CART(), ID3() or C45()"
        )
    posed = problem(data, all_rows(data) if rows is None else chosen_rows(data, rows), learner)
    step = one_step(posed, posed.rows, 1)
    chosen = step.test.feature if isinstance(step, Fork) else None
    # These rules choose among the features, or stop the node: they hide no feature's best test.
    job = posed.job.copy()
    job["many_values"], job["min_gain"], job["min_impurity"], job["max_depth"] = np.inf, 0, 0, 1
    alone = evolve(posed, job=job)
    return Candidates(_candidate(alone, i, i == chosen) for i in range(len(data.columns)))


def _candidate(posed: Problem, feature: int, chosen: bool) -> Candidate:
    schema, grown = posed.data.schema, searched(posed, posed.rows, range(feature, feature + 1))
    if not isinstance(fork := outcome(posed, grown), Fork):
        return Candidate(schema.names[feature])
    weight = fork.stats.weight
    information = float(grown.job["split_information"]) / weight
    if not grown.job["multiway"]:  # it has no use for this, so the search has not worked it out
        sizes = np.array([seed.weights.sum() for seed in fork.seeds if isinstance(seed, Rows)])
        information = -float(sizes / weight @ np.log2(sizes / weight))
    gain = max(0.0, float(grown.nodes[0]["gain"]) / weight / posed.scale / posed.scale)
    split = Split(fork.test, [Leaf(fork.stats)] * len(fork.seeds), fork.default, fork.stats)
    gaps = bool((posed.data.keys[posed.rows.indices, feature] == 0).any())
    shown = gaps and not grown.job["shares_missing"]
    spans = divide(whole_span(schema.features[feature]), split)
    said = (condition(schema, feature, span, _SHOWN) for span in spans)
    branches = tuple(each.unnamed + OR_MISSING * (each.or_missing and shown) for each in said)
    return Candidate(schema.names[feature], fork.test, gain, gain / information, branches, chosen)
