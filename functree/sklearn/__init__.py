"""scikit-learn estimators, and import of scikit-learn's trees."""

from functree.importers.sklearn_models import from_sklearn
from functree.sklearn.estimators import TreeClassifier, TreeRegressor

__all__ = ["TreeClassifier", "TreeRegressor", "from_sklearn"]
