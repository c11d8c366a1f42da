"""Putting a threshold or class costs into a model."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from functree.analysis.where import class_index
from functree.arrays.flat import Floats
from functree.checks.combine import check_decision
from functree.combine import Costs, Cutoff, Decision
from functree.data.labelled import labelled_matrix
from functree.edit.by_hand import by_class
from functree.errors import FunctreeError, Option, require
from functree.model import Model, trusted_model
from functree.schema import Label


def decide(
    model: Model,
    label: Label | None = None,
    X: Any = None,
    y: Any = None,
    *,
    threshold: float | None = None,
    recall: float | None = None,
    precision: float | None = None,
    costs: Mapping[Label, float] | None = None,
) -> Model:
    """The model with another rule for its labels. Its probabilities stay as they are.

    It answers `label` where that class's probability is at least `threshold`, or at least what
    gives the wanted `recall` or `precision` on the rows `X`. Or it answers the class with the
    largest probability times its cost of being missed, which is 1 unless `costs` names it.
    """
    require(isinstance(model, Model), "model", "a Model", model)
    ways = {"threshold": threshold, "recall": recall, "precision": precision, "costs": costs}
    if len(given := [name for name, value in ways.items() if value is not None]) != 1:
        listed = [part for name in ways for part in (", ", Option(name))]
        raise FunctreeError("give just one of ", *listed[1:])
    way, value = Option(given[0]), ways[given[0]]
    if not model.schema.classes:
        raise FunctreeError("a regression has no classes to decide between")
    if (X is None) != (way.name in ("threshold", "costs")):
        raise FunctreeError(way, " needs rows to be met on" if X is None else " takes no rows")
    if costs is not None:
        require(isinstance(costs, Mapping), way, "a mapping from classes to costs", costs)
        require(label is None, "the class beside costs", "left out", label)
        each = by_class(model.schema, costs, 1.0)
        return _deciding(model, None if len(set(each)) == 1 and each[0] > 0 else Costs(each))
    if label is None:
        raise FunctreeError("say which class ", way, " is for")
    index = class_index(model.schema, label)
    share = isinstance(value, Real) and not isinstance(value, bool) and 0 < float(value) <= 1
    require(share, way, "above 0 and at most 1", value)
    if threshold is None:
        return _meeting(model, index, X, y, way.name, recall or precision or 1)
    if len(model.schema.classes) != 2:
        raise FunctreeError(
            way,
            f" is for two classes, and this model has {len(model.schema.classes)}: give ",
            *(Option("costs"), ", or rows and ", Option("recall"), " or ", Option("precision")),
        )
    return _deciding(model, Cutoff(index, threshold))


def _deciding(model: Model, decision: Decision | None) -> Model:
    if decision == model.decision:
        return model
    check_decision(decision, len(model.schema.classes), model.combine)
    return trusted_model(model.schema, model.trees, model.combine, decision, learner=model.learner)


def _meeting(model: Model, index: int, X: Any, y: Any, measure: str, wanted: float) -> Model:
    """Of the decisions that reach the wanted recall or precision, the best by the other."""
    from functree.prediction.batch import answers, probabilities  # a threshold needs no numba

    classes = model.schema.classes
    matrix, targets, _ = labelled_matrix(model, X, y)
    if not (actual := targets == index).any():
        raise FunctreeError(f"none of these rows is of the class {classes[index]!r}")
    shares = probabilities(model, matrix)
    own, rival = shares[:, index], np.delete(shares, index, axis=1).max(axis=1, initial=0)
    # Among several classes, a cost is a threshold on the share against the strongest rival.
    strength = own if len(classes) == 2 else own / (own + rival).clip(1e-300)
    best = 0.0
    for threshold, reached in _thresholds(strength, actual, measure, wanted):
        cost = float(np.clip((1 - threshold) / threshold, 1e-30, 1e30))
        costs = Costs([cost if other == index else 1 for other in range(len(classes))])
        found = _deciding(model, Cutoff(index, threshold) if len(classes) == 2 else costs)
        # Checked, since whole-number arithmetic rounds a cost.
        answered = answers(found, matrix) == index
        among = actual if measure == "recall" else answered
        if (answered & actual).sum() / max(among.sum(), 1) >= wanted:
            return found
        if reached < wanted:
            best = reached
    raise FunctreeError(
        f"no threshold gives {classes[index]!r} a {measure} of {wanted:.1%} on these rows: the "
        f"most is {best:.1%}"
    )


def _thresholds(
    strength: Floats, actual: NDArray[np.bool_], measure: str, wanted: float
) -> Iterator[tuple[float, float]]:
    """The few best thresholds that reach what is wanted, then the nearest miss, with its figure."""
    levels, place = np.unique(np.append(strength, 0.0), return_inverse=True)
    hits, rows = (
        np.bincount(place[:-1], counted, len(levels))[:0:-1].cumsum()[::-1]
        for counted in (actual, None)
    )
    recalls, precisions = hits / actual.sum(), hits / rows
    figure, other = (recalls, precisions) if measure == "recall" else (precisions, recalls)
    order = np.lexsort((-figure, -other))
    meeting, missing = order[figure[order] >= wanted], order[figure[order] < wanted]
    for at in [*meeting[:8], *missing[np.argsort(-figure[missing], kind="stable")[:1]]]:
        yield _short_between(float(levels[at]), float(levels[at + 1])), float(figure[at])


def _short_between(low: float, high: float) -> float:
    """A number with few digits well inside the gap, where rounding cannot move a row across."""
    middle = (low + high) / 2
    tries = (float(f"{middle:.{digits}g}") for digits in range(1, 17))
    return next((x for x in tries if low < x and abs(x - middle) <= (high - low) / 4), high)
