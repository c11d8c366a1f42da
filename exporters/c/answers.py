"""The public functions: what the code in a leaf means, and how a forest's leaves combine."""

from collections.abc import Callable
from itertools import pairwise
from typing import Any, TypeAlias

import numpy as np

from functree.arrays import flat
from functree.exporters.c.conditions import from_bits
from functree.exporters.c.header import Interface
from functree.exporters.c.inputs import Inputs, bit_patterns
from functree.exporters.c.tables import Code, array, fast_type, table
from functree.model import Model

# Given a name, each leaf's code and the type to return it in, defines `name(x)` for one tree,
# or `name(x, tree)` for a forest.
Trees: TypeAlias = Callable[[str, list[int], str], Code]


def regressor(model: Model, nodes: flat.Nodes, api: Interface, trees: Trees) -> Code:
    """`predict`, from leaves whose codes are their values' bits."""
    count, real = len(model.trees), api.outputs
    values = bit_patterns(nodes.answer[nodes.arity == 0], api.output_dtype).tolist()
    code = trees("@_tree", values, api.output_word) + from_bits("@_real", Inputs(api.outputs))
    if count == 1:
        return code + f"\n{api.predict}\n{{\n    return @_real(@_tree(x));\n}}\n"
    if real == "double":
        spare, add = "", "sum = sum + @_real(@_tree(x, tree));"
    else:
        spare = ", excess = 0"
        add = """/* Compensated, so that the error does not grow with the number of trees. */
        volatile float term = @_real(@_tree(x, tree)) - excess, before = sum;
        sum = before + term;
        excess = sum - before;
        excess = excess - term;"""
    return (
        code
        + f"""
{api.predict}
{{
    /* Volatile keeps -ffast-math from reordering the sum or replacing the division. */
    volatile {real} sum = @_real(@_tree(x, 0)), count = {count}{spare};
    for ({fast_type(count)} tree = 1; tree < {count}; tree++) {{
        {add}
    }}
    return sum / count;
}}
"""
    )


def tree_classifier(nodes: flat.Nodes, api: Interface, trees: Trees) -> tuple[Code, Code]:
    """`predict` and `predict_proba` for one tree.

    Each has its own copy of the tree, since labels alone need fewer splits and narrower leaves.
    """
    labels = nodes.answer[nodes.arity == 0].astype(np.int64).tolist()
    predict = trees("@_tree", labels, fast_type(max(labels)))
    predict += f"\n{api.predict}\n{{\n    return (int)@_tree(x);\n}}\n"
    lists = _leaf_lists(nodes, bit_patterns(nodes.share, api.output_dtype))
    [one] = bit_patterns(np.ones(1), api.output_dtype).tolist()
    if all(shares == ((label, one),) for label, shares in zip(labels, lists, strict=True)):
        code, fill = Code(), "probabilities[@_tree(x)] = 1;"
    else:
        starts, entries, ends = _pooled(lists)
        classes, bits = zip(*entries, strict=True)
        shares = table("@_share", "at", {"label": classes, "bits": bits, "last": ends})
        index = fast_type(len(entries))
        code = (
            trees("@_leaf", starts, index) + shares.code + from_bits("@_real", Inputs(api.outputs))
        )
        fill = f"""for ({index} at = @_leaf(x);; at++) {{{shares.load(2)}
        probabilities[{shares.read["label"]}] = @_real(({api.output_word}){shares.read["bits"]});
        if ({shares.read["last"]}) break;
    }}"""
    clear = _clear(api.outputs, "probabilities")
    return predict, code + f"\n{api.predict_proba}\n{{\n    {clear}\n    {fill}\n}}\n"


