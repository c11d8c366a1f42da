"""Turning `criterion=` into what the kernels take: a code, or the address of compiled code."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numba
import numpy as np

from functree.arrays.flat import Floats
from functree.errors import FunctreeError
from functree.learn.kernels import records
from functree.learn.learners import Criterion

_CODES = {"gini": records.GINI, "entropy": records.ENTROPY, "squared_error": records.SQUARED_ERROR}


def criterion_code(criterion: Criterion | None, classes: int) -> tuple[int, Any]:
    """The code, and for a custom criterion the compiled function, which must be kept alive."""
    if criterion is None:
        return records.GINI if classes else records.SQUARED_ERROR, None
    if (criterion == "squared_error") == bool(classes):
        task = "classification" if classes else "regression"
        raise FunctreeError(f"criterion={criterion!r} cannot be used for {task}")
    if isinstance(criterion, str):
        return _CODES[criterion], None
    return records.CUSTOM, _compiled(getattr(criterion, "py_func", criterion), classes)


_latest: dict[Any, Any] = {}


def _compiled(function: Callable[[Floats], float], classes: int) -> Any:
    # Compiling freezes the globals that a function reads, so its answers are part of the key.
    samples = np.arange(1.0, classes + 1), np.arange(classes, 0.0, -1) ** 3 + 0.5
    key = function, repr([function(sample) for sample in samples])
    if (found := _latest.get(key)) is None:
        if len(_latest) >= 32:
            _latest.clear()
        found = _latest[key] = _callback(function)
    return found


def _callback(function: Callable[[Floats], float]) -> Any:
    def callback(weights: Any, count: int) -> float:
        try:
            return float(jitted(numba.carray(weights, count)))
        except Exception:
            return np.nan

    try:
        jitted = numba.njit(function, error_model="numpy", boundscheck=True)
        return numba.cfunc(numba.float64(numba.types.CPointer(numba.float64), numba.intp))(callback)
    except (numba.NumbaError, TypeError) as error:
        raise FunctreeError(
            f"criterion {getattr(function, '__name__', function)!r} could not be compiled: it must "
            "take an array of class weights, return a number, and use only what numba supports "
            "(arithmetic, loops, math and most of NumPy)"
        ) from error
