"""Reading one of our graphs back, and showing that it is a given model on every input.

The trees and leaves are worked out from what the operators would do, by code that shares nothing
with `branches.py`. The rest of the graph must be, operator for operator, what the model calls for.
"""

from __future__ import annotations

import json
from typing import Any

import numpy as np
import onnx

from functree import limits
from functree.arrays import flat, packing
from functree.arrays.flat import Floats
from functree.checks.nodes import SHARE_TOLERANCE, check_forest
from functree.combine import Combine, Sum, Votes, vector_width
from functree.errors import FunctreeError, located
from functree.exporters.document_reading import read_meaning
from functree.exporters.onnx.builder import Weights
from functree.exporters.onnx.graph import MEANING, graph_around
from functree.exporters.onnx.routes import TESTS, attributes_of, numbers_in, plainest, read_trees
from functree.exporters.onnx.totals import TABLE
from functree.model import Model
from functree.prediction.choices import ByLeaf
from functree.prediction.lowering import Lowered, lowered


def own_model(proto: onnx.ModelProto) -> Model | None:
    """The model that a graph was exported from, without its training statistics.

    It is None for a graph that does not describe itself as ours do, and an error for one that does
    but has been changed.
    """
    text = next((entry.value for entry in proto.metadata_props if entry.key == MEANING), None)
    if text is None:
        return None
    with located("this graph is not as functree wrote it"):
        trees = len(set(attributes_of(proto).get("nodes_treeids", onnx.AttributeProto()).ints))
        try:
            schema, combine, decision = read_meaning(json.loads(text), trees)
        except (json.JSONDecodeError, RecursionError):
            raise FunctreeError("its description is not JSON") from None
        width = vector_width(len(schema.classes), combine)
        base = combine.base if isinstance(combine, Sum) else (0.0,) * max(width, 1)
        forest, weights = read_trees(proto, schema)
        amounts = _leaf_amounts(proto, forest, weights, base)
        forest = [
            _with_answers(nodes, amounts, i, combine, width) for i, nodes in enumerate(forest)
        ]
        check_forest(schema, forest, combine)
        model = Model(schema, [packing.assemble(n, width) for n in forest], combine, decision)
        prove(model, proto)
    return model


def prove(model: Model, proto: onnx.ModelProto) -> None:
    """Show that a graph answers as the model does on every input, or raise where they differ."""
    forest, weights = read_trees(proto, model.schema)
    if problem := tests_differ(model, forest):
        raise FunctreeError(problem)
    meaning = lowered(model)
    _require_same_leaves(meaning, _leaf_amounts(proto, forest, weights, meaning.base))
    _require_same_operators(model, proto)


def tests_differ(model: Model, forest: list[flat.Nodes]) -> str | None:
    """The first place at which a graph's trees send some value another way than the model's."""
    if len(forest) != len(model.trees):
        return f"it has {len(forest):,} trees, and the model {len(model.trees):,}"
    for index, (found, own) in enumerate(zip(forest, model.nodes, strict=True)):
        if len(found.kind) != len(own.kind):
            return f"tree {index} has {len(found.kind):,} nodes, and the model's {len(own.kind):,}"
        ours, theirs = plainest(own), plainest(found)
        for name in TESTS:
            if len(wrong := np.flatnonzero(getattr(ours, name) != getattr(theirs, name))):
                ragged = name in ("operand", "operand_branch")
                node = flat.owners(ours.operand_count)[wrong[0]] if ragged else wrong[0]
                return f"node {node} of tree {index} has another test than the model's"
    return None


def _leaf_amounts(
    proto: onnx.ModelProto, forest: list[flat.Nodes], weights: Weights, base: tuple[float, ...]
) -> Weights:
    """What each leaf adds to each output, in order, once pointers are followed and limbs joined."""
    (trees, nodes, targets, amounts), outputs = weights, len(base)
    tables = [own for own in proto.graph.initializer if own.name.rstrip("_") == TABLE]
    columns = targets % outputs
    if tables:
        table = numbers_in(tables[0])
        inside = (amounts >= 0) & (amounts < len(np.atleast_1d(table)))
        if table.shape[1:] not in ((), (outputs,)) or not (table.ndim and inside.all()):
            raise FunctreeError("a leaf points outside the table of amounts")
        limits.require_at_most(
            len(amounts) * outputs ** (table.ndim - 1), limits.TABLE_CELLS, "amounts"
        )
        own = targets >= any(base) * (outputs if table.ndim == 1 else 1)
        carried = np.tile(base, np.count_nonzero(forest[0].arity == 0) * any(base))
        if not np.array_equal(table[amounts[~own].astype(np.intp)].ravel(), carried):
            raise FunctreeError("its leaves start from another base than the model's")
        trees, nodes, columns = trees[own], nodes[own], columns[own]
        amounts = table[amounts[own].astype(np.intp)]
        if table.ndim == 2:
            entry, columns = amounts.nonzero()
            trees, nodes, amounts = trees[entry], nodes[entry], amounts[entry, columns]
    roots = flat.offsets(np.array([len(own.kind) for own in forest], np.int32))
    keys, entry = np.unique((roots[trees] + nodes) * outputs + columns, return_inverse=True)
    joined = np.full(len(keys), -0.0)
    np.add.at(joined, entry, amounts)
    kept = (joined != 0) | (outputs == 1)
    places, columns = np.divmod(keys[kept], outputs)
    trees = np.asarray(np.searchsorted(roots, places, "right") - 1)
    return Weights(trees, places - roots[trees], columns, joined[kept])


