"""The columns that `functree predict` adds for a batch of rows."""

from __future__ import annotations

from argparse import Namespace
from collections.abc import Iterable, Iterator
from typing import Any, TypeAlias

from numpy.typing import NDArray

from functree.analysis.contributions import contributions, furthest
from functree.data.columns import Coded, Numbers
from functree.model import Model
from functree.prediction.batch import answers, leaf_numbers, probabilities, scores

Named: TypeAlias = Iterator[tuple[str, Coded]]


def answer_columns(model: Model, matrix: NDArray[Any], arguments: Namespace) -> Named:
    classes, threads = model.schema.classes, arguments.threads
    found = answers(model, matrix, threads)
    yield model.schema.target, Coded(classes, found) if classes else Numbers(found).coded()
    if arguments.proba:
        yield from _columns(
            (f"p_{label}" for label in classes), probabilities(model, matrix, threads)
        )
    # The reasons end with the score that they add up to, which may be the only one.
    if arguments.scores and (model.width or not arguments.reasons):
        names = [f"score_{label}" for label in classes] if model.width else ["score"]
        yield from _columns(names, scores(model, matrix, threads))
    if arguments.leaf:
        trees = len(model.trees)
        names = [f"leaf_{tree}" for tree in range(trees)] if trees > 1 else ["leaf"]
        yield from _columns(names, leaf_numbers(model, matrix, threads))
    if arguments.reasons:
        yield from _reasons(model, matrix, arguments.reasons, threads)


def _columns(names: Iterable[str], table: NDArray[Any]) -> Named:
    return zip(names, (Numbers(column).coded() for column in table.T), strict=True)


def _reasons(model: Model, matrix: NDArray[Any], count: int, threads: int | None) -> Named:
    names = model.schema.names
    _, own_scores, base, moves = contributions(model, matrix, threads)
    features, largest = furthest(moves, min(count, len(names)))
    for rank, (feature, move) in enumerate(zip(features.T, largest.T, strict=True), 1):
        yield f"reason_{rank}", Coded([None, *names], feature + 1)
        yield f"contribution_{rank}", Numbers(move).coded()
    for feature in features.T:  # Cleared, not subtracted, so that nothing left is exactly 0.
        rows = (feature >= 0).nonzero()[0]
        moves[rows, feature[rows]] = 0
    yield "contribution_rest", Numbers(moves.sum(axis=1)).coded()
    yield "base", Numbers(base).coded()
    yield "score", Numbers(own_scores).coded()
