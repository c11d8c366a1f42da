"""From scores to values and probabilities, in float64. Only `identity` and `step` are exact."""

import numpy as np

from functree.arrays.flat import Floats
from functree.combine import Link


def linked(link: Link, gain: float, scores: Floats, classes: int) -> Floats:
    """For each row of scores, its class probabilities, or its value in a single column."""
    with np.errstate(over="ignore"):
        found = _applied(link, scores if gain == 1 else scores * gain)
    if classes <= scores.shape[1]:
        return found
    both = np.empty((len(found), 2))
    both[:, 0], both[:, 1] = 1 - found[:, 0], found[:, 0]
    return both


def _applied(link: Link, x: Floats) -> Floats:
    found: Floats
    match link:
        case "identity":
            found = x
        case "logistic":
            found = 1 / (1 + np.exp(-x))
        case "softmax":
            found = np.exp(x - x.max(axis=1, keepdims=True))
            found /= found.cumsum(axis=1)[:, -1:]  # unlike sum, in order
        case "exp":
            found = np.exp(x)
        case "softplus":
            found = np.logaddexp(0.0, x)
        case "square":
            found = x * abs(x)
        case "step":
            found = (x > 0).astype(np.float64)
        case "isolation":  # the first class, the outliers, gets the anomaly score
            found = 1 - np.exp2(-x.clip(0))
    return found
