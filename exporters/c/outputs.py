"""The C types of what an export returns, and how near the model's answers those must be."""

import numpy as np

from functree.arrays.flat import Floats
from functree.errors import FunctreeError, Option
from functree.prediction.links import linked
from functree.prediction.lowering import Lowered

_FLOAT = np.finfo(np.float32)
# A link is worked out in float only where its argument and constants stay within this factor of 1.
_TAME = 2.0**20


def output_type(meaning: Lowered, summed: bool, outputs: str | None) -> str:
    """Float, unless that would merge two of a regression's values or cannot hold one."""
    if meaning.classes:
        return outputs or "float"
    if summed:
        ends = np.array(meaning.reach) / meaning.divisor
        greatest = float(np.abs(linked(meaning.link, meaning.gain, ends, 0)).max())
        steps = np.abs(meaning.reach).max() > 2**23 or meaning.divisor > 1 / float(_FLOAT.tiny)
        loses = {"float32": False, "float64": True, "whole": steps}[meaning.arithmetic]
        overflows = greatest > float(_FLOAT.max)
    else:
        values = np.unique(meaning.payments.amounts)
        greatest = float(np.abs(values).max())
        overflows = greatest > float(_FLOAT.max) / meaning.divisor
        underflows = np.any((values != 0) & (np.abs(values) < _FLOAT.tiny))
        loses = overflows or underflows or not np.all(np.diff(values.astype(np.float32)))
    if overflows and outputs == "float" and meaning.link == "identity":
        raise FunctreeError(
            Option("outputs", "float"),
            f" cannot hold {greatest:g}: use ",
            Option("outputs", "double"),
        )
    return outputs or ("double" if loses or overflows else "float")


def working_type(meaning: Lowered, outputs: str) -> str:
    """The type in which the link is worked out."""
    each_a_real = meaning.arithmetic != "whole" and meaning.classes == len(meaning.base)
    if meaning.link == "identity" and (meaning.votes or not meaning.classes or each_a_real):
        return outputs
    largest = float(np.abs(meaning.reach).max()) / meaning.divisor * meaning.gain
    constants = (meaning.gain, meaning.divisor)
    tame = largest <= _TAME and all(_TAME**-2 <= value <= _TAME**2 for value in constants)
    return outputs if tame and meaning.arithmetic != "float64" else "double"


def allowed(meaning: Lowered, outputs: str, answers: Floats) -> tuple[Floats, Floats]:
    """The least and greatest that an export may give for the model's probabilities or values."""
    shared = meaning.classes > len(meaning.base)  # one probability is 1 less the other
    if meaning.link == "step" or (meaning.link == "identity" and not shared):
        return answers, answers
    limits = np.finfo("float32" if outputs == "float" else "float64")
    units = np.full(answers.shape, 4.0 + len(meaning.base))
    if working_type(meaning, outputs) == "float":  # exp magnifies the rounding of its argument
        units += 2 * abs(np.log(abs(answers).clip(float(limits.tiny), float(limits.max))))
    floor = float(limits.tiny)
    if shared:
        floor = 2.0**-51 if meaning.link == "logistic" else 2 * float(limits.eps)
    relative = np.copysign(units * float(limits.eps), answers)
    with np.errstate(over="ignore"):
        return answers * (1 - relative) - floor, answers * (1 + relative) + floor
