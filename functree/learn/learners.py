"""The learners: values that say how to choose a test, when to stop and how to prune."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any, ClassVar, TypeAlias

import numpy as np
from attrs import field, frozen

from functree.arrays.flat import Floats
from functree.learn.options import (
    Options,
    amount_option,
    as_pairs,
    confidence_option,
    is_number,
    is_whole,
    option,
    whole_option,
)
from functree.schema import Label

Criterion: TypeAlias = str | Callable[[Floats], float]
ClassWeight: TypeAlias = str | Mapping[Label, float] | tuple[tuple[Label, float], ...]
Monotone: TypeAlias = Mapping[Any, str] | tuple[tuple[Any, str], ...]

DIRECTIONS = {"increasing": 1, "decreasing": -1}


@frozen
class CostComplexity:
    """Keep the subtree with the least weighted impurity plus `alpha` for each leaf.

    With no `alpha`, a learner finds one by cross-validation over `folds` folds of its rows.
    """

    alpha: float | None = amount_option(None)
    folds: int = whole_option(5, 2, kw_only=True)
    seed: int = whole_option(0, 0, kw_only=True)


@frozen(eq=False)
class ReducedError:
    """Make a leaf of every split that does no better than one on these validation rows."""

    X: Any = field(repr=False)
    y: Any = field(default=None, repr=False)


@frozen
class ErrorBased:
    """C4.5's pruning, by a pessimistic estimate of error. A lower `confidence` prunes more."""

    confidence: float = confidence_option()


Pruning: TypeAlias = CostComplexity | ReducedError | ErrorBased
_PRUNING_NAMES = ("cost-complexity", "error-based")


def _prune_option(default: str | None) -> Any:
    return option(
        default,
        "None, 'cost-complexity', 'error-based', or a CostComplexity, ErrorBased or ReducedError",
        lambda v: (
            v is None or isinstance(v, Pruning) or (isinstance(v, str) and v in _PRUNING_NAMES)
        ),
    )


def _criterion_option(default: str | None, *names: str) -> Any:
    expected = f"{', '.join(map(repr, names))} or a function of the class weights"
    return option(default, expected, lambda v: callable(v) or (isinstance(v, str) and v in names))


def _is_class_weight(value: Any) -> bool:
    if isinstance(value, str):
        return value == "balanced"
    return isinstance(value, tuple) and all(
        isinstance(pair, tuple) and len(pair) == 2 and is_number(pair[1]) and 1e-30 < pair[1] < 1e30
        for pair in value
    )


def class_weight_option() -> Any:
    expected = "'balanced' or a mapping from labels to positive weights"
    return option(None, expected, _is_class_weight, converter=as_pairs)


def _is_monotone(value: Any) -> bool:
    return isinstance(value, tuple) and all(
        isinstance(pair, tuple)
        and len(pair) == 2
        and (isinstance(pair[0], str) or is_whole(pair[0]))
        and isinstance(pair[1], str)
        and pair[1] in DIRECTIONS
        for pair in value
    )


def monotone_option() -> Any:
    expected = "a mapping from feature names to 'increasing' or 'decreasing'"
    return option(None, expected, _is_monotone, converter=as_pairs)


@frozen(kw_only=True, repr=False)
class _Limits(Options):
    """The options of every tree learner.

    `min_samples_*` count weight, or under 1 are a fraction of it; 0 turns them off. `smoothing`
    shrinks each answer toward its ancestors', as if by that many rows.
    """

    max_depth: int | None = whole_option(None, 0)
    max_leaves: int | None = whole_option(None, 1)
    min_samples_split: float = amount_option(0)
    min_samples_leaf: float = amount_option(0)
    min_gain: float = amount_option(0)
    min_impurity: float = amount_option(0)
    smoothing: float = amount_option(0)
    class_weight: ClassWeight | None = class_weight_option()
    prune: Pruning | str | None = _prune_option(None)

    @property
    def pruning(self) -> Pruning | None:
        if isinstance(self.prune, str):
            confidence = getattr(self, "confidence", 0.25)
            return ErrorBased(confidence) if self.prune == "error-based" else CostComplexity()
        return self.prune


@frozen(kw_only=True, repr=False)
class CART(_Limits):
    """Binary splits for classification and regression. By default, a full, unpruned tree.

    `lookahead` searches for the best whole tree within `max_depth` or `max_leaves`. `monotone`
    makes the value, or the second class's probability, move only one way with each named feature.
    `jitter` chooses tests on copies of the rows whose numbers are blurred by that many standard
    deviations, which favours wide margins.
    """

    criterion: Criterion | None = _criterion_option(None, "gini", "entropy", "squared_error")
    lookahead: bool = option(False, "True or False", lambda v: isinstance(v, bool | np.bool_))
    monotone: Monotone | None = monotone_option()
    jitter: float = amount_option(0)


@frozen(kw_only=True, repr=False)
class ID3(_Limits):
    """A branch for each category, or for each of a number's `bins` quantile ranges."""

    criterion: Criterion = _criterion_option("entropy", "entropy", "gini")
    bins: int = whole_option(4, 2, 1024)


@frozen(kw_only=True, repr=False)
class C45(_Limits):
    """Quinlan's C4.5, as Weka's J48 grows and prunes it."""

    criterion: ClassVar[str] = "entropy"
    confidence: float = confidence_option()
    min_samples_leaf: float = amount_option(2)
    prune: Pruning | str | None = _prune_option("error-based")


TreeLearner: TypeAlias = CART | ID3 | C45
