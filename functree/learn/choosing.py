"""From Auto's attempts to its choice."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from attrs import evolve

from functree.analysis.evaluation import Exam, scores
from functree.analysis.scores import ClassificationScores
from functree.arrays import packing
from functree.learn.kernels.records import TIE
from functree.learn.learners import TreeLearner
from functree.learn.smoothing import smoothed
from functree.learn.smoothing_kernels import ERROR, LEAVES, LOG_LOSS, SQUARES
from functree.learn.train import pruned
from functree.learn.trials import Attempt, Settings
from functree.model import trusted_model

# The loss that stands for each metric. AUC is no sum over rows, so it only picks among the best.
METRICS = {
    "accuracy": ERROR,
    "balanced_accuracy": ERROR,
    "auc": LOG_LOSS,
    "log_loss": LOG_LOSS,
    "brier": SQUARES,
    "rmse": SQUARES,
}
# Error says nothing of probabilities, and is noisy, so this much of the log-loss is added to it.
# Less is added in choosing the smoothing, which would otherwise overrule small leaves' labels.
LOG_LOSS_SHARE, SHARE_IN_SMOOTHING = 0.08, 0.015
# In standard errors, the best of many alphas looks this much better than it is.
OPTIMISM = 1.0
LEVEL = 0.1  # losses within this many standard errors are a tie
# A tree is trusted to beat the base rate when its log-loss is under this much of the root's.
CLEARLY_BETTER = 0.97
# What size costs: standard errors for each factor of e in leaves, and rows wrong for each leaf.
GROWTH_COST, LEAF_COST = 0.3, 0.04
AUC_FINALISTS = 8


class Candidate(NamedTuple):
    loss: float
    error: float  # the loss's standard error
    surprise: float  # its log-loss over the base rate's; 0 in regression
    leaves: float
    attempts: Sequence[Attempt]
    settings: Settings
    pruning: int
    smoothing: int

    def learner(self) -> TreeLearner:
        return evolve(
            self.attempts[0].posed.learner,
            prune=self.settings.pruning(self.pruning),
            smoothing=float(self.settings.smoothings[self.smoothing]),
        )


def candidates_of(
    attempts: Sequence[Attempt], settings: Settings, metric: str, rows: float
) -> Iterator[Candidate]:
    """Each distinct pruning of one grower, with the smoothing that suits it.

    `rows` are those that the folds divide: infinitely many if none was held out.
    """
    totals, path = np.sum([one.totals for one in attempts], axis=0), len(settings.alphas) + 1
    means = totals / sum(one.test.weights.sum() for one in attempts)
    kind, leaves = METRICS[metric], totals[LEAVES, 0] / len(attempts)
    error = _standard_error(metric, float(means[kind].min()), rows)
    surprise = means[LOG_LOSS] / (means[LOG_LOSS, 0, path - 1] or 1)
    if rows < math.inf:  # an alpha that is better than its neighbours is partly lucky
        along = means[..., :path]
        along[..., 1:-1] = (along[..., :-2] + 2 * along[..., 1:-1] + along[..., 2:]) / 4
    losses = means[kind] + (kind == ERROR) * LOG_LOSS_SHARE * means[LOG_LOSS]
    if kind == ERROR and rows < math.inf:
        losses += LEAF_COST * leaves / len(attempts[0].posed.rows.entries)
    if settings.confidences:  # an alpha must be clearly better than these, or smaller and no worse
        no_worse = losses[:, :path] <= losses[:, path:].min() + LEVEL * error
        losses[:, :path] += OPTIMISM * error * ~(no_worse & (leaves[:path] <= leaves[path:].min()))
    doubtful = surprise > np.maximum(surprise.min(axis=0), CLEARLY_BETTER)
    for_smoothing = means[kind] + (kind == ERROR) * SHARE_IN_SMOOTHING * means[LOG_LOSS]
    smoothings = np.where(doubtful, np.inf, for_smoothing).argmin(axis=0)
    # Of the alphas that give the same trees, the middle one is the safest for all the rows.
    firsts = np.flatnonzero(np.diff(leaves[:path])) + 1
    middles = (firsts[:-1] + firsts[1:]) // 2
    for place in [0, *middles.tolist(), *range(path - 1, len(leaves))]:
        at = int(smoothings[place])
        found = losses[at, place], error, surprise[at, place], leaves[place]
        yield Candidate(*found, attempts, settings, place, at)


def _standard_error(metric: str, loss: float, rows: float) -> float:
    """Roughly, for a mean of `rows` losses."""
    if metric == "rmse":
        return loss * math.sqrt(2 / rows)
    variance = loss * (1 - loss) if METRICS[metric] == ERROR else loss
    return math.sqrt(max(variance, 1 / rows) / rows)


def best_for_size(candidates: Sequence[Candidate]) -> Candidate:
    """The least loss once size is paid for, and the smallest tree on a tie."""
    error = min(candidates, key=lambda one: one.loss).error
    least = min(one.surprise for one in candidates)
    # Where no tree is clearly better than the base rate, it is enough to be no worse.
    most = CLEARLY_BETTER if least <= CLEARLY_BETTER else max(least, 1) + TIE
    trusted = [one for one in candidates if one.surprise <= most]
    costs = [one.loss + GROWTH_COST * error * math.log(max(one.leaves, 1)) for one in trusted]
    bar = min(costs) * (1 + TIE)
    level = (one for one, cost in zip(trusted, costs, strict=True) if cost <= bar)
    return min(level, key=lambda one: one.leaves)


def best_by_auc(candidates: Sequence[Candidate]) -> Candidate:
    finalists = sorted(candidates, key=lambda one: one.loss)[:AUC_FINALISTS]
    return best_for_size([one._replace(loss=max(0, 1 - _auc(one))) for one in finalists])


def _auc(candidate: Candidate) -> float:
    learner, found = candidate.learner(), []
    for posed, nodes, test, _ in candidate.attempts:
        data, own = (
            posed.data,
            smoothed(posed, pruned(posed, nodes, learner.pruning), learner.smoothing),
        )
        model = trusted_model(data.schema, (packing.assemble(own, len(data.schema.classes)),))
        exam = Exam(model, data.values[test.indices], data.targets[test.indices], 1)
        result = scores(data.schema.classes, [exam])
        assert isinstance(result, ClassificationScores)
        found.append(0.5 if result.auc is None else result.auc)
    return float(np.mean(found))
