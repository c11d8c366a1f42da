"""Rounding thresholds outward once, in place of rounding every input."""

import numpy as np

from functree.arrays.flat import Floats
from functree.schema import Precision


def upper_bounds(thresholds: Floats, precision: Precision) -> Floats:
    """For each threshold, the largest float64 that is still `<=` it once rounded to `precision`."""
    if precision == "float64":
        return thresholds
    with np.errstate(all="ignore"):
        above = np.nextafter(thresholds.astype(np.float32), np.float32(np.inf)).astype(np.float64)
        # Rounding treats an infinity as the next power of two.
        low, high = (np.clip(x, -(2.0**128), 2.0**128) for x in (thresholds, above))
        halfway = (low + high) / 2
        bounds = np.where(
            halfway.astype(np.float32) > thresholds, np.nextafter(halfway, -np.inf), halfway
        )
    return np.where(thresholds == np.inf, np.inf, bounds)
