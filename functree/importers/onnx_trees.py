"""Reading one of ONNX's tree ensemble operators, as onnxruntime computes it on one thread."""

from __future__ import annotations

from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray

from functree import limits
from functree.arrays.flat import Floats
from functree.combine import Link, Sum
from functree.errors import FunctreeError
from functree.importers.questions import (
    Cuts,
    Index,
    Questions,
    among,
    below,
    by_column,
    widened,
)
from functree.importers.source import Skeleton
from functree.schema import Precision

# Whether each mode holds of a number below, at and above the threshold.
_MODES = {
    b"LEAF": (False, False, False),
    b"BRANCH_LEQ": (True, True, False),
    b"BRANCH_LT": (True, False, False),
    b"BRANCH_GTE": (False, True, True),
    b"BRANCH_GT": (False, False, True),
    b"BRANCH_EQ": (False, True, False),
    b"BRANCH_NEQ": (True, False, True),
}
_LINKS: dict[bytes, Link] = {b"NONE": "identity", b"LOGISTIC": "logistic", b"SOFTMAX": "softmax"}


class Attributes:
    """A node's attributes as arrays, whether they are lists or tensors."""

    def __init__(self, node: onnx.NodeProto) -> None:
        self.given = {own.name.removesuffix("_as_tensor"): own for own in node.attribute}

    def get(self, name: str, default: Any = ()) -> Any:
        found = onnx.helper.get_attribute_value(self.given[name]) if name in self.given else default
        return onnx.numpy_helper.to_array(found) if isinstance(found, onnx.TensorProto) else found

    def array(self, name: str, dtype: Any = np.int64) -> NDArray[Any]:
        return np.array(self.get(name), dtype)


def classes_of(given: Attributes) -> NDArray[Any] | None:
    if words := given.get("classlabels_strings"):
        return np.array([word.decode() for word in words], object)
    return given.array("classlabels_int64s") if given.get("classlabels_int64s") else None


def ensemble(
    given: Attributes, columns: int, precision: Precision
) -> tuple[Skeleton, list[Questions], Sum]:
    trees, modes = given.array("nodes_treeids"), given.get("nodes_modes")
    limits.require_at_most(len(trees), limits.NODES, "nodes")
    numbers = given.array("nodes_nodeids")
    keys = trees << 32 | numbers
    order = keys.argsort(kind="stable")

    def found(tree: Index, node: Index) -> Index:
        return np.asarray(
            order.take(keys.searchsorted(tree << 32 | node, sorter=order), mode="clip")
        )

    codes = {mode: code for code, mode in enumerate(_MODES)}
    holds = np.array(list(_MODES.values()))[np.array([codes[mode] for mode in modes], np.intp)]
    named = np.column_stack([given.array(f"nodes_{side}nodeids") for side in ("true", "false")])
    is_split, sides = holds.any(axis=1, keepdims=True), found(trees[:, None], named)
    # onnxruntime cuts a number to 32 bits, and may then go round in a circle for ever.
    is_lost = is_split & ((numbers[sides] != named) | (trees[sides] != trees[:, None]))
    if is_lost.any() or ((trees | numbers) >> 31).any():
        raise FunctreeError("a split names a child that its tree lacks, or a node's id is no index")
    children = np.where(is_split, sides, -1)
    roots = np.flatnonzero(np.diff(trees, prepend=trees[0] - 1))
    kind = "target" if classes_of(given) is None else "class"
    leaves = found(given.array(f"{kind}_treeids"), given.array(f"{kind}_nodeids"))
    values, base, combine = _values(given, kind, leaves, len(keys), precision)
    if given.get("aggregate_function", b"SUM") != b"SUM":
        if given.get("aggregate_function") != b"AVERAGE" or base.any():
            method = given.get("aggregate_function").decode()
            raise FunctreeError(f"cannot import trees that are combined by {method}")
        combine = Sum(combine.base, combine.link, precision, divisor=len(roots))
    if base.any():  # which is added last
        roots, children = np.append(roots, len(keys)), np.vstack([children, [-1, -1]])
        values = np.vstack([values, base])
    # A graph does not say how many rows reached a leaf, so all weigh the same.
    skeleton = Skeleton(roots, children, values, np.ones(len(values)), *np.zeros((2, len(values))))
    return skeleton, _questions(given, holds, columns, precision), combine


def _values(
    given: Attributes, kind: str, leaves: Index, nodes: int, precision: Precision
) -> tuple[Floats, Floats, Sum]:
    """Each node's amounts, the base, and what is made of their sum."""
    classes, transform = classes_of(given), given.get("post_transform", b"NONE")
    if transform not in _LINKS:
        raise FunctreeError(f"cannot import the post_transform {transform.decode()}")
    if (targets := given.get("n_targets", 1)) != 1:
        raise FunctreeError(f"this graph has {targets} outputs, and a model has one")
    width, outputs = 1 if classes is None else len(classes), given.array(f"{kind}_ids")
    limits.require_at_most(nodes * width, limits.TABLE_CELLS, "scores of nodes")
    values, base = np.zeros((nodes, width)), given.array("base_values", np.float64)
    values[leaves, outputs] = given.array(f"{kind}_weights", np.float64)
    link, cut = _LINKS[transform] if classes is not None else "identity", 0.0
    if classes is not None and link == "identity" and values.min() < 0:
        raise FunctreeError("cannot import a classifier of raw scores, whose link is not stated")
    if width == 2 and outputs.min() < outputs.max() and base.any():
        raise FunctreeError(
            "cannot import two classes that each have weights and a base: onnxruntime mixes them "
            "up. In CatBoost, fit with boost_from_average=False"
        )
    if width == 2:  # The label follows one score, and not the greater of two.
        lone = outputs.min() == outputs.max()
        cut = 0.5 if lone and values.min() >= 0 else 0.0
        values = values[:, [outputs.max()]]
        base = base[-1:] if outputs.max() else base[:1]
    base = base if len(base) else np.zeros(values.shape[1])
    return values, base, Sum([0.0] * len(base), link, precision, cut=cut)


def _questions(
    given: Attributes, holds: NDArray[np.bool_], columns: int, precision: Precision
) -> list[Questions]:
    values = given.array("nodes_values", precision)
    cuts = np.column_stack([below(values), values]).astype(np.float64)
    cuts = widened(cuts) if precision == "float32" else cuts
    tracked = given.array("nodes_missing_value_tracks_true", bool)
    missing_left = (holds[:, 0] & holds[:, 2]) | (tracked if len(tracked) else False)
    is_code = holds[:, 1] & ~holds[:, 0] & ~holds[:, 2] & (values.round() == values)
    is_code &= abs(values) < 2**24
    splits, found = np.flatnonzero(holds.any(axis=1)), list[Questions]()
    for column, own in by_column(given.array("nodes_featureids"), splits, columns):
        if len(own) and is_code[own].all():
            members = own, values[own].astype(np.int64)
            found.append(among(column, own, members, missing_left, truncates=False))
        else:
            found.append(Cuts(column, own, cuts[own], holds[own], missing_left[own], cuts[own, 1]))
    return found
