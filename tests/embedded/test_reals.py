"""The integer arithmetic on floats' bits rounds exactly as the hardware does."""

import ctypes

import numpy as np
import pytest

from functree.exporters.c import reals
from tests.embedded.building import STRICT, run

DIVISORS = [1.0, 3.0, 64.0, 0.3, 41.7, 2.0**17 * 1000, 1e39, 2.0**140]
QUOTIENTS = [
    (greatest, divisor, real)
    for greatest in (1, 2**24 - 1, 2**28 - 1, 2**53)
    for divisor in DIVISORS
    for real in ("float", "double")
]
EXPRESSIONS = {
    "sum": "@_sum(a, b)",
    "product": "@_product(a, b)",
    "narrowed": "@_narrowed(a)",
    **{count: reals.mean("a", count) for count in (2, 3, 100, 9999)},
    **{case: reals.quotient("a", *case) for case in QUOTIENTS},
}


@pytest.fixture(scope="module")
def compute(tmp_path_factory):
    folder = tmp_path_factory.mktemp("reals")
    cases = "".join(f"case {i}: return {text};\n" for i, text in enumerate(EXPRESSIONS.values()))
    text = f"""#include <stdint.h>
#define $_INLINE static inline
#define $_LOCAL static inline
{reals.called_by(cases, reals.FUNCTIONS)}
uint64_t compute(int which, uint64_t a, uint64_t b) {{ switch (which) {{ {cases} }} return 0; }}
"""
    (folder / "reals.c").write_text(text.replace("@", "m").replace("$", "M"))
    run(f"cc {STRICT} -shared -fPIC reals.c -o reals.so", cwd=folder)
    function = ctypes.CDLL(str(folder / "reals.so")).compute
    function.argtypes, function.restype = [ctypes.c_int, *[ctypes.c_uint64] * 2], ctypes.c_uint64

    def each(name, a, b=None):
        which, a = list(EXPRESSIONS).index(name), a.view(np.uint64).tolist()
        b = a if b is None else b.view(np.uint64).tolist()
        return [function(which, *pair) for pair in zip(a, b, strict=True)]

    return each


def bits(values):
    return values.view(f"u{values.itemsize}").tolist()


def doubles(rng, least):
    """Many have few bits set, so that results fall exactly halfway."""
    digits = rng.integers(2**52, 2**53, 4000) & -(1 << rng.integers(0, 53, 4000))
    return np.ldexp(digits | rng.integers(0, 4, 4000), rng.integers(least, least + 60, 4000) - 52)


@pytest.mark.parametrize("least", [-1090, -170, -55])
def test_sums_means_and_narrowing(compute, least):
    rng = np.random.default_rng(0)
    a, b = doubles(rng, least), doubles(rng, least)
    assert compute("sum", a, b) == bits(a + b)
    assert compute("narrowed", a) == bits(a.astype(np.float32))
    for count in (2, 3, 100, 9999):
        assert compute(count, a) == bits(a / count)


def test_products(compute):
    rng = np.random.default_rng(0)
    a, b = doubles(rng, -55), doubles(rng, -30)
    assert compute("product", a, b) == bits(a * b)


def test_quotients_of_whole_numbers(compute):
    rng = np.random.default_rng(0)
    for greatest, divisor, real in QUOTIENTS:
        whole = rng.integers(0, greatest + 1, 300) >> rng.integers(0, greatest.bit_length(), 300)
        whole[:2] = 0, greatest
        expected = (whole / divisor).astype("float32" if real == "float" else "float64")
        assert compute((greatest, divisor, real), whole) == bits(expected), (
            greatest,
            divisor,
            real,
        )
