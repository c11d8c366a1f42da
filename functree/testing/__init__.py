"""Hypothesis strategies and assertions for trees."""

from importlib.util import find_spec

if not find_spec("hypothesis"):
    raise ImportError("functree.testing needs Hypothesis: pip install 'functree[testing]'")

from functree.testing.assertions import assert_agrees, assert_exports_agree, assert_round_trips
from functree.testing.learner_strategies import learners
from functree.testing.model_strategies import COMBINES, models
from functree.testing.proof_assertions import (
    assert_always,
    assert_equivalent,
    assert_independent,
    assert_monotone,
    assert_never,
)
from functree.testing.row_strategies import rows
from functree.testing.schema_strategies import schemas
from functree.testing.table_strategies import TrainingTable, tables
from functree.testing.tree_strategies import trees

__all__ = [
    "COMBINES",
    "TrainingTable",
    "assert_agrees",
    "assert_always",
    "assert_equivalent",
    "assert_exports_agree",
    "assert_independent",
    "assert_monotone",
    "assert_never",
    "assert_round_trips",
    "learners",
    "models",
    "rows",
    "schemas",
    "tables",
    "trees",
]
