"""What is sought, as linear conditions on the models' totals.

A goal is *necessary* for what it stands for, and no more: rounding and links are settled by
predicting the rows that meet it.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from functree.analysis.spans import Interval
from functree.arrays import flat
from functree.arrays.flat import Floats
from functree.model import Model
from functree.prediction.choices import Above, ByLeaf, Largest, last_total_before
from functree.prediction.lowering import Lowered, lowered

# A side and one of its outputs. Output `~c` is 1 where a lone tree's leaf has the label c.
Total: TypeAlias = tuple[int, int]
Form: TypeAlias = dict[Total, float]


class Need(NamedTuple):
    """A weighted sum of totals is at least `least`, or above it if `strict`."""

    form: Form
    least: float
    strict: bool = False


class Goal(NamedTuple):
    """All the `needs` at once. If it has `moves`, the sides' trees pair off.

    Some pair must then move one of those outputs by its sign, from the first side to the second.
    """

    needs: list[Need]
    moves: tuple[tuple[int, int], ...] = ()

    @property
    def totals(self) -> set[Total]:
        moved = {(side, output) for output, _ in self.moves for side in (0, 1)}
        return moved.union(*(need.form for need in self.needs))


def amounts_of(model: Model, output: int) -> Floats:
    """What each node of the model adds to one output."""
    known: dict[int, Floats] = model.derived(_no_amounts)
    if output not in known:
        meaning = lowered(model)
        counts, outputs, amounts = meaning.payments
        if isinstance(meaning.choice, ByLeaf) and output < 0:
            known[output] = (meaning.choice.labels == ~output).astype(np.float64)
        else:
            own = outputs == output
            known[output] = np.zeros(len(counts))
            known[output][flat.owners(counts)[own]] = amounts[own]
    return known[output]


def _no_amounts(_: Model) -> dict[int, Floats]:
    return {}


def answering(meaning: Lowered, side: int, label: int) -> list[Need]:
    """That a side gives the class with this index."""
    match meaning.choice:
        case Above(output, cut, second) if label == second:
            return [Need({(side, output): 1}, cut, True)]
        case Above(output, cut):
            return [Need({(side, output): -1}, -cut)]
        case Largest(divisor, factors, offsets):
            scale = [factor / divisor for factor in factors or [1] * meaning.classes]
            shift, rounding = offsets or [0] * meaning.classes, 0.0
            if meaning.arithmetic != "whole":
                rounding = 2 * max(map(abs, shift)) * float(np.finfo(meaning.dtype).eps)
            return [
                Need(
                    {(side, label): scale[label], (side, rival): -scale[rival]},
                    shift[rival] - shift[label] - rounding,
                    rival < label,
                )
                for rival in range(meaning.classes)
                if rival != label
            ]
    return [Need({(side, ~label): 1}, 1)]


def changing_label(meaning: Lowered, old: int, new: int) -> tuple[tuple[int, int], ...]:
    """The moves of which one is needed to turn one label into another."""
    match meaning.choice:
        case Above(output, _, second):
            return ((output, 1 if new == second else -1),)
        case Largest():
            return (new, 1), (old, -1)
    return ((~new, 1),)


def valued_in(meaning: Lowered, wanted: Interval) -> list[Need]:
    """That a regression's value lies in an interval."""

    def last_at_most(value: float) -> float:
        above: Callable[[float], Any] = lambda total: (  # noqa: E731
            meaning.finished(np.array([[total]], meaning.dtype)).item() > value
        )
        return last_total_before(above, meaning.arithmetic)

    needs = [Need({(0, 0): -1}, -last_at_most(wanted.upto))] if wanted.upto < math.inf else []
    if wanted.above is not None:
        needs.append(Need({(0, 0): 1}, last_at_most(wanted.above), True))
    return needs


def score_difference(first: Lowered, second: Lowered, outputs: tuple[int, int], sign: int) -> Form:
    """The second side's score less the first's, each times its gain, all times a sign."""
    return {
        (0, outputs[0]): -sign * first.gain / first.divisor,
        (1, outputs[1]): sign * second.gain / second.divisor,
    }


def steepest(meaning: Lowered) -> float:
    """The most that a link moves its answer, for each unit that any of its arguments moves."""
    with np.errstate(over="ignore"):
        reach = np.array(meaning.reach) * (meaning.gain / meaning.divisor) * 1.001
        by_link = {"exp": np.exp(reach.max() + 0.01), "square": 2 * abs(reach).max()}
    slopes = {"logistic": 0.25, "softmax": 0.5, "isolation": math.log(2), "step": math.inf}
    return max(float((by_link | slopes).get(meaning.link, 1)), 1e-300)
