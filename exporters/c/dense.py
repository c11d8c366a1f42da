"""The smallest layout for many shallow trees, as boosting grows them: no links, and no spare bits.

Each distinct test is stored once. A branch is the index of its test, and two bits that say which of
its sides are branches too. The walk passes over a side by counting through those bits, so its time
grows with the size of a tree.
"""

from itertools import accumulate

import numpy as np

from functree.exporters.c.branches import Branch, Node, Program, branches, size
from functree.exporters.c.packed import tests_of
from functree.exporters.c.tables import Code, fast_type, table

# Past this many branches in one tree, counting takes many times as long as following links.
MOST_BRANCHES = 255


def dense_trees(name: str, program: Program, signature: str, code_type: str) -> Code:
    """The tables, and the function that `signature` declares."""
    spare = next(branches(program.roots))
    roots = [
        spare._replace(taken=root, rest=root, size=1) if isinstance(root, int) else root
        for root in program.roots
    ]
    every = list(branches(roots))
    places: dict[tuple[object, ...], int] = {}
    indices = [places.setdefault(branch[:3], len(places)) for branch in every]
    tests = tests_of(name, list(places), program.inputs)
    questions = table(f"{name}_test", "which", tests.columns, tight=True)
    asked = table(f"{name}_ask", "i", {"test": indices}, tight=True)
    sides = [bool(size(branch.taken)) + 2 * bool(size(branch.rest)) for branch in every]
    shapes = table(f"{name}_shape", "i", {"sides": sides}, tight=True)
    starts = list(accumulate(map(size, roots), initial=0))
    trees = table(f"{name}_root", "tree", {"start": starts[:-1]}, tight=True)

    # Apart from its sign, a float's bits lie in a narrow range.
    codes, top = np.array(_leaves(roots), np.uint64), 63 if program.code_bits > 32 else 31
    sign, rest = np.divmod(codes, np.uint64(1 << top))
    leaves = table(f"{name}_leaf", "reached", {"sign": sign, "rest": rest}, tight=True)
    code = leaves.read["rest"]
    if sign.any():
        code = f"({code_type}){leaves.read['sign']} << {top} | ({code_type}){code}"
    index = fast_type(len(codes))
    function = f"""
{signature}
{{{trees.load(1)}
    {index} i = ({index}){trees.read["start"]};
    {index} reached = ({index})(i + {"tree" if len(roots) > 1 else "0u"});
    uint_fast8_t owed = 0, more = 1;
    for (; owed || more; i++) {{{shapes.load(2)}
        uint_fast8_t sides = {shapes.read["sides"]};
        if (owed) {{ /* this branch is on a side that was not taken */
            owed = (uint_fast8_t)(owed + (sides + 1u) / 2u - 1u);
            reached++;
            continue;
        }}{asked.load(2)}
        {index} which = ({index}){asked.read["test"]};
        (void)which;{questions.load(2)}
        {tests.statements(questions)}
        more = sides & 1u;
        if (!taken) {{
            owed = more;
            more = sides >> 1;
            reached++;
        }}
    }}{leaves.load(1)}
    return ({code_type})({code});
}}
"""
    tables = (questions, asked, shapes, trees, leaves)
    return sum((each.code for each in tables), tests.sets.code) + function


def _leaves(roots: list[Branch]) -> list[int]:
    """The leaves' codes, each branch's `taken` before its `rest`."""
    found, pending = [], list[Node](reversed(roots))
    while pending:
        if isinstance(node := pending.pop(), int):
            found.append(node)
        else:
            pending += node.rest, node.taken
    return found
