"""Writing operators, constants and tree ensembles into a graph."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import helper, numpy_helper

from functree.arrays import flat
from functree.exporters.onnx.branches import Branches
from functree.exporters.onnx.feed import Port, unused_name

ML = "ai.onnx.ml"
IR_VERSION, OPSETS = 8, {"": 15, ML: 3}


class Weights(NamedTuple):
    """What leaves add to the targets of an ensemble, one entry for each leaf and target."""

    treeids: NDArray[Any]
    nodeids: NDArray[Any]
    ids: NDArray[Any]
    weights: NDArray[Any]

    def attributes(self, prefix: str) -> dict[str, Any]:
        return {f"{prefix}_{name}": column for name, column in self._asdict().items()}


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
        self.renamed: dict[str, str] = {}

    def constant(self, value: Any, dtype: Any = np.int64, name: str = "") -> str:
        name = unused_name(name or f"constant{len(self.proto.initializer)}", self.columns)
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

    def cast(self, value: str, dtype: Any) -> Any:
        return self.apply("Cast", value, to=_element_type(dtype))

    def reshape(self, value: str, *shape: int) -> Any:
        """The value with a first axis of rows, and then these."""
        return self.apply("Reshape", value, self.constant([-1, *shape]))

    def columns_of(self, value: str, start: int, end: int) -> Any:
        return self.apply("Slice", value, *(self.constant([x]) for x in (start, end, 1)))

    def scale(self, operator: str, value: str, by: float, dtype: Any) -> Any:
        """The value under `Mul` or `Div` by a number."""
        if by == 1:
            return value
        # onnxruntime drops the operator if the number is 1 in float32, so it goes in two steps.
        if abs(by - 1) < 1e-6:
            value = self.scale(operator, value, 2 if operator == "Mul" else 0.5, dtype)
            by = by / 2 if operator == "Mul" else by * 2
        return self.apply(operator, value, self.constant(by, dtype))

    def regressor(self, matrix: str, trees: dict[str, Any], leaves: Weights, targets: int) -> Any:
        given = trees | leaves.attributes("target")
        return self.apply("TreeEnsembleRegressor", matrix, n_targets=targets, **given)

    def output(self, value: str, name: str, dtype: Any, *shape: int) -> None:
        """Make a value an output with a first axis of rows."""
        if value in self.renamed:
            value = self.apply("Identity", self.renamed[value])
        name = self.renamed[value] = unused_name(name, self.columns)
        for node in self.proto.node:
            for names in (node.input, node.output):
                names[:] = [name if own == value else own for own in names]
        self.proto.output.append(_described(name, dtype, ["N", *shape]))


def ensemble(trees: Sequence[Branches], precision: str) -> dict[str, Any]:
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


def _element_type(dtype: Any) -> int:
    return helper.np_dtype_to_tensor_dtype(np.dtype(dtype))


def _described(name: str, dtype: Any, shape: list[Any]) -> onnx.ValueInfoProto:
    return helper.make_tensor_value_info(name, _element_type(dtype), shape)
