"""Predictions for a table of rows."""

from __future__ import annotations

from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from functree.arrays.flat import Floats
from functree.data.inputs import input_matrix
from functree.errors import FunctreeError, Option, require
from functree.model import Model
from functree.prediction.blend import blended
from functree.prediction.choices import ByLeaf, chosen, decided
from functree.prediction.lowering import lowered
from functree.prediction.router import Router
from functree.prediction.totals import leaf_values, paths_of, totalled
from functree.runtime.partitioned import is_partitioned
from functree.runtime.threads import thread_count, thread_map

MissingRule: TypeAlias = Literal["default", "blend"]


def predict(
    model: Model, X: Any, *, missing: MissingRule = "default", threads: int | None = None
) -> NDArray[Any]:
    """The label or value for each row of `X`.

    With `missing="blend"`, a missing or unseen value takes every branch in proportion to its
    training weight, as in Quinlan's C4.5. No export does that.
    """
    if is_partitioned(X):
        return _lazily(predict, model, X, missing=missing, threads=threads)  # type: ignore[no-any-return]
    matrix, classes = input_matrix(model, X), model.schema.classes
    if _blends(missing):
        mixed = blended(model, matrix)
        found: NDArray[Any] = decided(model.decision, mixed) if classes else mixed[:, 0]
    else:
        found = answers(model, matrix, threads)
    return model.schema.labels.take(found) if classes else found


def predict_proba(
    model: Model, X: Any, *, missing: MissingRule = "default", threads: int | None = None
) -> Floats:
    """Each row's class probabilities, in the order of `model.schema.classes`."""
    if not model.schema.classes:
        raise FunctreeError("a regression model has no class probabilities: use predict")
    if is_partitioned(X):
        return _lazily(predict_proba, model, X, missing=missing, threads=threads)  # type: ignore[no-any-return]
    matrix = input_matrix(model, X)
    return blended(model, matrix) if _blends(missing) else probabilities(model, matrix, threads)


def predict_scores(model: Model, X: Any, *, threads: int | None = None) -> Floats:
    """Each row's score before the link, or a line of them if the model has one for each class.

    A tree or a forest has no link, so its scores are its values or its probabilities.
    """
    found = scores(model, input_matrix(model, X), threads)
    return found if model.width else found[:, 0]


def locate(model: Model, X: Any, *, threads: int | None = None) -> NDArray[np.intp]:
    """For each row and each tree, the leaf reached, by its node number: preorder, from 0."""
    return leaf_numbers(model, input_matrix(model, X), threads)


def _lazily(*arguments: Any, **options: Any) -> Any:
    from functree.cluster.scoring import predicted

    return predicted(*arguments, **options)


def _blends(missing: str) -> bool:
    require(missing in ("default", "blend"), Option("missing"), "'default' or 'blend'", missing)
    return missing == "blend"


def answers(model: Model, matrix: NDArray[Any], threads: int | None = None) -> NDArray[Any]:
    """The class index or value for each row of an input matrix."""
    meaning = lowered(model)
    match choice := meaning.choice:
        case None:
            return totalled(model, matrix, lambda t: meaning.finished(t)[:, 0], threads)
        case ByLeaf():
            return leaf_values(paths_of(model), model.derived(_step_labels), matrix, threads)
        case _:
            return totalled(model, matrix, lambda totals: chosen(choice, totals), threads)


def probabilities(model: Model, matrix: NDArray[Any], threads: int | None = None) -> Floats:
    """The class probabilities for each row of an input matrix."""
    return totalled(model, matrix, lowered(model).finished, threads)


def answers_and_probabilities(
    model: Model, matrix: NDArray[Any], threads: int | None = None
) -> tuple[NDArray[Any], Floats]:
    """Both, from one descent of an ensemble's trees."""
    meaning = lowered(model)
    if meaning.choice is None or isinstance(meaning.choice, ByLeaf):
        return answers(model, matrix, threads), probabilities(model, matrix, threads)
    totals = totalled(model, matrix, lambda totals: totals, threads)
    return chosen(meaning.choice, totals), meaning.finished(totals)


def scores(model: Model, matrix: NDArray[Any], threads: int | None = None) -> Floats:
    """A line of scores for each row of an input matrix."""
    return totalled(model, matrix, lowered(model).scores, threads)


def leaf_numbers(
    model: Model, matrix: NDArray[Any], threads: int | None = None
) -> NDArray[np.intp]:
    """For each row of an input matrix and each tree, the leaf's node number."""
    found = np.empty((len(model.trees), len(matrix)), np.intp)
    paths = paths_of(model)
    numbers = paths.preorder.astype(np.float64)

    def fill(tree: int) -> None:
        alone = paths._replace(roots=paths.roots[tree : tree + 1])
        found[tree] = leaf_values(alone, numbers, matrix, threads if len(found) == 1 else 1)
        found[tree] -= paths.roots[tree]

    thread_map(fill, range(len(found)), thread_count(threads) if len(matrix) > 2000 else 1)
    return found.T


def leaf_indices(paths: Router, matrix: NDArray[Any], threads: int | None = 1) -> NDArray[np.intp]:
    """The preorder index of the leaf that each row reaches in a single tree."""
    return leaf_values(paths, paths.preorder.astype(np.float64), matrix, threads)


def partial_totals(
    model: Model, matrix: NDArray[Any], voting: NDArray[np.uint8], threads: int
) -> NDArray[Any]:
    """Each row's label, or sum of values, from only the trees whose bit for it is set."""
    finish = (lambda t: t.argmax(axis=1)) if model.schema.classes else (lambda t: t[:, 0])
    return totalled(model, matrix, finish, threads, voting)


def _step_labels(model: Model) -> Floats:
    choice = lowered(model).choice
    assert isinstance(choice, ByLeaf)
    return choice.labels.take(paths_of(model).preorder).astype(np.float64)
