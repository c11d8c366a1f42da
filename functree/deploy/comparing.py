"""The rows that an export is given, and whether what it answers is the model's."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from attrs import evolve
from numpy.typing import NDArray

from functree.analysis.spans import unseen_category
from functree.arrays.flat import Floats
from functree.combine import Sum
from functree.data.inputs import user_value
from functree.errors import FunctreeError
from functree.model import Model
from functree.prediction.batch import answers
from functree.prediction.choices import ByLeaf, chosen
from functree.prediction.lowering import lowered
from functree.prediction.totals import totalled
from functree.schema import Feature, Schema

# Told what share of some work is done.
Advance: TypeAlias = Callable[[float], None]

# Libraries differ in the last bits of `exp`. So a value that passes through it may be off by this
# much of itself, and a probability by this much of 1, and more with many classes to add up.
LINK_ERROR = 8 * 2.0**-52
EXACT_LINKS = ("identity", "square", "step")


class Rows(NamedTuple):
    """An input matrix, and the same rows in a schema that gives every spelling its own code.

    Pooled categories share a code in `matrix`, and an unseen one has that or NaN there.
    """

    matrix: Floats
    spelt: Floats
    schema: Schema

    def columns(self) -> list[list[Any]]:
        """Each feature's values as a user would give them."""
        return [
            np.where(np.isnan(column), np.array(None), column).tolist()
            if feature.kind == "number"
            else _user_values(feature, column)
            for feature, column in zip(self.schema.features, self.spelt.T, strict=True)
        ]


class Outputs(NamedTuple):
    """Each row's label or value, a classifier's probabilities, and a sum's scores."""

    answers: list[Any]
    probabilities: Floats | None = None
    scores: Floats | None = None


class Run(NamedTuple):
    """The rows that ran, what the model and the file gave, which are wrong, and what ran them."""

    rows: Rows
    expected: Outputs
    found: Outputs
    wrong: NDArray[np.bool_]
    engines: tuple[str, ...] = ()


def _user_values(feature: Feature, column: Floats) -> list[Any]:
    distinct, places = np.unique(column, return_inverse=True)
    values = np.array([user_value(feature, x) for x in distinct.tolist()], object)
    return list(values[places].tolist())


def with_spellings(schema: Schema, matrix: Floats) -> Rows:
    """The rows, then copies with each pooled category, and with unseen ones."""
    features = [_spelt_out(f) if f.kind == "category" else f for f in schema.features]
    plain, spelt, unseen = [matrix], [matrix], matrix.copy()
    for index, (feature, wide) in enumerate(zip(schema.features, features, strict=True)):
        if feature.kind == "category" and not feature.pools_unseen:
            unseen[np.isnan(matrix[:, index]), index] = wide.code_count - 1
        if spellings := len(feature.pooled) + feature.pools_unseen:
            pooled = matrix[matrix[:, index] == len(feature.categories)][: 1 + 64 // spellings]
            plain.append(np.repeat(pooled, spellings, axis=0))
            spelt.append(plain[-1].copy())
            spelt[-1][:, index] += np.tile(np.arange(spellings), len(pooled))
    changed = (np.isnan(matrix) != np.isnan(unseen)).any(axis=1)
    return Rows(
        np.concatenate([*plain, matrix[changed]]),
        np.concatenate([*spelt, unseen[changed]]),
        evolve(schema, features=features),
    )


def _spelt_out(feature: Feature) -> Feature:
    unseen = unseen_category(feature)
    if unseen is None:  # both booleans are known
        unseen = 2
    if unseen == feature.name:  # which is how SQLite gives a column that it lacks
        unseen = f"{unseen} value"
    every = (*feature.categories, *feature.pooled, unseen)
    return evolve(feature, categories=every, pooled=(), pools_unseen=False)


def outputs(model: Model, matrix: Floats) -> Outputs:
    """What the model itself gives."""
    meaning, totals = lowered(model), totalled(model, matrix, lambda totals: totals, None)
    scores = meaning.scores(totals) if isinstance(model.combine, Sum) else None
    if (choice := meaning.choice) is None:
        return Outputs(meaning.finished(totals)[:, 0].tolist(), None, scores)
    labels = answers(model, matrix) if isinstance(choice, ByLeaf) else chosen(choice, totals)
    return Outputs(model.schema.labels[labels].tolist(), meaning.finished(totals), scores)


def judged(model: Model, rows: Rows, found: Outputs, *engines: str, tolerance: float = 0.0) -> Run:
    """Compare bit for bit, but for links, and for probabilities within a format's `tolerance`."""
    expected = outputs(model, rows.matrix)
    sizes = [[None if part is None else np.size(part) for part in e[1:]] for e in (found, expected)]
    if len(found.answers) != len(expected.answers) or sizes[0] != sizes[1]:
        raise FunctreeError("its outputs do not have the shape of the model's")
    numbers = (None if x is None else np.reshape(x, (len(rows.matrix), -1)) for x in found[1:])
    found = Outputs(found.answers, *numbers)
    # Unlike ==, repr tells 1 from True and 0.0 from -0.0.
    pairs = zip(found.answers, expected.answers, strict=True)
    wrong = np.array([repr(a) != repr(b) for a, b in pairs])
    if expected.probabilities is not None:
        close = are_close(model, as_numbers(found.probabilities), expected.probabilities, tolerance)
        wrong |= ~close.all(axis=1)
    elif lowered(model).link not in EXACT_LINKS:
        wrong &= ~are_close(model, as_numbers(found.answers), np.array(expected.answers))
    if expected.scores is not None:
        wrong |= (as_numbers(found.scores) != expected.scores).any(axis=1)
    return Run(rows, expected, found, wrong, engines)


def are_close(model: Model, found: Floats, expected: Floats, tolerance: float = 0.0) -> Any:
    """Whether each value or probability is the model's, as nearly as its link allows."""
    meaning = lowered(model)
    error = LINK_ERROR * (meaning.link not in EXACT_LINKS)
    if meaning.classes:
        relative, absolute = tolerance, max(tolerance, error * (1 + meaning.classes / 8))
    else:
        relative, absolute = error, 2.0**-1021 * bool(error)
    with np.errstate(over="ignore"):
        return np.isclose(found, expected, relative, absolute)


def as_numbers(values: Any) -> Floats:
    try:
        return np.asarray(values, np.float64)
    except (TypeError, ValueError):
        raise FunctreeError("it gives something else where the model gives numbers") from None


def as_label(schema: Schema, value: Any) -> Any:
    """A number in the type of the labels, for a language that has fewer types than Python."""
    kind = type(schema.classes[0]) if schema.classes else float
    if type(value) is kind or kind is str or not isinstance(value, int | float):
        return value
    is_exact = kind is float or (np.isfinite(value * 1.0) and kind(value) == value)
    return kind(value) if is_exact else value
