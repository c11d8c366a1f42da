"""The C that holds each input against its rulers, once, and notes the answer at every mark."""

from __future__ import annotations

import textwrap
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from functree.exporters.c.bit_rulers import Ruler
from functree.exporters.c.conditions import infinity
from functree.exporters.c.inputs import Inputs
from functree.exporters.c.tables import Code, table, word_bits


class Measuring(NamedTuple):
    """Statements that fill `answers`: for each ruler, a bit a mark and then their opposites."""

    tables: Code
    statements: str
    ram: int


def measuring(rulers: Sequence[Ruler], marks: int, inputs: Inputs) -> Measuring:
    numbers = [ruler for ruler in rulers if not ruler.scale.coded]
    finest = min((ruler.exponent for ruler in numbers), default=0)
    lowest = min(ruler.first for ruler in rulers)
    entries = table(
        "@_bit_ruler",
        "i",
        {
            "feature": [ruler.scale.feature for ruler in rulers],
            "high": [ruler.scale.missing_high for ruler in rulers],
            "exponent": [0 if ruler.scale.coded else ruler.exponent - finest for ruler in rulers],
            "first": [ruler.first - lowest for ruler in rulers],
        },
    )
    read, bits = entries.read, word_bits(2 * marks)
    word = "uint32_t" if bits > 16 else "unsigned"
    steps = _steps_of_whole if inputs.whole else _steps_of_real
    missing, counting = steps(inputs, f"(int){read['exponent']}", finest)
    unsigned = "uint64_t" if inputs.name == "double" else "uint32_t"
    number = f"""{counting}
steps -= first;
if (({unsigned})steps > {marks}u) steps = steps < 0 ? 0 : {marks};"""
    if missing:
        number += f"\nif ({missing}) steps = {read['high']} ? {marks} : 0;"
    number += f"\nheld = (({word})1 << steps) - 1u;"
    category = f"""uint32_t place = @_code(value) - (uint32_t)first;
held = place < {marks}u ? ({word})1 << place : 0u;"""
    body = number if numbers else category
    if 0 < len(numbers) < len(rulers):  # numbers come first
        number, category = (textwrap.indent(lines, "    ") for lines in (number, category))
        body = f"if (i < {len(numbers)}) {{\n{number}\n}} else {{\n{category}\n}}"
    statements = f"""uint{bits}_t answers[{len(rulers)}];
    for (unsigned i = 0; i < {len(rulers)}; i++) {{{entries.load(2)}
        const {inputs.c_type} *value = &x[{read["feature"]}];
        int32_t first = (int32_t){read["first"]} + {lowest};
        {word} held;
{textwrap.indent(body, " " * 8)}
        answers[i] = (uint{bits}_t)(held | ~held << {marks});
    }}"""
    return Measuring(entries.code, statements, len(rulers) * bits // 8)


def _steps_of_whole(inputs: Inputs, exponent: str, finest: int) -> tuple[str, str]:
    """The test for a missing value, and what sets `steps` to the value in steps, rounded up."""
    missing = "" if inputs.missing is None else "*value == $_MISSING"
    lines = f"int shift = {exponent} + {finest};\n"
    if inputs.bits < 32:
        return missing, f"{lines}int32_t steps = (((int32_t)*value - 1) >> shift) + 1;"
    far = "0x3fffffff"
    lines += f"""{inputs.c_type} whole = *value >> shift;
int32_t steps = whole > {far} ? {far} : (int32_t)whole;
if (steps < -{far}) steps = -{far};
steps += (uint32_t)whole << shift != (uint32_t)*value;"""
    return missing, lines


def _steps_of_real(inputs: Inputs, exponent: str, finest: int) -> tuple[str, str]:
    """The same for floats. One too large to shift is still larger than any mark."""
    info, top = np.finfo(inputs.dtype), inputs.bits - 1
    word, signed = f"uint{inputs.bits}_t", f"int{inputs.bits}_t"
    offset = finest + info.maxexp - 1 + top - 2
    lines = f"""{word} bits = @_bits(value), size = bits << 1;
{word} digits = (bits << {info.nexp} | ({word})1 << {top}) >> 2;
int shift = {exponent} + {offset} - (int)(size >> {info.nmant + 1});
{signed} steps = 0;
if ((unsigned)shift > {top}u) shift = shift < 0 ? 0 : {top};
if (bits >> {top}) steps = -({signed})(digits >> shift);
else if (size) steps = ({signed})((digits - 1u) >> shift) + 1;"""
    return f"size > {infinity(inputs) << 1:#x}u", lines