def forest_classifier(
    model: Model, nodes: flat.Nodes, api: Interface, trees: Trees
) -> tuple[Code, Code]:
    """`predict` and `predict_proba` for a forest, which count the same whole votes."""
    count, resolution = len(model.trees), model.resolution
    total = count * resolution
    votes = fast_type(total)
    lists = _leaf_lists(
        nodes, flat.vote_shares(nodes.share_count, nodes.share, resolution).astype(int)
    )
    if len(model.schema.classes) == 2:
        code = trees("@_tree", [dict(shares).get(1, 0) for shares in lists], votes)
        add = f"""{votes} second = @_tree(x, tree);
        votes[0] = ({votes})(votes[0] + {resolution}u - second);
        votes[1] = ({votes})(votes[1] + second);
        if (votes[0] > enough) return 0;
        if (votes[1] > enough) return 1;"""
    else:
        starts, entries, _ = _pooled(lists)
        classes, counts = zip(*entries, strict=True)
        shares = table("@_share", "at", {"label": classes, "votes": counts})
        index = fast_type(len(entries))
        code = trees("@_tree", starts, index) + shares.code
        add = f"""{index} at = @_tree(x, tree);
        {votes} left = {resolution};
        do {{{shares.load(3)}
            int label = (int){shares.read["label"]};
            {votes} given = ({votes}){shares.read["votes"]};
            votes[label] = ({votes})(votes[label] + given);
            if (votes[label] > enough) return label;
            left = ({votes})(left - given);
            at++;
        }} while (left);"""
    predict = f"""
/* Counts votes until a class has more than enough, and returns that class, or else -1. */
$_INLINE int @_count(const {api.inputs.c_type} *x, {votes} *votes, {votes} enough)
{{
    {_clear(votes, "votes")}
    for ({fast_type(count)} tree = 0; tree < {count}; tree++) {{
        {add}
    }}
    return -1;
}}

{api.predict}
{{
    {votes} votes[$_CLASS_COUNT];
    int best = @_count(x, votes, {total // 2}u);
    if (best >= 0) return best;
    best = 0;
    for (int i = 1; i < $_CLASS_COUNT; i++) {{
        if (votes[i] > votes[best]) best = i;
    }}
    return best;
}}
"""
    predict_proba = f"""
{api.predict_proba}
{{
    {votes} votes[$_CLASS_COUNT];
    /* Volatile keeps -ffast-math from replacing the division with an estimate. */
    volatile {api.outputs} total = {total}, *to = probabilities;
    @_count(x, votes, {total}u);
    for (int i = 0; i < $_CLASS_COUNT; i++) to[i] = ({api.outputs})votes[i] / total;
}}
"""
    return code + predict, Code(predict_proba)


def class_name(encoded: list[bytes], api: Interface) -> Code:
    """`class_name`, which copies so that callers need not know where a core keeps constants."""
    text = np.frombuffer(b"".join(name + b"\0" for name in encoded), np.uint8)
    starts = flat.offsets(np.array([len(name) + 1 for name in encoded], np.int32))[:-1]
    places = table("@_place", "label", {"start": starts})
    index = fast_type(len(text))
    function = f"""
{api.class_name}
{{
    volatile char *to = name; /* a plain loop may become a call to strcpy */
    if (label >= 0 && label < $_CLASS_COUNT) {{{places.load(2)}
        for ({index} at = ({index}){places.read["start"]}; $_READ8(@_text[at]); at++) {{
            *to++ = (char)$_READ8(@_text[at]);
        }}
    }}
    *to = 0;
    return name;
}}
"""
    return array("@_text", text) + places.code + function


def _clear(kind: str, name: str) -> str:
    return (
        f"for (int i = 0; i < $_CLASS_COUNT; i++) ((volatile {kind} *){name})[i] = 0;"
        " /* not memset */"
    )


Shares: TypeAlias = tuple[tuple[int, int], ...]


def _leaf_lists(nodes: flat.Nodes, amounts: np.ndarray[Any, Any]) -> list[Shares]:
    """For each leaf, the classes with an amount above zero, and those amounts."""
    owner = flat.owners(nodes.share_count)
    kept = (nodes.arity[owner] == 0) & (amounts > 0)
    pairs = tuple(zip(nodes.share_class[kept].tolist(), amounts[kept].tolist(), strict=True))
    starts = np.searchsorted(owner[kept], np.flatnonzero(nodes.arity == 0)).tolist()
    return [pairs[start:end] for start, end in pairwise([*starts, len(pairs)])]


def _pooled(lists: list[Shares]) -> tuple[list[int], list[tuple[int, int]], list[bool]]:
    """Where each list starts once equal ones are stored once; the entries; which end a list."""
    starts: dict[Shares, int] = {}
    entries: list[tuple[int, int]] = []
    ends: list[bool] = []
    for shares in sorted(dict.fromkeys(lists), key=len):
        starts[shares] = len(entries)
        entries += shares
        ends += [False] * (len(shares) - 1) + [True]
    return [starts[shares] for shares in lists], entries, ends
