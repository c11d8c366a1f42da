"""Floats and doubles as their bits, and correctly rounded arithmetic on those with integers alone.

That is smaller than a compiler's soft-float library, works where `double` has 32 bits, and is
beyond the reach of -ffast-math.
"""

import numpy as np

from functree.exporters.c.inputs import Inputs, bit_patterns

# With operands under this, rounding a quotient to double and then to float is rounding it once.
_SHORT = 2**28


def word(real: str) -> str:
    """The integer type that holds the bits of a float or a double."""
    return f"uint{Inputs(real).bits}_t"


def bits_of(value: float, real: str) -> int:
    return int(bit_patterns(np.array([value]), Inputs(real).dtype)[0])


def constant(value: float, real: str) -> str:
    """The nearest float or double, in a form that no compiler flag narrows or widens."""
    return f"@_{real}({bits_of(value, real):#x}u /* {value:.9g} */)"


def _unit(real: str) -> int:
    """The `e` at which `nearest` and `ratio` scale by 1."""
    limits = np.finfo(Inputs(real).dtype)
    return int(limits.maxexp + limits.nmant + 1)


def ratio(top: str, bottom: str, real: str, power: int = 0) -> str:
    """The bits of `top` over `bottom`, which is no less, times two to the `power`."""
    return f"@_{real}_ratio(({word(real)}){top}, {bottom}, {_unit(real) + power})"


def quotient(magnitude: str, greatest: int, divisor: float, real: str) -> str:
    """The bits of a whole number up to `greatest` over `divisor`: in float64, then as `real`."""
    top, bottom = divisor.as_integer_ratio()
    twos = (top & -top).bit_length() - 1
    odd = top >> twos
    lift = (max(greatest - 1, 0) // odd).bit_length()
    power = lift - twos + bottom.bit_length() - 1
    if real == "float" and odd == 1 and greatest < 2**24 and 2.0**-100 < divisor < 2.0**100:
        return f"@_scaled((uint32_t){magnitude}, {power - lift})"
    if real == "float" and max(odd, greatest) >= _SHORT:
        return f"@_narrowed({ratio(magnitude, f'{odd << lift}u', 'double', power)})"
    return ratio(magnitude, f"{odd << lift}u", real, power)


def mean(total: str, count: int) -> str:
    """The bits of a double over a count, from the bits of that double, which is not negative."""
    lift = 54 - count.bit_length()
    scale = f"(int)({total} >> 52) + {lift + 2}"
    return f"@_double_ratio(@_digits({total}), {count << lift:#x}u, {scale})"


def _of_either_width(real: str) -> dict[str, str]:
    bits, places = word(real), np.finfo(Inputs(real).dtype).nmant
    view = f"union {{ {bits} bits; {real} value; }} view;"
    return {
        f"@_{real}": f"""
$_INLINE {real} @_{real}({bits} bits)
{{
    {view}
    view.bits = bits;
    return view.value;
}}
""",
        f"@_{real}_bits": f"""
$_INLINE {bits} @_{real}_bits({real} value)
{{
    {view}
    view.value = value;
    return view.bits;
}}
""",
        f"@_{real}_nearest": f"""
/* The bits of the {real} nearest m * 2^(e - {_unit(real)}). m has two or more bits to spare, and
 * the last of them is set if anything was lost below it. */
$_LOCAL {bits} @_{real}_nearest({bits} m, int e)
{{
    for (; m >> {places + 3} || e < 1; e++) m = m >> 1 | (m & 1u);
    return (({bits})(e - 1) << {places}) + ((m + 1u + (m >> 2 & 1u)) >> 2);
}}
""",
        f"@_{real}_ratio": f"""
/* The bits of the {real} nearest k / n * 2^(e - {_unit(real)}), for k <= n, by long division. */
$_LOCAL {bits} @_{real}_ratio({bits} k, {bits} n, int e)
{{
    {bits} m = 0;
    if (!k) return 0;
    for (; !(m >> {places + 2}); e--) {{
        m += m;
        k += k;
        if (k >= n) {{
            k -= n;
            m |= 1u;
        }}
    }}
    return @_{real}_nearest(m | (k != 0), e);
}}
""",
    }


# Each function by its name, after those that it calls. None that computes takes a negative number.
FUNCTIONS = {
    **_of_either_width("float"),
    **_of_either_width("double"),
    "@_scaled": """
/* The bits of k * 2^e, which is a normal float or zero. */
$_INLINE uint32_t @_scaled(uint32_t k, int e)
{
    if (!k) return 0;
    for (; !(k >> 23); e--) k += k;
    return ((uint32_t)(e + 149) << 23) + k;
}
""",
    "@_digits": """
/* A double is this times 2^((bits >> 52) - 1075). */
$_LOCAL uint64_t @_digits(uint64_t bits)
{
    return bits >> 52 ? (bits & 0xfffffffffffffu) | 0x10000000000000u : bits + bits;
}
""",
    "@_narrowed": """
/* The bits of the float nearest a double. */
$_LOCAL uint32_t @_narrowed(uint64_t bits)
{
    uint64_t m = @_digits(bits);
    int e = (int)(bits >> 52) - 896;
    return e < -30 ? 0 : @_float_nearest((uint32_t)(m >> 27) | ((m & 0x7ffffffu) != 0), e);
}
""",
    "@_sum": """
/* The bits of the sum of two doubles. */
$_LOCAL uint64_t @_sum(uint64_t a, uint64_t b)
{
    uint64_t larger = a > b ? a : b, smaller = a ^ b ^ larger, m = @_digits(smaller) << 2;
    int e = (int)(larger >> 52);
    if (!m) return larger;
    for (int at = (int)(smaller >> 52); at < e; at++) m = m >> 1 | (m & 1u);
    return @_double_nearest(m + (@_digits(larger) << 2), e);
}
""",
    "@_product": """
/* The bits of the product of two doubles. A subnormal factor gives only something tiny. */
$_LOCAL uint64_t @_product(uint64_t a, uint64_t b)
{
    uint64_t m = 0, step = @_digits(a) << 3;
    for (uint64_t left = @_digits(b); left; left >>= 1) {
        if (left & 1u) m += step;
        m = m >> 1 | (m & 1u);
    }
    return @_double_nearest(m, (int)(a >> 52) + (int)(b >> 52) - 1023);
}
""",
}


def called_by(text: str, functions: dict[str, str]) -> str:
    """Those of the `functions` that the text calls, and those that they call."""
    needed = ""
    for name, definition in reversed(functions.items()):
        if f"{name}(" in needed or f"{name}(" in text:
            needed = definition + needed
    return needed
