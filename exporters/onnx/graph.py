"""A model as an ONNX graph. specs/onnx-export.md is the contract, and gives the reasons."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import onnx
from google.protobuf.message import EncodeError  # type: ignore[import-untyped]
from numpy.typing import NDArray
from onnx import helper, numpy_helper

from functree import limits
from functree.arrays import flat
from functree.errors import FunctreeError
from functree.exporters.onnx.branches import Branches, branches, search
from functree.exporters.onnx.feed import Port, ports, unused_name
from functree.model import Model
from functree.schema import Feature

ML = "ai.onnx.ml"
IR_VERSION, OPSETS = 8, {"": 15, ML: 3}
EXACT_FLOAT32_INTEGERS = 2**24


class Weights(NamedTuple):
    """What leaves add to the outputs of an ensemble, one entry for each leaf and output."""

    treeids: NDArray[Any]
    nodeids: NDArray[Any]
    ids: NDArray[Any]
    weights: NDArray[Any]


class Graph:
    """A graph under construction, whose own names keep clear of the user's columns."""

    def __init__(self, inputs: Sequence[Port]) -> None:
        opsets = [helper.make_opsetid(*opset) for opset in OPSETS.items()]
        self.model = onnx.ModelProto(
            ir_version=IR_VERSION, opset_import=opsets, producer_name="functree"
        )
        self.proto = self.model.graph
        self.proto.name = "functree"
        self.proto.input.extend(_described(name, dtype, ["N", n]) for name, dtype, n in inputs)
        self.columns = {port.name for port in inputs}

    def constant(self, value: Any, dtype: Any) -> str:
        name = unused_name(f"constant{len(self.proto.initializer)}", self.columns)
        self.proto.initializer.append(numpy_helper.from_array(np.asarray(value, dtype), name))
        return name

    def apply(self, operator: str, *inputs: str, outputs: int = 1, **attributes: Any) -> Any:
        """Add an operator, and return the name of its output, or a list of them."""
        stem = f"{operator}{len(self.proto.node)}"
        names = [unused_name(f"{stem}.{index}", self.columns) for index in range(outputs)]
        domain = ML if operator.startswith(("Tree", "Label")) else ""
        node = self.proto.node.add(op_type=operator, domain=domain, input=inputs, output=names)
        for name, value in attributes.items():
            if not isinstance(value, np.ndarray):
                node.attribute.append(helper.make_attribute(name, value))
                continue
            # The helper would inspect each of a long list's entries in Python.
            field = {"f": "floats", "O": "strings"}.get(value.dtype.kind, "ints")
            attribute = node.attribute.add(name=name, type=field.upper())
            getattr(attribute, field).extend(value.tolist())
        return names if outputs > 1 else names[0]

    def cast(self, value: str, dtype: str) -> Any:
        return self.apply("Cast", value, to=_element_type(dtype))

    def output(self, value: str, name: str, dtype: Any, shape: list[Any]) -> None:
        name = unused_name(name, self.columns)
        for node in self.proto.node:
            node.output[:] = [name if output == value else output for output in node.output]
        self.proto.output.append(_described(name, dtype, shape))


def _element_type(dtype: Any) -> int:
    return helper.np_dtype_to_tensor_dtype(np.dtype(dtype))


def _described(name: str, dtype: Any, shape: list[Any]) -> onnx.ValueInfoProto:
    return helper.make_tensor_value_info(name, _element_type(dtype), shape)


def onnx_bytes(model: Model) -> bytes:
    """The contents of the model's `.onnx` file."""
    schema, inputs = model.schema, ports(model.schema)
    graph = Graph(inputs)
    matrix = inputs[0].name
    if schema.has_categories:
        columns = [
            _codes(graph, feature, port, schema.precision)
            if feature.kind == "category"
            else port.name
            for feature, port in zip(schema.features, inputs, strict=True)
        ]
        matrix = graph.apply("Concat", *columns, axis=1)
    trees = _ensemble([branches(nodes) for nodes in model.nodes], schema.precision)
    (_classify if schema.classes else _regress)(graph, model, matrix, trees)
    try:
        return bytes(graph.model.SerializeToString())
    except EncodeError:
        raise FunctreeError("the model is too large for ONNX, whose files hold 2 GB") from None


