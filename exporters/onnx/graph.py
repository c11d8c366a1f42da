"""A model as an ONNX graph. specs/onnx-export.md is the contract, and gives the reasons."""

from __future__ import annotations

import json
from typing import Any

import numpy as np
import onnx
from google.protobuf.message import EncodeError  # type: ignore[import-untyped]

from functree.combine import Sum
from functree.errors import FunctreeError
from functree.exporters.document import write_meaning
from functree.exporters.fingerprint import stamp
from functree.exporters.onnx import finish
from functree.exporters.onnx.branches import branches, search
from functree.exporters.onnx.builder import Graph, Weights, ensemble
from functree.exporters.onnx.feed import Port, ports
from functree.exporters.onnx.totals import (
    TABLE,
    Trees,
    adds_in_any_order,
    leaf_lines,
    leaf_weights,
    totals,
)
from functree.model import Model
from functree.prediction.choices import ByLeaf, Largest
from functree.prediction.lowering import Lowered, lowered
from functree.schema import Feature, Schema

# The key under which a graph's metadata has the schema, `combine` and `decision`, as JSON.
MEANING = "functree"


def onnx_bytes(model: Model) -> bytes:
    """The contents of the model's `.onnx` file."""
    own = [branches(nodes) for nodes in model.nodes]
    proto = graph_around(ensemble(own, model.schema.precision), model)
    proto.doc_string = stamp(model)
    proto.metadata_props.add(key=MEANING, value=json.dumps(write_meaning(model)))
    try:
        return bytes(proto.SerializeToString())
    except EncodeError:
        raise FunctreeError("the model is too large for ONNX, whose files hold 2 GB") from None


def graph_around(tree_branches: dict[str, Any], model: Model) -> onnx.ModelProto:
    """The model's graph, given the attributes that hold the branches of its trees."""
    schema, meaning = model.schema, lowered(model)
    graph = Graph(inputs := ports(schema))
    first_leaves = np.flatnonzero(model.nodes[0].arity == 0)
    trees = Trees(graph, _matrix(graph, schema, inputs), tree_branches, meaning, first_leaves)
    choice, has_scores = meaning.choice, isinstance(model.combine, Sum)
    if isinstance(choice, ByLeaf) and model.decision is None:
        label, answer = _classifier(trees, schema, _decisive(leaf_weights(meaning), choice))
    elif isinstance(choice, ByLeaf):
        label, answer = _looked_up(trees, schema, choice)
    elif not has_scores and _is_a_plain_vote(meaning):
        label, votes = _classifier(trees, schema, leaf_weights(meaning))
        answer = graph.scale("Div", votes, meaning.divisor, np.float32)
    else:
        scores = finish.scores(graph, added := totals(trees), meaning)
        answer = finish.linked(graph, scores, meaning)
        if choice:
            label = _label(graph, schema.labels, finish.chosen(graph, added, choice, meaning))
            answer = graph.cast(answer, np.float32)
    if choice:
        graph.output(label, "label", schema.labels.dtype)
        graph.output(answer, "probabilities", np.float32, meaning.classes)
    else:
        graph.output(answer, "value", np.float64)
    if has_scores:
        graph.output(scores, "scores", np.float64, *[model.width] * (model.width > 0))
    return graph.model


def _matrix(graph: Graph, schema: Schema, inputs: list[Port]) -> str:
    if not schema.has_categories:
        return inputs[0].name
    columns = [
        _codes(graph, feature, port, schema.precision) if feature.kind == "category" else port.name
        for feature, port in zip(schema.features, inputs, strict=True)
    ]
    return str(graph.apply("Concat", *columns, axis=1))


