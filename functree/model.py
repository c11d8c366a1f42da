"""A model: a schema, trees, how they combine, and perhaps a decision."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
from attrs import field, frozen

from functree import limits
from functree.arrays import flat, packing
from functree.checks.combine import check_combine, check_decision, check_totals
from functree.checks.history import check_history
from functree.checks.nodes import check_forest
from functree.checks.schema import check_schema
from functree.combine import RESOLUTION, Combine, Decision, Mean, Single, Sum, Votes, vector_width
from functree.errors import FunctreeError, located, require
from functree.history import Recipe, Validation
from functree.schema import Schema
from functree.tree import Tree

Derived = TypeVar("Derived")


@frozen(init=False, eq=False, repr=False, getstate_setstate=False)
class Model:
    """Trees with what gives them meaning. Construction checks that it all fits together.

    By default one tree is `Single`, and several take `Votes`, or the `Mean` in regression.
    `resolution=n` is short for `Votes(n)`.
    """

    schema: Schema
    trees: tuple[Tree, ...]
    _combine: Combine | None  # None is the default, which then follows a change of trees
    decision: Decision | None
    learner: Recipe | None
    validation: Validation | None
    _derived: dict[object, Any] = field(init=False, factory=dict)

    def __init__(
        self,
        schema: Schema,
        trees: Iterable[Tree],
        combine: Combine | None = None,
        decision: Decision | None = None,
        *,
        learner: Recipe | None = None,
        resolution: int | None = None,
        validation: Validation | None = None,
    ) -> None:
        check_schema(schema)
        trees, classes = tuple(trees), len(schema.classes)
        if resolution is not None and classes:
            require(not isinstance(combine, Sum), "a Sum's resolution", "None", resolution)
            combine = Votes(resolution)
        check_combine(combine, classes, len(trees))
        check_decision(decision, classes, combine)
        check_history(learner, validation, len(schema.classes))
        limits.require_at_most(packing.expanded_size(trees), limits.NODES, "nodes")
        _fill(self, schema, trees, combine, decision, learner, validation)
        check_forest(schema, self.nodes, combine)
        check_totals(combine, self.nodes)

    @cached_property
    def combine(self) -> Combine:
        if self._combine is not None:
            return self._combine
        if len(self.trees) == 1:
            return Single()
        return Votes(fine_resolution(self.nodes)) if self.schema.classes else Mean()

    @property
    def resolution(self) -> int | None:
        """The votes that each leaf casts, if the trees vote."""
        return self.combine.resolution if isinstance(self.combine, Votes) else None

    @property
    def width(self) -> int:
        """The length of each node's `Vote` or `Scores`, or 0 where it holds a plain number."""
        return vector_width(len(self.schema.classes), self._combine)

    @property
    def tree(self) -> Tree:
        """The only tree."""
        if len(self.trees) != 1:
            raise FunctreeError(f"this model is a forest of {len(self.trees)} trees: use .trees")
        return self.trees[0]

    @cached_property
    def nodes(self) -> tuple[flat.Nodes, ...]:
        """Each tree as read-only arrays."""
        forest = []
        for index, tree in enumerate(self.trees):
            with located(f"tree {index}"):
                forest.append(packing.flatten(tree, self.width))
        return tuple(forest)

    @property
    def leaf_count(self) -> int:
        return sum(int(np.count_nonzero(nodes.arity == 0)) for nodes in self.nodes)

    def derived(self, derive: Callable[[Model], Derived]) -> Derived:
        """`derive(self)`, worked out once for this model."""
        try:
            return self._derived[derive]  # type: ignore[no-any-return]
        except KeyError:
            return self._derived.setdefault(derive, derive(self))  # type: ignore[no-any-return]

    def _facts(self) -> tuple[Any, ...]:
        return self.schema, self.combine, self.decision, self.learner, self.validation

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


def fine_resolution(forest: Iterable[flat.Nodes]) -> int:
    """The default resolution, doubled until the rarest class of any node gets a vote."""
    rarest = min(float(nodes.share.min()) for nodes in forest)
    return min(max(RESOLUTION, 2 ** (1 - math.frexp(rarest)[1])), limits.RESOLUTION)


def trusted_model(
    schema: Schema,
    trees: tuple[Tree, ...],
    combine: Combine | None = None,
    decision: Decision | None = None,
    *,
    learner: Recipe | None = None,
    validation: Validation | None = None,
) -> Model:
    """A model from parts that functree made itself, which need no checking."""
    model = object.__new__(Model)
    _fill(model, schema, trees, combine, decision, learner, validation)
    return model


def _fill(
    model: Any, schema: Schema, trees: tuple[Tree, ...], combine: Combine | None, *rest: Any
) -> None:
    # A forest of one tree is that tree.
    lone = len(trees) == 1 and not isinstance(combine, Sum)
    model.__attrs_init__(schema, trees, None if lone else combine, *rest)


def _narrowed(column: Any) -> Any:
    """The column in the smallest type that holds it exactly."""
    with np.errstate(all="ignore"):
        narrower = (column.astype(dtype) for dtype in (np.uint8, np.uint16, np.float32))
        return next((narrow for narrow in narrower if np.array_equal(narrow, column)), column)


def _unpickle(trees: list[list[Any]], schema: Schema, combine: Combine, *rest: Any) -> Model:
    width, model = vector_width(len(schema.classes), combine), object.__new__(Model)
    _fill(
        model, schema, tuple(packing.assemble(flat.typed(t), width) for t in trees), combine, *rest
    )
    return model
