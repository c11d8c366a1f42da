"""The fast layout: trees as `if` statements.

The smaller side of a branch goes inside the `if`, and the larger follows it. So blocks nest no
deeper than the logarithm of the tree's size, however deep the tree is.
"""

from collections.abc import Callable

import numpy as np

from functree.exporters.c.branches import ABOVE, Branch, Node, Program, branches, size
from functree.exporters.c.conditions import category_sets, infinity
from functree.exporters.c.inputs import Inputs
from functree.exporters.c.tables import Code


def comparison_helpers(inputs: Inputs) -> str:
    """`$_AT_MOST(x[i], key)` and `$_ABOVE(x[i], key)`, both false where x[i] is missing."""
    if inputs.whole:
        present = "" if inputs.missing is None else "(x) != $_MISSING && "
        return f"""
$_INLINE int @_exceeds({inputs.c_type} x, {inputs.c_type} key)
{{
    return x > key;
}}
#define $_AT_MOST(x, key) ({present}!@_exceeds(x, key))
#define $_ABOVE(x, key) ({present}@_exceeds(x, key))
"""
    top, sign = infinity(inputs), 1 << inputs.bits - 1
    unsigned = "@_bits(&(x))"
    signed = f"(int{inputs.bits}_t){unsigned}"
    # One comparison is signed and the other not, or GCC would fuse them into a slower range check.
    forms = {
        "AT_MOST": ("<=", f"{signed} <= (key) && {unsigned} <= {top + sign:#x}u"),
        "ABOVE": (">", f"{signed} > (key) && {unsigned} <= {top:#x}u"),
        "AT_MOST_NEGATIVE": ("<=", f"{unsigned} >= (key) && {signed} <= {top - sign:#x}"),
        "ABOVE_NEGATIVE": (">", f"{unsigned} < (key) && {signed} <= {top:#x}"),
    }
    macros = "".join(
        f"#define $_{form}(x, key) ($_FPU(key) ? (x) {relation} @_{inputs.name}(key) \\\n"
        f"    : {test})\n"
        for form, (relation, test) in forms.items()
    )
    return f"""
/* ARM's FPU is the shorter way, where NaN is honoured and flushing to zero cannot matter. */
#if defined(__ARM_FP) && __ARM_FP & {inputs.bits // 8} \\
    && defined(__GNUC__) && !defined(__clang__) && !__FINITE_MATH_ONLY__
#define $_FPU(key) (((key) & {top:#x}) != 0)
#else
#define $_FPU(key) 0
#endif

/* A key is a threshold's bits. The second comparison stops the NaNs that pass the first. */
{macros}"""


def nested_trees(
    name: str, program: Program, signature: str, code_type: str, features: tuple[str, ...]
) -> Code:
    """The function that `signature` declares, and for a forest one more for each tree."""
    inputs = program.inputs
    operands = {branch.operand: None for branch in branches(program.roots)}
    sets = category_sets(name, (o for o in operands if isinstance(o, tuple)), inputs)
    keys = _spelt_keys([o for o in operands if isinstance(o, int)], inputs)

    def condition(branch: Branch) -> tuple[str, str]:
        x = f"x[{features[branch.feature]}]"
        if isinstance(branch.operand, tuple):
            return f"{name}_among(&{x}, {sets.operands[branch.operand]:#x}u)", ""
        suffix, literal, remark = keys[branch.operand]
        relation = "ABOVE" if branch.relation == ABOVE else "AT_MOST"
        return f"$_{relation}{suffix}({x}, {literal})", remark

    answer = "{:#x}u" if program.code_bits > 16 else "{}"
    bodies = [_body(root, condition, answer) for root in program.roots]
    if len(bodies) == 1:
        return sets.code + f"\n{signature}\n{bodies[0]}"
    functions = "".join(
        f"\nstatic {code_type} {name}_{tree}(const {inputs.c_type} *x)\n{body}"
        for tree, body in enumerate(bodies)
    )
    labels = [*(f"case {tree}" for tree in range(len(bodies) - 1)), "default"]
    cases = "".join(f"    {label}: return {name}_{i}(x);\n" for i, label in enumerate(labels))
    return sets.code + f"{functions}\n{signature}\n{{\n    switch (tree) {{\n{cases}    }}\n}}\n"


def _spelt_keys(keys: list[int], inputs: Inputs) -> dict[int, tuple[str, str, str]]:
    """For each key: the ending of its macro's name, its literal, and a comment with its value."""
    if inputs.whole:
        return {key: ("", str(key), "") for key in keys}
    sign = 1 << inputs.bits - 1
    patterns = [key if key >= 0 else sign - key for key in keys]
    values = np.array(patterns, f"uint{inputs.bits}").view(inputs.dtype).astype(str).tolist()
    return {
        key: ("_NEGATIVE", f"{bits:#x}u", f" /* {value} */")
        if key < 0
        else ("", f"{bits:#x}", f" /* {value} */")
        for key, bits, value in zip(keys, patterns, values, strict=True)
    }


def _body(root: Node, condition: Callable[[Branch], tuple[str, str]], answer: str) -> str:
    lines = ["{"] if size(root) else ["{", "    (void)x;"]
    pending = [(root, "    ")]
    while pending:
        node, indent = pending.pop()
        if isinstance(node, int):
            lines.append(f"{indent}return {answer.format(node)};\n{indent[4:]}}}")
            continue
        test, remark = condition(node)
        inside, after = node.taken, node.rest
        if size(inside) > size(after):
            test, inside, after = f"!{test}", after, inside
        pending.append((after, indent))
        if isinstance(inside, int):
            lines.append(f"{indent}if ({test}) return {answer.format(inside)};{remark}")
        else:
            lines.append(f"{indent}if ({test}) {{{remark}")
            pending.append((inside, indent + "    "))
    return "\n".join(lines) + "\n"
