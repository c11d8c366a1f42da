"""What a model's inputs and answers are."""

from __future__ import annotations

from functools import cached_property
from typing import Any, Literal, TypeAlias

import numpy as np
from attrs import Factory, field, frozen
from numpy.typing import NDArray

Label: TypeAlias = str | bool | int | float
Task: TypeAlias = Literal["classification", "regression"]
Precision: TypeAlias = Literal["float32", "float64"]
Kind: TypeAlias = Literal["number", "category", "date"]
Form: TypeAlias = Literal["hh:mm", "hh:mm:ss", "mm:ss", "yyyy-mm"]
DateUnit: TypeAlias = Literal["D", "s", "ms", "us"]


@frozen
class Feature:
    """One input column. Trees see a number, a category's code, or a date as units since `epoch`.

    A category's code is its index in the sorted `categories`. The rare values in `pooled` share
    the one code after those, as do values never seen if it `pools_unseen`; else they are missing.
    `whole` and `had_missing` say whether training saw only whole numbers, and any gap, if known.

    A number with a `form` is seconds, typed as a clock's reading; one with a `suffix` was typed
    with that unit. A date's `form` says that it was a month, and `zoned` whether it had a zone.
    """

    name: str
    kind: Kind = "number"
    categories: tuple[Label, ...] = field(default=(), converter=tuple[Label, ...])
    pooled: tuple[Label, ...] = field(default=(), converter=tuple[Label, ...], kw_only=True)
    whole: bool | None = field(default=None, kw_only=True)
    unit: DateUnit | None = field(default=None, kw_only=True)
    epoch: str | None = field(default=None, kw_only=True)
    had_missing: bool | None = field(default=None, kw_only=True)
    pools_unseen: bool = field(default=False, kw_only=True)
    form: Form | None = field(default=None, kw_only=True)
    suffix: str = field(default="", kw_only=True)
    zoned: bool | None = field(default=None, kw_only=True)

    @property
    def unseen_code(self) -> float:
        return float(len(self.categories) if self.pools_unseen else "nan")

    @property
    def code_count(self) -> int:
        return len(self.categories) + bool(self.pooled)

    @cached_property
    def codes(self) -> dict[Label, int]:
        """The code of each known category."""
        own = {category: code for code, category in enumerate(self.categories)}
        return own | dict.fromkeys(self.pooled, len(self.categories))


def _label_type(schema: Schema) -> str:
    first = schema.classes[0] if schema.classes else 0.0
    return {str: "str", bool: "bool", int: "int64"}.get(type(first), "float64")


@frozen
class Schema:
    """The features, the target's name, and its sorted classes, of which regression has none.

    `label_type` is "str" or the name of a NumPy type. Features that are not `named` were given by
    position, and are matched by position. A duration is its seconds, unless the model counts its
    `ticks`, as one does that another library fitted.

    The rest is how the training file was spelt, for reading other files alike: what else meant
    `missing`, and by column its decimal mark or whether days came first. However a file spelt its
    values, it gives an equal schema.
    """

    features: tuple[Feature, ...] = field(converter=tuple[Feature, ...])
    target: str = "y"
    classes: tuple[Label, ...] = field(default=(), converter=tuple[Label, ...])
    precision: Precision = field(default="float32", kw_only=True)
    label_type: str = field(default=Factory(_label_type, takes_self=True), kw_only=True)
    named: bool = field(default=True, kw_only=True)
    ticks: bool = field(default=False, kw_only=True)
    missing: tuple[str, ...] = field(default=(), kw_only=True, eq=False)
    decimals: tuple[tuple[str, str], ...] = field(default=(), kw_only=True, eq=False)
    day_first: tuple[tuple[str, bool], ...] = field(default=(), kw_only=True, eq=False)

    @property
    def task(self) -> Task:
        return "classification" if self.classes else "regression"

    @cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(feature.name for feature in self.features)

    @cached_property
    def all_numbers(self) -> bool:
        return all(feature.kind == "number" for feature in self.features)

    @cached_property
    def has_categories(self) -> bool:
        return any(feature.kind == "category" for feature in self.features)

    @property
    def labels(self) -> NDArray[Any]:
        """The classes, in the type that they came in."""
        return np.array(self.classes, object if self.label_type == "str" else self.label_type)
