"""ONNX graphs of one tree ensemble as models."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from attrs import evolve

from functree import limits
from functree.combine import Sum
from functree.errors import FunctreeError
from functree.exporters.onnx.reading import own_model
from functree.importers.building import imported
from functree.importers.folding import before_filling, before_rising
from functree.importers.onnx_trees import Attributes, classes_of, ensemble
from functree.importers.own_models import renamed
from functree.importers.questions import Questions
from functree.importers.source import Answers, Source, blamed, library, read_model
from functree.model import Model
from functree.schema import Precision

_ENSEMBLES = ("TreeEnsembleClassifier", "TreeEnsembleRegressor")
_BEFORE = ("Identity", "Cast", "Concat", "Scaler", "Imputer")
_AFTER = ("Identity", "Cast", "ZipMap", "Reshape", "Constant")
_AFTER_REGRESSION = ("Div", "Exp", "Mul", "Sigmoid")
_PRECISIONS: dict[int, Precision] = {
    onnx.TensorProto.FLOAT: "float32",
    onnx.TensorProto.DOUBLE: "float64",
}


def from_onnx(
    model: Any,
    *,
    feature_names: Sequence[str] | None = None,
    target: str = "y",
    classes: Sequence[Any] | None = None,
) -> Model:
    """The model that answers as an ONNX graph does: a `ModelProto`, its bytes or its file."""
    what = f"{model}" if isinstance(model, str | os.PathLike) else "this graph"
    if isinstance(model, str | os.PathLike):
        model = read_model(Path(model))
    with blamed(f"cannot read {what} as ONNX"):
        if isinstance(model, bytes):
            model = onnx.load_from_string(model)
        if not isinstance(model, onnx.ModelProto):
            raise FunctreeError(f"expected an ONNX model or file, not a {type(model).__name__}")
        if (own := own_model(model)) is not None:
            return renamed(own, feature_names, target, classes)
        source = _source(model)
    return imported(source, feature_names, target, classes)


def _source(model: onnx.ModelProto) -> Source:
    graph = model.graph
    ensembles = [node for node in graph.node if node.op_type in _ENSEMBLES]
    if len(ensembles) != 1:
        raise FunctreeError(
            f"cannot import a graph with {len(ensembles)} of {' or '.join(_ENSEMBLES)}: it needs 1"
        )
    given, before = Attributes(ensembles[0]), list(_leading_to(graph, ensembles[0].input[0]))
    classes, skipped = classes_of(given), {node.output[0] for node in (*before, *ensembles)}
    after = [node for node in graph.node if node.output[0] not in skipped]
    _require_known(before, _BEFORE)
    _require_known(after, _AFTER + _AFTER_REGRESSION * (classes is None))
    ports, precision = _ports(graph, before or ensembles)
    columns = sum(ports.values())
    skeleton, questions, combine = ensemble(given, columns, precision)
    for node in before:
        questions = _through(node, questions, columns, precision)
    combine = _finished(graph, after, combine)
    runtime = library("onnxruntime", "verify")

    def ask(X: Any) -> Answers:
        options = runtime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = 1, 4
        session = runtime.InferenceSession(
            model.SerializeToString(), options, ["CPUExecutionProvider"]
        )
        parts = np.split(X.astype(precision), np.cumsum(list(ports.values()))[:-1], axis=1)
        *labels, values = session.run(None, dict(zip(ports, parts, strict=True)))
        if isinstance(values, list) and classes is not None:
            values = np.array([[row[label] for label in classes] for row in values], np.float32)
        exact = (combine.link, precision) == ("identity", "float32")
        scores = values.reshape(len(X), -1)[:, -len(combine.base) :] if exact else None
        if classes is None:
            return Answers(scores, None, values)
        indices = labels[0].ravel()
        # Given weights for both of two whole-number classes, it answers 0 or 1.
        if classes.dtype == object or len(set(given.get("class_ids"))) != 2 or len(classes) > 2:
            indices = classes.searchsorted(indices)
        return Answers(scores, indices, values)

    return Source(
        name="ONNX",
        skeleton=skeleton,
        questions=questions,
        combine=combine,
        ask=ask,
        columns=columns,
        names=list(ports) if len(ports) == columns > 1 else None,
        classes=classes,
        takes_infinity=not before,
    )


def _leading_to(graph: onnx.GraphProto, value: str) -> Iterator[onnx.NodeProto]:
    """The nodes that make a value, from last to first."""
    needed = {value}
    for node in reversed(graph.node):
        if needed & set(node.output):
            needed |= set(node.input)
            yield node


def _require_known(nodes: Sequence[onnx.NodeProto], known: Sequence[str]) -> None:
    if others := sorted({node.op_type for node in nodes} - set(known)):
        raise FunctreeError(
            f"cannot fold the graph's {', '.join(others)} into its trees: if it was made from a "
            "pipeline, import that with ft.from_sklearn"
        )


def _ports(
    graph: onnx.GraphProto, leading: Sequence[onnx.NodeProto]
) -> tuple[dict[str, int], Precision]:
    """The width of each input that the first node reads, and their type."""
    types = {port.name: port.type.tensor_type for port in graph.input}
    names, kinds = leading[-1].input, {own.elem_type for own in types.values()}
    if not set(names) <= set(types) or any(len(node.input) > 1 for node in leading[:-1]):
        raise FunctreeError("cannot fold a graph that treats some columns apart from others")
    if len(kinds) > 1 or not kinds <= set(_PRECISIONS):
        raise FunctreeError("cannot import a graph unless its inputs are all float or all double")
    widths = {name: [size.dim_value for size in types[name].shape.dim][1:] for name in names}
    if not all(len(own) == 1 and own[0] for own in widths.values()):
        raise FunctreeError("the graph's inputs must be tables with a stated number of columns")
    limits.require_at_most(sum(own[0] for own in widths.values()), limits.FEATURES, "features")
    return {name: own[0] for name, own in widths.items()}, _PRECISIONS[kinds.pop()]


def _through(
    node: onnx.NodeProto, questions: list[Questions], columns: int, precision: Precision
) -> list[Questions]:
    given = Attributes(node)
    if node.op_type == "Cast" and _PRECISIONS.get(given.get("to")) != precision:
        raise FunctreeError("cannot fold a Cast to another type into the trees")
    if node.op_type == "Scaler":
        offset, scale = given.array("offset", precision), given.array("scale", precision)
        if precision != "float32" or (scale <= 0).any():
            raise FunctreeError("cannot fold a Scaler of doubles, or one that reverses a column")
        return before_rising(questions, lambda X: (X - offset) * scale, columns, precision)
    if node.op_type == "Imputer":
        fills = np.broadcast_to(given.array("imputed_value_floats", precision), columns)
        marker = given.get("replaced_value_float", 0.0)
        return [before_filling(own, fills[own.column], marker, precision) for own in questions]
    return questions


def _finished(graph: onnx.GraphProto, after: Sequence[onnx.NodeProto], combine: Sum) -> Sum:
    """A regression's arithmetic after its trees, as a divisor and a link."""
    constants = {own.name: own for own in graph.initializer}
    constants |= {n.output[0]: n.attribute[0].t for n in after if n.op_type == "Constant"}
    for node in (node for node in after if node.op_type in _AFTER_REGRESSION):
        numbers = [
            onnx.numpy_helper.to_array(constants[x]).item() for x in node.input if x in constants
        ]
        match node.op_type, combine.link, numbers:
            case "Exp", "identity", []:
                combine = evolve(combine, link="exp")
            case "Sigmoid", "identity", []:
                combine = evolve(combine, link="logistic")
            case "Div", "identity", [number] if combine.divisor == 1:
                combine = evolve(combine, divisor=number)
            case "Mul", "exp", [number] if number > 0:
                start = np.array(np.log(number) * combine.divisor, combine.arithmetic)
                combine = evolve(combine, base=start.item())
            case _:
                raise FunctreeError(f"cannot fold the graph's {node.op_type} into its trees")
    return combine
