"""The tests of a model's trees, read from the branches of one of our graphs.

A tree's own nodes come first, in preorder, and end with its last leaf that has a weight. From each
split, every value of its feature is followed through any helpers to the own node that it reaches.
"""

from __future__ import annotations

import math
from itertools import pairwise
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import numpy_helper

from functree.arrays import flat
from functree.errors import FunctreeError, located
from functree.exporters.onnx.branches import Branches
from functree.exporters.onnx.builder import Weights
from functree.schema import Schema

# The columns of `flat.Nodes` that say where a row goes.
TESTS = (
    *("kind", "arity", "feature", "default", "threshold"),
    *("operand_count", "operand", "operand_branch"),
)
_WHOLE = ("treeids", "nodeids", "featureids", "truenodeids", "falsenodeids")
_DEEPEST_SEARCH = 64


def _expect(holds: Any, problem: str) -> None:
    if not holds:
        raise FunctreeError(problem)


def attributes_of(proto: onnx.ModelProto) -> dict[str, onnx.AttributeProto]:
    """Those of the ensemble that holds the model's trees. Any before it encode categories."""
    ensembles = [node for node in proto.graph.node if node.op_type.startswith("TreeEnsemble")]
    _expect(ensembles, "it has no tree ensemble")
    named = {attribute.name: attribute for attribute in ensembles[-1].attribute}
    _expect(len(named) == len(ensembles[-1].attribute), "its ensemble has an attribute twice")
    return named


def numbers_in(tensor: onnx.TensorProto) -> flat.Floats:
    floating = tensor.data_type in (tensor.FLOAT, tensor.DOUBLE)
    _expect(floating and not tensor.data_location, "a constant does not hold its own numbers")
    try:
        return numpy_helper.to_array(tensor).astype(np.float64)
    except ValueError:
        raise FunctreeError("a constant does not have the size that it claims") from None


def read_trees(proto: onnx.ModelProto, schema: Schema) -> tuple[list[flat.Nodes], Weights]:
    """Each tree's tests, with no statistics, and the weights of the leaves."""
    named = attributes_of(proto)

    def column(name: str, field: str = "ints") -> NDArray[Any]:
        _expect(name in named, f"its ensemble has no {name}")
        kind = {"ints": np.int64, "floats": np.float64, "strings": object}[field]
        return np.array(getattr(named[name], field), kind)

    trees, ids, features, true, false = (column(f"nodes_{name}") for name in _WHOLE)
    nan_is_true, modes = column("nodes_missing_value_tracks_true"), column("nodes_modes", "strings")
    if schema.precision == "float32":
        values = column("nodes_values", "floats")
    else:
        values = numbers_in(named.get("nodes_values_as_tensor", onnx.AttributeProto()).t).ravel()
    columns = features, values, true, false, nan_is_true
    _expect(sum(name.startswith("nodes_") for name in named) == 8, "its nodes have other lists")
    _expect(len({len(c) for c in (trees, ids, modes, *columns)}) == 1, "its lists differ in length")
    starts = np.append(np.flatnonzero(ids == 0), len(ids))
    tree = flat.owners(np.diff(starts))
    in_order = np.array_equal(trees, tree) and (ids == np.arange(len(ids)) - starts[tree]).all()
    _expect(len(ids) and in_order, "its nodes are out of order")
    split = modes == b"BRANCH_LEQ"
    _expect((split | (modes == b"LEAF")).all(), "a branch is not of the kind x <= value")
    edges = np.array([true, false])[:, split]
    _expect(((edges > 0) & (edges < np.diff(starts)[tree[split]])).all(), "an edge leads nowhere")
    sound = (features >= 0) & (features < len(schema.features)) & (nan_is_true >> 1 == 0)
    _expect(sound.all() and not np.isnan(values).any(), "a branch tests nothing of the model's")

    prefix = "class" if "class_ids" in named else "target"
    places = [column(f"{prefix}_{name}") for name in Weights._fields[:3]]
    weights = Weights._make([*places, column(f"{prefix}_weights", "floats")])
    _expect(len(set(map(len, weights))) == 1, "its lists differ in length")
    _expect(np.isin(weights.treeids, np.arange(len(starts) - 1)).all(), "a weight has no tree")
    inside = (weights.nodeids >= 0) & (weights.nodeids < np.diff(starts)[weights.treeids])
    _expect(inside.all(), "a weight has no leaf")
    _expect(not split[starts[weights.treeids] + weights.nodeids].any(), "a weight has no leaf")
    sizes = np.ones(len(starts) - 1, np.int64)
    np.maximum.at(sizes, weights.treeids, weights.nodeids + 1)

    codes = np.array([f.code_count if f.kind == "category" else -1 for f in schema.features])
    every, forest = Branches(features, values, true * split, false * split, nan_is_true), []
    for index, (start, end) in enumerate(pairwise(starts.tolist())):
        with located(f"tree {index}"):
            own: Any = (each[start:end].copy() for each in every)
            forest.append(_tests(Branches(*own), int(sizes[index]), codes))
    return forest, weights


