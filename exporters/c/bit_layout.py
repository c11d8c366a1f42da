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
from functree.exporters.c.bit_records import (
    PAID_BITS,
    PAYMENT_BITS,
    WORD_BITS,
    Shape,
    restarts,
    tightest,
)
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

# So that an int of 16 bits counts them.
_MOST_RECORDS = 60_000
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
    if rough.payment_bits > PAYMENT_BITS or payments * rough.payment_bits > PAID_BITS:
        return None
    if not (plan := min(_plans(rules, rough, api.inputs), key=lambda p: p.bytes, default=None)):
        return None
    records = _records(rules, plan, amounts)
    tables, walk = _walk(records, plan.shape, amounts, kind)
    function = f"""
/* {len(records):,} rules of {plan.shape.bits} bits.
   `answers` takes {plan.inputs.ram} bytes of stack. */
$_INLINE void @_totals(const {api.inputs.c_type} *x, {kind} *totals)
{{
    {plan.inputs.statements}
    {start}
    {walk}
}}
"""
    return plan.inputs.tables + amounts.table + tables + function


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
            fitting = bits <= _MOST_RECORDS * shape.bits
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


def _records(rules: Sequence[Rule], plan: _Plan, amounts: _Amounts) -> list[int]:
    """Each record's fields side by side, the first in the lowest bits."""
    shape, records = plan.shape, _with_copies(rules, plan.shape.family)
    places = {
        (ruler.scale, value): (index, mark)
        for index, ruler in enumerate(plan.rulers)
        for mark, value in enumerate(ruler.marks(shape.marks))
    }
    found = []
    for (_, (scale, value, negated), paid), skip in zip(records, _skips(records), strict=True):
        (ruler, mark), bits = places[scale, value], 0
        for output, amount in (*paid, *[(0, 0)] * (shape.payments - len(paid))):
            bits = (
                bits << shape.payment_bits | amounts.levels.index(amount) * shape.outputs + output
            )
        bits = bits << shape.link_bits | ruler * shape.family + skip
        found.append(bits << shape.test_bits | negated * shape.marks + mark)
    return found


def _tails(records: Sequence[int], width: int) -> tuple[Code, str]:
    """The records' bits past their words, end to end, and the C that gives record `i`'s."""
    bits = np.array(records)[:, None] >> np.arange(WORD_BITS, WORD_BITS + width) & 1
    spanned = -(-(width + 8 - math.gcd(width, 8)) // 8)
    packed = np.packbits(bits.astype(np.uint8), bitorder="little")
    packed = np.pad(packed, (0, max((len(records) - 1) * width // 8 + spanned - len(packed), 0)))
    reads = (f"(uint32_t)$_READ8(@_bit_tail, at / 8u + {k}u) << {8 * k}" for k in range(spanned))
    return array("@_bit_tail", packed), f"({' | '.join(reads)}) >> at % 8u"


def _parted(field: str, bits: int, radix: int, high: str, low: str) -> list[str]:
    """Statements that declare a field's quotient and remainder, for cores that cannot divide."""
    values = np.arange(2**bits)
    for shift in count():
        factor = -(-(2**shift) // radix)
        if np.array_equal(values * factor >> shift, values // radix):
            break
    remainder = f"-= {high} * {radix}u" if factor > 1 else f"&= {radix - 1}u"
    return [
        f"unsigned {low} = (unsigned)({field} & {2**bits - 1:#x}u);",
        f"unsigned {high} = (unsigned)((uint32_t){low} * {factor}u >> {shift});",
        f"{low} {remainder};",
    ]


def _walk(records: Sequence[int], shape: Shape, amounts: _Amounts, kind: str) -> tuple[Code, str]:
    """The records' tables, and the loop over them."""
    tables = array("@_bit_rule", np.array(records) % 2**WORD_BITS)
    reader = f"$_READ{8 * tables.bytes // len(records)}"
    head, tail = shape.test_bits + shape.link_bits, shape.bits - WORD_BITS
    paying = [f"uint32_t paid = (uint32_t)word >> {head};"]
    if tail:
        more, read = _tails(records, tail)
        tables += more
        at = fast_type(max(len(records) * tail, 2**8))
        paying += f"{at} at = ({at})i * {tail}u;", f"paid |= {read} << {WORD_BITS - head};"
    payment = [
        *_parted("paid", shape.payment_bits, shape.outputs, "level", "output"),
        f"totals[output] = ({kind})(totals[output] + ({kind})({amounts.amount}));",
    ]
    if shape.payments > 1:
        loop = f"for (int left = {shape.payments}; left; left--, paid >>= {shape.payment_bits}) {{"
        payment = [loop, *(f"    {line}" for line in payment), "}"]
    lines = [
        f"unsigned word = {reader}(@_bit_rule, i);",
        *_parted(f"word >> {shape.test_bits}", shape.link_bits, shape.family, "ruler", "skip"),
        f"if (answers[ruler] >> (word & {2 * shape.marks - 1}u) & 1) {{",
        *(f"    {line}" for line in paying + payment),
        "} else {",
        "    i += skip;",
        "}",
    ]
    body = "".join(f"\n        {line}" for line in lines)
    return tables, f"for (unsigned i = 0; i < {len(records)}u; i++) {{{body}\n    }}"
