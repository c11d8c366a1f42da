"""A model: a schema, and one tree or a forest of them."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property
from typing import Any, TypeAlias, TypeVar

import numpy as np
from attrs import field, fields_dict, frozen

from functree import flat, packing
from functree.errors import FunctreeError
from functree.schema import Label, Schema
from functree.tree import Tree
from functree.validation import check_history, checked_nodes

Derived = TypeVar("Derived")
Plain: TypeAlias = "Label | Recipe | tuple[Plain, ...] | None"

RESOLUTION = 1024


@frozen
class Recipe:
    """A learner as plain data: its name, and the options that differ from its defaults."""

    name: str
    options: tuple[tuple[str, Plain], ...] = ()

    def __str__(self) -> str:
        shown = (f"{k}={v if isinstance(v, Recipe) else repr(v)}" for k, v in self.options)
        return f"{self.name}({', '.join(shown)})"


@frozen
class Validation:
    """A score on rows kept out of training: accuracy, or RMSE for regression."""

    method: str
    score: float


@frozen(eq=False, repr=False, getstate_setstate=False)
class Model:
    """Trees with the schema that gives them meaning. Construction checks that they fit together.

    In a forest, each leaf divides `resolution` whole votes among the classes.
    """

    schema: Schema
    trees: tuple[Tree, ...] = field(converter=tuple[Tree, ...])
    learner: Recipe | None = field(default=None, kw_only=True)
    resolution: int = field(default=RESOLUTION, kw_only=True)
    validation: Validation | None = field(default=None, kw_only=True)
    _derived: dict[object, Any] = field(init=False, factory=dict)

    def __attrs_post_init__(self) -> None:
        check_history(self.learner, self.validation)
        object.__setattr__(self, "nodes", checked_nodes(self.schema, self.trees, self.resolution))

    @property
    def tree(self) -> Tree:
        """The only tree."""
        if len(self.trees) != 1:
            raise FunctreeError(f"this model is a forest of {len(self.trees)} trees: use .trees")
        return self.trees[0]

    @cached_property
    def nodes(self) -> tuple[flat.Nodes, ...]:
        """Each tree as read-only arrays."""
        return tuple(packing.flatten(tree, len(self.schema.classes)) for tree in self.trees)

    @property
    def leaf_count(self) -> int:
        return sum(int(np.count_nonzero(nodes.arity == 0)) for nodes in self.nodes)

    def derived(self, derive: Callable[[Model], Derived]) -> Derived:
        """`derive(self)`, worked out once for this model."""
        try:
            return self._derived[derive]  # type: ignore[no-any-return]
        except KeyError:
            return self._derived.setdefault(derive, derive(self))  # type: ignore[no-any-return]

    def _facts(self) -> tuple[Schema, Recipe | None, int, Validation | None]:
        return self.schema, self.learner, self.resolution, self.validation

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Model):
            return NotImplemented
        return (self._facts(), len(self.trees)) == (other._facts(), len(other.trees)) and all(
            flat.equal(ours, theirs) for ours, theirs in zip(self.nodes, other.nodes, strict=True)
        )

    def __hash__(self) -> int:
        return hash((self._facts(), *(nodes.feature.tobytes() for nodes in self.nodes)))

    def __repr__(self) -> str:
        trees = f"{len(self.trees)} trees, " if len(self.trees) > 1 else ""
        learner = f", {self.learner}" if self.learner else ""
        return (
            f"<Model: {self.schema.task} of {self.schema.target!r} from "
            f"{len(self.schema.features)} features, {trees}{self.leaf_count} leaves{learner}>"
        )

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickle, ([list(map(_narrowed, nodes)) for nodes in self.nodes], *self._facts())

    def _repr_html_(self) -> str:
        from functree.render.html import notebook_html

        return notebook_html(self)


_FIELDS = tuple(fields_dict(Model))


def trusted_model(
    schema: Schema,
    trees: tuple[Tree, ...],
    learner: Recipe | None = None,
    resolution: int = RESOLUTION,
    validation: Validation | None = None,
) -> Model:
    """A model from parts that functree made itself, which need no checking."""
    model = object.__new__(Model)
    parts = (schema, trees, learner, resolution, validation, dict[object, Any]())
    for name, part in zip(_FIELDS, parts, strict=True):
        object.__setattr__(model, name, part)
    return model


def _narrowed(column: Any) -> Any:
    """The column in the smallest type that holds it exactly."""
    with np.errstate(all="ignore"):
        narrower = (column.astype(dtype) for dtype in (np.uint8, np.uint16, np.float32))
        return next((narrow for narrow in narrower if np.array_equal(narrow, column)), column)


def _unpickle(trees: list[list[Any]], schema: Schema, *facts: Any) -> Model:
    widened = map(flat.typed, trees)
    return trusted_model(
        schema, tuple(packing.assemble(n, len(schema.classes)) for n in widened), *facts
    )
