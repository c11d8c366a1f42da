"""Hypothesis strategies and assertions for trees."""

from functree.testing.row_strategies import rows
from functree.testing.schema_strategies import schemas
from functree.testing.table_strategies import TrainingTable, tables
from functree.testing.tree_strategies import models, trees

__all__ = ["TrainingTable", "models", "rows", "schemas", "tables", "trees"]
