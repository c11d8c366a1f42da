"""The default learner, which picks a learner and its pruning by validation."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from itertools import count
from typing import NamedTuple

import numpy as np
from attrs import evolve, frozen

from functree.arrays.flat import Floats
from functree.data.dataset import Dataset
from functree.history import Recipe
from functree.learn.folds import fold_numbers
from functree.learn.forest import Progress
from functree.learn.kernels.records import TIE
from functree.learn.learners import C45, CART, CostComplexity, ErrorBased, Pruning, TreeLearner
from functree.learn.options import Options, recipe, whole_option
from functree.learn.problem import Problem, problem
from functree.learn.pruning.complexity import along_path, costs, critical_alphas
from functree.learn.rows import Rows
from functree.learn.train import grown, held_out_losses, last_lowest, pruned, trained_tree
from functree.model import Model, trusted_model
from functree.runtime.threads import thread_map

FOLDS = 5
MOST_TRIALS = 3 * FOLDS
# Trials stop once they have held out this many rows, or trained on this many cells.
ENOUGH_HELD_OUT = 15_000
ENOUGH_CELLS = 1_500_000
# From this many cells there is time for one grower only.
LARGE_CELLS = 3_000_000
# With fewer distinct rows than this, holding any out says more about luck than about learners.
FEW_ROWS = 20
# In standard errors: scores this close are level, and the best of many alphas looks this much
# better than it is.
LEVEL = 0.1
OPTIMISM = 0.3
# Alphas are tried on a grid of fractions of the root's impurity, ten to a decade.
_ALPHA_GRID = 10.0 ** np.linspace(-12, 0, 121)


@frozen(repr=False)
class Auto(Options):
    """Tries C4.5 and CART with several prunings inside the training rows, and keeps the best.

    Among those that score level, it keeps the smallest tree. `model.learner` says which.
    """

    seed: int = whole_option(0, 0, kw_only=True)


class _Candidate(NamedTuple):
    learner: TreeLearner
    loss: float  # on held-out rows: the share misclassified, or the mean squared error
    leaves: float


def auto_model(
    data: Dataset, rows: Rows, auto: Auto, threads: int, progress: Progress | None
) -> Model:
    rows = rows.averaging_one()
    growers, prunings = _options(data, rows)
    trials, alphas = _trials(data, rows, auto.seed), _alphas(data, rows)
    attempts = [(grower, trial) for grower in growers for trial in trials]
    finished, report = count(1), progress or (lambda done, total: None)

    def attempt(work: tuple[TreeLearner, tuple[Rows, Rows]]) -> Floats:
        grower, (train, test) = work
        found = _results(
            problem(data, train, grower), test, alphas, prunings, max(1, threads // len(attempts))
        )
        report(next(finished), len(attempts) + 1)
        return found

    # On a small table the time goes to Python, where threads would only queue.
    results = thread_map(attempt, attempts, threads if len(rows.entries) >= 2000 else 1)
    averaged = np.reshape(results, (len(growers), len(trials), 2, -1)).mean(axis=1)
    held_out = min(sum(len(test.entries) for _, test in trials), len(rows.entries))

    def error(loss: float) -> float:
        """A loss's standard error: of a proportion, or of a variance."""
        variance = max(loss * (1 - loss), 0) if data.schema.classes else 2 * loss * loss
        return 0.0 if trials[0][0] is rows else math.sqrt(variance / held_out)

    candidates = [
        candidate
        for grower, (losses, leaves) in zip(growers, averaged, strict=True)
        for candidate in _candidates(grower, alphas, prunings, losses, leaves, error)
    ]
    best = min(candidate.loss for candidate in candidates)
    level = (one for one in candidates if one.loss <= best * (1 + TIE) + LEVEL * error(best))
    chosen = min(level, key=lambda candidate: candidate.leaves).learner
    tree = trained_tree(data, rows, chosen, threads)
    report(len(attempts) + 1, len(attempts) + 1)
    said = Recipe("Auto", (*recipe(auto).options, ("chosen", recipe(chosen))))
    return trusted_model(data.schema, (tree,), learner=said)


