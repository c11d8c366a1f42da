"""Every answer that a tree can give in a region."""

from __future__ import annotations

from typing import Any

from functree.analysis.regions import Region, only_tree, reachable
from functree.analysis.where import Where, region_where
from functree.analysis.wording import answer_of
from functree.model import Model
from functree.schema import Label
from functree.tree import Leaf


def outcomes(model: Model, where: Where | None = None) -> dict[Label, dict[str, Any]]:
    """Each answer possible for rows that meet `where`, in order, with a row that gets it.

    `where` gives some features a value, None for missing, a list of categories, or comparisons:
    `{"age": "< 18", "city": ["Oslo", "Turin"], "since": ">= 2024-01-01, < 2025-01-01"}`.
    """
    found: dict[Any, Region] = {}
    for node, _, region in reachable(only_tree(model), region_where(model.schema, where)):
        if isinstance(node, Leaf):
            found.setdefault(answer_of(model.schema, node.stats), region)
    return {answer: found[answer].example() for answer in sorted(found)}