def _codes(graph: Graph, feature: Feature, port: Port, precision: str) -> Any:
    """A column of categories as their codes, and NaN where there is none."""
    unseen = feature.unseen_code
    if port.dtype == "object":
        known: dict[Any, Any] = feature.codes
        if feature.pools_unseen or not known:
            known = {"": np.nan} | known
        codes = graph.apply(
            "LabelEncoder",
            port.name,
            keys_strings=np.array([str(category).encode() for category in known], object),
            values_floats=np.array(list(known.values()), float),
            default_float=unseen,
        )
    else:
        # LabelEncoder takes no float64, so a tree finds each category in an interval of its own.
        keys, own = np.array(sorted(feature.codes.items()), float).T
        with np.errstate(over="ignore"):
            cuts = np.column_stack([np.nextafter(keys, -np.inf), keys]).ravel()
        found = np.append(np.column_stack([np.full_like(own, unseen), own]), unseen)
        if keys[0] == -np.inf:  # nothing lies below it
            cuts, found = cuts[1:], found[1:]
        if feature.pools_unseen:  # only NaN lies above this
            cuts, found = np.append(cuts, np.inf), np.append(found, np.nan)
        places = np.arange(len(found))
        leaves = Weights(0 * places, 1 + places, 0 * places, found)
        codes = graph.regressor(port.name, ensemble([search(cuts.tolist())], "float64"), leaves, 1)
    return codes if precision == "float32" else graph.cast(codes, precision)


def _is_a_plain_vote(meaning: Lowered) -> bool:
    """Whether the classifier operator, which takes the first largest total, has the meaning."""
    choice = meaning.choice
    return isinstance(choice, Largest) and not choice.factors and adds_in_any_order(meaning)


def _classifier(trees: Trees, schema: Schema, leaves: Weights) -> tuple[str, str]:
    """The label with the first largest total, and the totals."""
    graph, count = trees.graph, len(schema.classes)
    # With fewer than three classes, onnxruntime does not choose the largest score.
    padded = np.minimum(np.arange(max(count, 3)), count - 1)
    if schema.label_type == "str":
        names = np.array([str(label).encode() for label in schema.classes], object)
        labels = {"classlabels_strings": names[padded]}
    else:
        direct = schema.label_type == "int64"
        labels = {"classlabels_int64s": schema.labels[padded] if direct else padded}
    attributes = trees.branches | labels | _with_two_classes(leaves).attributes("class")
    label, found = graph.apply("TreeEnsembleClassifier", trees.matrix, outputs=2, **attributes)
    if schema.label_type not in ("str", "int64"):
        label = _label(graph, schema.labels, label)
    return label, graph.columns_of(found, 0, count) if count < len(padded) else found


def _looked_up(trees: Trees, schema: Schema, choice: ByLeaf) -> tuple[str, str]:
    """The label and proportions of one tree's leaf, where the one is a function of the other."""
    graph, matrix, tree_branches, meaning, _ = trees
    table, _, leaves = leaf_lines(leaf_weights(meaning), meaning)
    labels = np.zeros(len(table), np.intp)
    labels[leaves.weights.astype(np.intp)] = choice.labels[leaves.nodeids]
    line = graph.reshape(graph.cast(graph.regressor(matrix, tree_branches, leaves, 1), np.int32))
    shares = graph.apply("Gather", graph.constant(table, np.float64, TABLE), line)
    return _label(graph, schema.labels[labels], line), graph.cast(shares, np.float32)


def _label(graph: Graph, labels: Any, index: str) -> str:
    return str(graph.apply("GatherElements", graph.constant(labels, None), index))


def _decisive(leaves: Weights, choice: ByLeaf) -> Weights:
    """Proportions in float32, lowered by a hair where they would beat the leaf's own label."""
    shares, label = leaves.weights.astype(np.float32), choice.labels[leaves.nodeids]
    own = np.zeros(len(choice.labels), np.float32)
    own[leaves.nodeids[leaves.ids == label]] = shares[leaves.ids == label]
    own = own[leaves.nodeids]
    ceiling = np.where(leaves.ids < label, np.nextafter(own, np.float32(0)), own)
    kept = shares > 0
    return Weights(*(column[kept] for column in (*leaves[:3], np.minimum(shares, ceiling))))


def _with_two_classes(leaves: Weights) -> Weights:
    """Runtimes read weights that all name one class as the two-class form, so name another."""
    if (leaves.ids != leaves.ids[0]).any():
        return leaves
    idle = leaves.treeids[0], leaves.nodeids[0], int(leaves.ids[0] == 0), 0.0
    return Weights(*map(np.append, idle, leaves))