def _ensemble(trees: Sequence[Branches], precision: str) -> dict[str, Any]:
    """The attributes that give an ensemble its branches."""
    whole = Branches(*map(np.concatenate, zip(*trees, strict=True)))
    sizes = np.array([len(tree.true) for tree in trees], np.int32)
    values = (
        {"nodes_values": whole.value}
        if precision == "float32"
        else {"nodes_values_as_tensor": numpy_helper.from_array(whole.value)}
    )
    return values | {
        "nodes_treeids": flat.owners(sizes),
        "nodes_nodeids": np.concatenate([np.arange(size) for size in sizes]),
        "nodes_modes": np.array([b"LEAF", b"BRANCH_LEQ"], object)[np.sign(whole.true)],
        "nodes_featureids": whole.feature,
        "nodes_truenodeids": whole.true,
        "nodes_falsenodeids": whole.false,
        "nodes_missing_value_tracks_true": whole.nan_is_true,
    }


def _regressor(graph: Graph, matrix: str, trees: dict[str, Any], leaves: Weights) -> Any:
    targets = {f"target_{name}": column for name, column in leaves._asdict().items()}
    outputs = int(leaves.ids.max()) + 1
    return graph.apply("TreeEnsembleRegressor", matrix, n_targets=outputs, **trees, **targets)


def _codes(graph: Graph, feature: Feature, port: Port, precision: str) -> Any:
    """A column of categories as their codes, and NaN for anything else."""
    if port.dtype == "object":
        known: dict[Any, Any] = feature.codes or {"": np.nan}
        codes = graph.apply(
            "LabelEncoder",
            port.name,
            keys_strings=np.array([str(category).encode() for category in known], object),
            values_floats=np.array(list(known.values()), float),
            default_float=np.nan,
        )
    else:
        # LabelEncoder takes no float64, so a tree finds each category in an interval of its own.
        keys, own = np.array(sorted(feature.codes.items()), float).T
        with np.errstate(over="ignore"):
            cuts = np.column_stack([np.nextafter(keys, -np.inf), keys]).ravel()
        found = np.append(np.column_stack([own * np.nan, own]), np.nan)
        if keys[0] == -np.inf:  # nothing lies below it
            cuts, found = cuts[1:], found[1:]
        places = np.arange(len(found))
        leaves = Weights(0 * places, 1 + places, 0 * places, found)
        codes = _regressor(graph, port.name, _ensemble([search(cuts.tolist())], "float64"), leaves)
    return codes if precision == "float32" else graph.cast(codes, precision)


def _regress(graph: Graph, model: Model, matrix: str, trees: dict[str, Any]) -> None:
    """Ensembles answer in float32, so each tree gives an index into a table of float64 values."""
    places = [np.flatnonzero(nodes.arity == 0) for nodes in model.nodes]
    means = np.concatenate([n.answer[at] for n, at in zip(model.nodes, places, strict=True)])
    bits, indices = np.unique(means.view(np.int64), return_inverse=True)
    limits.require_at_most(len(bits), EXACT_FLOAT32_INTEGERS, "distinct leaf values in ONNX")
    tree = flat.owners(np.array([len(at) for at in places]))
    leaves = Weights(tree, np.concatenate(places), tree, indices.astype(float))
    found = graph.cast(_regressor(graph, matrix, trees, leaves), "int32")
    found = graph.apply("Reshape", found, graph.constant([-1], np.int64))
    # Gather would do, but costs more for each element.
    value = graph.apply("GatherElements", graph.constant(bits.view(np.float64), np.float64), found)
    if len(places) > 1:
        values = graph.apply("Reshape", value, graph.constant([-1, len(places)], np.int64))
        # Unlike ReduceSum, CumSum adds in order.
        sums = graph.apply("CumSum", values, graph.constant(1, np.int64))
        total = graph.apply("Gather", sums, graph.constant(len(places) - 1, np.int64), axis=1)
        value = graph.apply("Div", total, graph.constant(len(places), np.float64))
    graph.output(value, "value", np.float64, ["N"])


