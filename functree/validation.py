"""Checks of everything that kernels and exporters trust about a model."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from functree import flat, limits
from functree.errors import FunctreeError
from functree.schema import Schema
from functree.tree import Tree


def checked_nodes(schema: Schema, trees: Sequence[Tree], resolution: int) -> tuple[flat.Nodes, ...]:
    """Each tree's arrays, once the whole model is known to be well formed."""
    limits.require_at_most(len(trees), limits.TREES, "trees")
    limits.require_at_most(len(trees) * resolution, limits.VOTES, "votes")
    limits.require_at_most(flat.expanded_size(trees), limits.NODES, "nodes")
    forest = tuple(flat.flatten(tree, len(schema.classes)) for tree in trees)
    for index, nodes in enumerate(forest):
        check_nodes(schema, nodes, f"tree {index}")
    return forest


def check_nodes(schema: Schema, nodes: flat.Nodes, where: str) -> None:
    def require(holds: NDArray[Any], problem: str) -> None:
        if not holds.all():
            raise FunctreeError(f"{where}, node {np.argmin(holds)}: {problem}")

    require((nodes.feature >= 0) & (nodes.feature < len(schema.features)), "no such feature")
    require(
        (nodes.default >= 0) & (nodes.default < np.maximum(nodes.arity, 1)), "no such default child"
    )
    exact = nodes.threshold.astype(schema.precision) == nodes.threshold
    require(exact, f"the threshold is not a {schema.precision} value")
