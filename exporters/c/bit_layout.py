"""The bit-packed layout for whole-number sums: a dictionary of rulers, and a record for each rule.

`specs/compact.md` describes it.
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import count
from typing import NamedTuple

import numpy as np

from functree.arrays import flat
from functree.exporters.c.bit_inputs import Measuring, measuring
from functree.exporters.c.bit_records import Shape, restarts, tightest
from functree.exporters.c.bit_rulers import (
    MOST_MARKS,
    MOST_RULERS,
    Ruler,
    Scale,
    covering,
    is_readable,
)
from functree.exporters.c.bit_rules import Rule, rules_of
from functree.exporters.c.header import Interface
from functree.exporters.c.inputs import Inputs
from functree.exporters.c.tables import Code, array, fast_type, signed_type
from functree.prediction.lowering import Lowered
from functree.schema import Schema

# Two words of 16 bits hold this many from any bit on.
_FIELD_BITS = 17
# Past this many nodes, or rules this deep, the model is a forest that gains nothing here.
_MOST_NODES, _MOST_DEPTH = 200_000, 32


class _Amounts(NamedTuple):
    """The amount of each level, and the C that gives it for the variable `level`."""

    levels: Sequence[int]
    table: Code
    amount: str


class _Plan(NamedTuple):
    bytes: int
    shape: Shape
    rulers: list[Ruler]
    inputs: Measuring


def bit_totals(
    schema: Schema, nodes: flat.Nodes, meaning: Lowered, api: Interface, kind: str, start: str
) -> Code | None:
    """`@_totals(x, totals)`, which begins with `start`, or None if this layout does not apply."""
    if meaning.votes or len(nodes.kind) > _MOST_NODES or len(flat.levels(nodes)) > _MOST_DEPTH:
        return None
    if not (rules := rules_of(schema, nodes, meaning, api.inputs)):
        return None
    outputs, payments = len(meaning.base), max(len(rule.payments) for rule in rules)
    amounts = _amounts(rules, outputs, payments)
    rough = Shape(1, 1, 1, outputs, len(amounts.levels), payments)
    if not (plan := min(_plans(rules, rough, api.inputs), key=lambda p: p.bytes, default=None)):
        return None
    records, end = _records(rules, plan, amounts)
    function = f"""
/* The {_FIELD_BITS} bits or more from bit `at` of the rules. */
$_INLINE uint32_t @_bit_field({fast_type(end)} at)
{{
    uint32_t low = $_READ16(@_bit_rule, at >> 4), high = $_READ16(@_bit_rule, (at >> 4) + 1);
    return (low | high << 16) >> (at & 15);
}}