def _classify(graph: Graph, model: Model, matrix: str, trees: dict[str, Any]) -> None:
    schema, count, forest = model.schema, len(model.schema.classes), len(model.trees) > 1
    if count == 2 and not forest:
        leaves, width = _second_class_shares(model.nodes[0]), 2
    else:
        # With fewer than three classes, onnxruntime does not choose the largest score.
        leaves, width = _with_two_classes(_class_weights(model)), max(count, 3)
    padded = np.minimum(np.arange(width), count - 1)
    if schema.label_type == "str":
        names = np.array([str(label).encode() for label in schema.classes], object)
        labels = {"classlabels_strings": names[padded]}
    else:
        direct = schema.label_type == "int64"
        labels = {"classlabels_int64s": schema.labels[padded] if direct else padded}
    weights = {f"class_{name}": column for name, column in leaves._asdict().items()}
    label, scores = graph.apply(
        "TreeEnsembleClassifier", matrix, outputs=2, **trees, **labels, **weights
    )
    if schema.label_type not in ("str", "int64"):
        label = graph.apply("Gather", graph.constant(schema.labels, None), label)
    if width > count:
        bounds = [graph.constant([x], np.int64) for x in (0, count, 1)]
        scores = graph.apply("Slice", scores, *bounds)
    if forest:
        votes = graph.constant(len(model.trees) * model.resolution, np.float32)
        scores = graph.apply("Div", scores, votes)
    graph.output(label, "label", schema.labels.dtype, ["N"])
    graph.output(scores, "probabilities", np.float32, ["N", count])


def _class_weights(model: Model) -> Weights:
    """A forest's whole votes, which add up exactly in any order, or a tree's proportions."""
    parts = []
    for tree, nodes in enumerate(model.nodes):
        owner = flat.owners(nodes.share_count)
        forest = len(model.trees) > 1
        amounts = (
            flat.vote_shares(nodes.share_count, nodes.share, model.resolution).astype(int)
            if forest
            else _decisive(nodes, owner)
        )
        kept = (nodes.arity[owner] == 0) & (amounts > 0)
        entries = owner[kept], nodes.share_class[kept], amounts[kept].astype(float)
        parts.append((np.full(kept.sum(), tree), *entries))
    return Weights(*map(np.concatenate, zip(*parts, strict=True)))


def _decisive(nodes: flat.Nodes, owner: NDArray[np.int64]) -> Any:
    """Proportions in float32, lowered by a hair where they would beat the node's own label."""
    shares, label = nodes.share.astype(np.float32), nodes.answer[owner]
    own = shares[nodes.share_class == label][owner]
    ceiling = np.where(nodes.share_class < label, np.nextafter(own, np.float32(0)), own)
    return np.minimum(shares, ceiling)


def _with_two_classes(leaves: Weights) -> Weights:
    """Runtimes read weights that all name one class as the two-class form, so name another."""
    if (leaves.ids != leaves.ids[0]).any():
        return leaves
    idle = leaves.treeids[0], leaves.nodeids[0], int(leaves.ids[0] == 0), 0.0
    return Weights(*map(np.append, idle, leaves))


def _second_class_shares(nodes: flat.Nodes) -> Weights:
    """The two-class form: one weight a leaf, which chooses the second class when above a half."""
    places = np.flatnonzero(nodes.arity == 0)
    share, half = flat.proportions(nodes, 2)[places, 1].astype(np.float32), np.float32(0.5)
    above = np.nextafter(half, np.float32(1))
    share = np.where(nodes.answer[places], share.clip(min=above), share.clip(max=half))
    return Weights(0 * places, places, 0 * places, share)
