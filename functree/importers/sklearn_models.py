"""scikit-learn's fitted estimators, pipelines and searches as models."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, get_args

from attrs import evolve

from functree.checks.plain import check_choice
from functree.errors import FunctreeError, Option
from functree.importers.building import imported
from functree.importers.lightgbm_models import lightgbm_source
from functree.importers.own_models import own_source, renamed
from functree.importers.source import Source, library
from functree.importers.xgboost_models import xgboost_source
from functree.model import Model
from functree.schema import Precision


def from_sklearn(
    estimator: Any,
    *,
    feature_names: Sequence[str] | None = None,
    target: str = "y",
    classes: Sequence[Any] | None = None,
    precision: Precision | None = None,
) -> Model:
    """The model that answers as a fitted tree, ensemble, pipeline or search does.

    A pipeline's preprocessing is folded into the trees, so the model takes its raw columns. A
    scaler rounds to the type of the numbers it is given: `precision`, by default float64.
    """
    library("sklearn", "sklearn")
    from functree.importers.pipelines import after_steps

    check_choice(precision, (None, *get_args(Precision)), str(Option("precision")))
    steps, last = _unwrapped(estimator)
    if not steps and isinstance(own := getattr(last, "model_", None), Model):
        return renamed(own, feature_names, target, classes)
    source = _source(last)
    if steps:
        source = evolve(after_steps(steps, source, precision or "float64"), name="Pipeline")
    return imported(source, feature_names, target, classes, precision)


def _unwrapped(estimator: Any) -> tuple[list[Any], Any]:
    """The steps of preprocessing, and the estimator that follows them."""
    from sklearn import frozen, pipeline

    steps: list[Any] = []
    while True:
        if isinstance(estimator, pipeline.Pipeline):
            *before, estimator = (step for _, step in estimator.steps)
            steps += [step for step in before if step not in (None, "passthrough")]
        elif isinstance(estimator, frozen.FrozenEstimator):
            estimator = estimator.estimator
        elif hasattr(estimator, "best_estimator_"):
            estimator = estimator.best_estimator_
        elif hasattr(estimator, "refit") and hasattr(estimator, "cv"):
            raise FunctreeError(
                f"this {type(estimator).__name__} has no best estimator: fit it with refit=True"
            )
        else:
            return steps, estimator


def _source(estimator: Any) -> Source:
    from functree.importers.sklearn_trees import sklearn_source

    makers = {kind.__module__.partition(".")[0] for kind in type(estimator).__mro__}
    if "xgboost" in makers:
        return xgboost_source(estimator)
    if "lightgbm" in makers:
        return lightgbm_source(estimator)
    if "functree" in makers and hasattr(estimator, "fit"):
        return own_source(estimator)
    return sklearn_source(estimator)
