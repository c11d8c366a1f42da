"""What a grower loses on held-out rows, under each of Auto's prunings and smoothings."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from functree.arrays import flat
from functree.arrays.flat import Floats
from functree.data.dataset import Dataset
from functree.learn.kernels.records import TIE
from functree.learn.learners import CostComplexity, ErrorBased, Pruning, TreeLearner
from functree.learn.problem import Problem, problem
from functree.learn.pruning.complexity import critical_alphas
from functree.learn.rows import Rows
from functree.learn.smoothing import smoothed_losses
from functree.learn.train import grown, pruned

# Alphas are fractions of a bound on the root's impurity, five to a decade.
_ALPHA_GRID = 10.0 ** np.linspace(-12, 0, 61)
# In rows of the mean weight. Only a mean can do with none: a probability of 0 is never safe.
SMOOTHINGS = (0.25, 0.5, 1.0, 2.0, 4.0, 8.0, 16.0, 32.0, 64.0)


class Settings(NamedTuple):
    """What may follow growing. The prunings are none, then each alpha, then each confidence."""

    alphas: Floats
    confidences: tuple[float, ...]
    smoothings: Floats

    def pruning(self, place: int) -> Pruning | None:
        if place > len(self.alphas):
            return ErrorBased(self.confidences[place - len(self.alphas) - 1])
        return CostComplexity(float(self.alphas[place - 1])) if place else None


def settings_for(posed: Problem, held_out: bool, confidences: tuple[float, ...]) -> Settings:
    """With no rows `held_out`, nothing can show how much to smooth."""
    rows, classes = posed.rows, len(posed.data.schema.classes)
    if classes:
        highest = np.log2(classes) + 1
    else:
        spread = np.ptp(posed.source.targets[rows.indices]) / posed.scale
        highest = min(float(spread), 1e150) ** 2
    amounts = np.array(SMOOTHINGS if classes else (0.0, *SMOOTHINGS)) * rows.weights.mean()
    smoothings = _rounded(amounts) if held_out else np.array([float(classes > 0)])
    return Settings(_rounded(highest * _ALPHA_GRID), confidences, smoothings)


def _rounded(amounts: Floats) -> Floats:
    return np.array([float(f"{amount:.2g}") for amount in amounts.tolist()])


class Attempt(NamedTuple):
    """A tree, and its totals on held-out rows: by kind of loss, then smoothing, then pruning."""

    posed: Problem
    nodes: flat.Nodes
    test: Rows
    totals: Floats


def attempted(
    data: Dataset, grower: TreeLearner, train: Rows, test: Rows, settings: Settings, threads: int
) -> Attempt:
    alphas, confidences, smoothings = settings
    nodes = grown(posed := problem(data, train, grower), threads)
    steps = ((alphas * (1 + TIE)).searchsorted(critical_alphas(nodes)) + 1) * (nodes.arity > 0)
    found = [smoothed_losses(posed, nodes, test, smoothings, steps, len(alphas) + 1)]
    for confidence in confidences:
        own = pruned(posed, nodes, ErrorBased(confidence))
        steps = (own.arity > 0).astype(np.int64)
        found.append(smoothed_losses(posed, own, test, smoothings, steps, 1))
    return Attempt(posed, nodes, test, np.concatenate(found, axis=2))
