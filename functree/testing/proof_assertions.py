"""Assertions that hold for every input. Each fails with a row, and fails too if it is undecided."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from functree.analysis.equivalence import equivalent
from functree.analysis.monotone import Direction, is_monotone
from functree.analysis.proofs.answers import always, never
from functree.analysis.proofs.independence import is_independent
from functree.analysis.proofs.verdicts import Verdict
from functree.model import Model


def assert_always(model: Model, answers: Any, **options: Any) -> None:
    """Every row that meets `where=` gets one of some classes, or a value such as `">= 0"`."""
    _require_holding(always(model, answers, **options))


def assert_never(model: Model, answers: Any, **options: Any) -> None:
    """No row that meets `where=` gets one of some classes, or a value such as `"< 0"`."""
    _require_holding(never(model, answers, **options))


def assert_monotone(
    model: Model, feature: str, direction: Direction | None = None, **options: Any
) -> None:
    _require_holding(is_monotone(model, feature, direction, **options))


def assert_independent(model: Model, features: str | Iterable[str], **options: Any) -> None:
    _require_holding(is_independent(model, features, **options))


def assert_equivalent(a: Model, b: Model, **options: Any) -> None:
    _require_holding(equivalent(a, b, **options))


def _require_holding(verdict: Verdict) -> None:
    if verdict.status != "holds":
        raise AssertionError(repr(verdict))