def _options(data: Dataset, rows: Rows) -> tuple[list[TreeLearner], list[Pruning | None]]:
    """The ways to grow, and the ways to prune besides cost-complexity."""
    if len(rows.entries) * len(data.columns) > LARGE_CELLS:
        return [CART() if data.schema.classes else CART(min_samples_leaf=5)], [None]
    if not data.schema.classes:
        return [CART(min_samples_leaf=least) for least in (0, 5, 20)], [None]
    growers: list[TreeLearner] = [C45(), C45(min_samples_leaf=1), CART(), CART(criterion="entropy")]
    return growers, [ErrorBased(), ErrorBased(0.05), None]


def _trials(data: Dataset, rows: Rows, seed: int) -> list[tuple[Rows, Rows]]:
    """The training and held-out rows of each trial."""
    size = len(rows.entries)
    if _has_few_distinct(data, rows):
        return [(rows, rows)]
    folds = max(FOLDS, size // 100_000)
    wanted = min(ENOUGH_HELD_OUT * folds / size, ENOUGH_CELLS / (size * len(data.columns)))
    # A small table needs each of its rows held out once, however wide it is.
    wanted = max(wanted, min(FOLDS, 5000 / size))
    trials = []
    for trial in range(min(math.ceil(wanted), MOST_TRIALS)):
        if trial % folds == 0:
            numbers = fold_numbers(data, rows, folds, seed + trial)
        trials.append((rows.where(numbers != trial % folds), rows.where(numbers == trial % folds)))
    return trials


def _has_few_distinct(data: Dataset, rows: Rows) -> bool:
    seen: set[tuple[bytes, float]] = set()
    for start in range(0, len(rows.entries), 1000):
        own = rows.indices[start : start + 1000]
        seen |= set(zip(map(bytes, data.keys[own]), data.targets[own].tolist(), strict=True))
        if len(seen) >= FEW_ROWS:
            return False
    return True


def _alphas(data: Dataset, rows: Rows) -> Floats:
    root = grown(problem(data, rows, CART(max_depth=0)))
    # Entropy, in bits, can be this many times the Gini impurity.
    highest = min(float(costs(root)[0]), 1e300) * (16 if data.schema.classes else 1.1)
    return np.array([float(f"{alpha:.2g}") for alpha in (highest * _ALPHA_GRID).tolist()])


def _results(
    posed: Problem, test: Rows, alphas: Floats, prunings: list[Pruning | None], threads: int
) -> Floats:
    """A row of mean held-out losses and a row of leaf counts: by alpha, then by other pruning."""
    nodes = grown(posed, threads)
    losses, critical = held_out_losses(posed, nodes, test), critical_alphas(nodes)
    found = [along_path(nodes, critical, [losses, np.ones(len(losses))], alphas)]
    for pruning in prunings:
        own = pruned(posed, nodes, pruning)
        own_losses = losses if own is nodes else held_out_losses(posed, own, test)
        found.append(np.array([[own_losses[own.arity == 0].sum()], [np.sum(own.arity == 0)]]))
    results = np.hstack(found).clip(0)
    results[0] /= test.weights.sum()
    return results


def _candidates(
    grower: TreeLearner,
    alphas: Floats,
    prunings: list[Pruning | None],
    losses: Floats,
    leaves: Floats,
    error: Callable[[float], float],
) -> Iterator[_Candidate]:
    for at, pruning in enumerate(prunings, len(alphas)):
        named = "error-based" if pruning == ErrorBased() else pruning
        yield _Candidate(evolve(grower, prune=named), losses[at], leaves[at])
    at = last_lowest(losses[: len(alphas)])
    pruner = evolve(grower, prune=CostComplexity(float(alphas[at])))
    yield _Candidate(pruner, losses[at] + OPTIMISM * error(losses[at]), leaves[at])
