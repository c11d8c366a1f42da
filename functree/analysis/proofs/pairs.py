"""The goals of two answers' parting: two models' for one row, or one model's for two rows."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from itertools import product
from typing import Any

import numpy as np

from functree.analysis.proofs.goals import (
    Goal,
    Need,
    answering,
    changing_label,
    score_difference,
    steepest,
)
from functree.analysis.proofs.space import Row, Side
from functree.analysis.proofs.suspects import pair_off
from functree.arrays.flat import Floats
from functree.model import Model
from functree.prediction.lowering import Lowered, lowered
from functree.prediction.one import predict_one, totals_of
from functree.schema import Label


def labelled(first: Model, second: Model, parts: Callable[[Any, Any], bool]) -> list[Goal]:
    """A goal for each pair of labels that `parts` takes."""
    a, b, paired = lowered(first), lowered(second), pair_off(first, second)
    olds = [answering(a, 0, index) for index in range(a.classes)]
    news = [answering(b, 1, index) for index in range(b.classes)]
    return [
        Goal(olds[i] + news[j], changing_label(a, i, j) if paired else ())
        for (i, old), (j, new) in product(*(enumerate(m.schema.classes) for m in (first, second)))
        if parts(old, new)
    ]


def moved(first: Model, second: Model, label: Label | None, sign: int, by: float) -> list[Goal]:
    """That the value, or a class's probability, moves by more than some amount, up or down."""
    a, b, paired = lowered(first), lowered(second), pair_off(first, second)
    alike = first.schema.classes == second.schema.classes
    if (a.link, len(a.base)) != (b.link, len(b.base)) or not alike:
        return [Goal([_anything(a, b)])]
    index = 0 if label is None else first.schema.classes.index(label)
    if len(a.base) < a.classes:  # the one score speaks for the second class
        index, sign = 0, sign if index else -sign
    rivals = [j for j in range(a.classes) if j != index] if a.link == "softmax" else []
    moves = ((index, sign), *((rival, -sign) for rival in rivals)) if paired else ()
    form = score_difference(a, b, (index, index), sign)
    if paired and not by and not rivals:  # in totals, so that whole ones stay whole
        return [Goal([Need({(0, index): -sign, (1, index): sign}, 0, True)], moves)]
    exact = a.link == "identity" and len(a.base) >= a.classes
    least = (by * (1 - 1e-9) - (0 if exact else 1e-15)) / max(steepest(a), steepest(b))
    if not rivals:
        return [Goal([Need(form, least)], moves)]
    # Under softmax a probability moves only with its lead over some rival, and a quarter as far.
    leads = (form | score_difference(a, b, (rival, rival), -sign) for rival in rivals)
    return [Goal([Need(lead, 2 * least)], moves) for lead in leads]


def _anything(a: Lowered, b: Lowered) -> Need:
    """A need that every row meets, which leaves each way of adding up to be predicted."""
    outputs = [(side, output) for side, m in enumerate((a, b)) for output in range(len(m.base))]
    return Need(dict.fromkeys(outputs, 0.0), -1)


def finished(side: Side, row: Row) -> Floats:
    """The probabilities, or the value in an array, from the model as the user gave it."""
    meaning = lowered(side.restated.source)
    totals = totals_of(side.restated.source, side.restated.own(row))
    return meaning.finished(np.array([totals], meaning.dtype))[0]  # type: ignore[no-any-return]


def parting_goals(first: Model, second: Model, probabilities: bool, by: float) -> Iterator[Goal]:
    """That the labels differ, or the values or `probabilities` by more than some amount."""
    yield from labelled(first, second, lambda old, new: old != new)
    if probabilities or not first.schema.classes:
        classes = first.schema.classes
        each = classes[1:] if len(lowered(first).base) < len(classes) else classes or [None]
        for label, sign in product(each, (1, -1)):
            yield from moved(first, second, label, sign, by)


def parting(sides: Sequence[Side], rows: list[Row], probabilities: bool, by: float) -> Any:
    """The two answers if they differ, or else the two sets of probabilities if those do."""
    sources = [side.restated for side in sides]
    old, new = (
        predict_one(own.source, own.own(row)) for own, row in zip(sources, rows, strict=True)
    )
    if not sources[0].source.schema.classes:
        return (old, new) if abs(old - new) > by else None  # type: ignore[operator]
    if old != new or not probabilities:
        return (old, new) if old != new else None
    each = zip(sides, rows, strict=True)
    return parting_shares(
        *((s.model.schema.classes, finished(s, row).tolist()) for s, row in each), by=by
    )


def parting_shares(*each: tuple[Sequence[Label], Sequence[float]], by: float) -> Any:
    """Two sets of classes and probabilities as mappings, if they differ by more than `by`."""
    p, q = ({c: share for c, share in zip(*own, strict=True) if share} for own in each)
    return (p, q) if any(abs(p.get(c, 0) - q.get(c, 0)) > by for c in p | q) else None
