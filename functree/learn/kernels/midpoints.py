"""Where a threshold goes between the two values that it parts."""

from __future__ import annotations

import numpy as np

from functree.runtime.compiled import (
    ConstFloats,
    Floats,
    as_float32,
    inlined,
    kernel,
)


@kernel
def midpoints(lows: ConstFloats, highs: ConstFloats, single: bool, out: Floats) -> None:
    """Halfway, as a value of the model's precision that is at least `low` and below `high`."""
    for i in range(len(out)):
        low, high = _rounded(lows[i], single) + 0.0, _rounded(highs[i], single)
        exact = low / 2 + high / 2
        middle = _rounded(exact, single)
        if middle > exact:
            middle = np.nextafter(as_float32(middle), as_float32(-np.inf))
        # Between 1.9 and 3.0 belongs 2.45, which their rounding errors would make 2.4499998.
        error = max(abs(low), abs(high)) * (2.0**-24 if single else 2.0**-52)
        if 1e-22 < error < 1:
            scale = 10.0 ** int(-np.log10(4 * error))
            decimal = np.rint(exact * scale) / scale
            if abs(decimal - exact) <= error and low <= _rounded(decimal, single) < high:
                middle = _rounded(decimal, single)
        out[i] = middle + 0.0 if low <= middle < high else low


@inlined
def _rounded(x: float, single: bool) -> float:
    return np.float64(as_float32(x)) if single else x
