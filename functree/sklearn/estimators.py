"""Any learner as a scikit-learn estimator."""

from __future__ import annotations

from typing import Any, ClassVar, Self

import attrs
import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import _check_sample_weight, check_is_fitted, validate_data

from functree.analysis.importances import importances
from functree.arrays.flat import Floats
from functree.errors import FunctreeError, suggestion
from functree.learn.fit import Learner, checked, fit
from functree.prediction.batch import predict, predict_proba
from functree.schema import Precision, Task


class _TreeEstimator(BaseEstimator):  # type: ignore[misc]
    """The learner's options are parameters too, as in `learner__max_depth`."""

    _task: ClassVar[Task]

    def __init__(
        self,
        learner: Learner | None = None,
        *,
        categorical: Any = (),
        max_categories: int | None = None,
        precision: Precision | None = None,
        threads: int | None = None,
    ) -> None:
        self.learner = learner
        self.categorical = categorical
        self.max_categories = max_categories
        self.precision = precision
        self.threads = threads

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {**super().get_params(deep), **(_options("learner", self.learner) if deep else {})}

    def set_params(self, **params: Any) -> Self:
        options = {
            name: params.pop(name) for name in sorted(params) if name.startswith("learner__")
        }
        super().set_params(**params)
        for name, value in options.items():
            self.learner = _replaced(checked(self.learner), name.split("__")[1:], value)
        return self

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """`groups` has a value for each row: validation keeps the rows of each together."""
        given, y = y, validate_data(self, y=y, y_numeric=self._task == "regression")
        if self._task == "classification":
            check_classification_targets(y)
        X = self._table(X, reset=True)
        if sample_weight is not None:
            sample_weight = _check_sample_weight(sample_weight, y)
        options = self.get_params(deep=False)
        y = given if hasattr(given, "name") else y  # a series names the model's target
        self.model_ = fit(X, y, task=self._task, weights=sample_weight, groups=groups, **options)
        return self

    def predict(self, X: Any) -> NDArray[Any]:
        check_is_fitted(self)
        return predict(self.model_, self._table(X, reset=False), threads=self.threads)

    @property
    def feature_importances_(self) -> Floats:
        check_is_fitted(self)
        found = importances(self.model_)
        names = getattr(self, "feature_names_in_", found)
        return np.array([found.get(name, 0.0) for name in names])

    def _table(self, X: Any, reset: bool) -> Any:
        """A frame as it is, so that its columns keep their types, and anything else as an array."""
        if isinstance(X, list | tuple) and np.asarray(X).dtype.kind == "U":
            X = np.array(X, object)
        # Checking an array of floats would change nothing, and take longer than a small prediction.
        floats = type(X) is np.ndarray and X.ndim == 2 and X.size > 0 and X.dtype.kind == "f"
        as_it_is = floats or hasattr(X, "columns")
        return validate_data(
            self, X, reset=reset, skip_check_array=as_it_is, dtype=None, ensure_all_finite=False
        )


class TreeClassifier(ClassifierMixin, _TreeEstimator):  # type: ignore[misc]
    """A classifier over any learner; by default, `Auto`. The fitted model is `model_`."""

    _task = "classification"

    @property
    def classes_(self) -> NDArray[Any]:
        return self.model_.schema.labels

    def predict_proba(self, X: Any) -> Floats:
        check_is_fitted(self)
        return predict_proba(self.model_, self._table(X, reset=False), threads=self.threads)


class TreeRegressor(RegressorMixin, _TreeEstimator):  # type: ignore[misc]
    """A regressor over any learner; by default, `Auto`. The fitted model is `model_`."""

    _task = "regression"


def _options(prefix: str, value: Any) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for name in attrs.fields_dict(type(value)) if attrs.has(type(value)) else ():
        own = getattr(value, name)
        found |= {f"{prefix}__{name}": own} | _options(f"{prefix}__{name}", own)
    return found


def _replaced(learner: Any, path: list[str], value: Any) -> Any:
    name, *rest = path
    known = attrs.fields_dict(type(learner)) if attrs.has(type(learner)) else {}
    if name not in known:
        raise FunctreeError(
            f"{type(learner).__name__} has no option {name!r}: {suggestion(name, known)}"
        )
    return attrs.evolve(
        learner, **{name: _replaced(getattr(learner, name), rest, value) if rest else value}
    )