def _tests(tree: Branches, size: int, codes: NDArray[np.int64]) -> flat.Nodes:
    if _is_always_true(tree, 0) and (root := tree.true[0]) >= size:
        for each in tree:
            each[0] = each[root]
    feature, value, true, false, nan_is_true = Branches._make(each[:size] for each in tree)
    split = true > 0
    tests: dict[str, Any] = {
        "kind": split * flat.THRESHOLD,
        "arity": split * 2,
        "feature": split * feature,
        "default": split * (1 - nan_is_true),
        "threshold": np.where(split, value, 0),
        "operand_count": np.zeros(size, np.int64),
    }
    searched = split & ((true >= size) | (false >= size) | (codes[feature] >= 0))
    operands, edges, seen = list[tuple[float, int]](), list[tuple[int, int]](), set[int]()
    for node in np.flatnonzero(searched).tolist():
        cuts, targets, gap = _search(tree, node, size, seen)
        children = sorted(set(targets))
        child = {target: index for index, target in enumerate(children)}
        _expect(len(children) > 1, f"node {node} has one child")
        if (cuts, targets, gap) == ([math.inf], children, children[1]):
            kind, own = flat.MISSING, []
        elif (count := int(codes[feature[node]])) >= 0:
            ends = [0, *(math.floor(min(max(cut, -1), count - 1)) + 1 for cut in cuts), count]
            runs = zip(pairwise(ends), targets, strict=True)
            own = [(float(c), child[to]) for run, to in runs if to != gap for c in range(*run)]
            kind = flat.CATEGORIES
        else:
            _expect(targets == children, f"node {node} takes a child for two ranges")
            kind, own = flat.RANGES, [(cut, index) for index, cut in enumerate(cuts)]
        row = kind, len(children), feature[node], child[gap], 0.0, len(own)
        for each, entry in zip(tests.values(), row, strict=True):
            each[node] = entry
        operands += own
        edges += [(node, target) for target in children]
    tests["operand"], tests["operand_branch"] = np.array(operands).reshape(-1, 2).T
    lengths = (size if i < flat.PER_NODE else 0 for i in range(len(flat.Nodes._fields)))
    nodes = flat.typed(flat.Nodes._make(map(np.zeros, lengths))._replace(**tests))

    plain = np.flatnonzero(split & ~searched)
    pairs = np.column_stack([plain, true[plain], plain, false[plain]]).reshape(-1, 2)
    pairs = np.vstack([pairs, np.array(edges, np.int64).reshape(-1, 2)])
    owed = 1 + flat.offsets(nodes.arity - 1)
    is_tree = (owed[:-1] > 0).all() and not owed[-1]
    below = pairs[np.argsort(pairs[:, 0], kind="stable"), 1]
    _expect(is_tree and np.array_equal(below, flat.children(nodes)), "its edges make no tree")
    return plainest(nodes)


def _is_always_true(tree: Branches, node: int) -> Any:
    return tree.true[node] and tree.value[node] == math.inf and tree.nan_is_true[node]


def _search(
    tree: Branches, top: int, size: int, seen: set[int]
) -> tuple[list[float], list[int], int]:
    """The cuts under a split in order, the own node for each interval, and that for NaN."""
    cuts, targets = list[float](), list[int]()

    def follow(node: int, room: int) -> int:
        if node < size and room < _DEEPEST_SEARCH:
            targets.append(node)
            return node
        _expect(room and node not in seen and tree.true[node], f"node {top} leads to no child")
        seen.add(node)
        # A last cut may be always true as well, but a child lies beyond that.
        idle = tree.false[node] >= size and not tree.true[tree.false[node]]
        if node != top and idle and _is_always_true(tree, node):
            return follow(int(tree.true[node]), room - 1)
        _expect(tree.feature[node] == tree.feature[top], f"node {top} tests two features")
        lower = follow(int(tree.true[node]), room - 1)
        cuts.append(float(tree.value[node]))
        upper = follow(int(tree.false[node]), room - 1)
        return lower if tree.nan_is_true[node] else upper

    gap = follow(top, _DEEPEST_SEARCH)
    _expect(all(a < b for a, b in pairwise(cuts)), f"the cuts of node {top} are out of order")
    return cuts, targets, gap


def plainest(nodes: flat.Nodes) -> flat.Nodes:
    """The tree with each test written one way, where there are several."""
    owner = flat.owners(nodes.operand_count)
    lone = (nodes.kind == flat.RANGES) & (nodes.arity == 2)
    kind, threshold = np.where(lone, flat.THRESHOLD, nodes.kind), nodes.threshold.copy()
    threshold[lone] = nodes.operand[lone[owner]]
    missing = (threshold == math.inf) & (nodes.default == 1)
    kind[missing], threshold[missing] = flat.MISSING, 0
    idle = (kind[owner] == flat.CATEGORIES) & (nodes.operand_branch == nodes.default[owner])
    kept = ~idle & ~lone[owner]
    return nodes._replace(
        kind=kind.astype(np.int32),
        threshold=threshold,
        operand_count=np.bincount(owner[kept], minlength=len(kind)).astype(np.int32),
        operand=nodes.operand[kept],
        operand_branch=nodes.operand_branch[kept],
    )
