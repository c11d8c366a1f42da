"""The links as C functions of one float or double, with no use of the C library.

Volatile marks each step whose rounding matters, so that -ffast-math and fused multiply-adds
leave it alone.
"""

import math

import numpy as np

from functree.combine import Link
from functree.exporters.c.inputs import Inputs
from functree.exporters.c.reals import constant, word

# For each type: log(2) as a short part that multiplies exactly and the rest, then the terms that
# exp and log need in their series.
_LOG_TWO = {
    "float": (float.fromhex("0x1.62e4p-1"), 1.4286068203094173e-06),
    "double": (float.fromhex("0x1.62e42feep-1"), 1.9082149292705877e-10),
}
_TERMS = {"float": (7, 8), "double": (13, 17)}


def applied(link: Link, x: str) -> str:
    """A link of one score. `softmax` takes several, and is made from `exp`."""
    return x if link == "identity" else f"@_{link}({x})"


def link_functions(real: str) -> dict[str, str]:
    """Each function by its name, after those that it calls."""
    limits, (short, rest) = np.finfo(Inputs(real).dtype), _LOG_TWO[real]
    exp_terms, log_terms = _TERMS[real]
    saturated = math.ceil((limits.nmant + 2 - limits.minexp) * math.log(2))

    def power(k: str) -> str:
        return f"@_{real}(({word(real)})({k} + {limits.maxexp - 1}) << {limits.nmant})"

    bodies = {
        "exp": f"""/* e^x is 2^k e^r with r near 0. In two halves, 2^k reaches 0 or infinity. */
    volatile {real} r, y = 1;
    int k;
    if (x > {saturated}) x = {saturated};
    if (x < -{saturated}) x = -{saturated};
    k = (int)(x * {constant(1 / math.log(2), real)} + {constant(2048.5, real)}) - 2048;
    r = x - ({real})k * {constant(short, real)};
    r = r - ({real})k * {constant(rest, real)};
    for (int n = {exp_terms}; n; n--) y = 1 + y * r / ({real})n;
    y = y * {power("k / 2")};
    return y * {power("k - k / 2")};""",
        "logistic": f"""volatile {real} small = @_exp(x < 0 ? x : -x), whole = 1 + small;
    return (x < 0 ? small : 1) / whole;""",
        "softplus": f"""/* log(1 + u) is 2 (s + s^3 / 3 + s^5 / 5 + ...), where s is u / (2 + u). */
    volatile {real} u = @_exp(x < 0 ? x : -x), s = u / (2 + u), series = 0;
    for (int n = {2 * log_terms - 1}; n > 0; n -= 2) series = 2 / ({real})n + series * s * s;
    return (x < 0 ? 0 : x) + series * s;""",
        "square": "return x * (x < 0 ? -x : x);",
        "step": f"return (int{limits.bits}_t)@_{real}_bits(x) > 0 ? 1 : 0;",
        "isolation": f"return x > 0 ? 1 - @_exp(x * {constant(-math.log(2), real)}) : 0;",
    }
    return {
        f"@_{name}": f"\n$_LOCAL {real} @_{name}({real} x)\n{{\n    {body}\n}}\n"
        for name, body in bodies.items()
    }
