"""scikit-learn estimators, and import of scikit-learn's trees."""
