"""Hypothesis strategies and assertions for trees."""

from functree.testing.row_strategies import rows
from functree.testing.schema_strategies import schemas
from functree.testing.tree_strategies import models, trees

__all__ = ["models", "rows", "schemas", "trees"]