/* {len(rules):,} rules of {plan.shape.bits} bits. `answers` takes {plan.inputs.ram} bytes of stack. */
$_INLINE void @_totals(const {api.inputs.c_type} *x, {kind} *totals)
{{
    {plan.inputs.statements}
    {start}
    {_walk(plan.shape, amounts, end, kind)}
}}
"""
    return plan.inputs.tables + amounts.table + records + function


def _amounts(rules: Sequence[Rule], outputs: int, payments: int) -> _Amounts:
    """Levels that are evenly spaced, or else listed, whichever takes fewer bits."""
    given = np.unique([0, *(amount for rule in rules for _, amount in rule.payments)])
    least, step = int(given[0]), math.gcd(*given.tolist())
    even = range(least, int(given[-1]) + 1, step)
    wide = signed_type(max(even.stop - least, 2**14))
    listed = array("@_bit_amount", (given - least) // step)

    def bits(levels: int) -> int:
        return len(rules) * payments * (outputs * levels - 1).bit_length()

    levels: Sequence[int] = even
    table, level = Code(), "level"
    if bits(len(given)) + 8 * listed.bytes < bits(len(even)):
        levels, table = given.tolist(), listed
        level = f"$_READ{8 * listed.bytes // len(given)}(@_bit_amount, level)"
    return _Amounts(levels, table, f"({wide}){level} * {step} - {-least}")


def _plans(rules: Sequence[Rule], rough: Shape, inputs: Inputs) -> Iterator[_Plan]:
    """A plan for each length of ruler that will serve."""
    values: dict[Scale, set[float]] = defaultdict(set)
    for _, (scale, value, _), _ in rules:
        values[scale].add(value)
    scales, depths = sorted(values, key=lambda s: (s.coded, s)), [rule.depth for rule in rules]
    for marks in (2**power for power in range(MOST_MARKS.bit_length())):
        rulers: list[Ruler] = []
        for scale in scales:
            if not (more := covering(scale, values[scale], marks, MOST_RULERS - len(rulers))):
                break
            rulers += more
        else:
            bits, shape = tightest(depths, rough._replace(rulers=len(rulers), marks=marks))
            fitting = max(shape.link_bits, shape.payment_bits) <= _FIELD_BITS
            if fitting and all(is_readable(ruler, inputs) for ruler in rulers):
                found = measuring(rulers, marks, inputs)
                yield _Plan(bits // 8 + found.tables.bytes, shape, rulers, found)


def _with_copies(rules: Sequence[Rule], family: int) -> list[Rule]:
    before, path = set(restarts([rule.depth for rule in rules], family)), list[Rule]()
    records = []
    for index, rule in enumerate(rules):
        del path[rule.depth :]
        if index in before:
            records += [ancestor._replace(payments=()) for ancestor in path]
        records.append(rule)
        path.append(rule)
    return records


def _skips(records: Sequence[Rule]) -> list[int]:
    """How many descendants each record has."""
    skips, path = [0] * len(records), list[int]()
    for index, record in enumerate(records):
        del path[record.depth :]
        for ancestor in path:
            skips[ancestor] += 1
        path.append(index)
    return skips


def _records(rules: Sequence[Rule], plan: _Plan, amounts: _Amounts) -> tuple[Code, int]:
    """The table, and the bit at which its records end."""
    shape, records = plan.shape, _with_copies(rules, plan.shape.family)
    places = {
        (ruler.scale, value): (index, mark)
        for index, ruler in enumerate(plan.rulers)
        for mark, value in enumerate(ruler.marks(shape.marks))
    }
    fields = []
    for (_, (scale, value, negated), paid), skip in zip(records, _skips(records), strict=True):
        ruler, mark = places[scale, value]
        payments = [
            amounts.levels.index(amount) * shape.outputs + output
            for output, amount in (*paid, *[(0, 0)] * (shape.payments - len(paid)))
        ]
        fields.append([mark + negated * shape.marks, skip * shape.rulers + ruler, *payments])
    widths = [shape.test_bits, shape.link_bits, *[shape.payment_bits] * shape.payments]
    columns = zip(np.array(fields).T, widths, strict=True)
    bits = np.hstack([column[:, None] >> np.arange(width) & 1 for column, width in columns]).ravel()
    # The last field is read as two words too.
    words = max(-(-len(bits) // 16), (len(bits) - widths[-1]) // 16 + 2)
    padded = np.pad(bits.astype(np.uint8), (0, 16 * words - len(bits)))
    packed = np.packbits(padded, bitorder="little").view("<u2")
    if packed.max() < 2**8:  # which `array` would store as bytes
        packed = np.append(packed, np.uint16(2**8))
    return array("@_bit_rule", packed), len(bits)


def _parted(field: str, bits: int, radix: int, high: str, low: str) -> str:
    """Statements that declare a field's quotient and remainder, for cores that cannot divide."""
    values = np.arange(2**bits)
    for shift in count():
        factor = -(-(2**shift) // radix)
        if np.array_equal(values * factor >> shift, values // radix):
            break
    wide = fast_type(max(factor << bits, 2**16))
    return f"""uint32_t {low} = {field} & {2**bits - 1:#x}u;
uint32_t {high} = (uint32_t)(({wide}){low} * {factor}u >> {shift});
{low} {f"-= {high} * {radix}u" if factor > 1 else f"&= {radix - 1}u"};"""


def _walk(shape: Shape, amounts: _Amounts, end: int, kind: str) -> str:
    index, head = fast_type(end), shape.test_bits + shape.link_bits

    def field(offset: int, width: int) -> str:
        near = offset + width <= _FIELD_BITS
        return f"word >> {offset}" if near else f"@_bit_field(({index})(at + {offset}u))"

    link = _parted(
        field(shape.test_bits, shape.link_bits), shape.link_bits, shape.rulers, "skip", "ruler"
    )
    payment, opening = field(head, shape.payment_bits), "{"
    if shape.payments > 1:
        payment = f"@_bit_field(({index})(at + part))"
        opening = (
            f"for (unsigned part = {head}; part < {shape.bits}; part += {shape.payment_bits}) {{"
        )
    paying = f"""{_parted(payment, shape.payment_bits, shape.outputs, "level", "output")}
totals[output] = ({kind})(totals[output] + ({kind})({amounts.amount}));"""
    return f"""for ({index} at = 0; at < {end}u; at = ({index})(at + {shape.bits}u)) {{
        uint32_t word = @_bit_field(at);
        {link.replace(chr(10), chr(10) + " " * 8)}
        if (!((uint32_t)answers[ruler] >> (word & {2 * shape.marks - 1}u) & 1u)) {{
            at = ({index})(at + skip * {shape.bits}u);
        }} else {opening}
            {paying.replace(chr(10), chr(10) + " " * 12)}
        }}
    }}"""
