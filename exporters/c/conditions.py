"""The C that asks an input a question. Floats are read as integers.

That links no soft-float helper, and leaves nothing for -ffast-math to assume about NaN.
"""

from collections.abc import Iterable

import numpy as np
from attrs import frozen

from functree import limits
from functree.exporters.c.inputs import Inputs, bit_patterns
from functree.exporters.c.tables import Code, bit_of, bitmap, fast_type, table, word_bits

_MASK_BITS = 32


@frozen
class Sets:
    """A function `among(&x[i], operand)`, and the operand that stands for each set of codes."""

    code: Code
    operands: dict[tuple[int, ...], int]


def infinity(inputs: Inputs) -> int:
    return int(bit_patterns(np.array([np.inf]), inputs.dtype)[0])


def input_helpers(inputs: Inputs) -> str:
    """`@_code(&x[i])`, which is huge unless x[i] is a whole number, and `@_bits` for floats."""
    if inputs.whole:
        return f"""
$_INLINE uint32_t @_code(const {inputs.c_type} *x)
{{
    return (uint32_t)*x;
}}
"""
    word, fraction = f"uint{inputs.bits}_t", np.finfo(inputs.dtype).nmant
    bias = np.finfo(inputs.dtype).maxexp - 1
    return f"""
$_INLINE {word} @_bits(const {inputs.c_type} *x)
{{
    union {{ {inputs.c_type} value; {word} bits; }} view;
    view.value = *x;
    return view.bits;
}}

/* The category code that *x spells, or UINT32_MAX if it is not a small whole number. */
$_LOCAL uint32_t @_code(const {inputs.c_type} *x)
{{
    {word} bits = @_bits(x), exponent = (bits >> {fraction}) - {bias}u;
    if (bits << 1 == 0) return 0;
    if (exponent > 23 || bits << {inputs.bits - fraction} << exponent != 0) return 0xffffffffu;
    return (uint32_t)(((bits & {(1 << fraction) - 1:#x}u) | {1 << fraction:#x}u) >> ({fraction} - exponent));
}}
"""  # noqa: E501


def category_sets(name: str, groups: Iterable[tuple[int, ...]], inputs: Inputs) -> Sets:
    """Define `name`_among for these sorted sets: as masks if all fit one, or else as bitmaps."""
    sets = list(dict.fromkeys(groups))
    if not sets:
        return Sets(Code(), {})
    greatest = max(codes[-1] for codes in sets)
    if greatest < _MASK_BITS:
        operands = {codes: sum(1 << code for code in codes) for codes in sets}
        tables = Code()
        body = f"return code < {word_bits(greatest + 1)} && (set >> code & 1);"
    else:
        operands = {codes: index for index, codes in enumerate(sets)}
        tables, body = _bitmaps(name, sets)
    function = f"""
$_LOCAL int {name}_among(const {inputs.c_type} *x, {fast_type(max(operands.values()))} set)
{{
    uint32_t code = @_code(x);
    {body}
}}
"""
    return Sets(tables + function, operands)


def _bitmaps(name: str, sets: list[tuple[int, ...]]) -> tuple[Code, str]:
    """Each set as the bits from its first code to its last. Equal patterns are stored once."""
    placed: dict[tuple[int, ...], int] = {}
    starts, length = [], 0
    for codes in sets:
        pattern = tuple(code - codes[0] for code in codes)
        if pattern not in placed:
            placed[pattern] = length
            length += pattern[-1] + 1
        starts.append(placed[pattern])
    limits.require_at_most(length, limits.TABLE_CELLS, "bits of category sets")
    bits = np.zeros(length, np.bool_)
    for pattern, start in placed.items():
        bits[np.add(pattern, start)] = True
    spans = table(
        f"{name}_span",
        "set",
        {
            "first": [codes[0] for codes in sets],
            "reach": [codes[-1] - codes[0] for codes in sets],
            "start": starts,
        },
    )
    body = f"""(void)set;{spans.load(1)}
    code -= (uint32_t){spans.read["first"]};
    if (code > (uint32_t){spans.read["reach"]}) return 0;
    code += (uint32_t){spans.read["start"]};
    return (int){bit_of(f"{name}_members", "code")};"""
    return spans.code + bitmap(f"{name}_members", bits), body