def _require_same_leaves(meaning: Lowered, found: Weights) -> None:
    counts, outputs, amounts = meaning.payments
    width = len(meaning.base)
    ours = flat.owners(counts) * width + outputs
    theirs = (meaning.roots[found.treeids] + found.nodeids) * width + found.ids
    keys, entry = np.unique(np.append(ours, theirs), return_inverse=True)
    apart = abs(np.bincount(entry, np.append(amounts, -found.weights)))
    # One tree's proportions are in float32, and moved a little so that its labels win.
    allowed = 3 * SHARE_TOLERANCE if isinstance(meaning.choice, ByLeaf) else 0
    if len(wrong := keys[~(apart <= allowed)] // width):
        tree = np.searchsorted(meaning.roots, wrong[0], "right") - 1
        node = wrong[0] - meaning.roots[tree]
        raise FunctreeError(f"leaf {node} of tree {tree} holds other amounts than the model's")


def _require_same_operators(model: Model, proto: onnx.ModelProto) -> None:
    branches = dict.fromkeys(
        (name for name in attributes_of(proto) if name.startswith("nodes_")), 0
    )
    due = graph_around(branches, model)
    if len(proto.graph.node) != len(due.graph.node):
        counts = len(proto.graph.node), len(due.graph.node)
        raise FunctreeError("it has {} operators, where the model takes {}".format(*counts))
    for index, (found, own) in enumerate(zip(proto.graph.node, due.graph.node, strict=True)):
        unread = {a.name for a in own.attribute if a.name in branches and a.type == a.INT}
        if _summary(found, unread) != _summary(own, unread):
            raise FunctreeError(f"operator {index}, {found.op_type}, is not the model's")
    for part in ("input", "output", "initializer", "sparse_initializer"):
        if list(getattr(proto.graph, part)) != list(getattr(due.graph, part)):
            raise FunctreeError(
                f"its {part.replace('initializer', 'constant')}s are not the model's"
            )
    if list(proto.opset_import) != list(due.opset_import) or proto.functions:
        raise FunctreeError("its operators are of other versions than the model's")


def _summary(node: onnx.NodeProto, unread: set[str]) -> tuple[Any, ...]:
    """As bytes, since NaN is among the weights that encode categories."""
    kept = (own for own in node.attribute if own.name not in unread)
    attributes = sorted(own.SerializeToString(deterministic=True) for own in kept)
    return node.op_type, node.domain, list(node.input), list(node.output), attributes


def _with_answers(
    nodes: flat.Nodes, amounts: Weights, tree: int, combine: Combine, width: int
) -> flat.Nodes:
    """A tree whose leaves hold these amounts, and whose splits hold their children's mean."""
    size, own = len(nodes.kind), slice(*np.searchsorted(amounts.treeids, [tree, tree + 1]))
    limits.require_at_most(size * width, limits.TABLE_CELLS, "nodes times classes")
    table: Floats = np.zeros((size, max(width, 1)))
    table[amounts.nodeids[own], amounts.ids[own]] = amounts.weights[own]
    if isinstance(combine, Votes):
        table /= table.sum(axis=1, keepdims=True).clip(1)
    weight, parents = (nodes.arity == 0).astype(float), flat.parents(nodes)
    for level in flat.levels(nodes)[:0:-1]:
        np.add.at(table, parents[level], table[level] / nodes.arity[parents[level], None])
        np.add.at(weight, parents[level], weight[level])
    nodes = nodes._replace(weight=weight)
    if not width:
        return nodes._replace(answer=table[:, 0])
    answer = np.full(size, flat.SCORES) if isinstance(combine, Sum) else table.argmax(axis=1)
    return flat.with_shares(nodes._replace(answer=answer.astype(float)), table)
