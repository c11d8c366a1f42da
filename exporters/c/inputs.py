"""The C types that inputs may have, and where a threshold falls among each type's values."""

from numbers import Integral
from typing import Any

import numpy as np
from attrs import frozen
from numpy.typing import NDArray

from functree.arrays import flat
from functree.arrays.flat import Floats
from functree.combine import Sum
from functree.data.notices import notice
from functree.errors import FunctreeError, Option, suggestion
from functree.model import Model
from functree.prediction.bounds import upper_bounds
from functree.schema import Feature, Precision, Schema

TYPES = ("float", "double", "int8", "uint8", "int16", "uint16", "int32", "uint32")
_OUR_LEARNERS = ("CART", "ID3", "C45", "Forest", "Auto", "Compact")


@frozen
class Inputs:
    """One of `TYPES` and, for integers, the value that stands for a missing one."""

    name: str
    missing: int | None = None

    @property
    def dtype(self) -> np.dtype[Any]:
        return np.dtype("float32" if self.name == "float" else self.name)

    @property
    def whole(self) -> bool:
        return self.dtype.kind != "f"

    @property
    def c_type(self) -> str:
        return f"{self.name}_t" if self.whole else self.name

    @property
    def bits(self) -> int:
        return self.dtype.itemsize * 8

    @property
    def limits(self) -> tuple[int, int]:
        """The least and the greatest value of an integer type."""
        return int(np.iinfo(self.dtype).min), int(np.iinfo(self.dtype).max)


def checked_inputs(
    model: Model, nodes: flat.Nodes, name: str | None, missing: int | None
) -> Inputs:
    """The inputs that the options ask for, once it is known that they can be exact."""
    schema = model.schema
    if name is None:
        name = "float" if schema.precision == "float32" else "double"
    if name not in TYPES:
        raise FunctreeError(
            Option("inputs", name), f" is not a C input type: {suggestion(name, TYPES)}"
        )
    inputs = Inputs(name, missing)
    if inputs.whole:
        _check_integers(schema, nodes, inputs)
    elif missing is not None:
        raise FunctreeError(
            Option("missing", missing), f" is for integer inputs: {name} inputs use NaN"
        )
    elif name == "float" and schema.precision == "float64" and not _is_imported(model):
        features, cuts = flat.cuts_of(nodes)
        with np.errstate(over="ignore"):
            finest = features[np.argsort(cuts.astype(np.float32) == cuts, kind="stable")]
        culprit = f", as feature {schema.names[finest[0]]!r} needs" if len(finest) else ""
        raise FunctreeError(
            Option("inputs", "float"),
            f" cannot be exact: this model compares in float64{culprit}. Use ",
            Option("inputs", "double"),
            " or an integer type, or fit with ",
            Option("precision", "float32"),
        )
    return inputs


def _is_imported(model: Model) -> bool:
    """Our learners take float64 only for data that needs it; other libraries take it regardless."""
    if model.learner is None:
        return isinstance(model.combine, Sum)
    return model.learner.name not in _OUR_LEARNERS


def _check_integers(schema: Schema, nodes: flat.Nodes, inputs: Inputs) -> None:
    low, high = inputs.limits
    missing = inputs.missing
    whole = isinstance(missing, Integral) and not isinstance(missing, bool)
    if missing is not None and not (whole and low <= missing <= high):
        raise FunctreeError(
            Option("missing", missing),
            f" is not an {inputs.name} value: choose from {low} to {high}",
        )
    for index in np.flatnonzero(np.bincount(nodes.feature[nodes.arity > 0])):
        _check_feature(schema.features[index], inputs)
    features, cuts = flat.cuts_of(nodes)
    beyond = np.isfinite(cuts) & ((cuts < low) | (cuts >= high))
    if beyond.any():
        first = np.argmax(beyond)
        notice(
            f"feature {schema.names[features[first]]!r} is split at {cuts[first]:g}, and every "
            f"{inputs.name} value lies on one side of that: your data may need wider inputs"
        )


def _check_feature(feature: Feature, inputs: Inputs) -> None:
    codes = feature.code_count
    if feature.kind != "category" and feature.whole is False:
        raise FunctreeError(
            Option("inputs", inputs.name),
            f" cannot be exact: feature {feature.name!r} was trained on "
            "fractions. Use floating-point inputs, or scale it to whole numbers and fit again",
        )
    if codes - 1 > inputs.limits[1]:
        raise FunctreeError(
            Option("inputs", inputs.name),
            f" cannot hold the {codes:,} category codes of feature "
            f"{feature.name!r}: use a wider type",
        )
    if inputs.missing is not None and 0 <= inputs.missing < codes:
        raise FunctreeError(
            Option("missing", inputs.missing),
            f" is also a category code of feature {feature.name!r}: "
            f"choose a value outside 0 to {codes - 1}",
        )


def last_at_most(cuts: Floats, precision: Precision, inputs: Inputs) -> Floats:
    """For each cut, the greatest input that is still at most the cut once the model rounds it."""
    if inputs.name == "float":
        with np.errstate(over="ignore"):
            near = cuts.astype(np.float32)
            below = np.nextafter(near, np.float32(-np.inf))
        return np.where(near > cuts, below, near).astype(np.float64)
    cuts = upper_bounds(cuts, precision)
    return np.floor(cuts) if inputs.whole else cuts


def bit_patterns(values: NDArray[Any], dtype: np.dtype[Any]) -> NDArray[np.uint64]:
    """The bits of each value once it is stored as `dtype`."""
    return values.astype(dtype).view(f"u{dtype.itemsize}").astype(np.uint64)
