"""The small layout: one record a branch, in a table, and a loop that walks it.

Leaves take no records. A branch's record is followed by the `skip` records of its `taken` side,
and holds the `answer` that is right if none of those is taken. So the walk only ever moves
forward through a shrinking range, and the answer in hand when that runs out is the tree's.
"""

from collections.abc import Sequence
from itertools import accumulate
from typing import Any

import numpy as np
from attrs import frozen

from functree.exporters.c.branches import ABOVE, AMONG, Node, Program, branches, size
from functree.exporters.c.conditions import Sets, category_sets, infinity
from functree.exporters.c.inputs import Inputs
from functree.exporters.c.tables import Code, Table, fast_type, table


@frozen(eq=False)
class Tests:
    """What some branches ask, as columns of a table. Integer keys are stored less `bias`."""

    name: str
    inputs: Inputs
    sets: Sets
    bias: int
    columns: dict[str, Any]

    def statements(self, records: Table) -> str:
        """What declares and sets `taken`, once a row of a table with these columns is loaded."""
        read, test = records.read, _comparison(records, self.inputs, self.bias)
        if operands := self.sets.operands:
            operand = f"({fast_type(max(operands.values()))}){read['operand']}"
            member = f"taken = {self.name}_among(value, {operand}) != 0;"
            either = [f"if ({read['among']}) {{", f"    {member}", "} else {"]
            either += [*(f"    {line}" for line in test), "}"]
            test = [member] if self.columns["among"].all() else either
        value = f"const {self.inputs.c_type} *value = &x[{read['feature']}];"
        return "\n        ".join([value, "uint_fast8_t taken;", *test])


def tests_of(name: str, asked: Sequence[tuple[Any, ...]], inputs: Inputs) -> Tests:
    """The tests of some branches: each starts with a feature, a relation and an operand."""
    features, relations, operands, *_ = zip(*asked, strict=True)
    sets = category_sets(name, (o for o in operands if isinstance(o, tuple)), inputs)
    among = np.array(relations) == AMONG
    keys = np.array([sets.operands[o] if isinstance(o, tuple) else o for o in operands], np.int64)
    bias = min(0, int(keys.min())) if inputs.whole else 0
    negative = (keys < 0) & (not inputs.whole)
    columns = {
        "feature": features,
        "among": among,
        "above": (np.array(relations) == ABOVE) ^ negative,
        "negative": negative,
        "operand": np.where(among, keys, np.abs(keys - bias)),
    }
    return Tests(name, inputs, sets, bias, columns)


def packed_trees(name: str, program: Program, signature: str, code_type: str) -> Code:
    """The tables, and the function that `signature` declares."""
    roots, every = program.roots, list(branches(program.roots))
    tests, takens = tests_of(name, every, program.inputs), [branch.taken for branch in every]
    links = {"skip": list(map(size, takens)), "answer": list(map(_fallback, takens))}
    records = table(f"{name}_branch", "i", tests.columns | links)
    bounds = list(accumulate(map(size, roots), initial=0))
    trees = table(
        f"{name}_root",
        "tree",
        {"start": bounds[:-1], "end": bounds[1:], "answer": [_fallback(root) for root in roots]},
    )
    index, read = fast_type(bounds[-1]), records.read
    function = f"""
{signature}
{{{trees.load(1)}
    {index} i = ({index}){trees.read["start"]};
    {index} end = ({index}){trees.read["end"]};
    {code_type} answer = ({code_type}){trees.read["answer"]};
    while (i < end) {{{records.load(2)}
        {index} next = ({index})(i + 1u + {read["skip"]});
        {tests.statements(records)}
        if (taken) {{
            answer = ({code_type}){read["answer"]};
            end = next;
            i++;
        }} else {{
            i = next;
        }}
    }}
    return answer;
}}
"""
    return tests.sets.code + records.code + trees.code + function


def _fallback(node: Node) -> int:
    """The answer when no branch is taken."""
    while not isinstance(node, int):
        node = node.rest
    return node


def _comparison(records: Table, inputs: Inputs, bias: int) -> list[str]:
    """Statements that set `taken` for a branch on a key, which integer inputs store less `bias`."""
    above, negative, operand = (records.read[key] for key in ("above", "negative", "operand"))
    word, signed = f"uint{inputs.bits}_t", f"int{inputs.bits}_t"
    if inputs.whole:
        key = f"({word}){operand} - {-bias}u" if bias else operand
        present = "" if inputs.missing is None else "*value != $_MISSING && "
        return [
            f"{inputs.c_type} key = ({inputs.c_type})({key});",
            f"taken = {present}(*value > key) == ({above} != 0);",
        ]
    lines = [
        f"{word} bits = @_bits(value);",
        f"taken = bits << 1 <= {infinity(inputs) << 1:#x}u; /* not NaN */",
    ]
    if negative != "0u":
        flip = (1 << inputs.bits - 1) + 1
        lines.append(f"if ({negative}) bits += {flip:#x}u; /* x <= -t is -x > just under t */")
    return [*lines, f"taken = taken && (({signed})bits > ({signed}){operand}) == ({above} != 0);"]
