"""Checks for a test to call. Each raises `AssertionError`, naming a row where there is one."""

from __future__ import annotations

import pickle
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from functree.analysis.regions import user_row
from functree.analysis.witnesses import witnesses
from functree.data.inputs import user_value
from functree.deploy.comparing import with_spellings
from functree.deploy.verify import verify
from functree.exporters.export import export, format_of
from functree.exporters.saving import load, save
from functree.model import Model
from functree.prediction.one import predict_one


def assert_agrees(
    model: Model, predict: Callable[[dict[str, Any]], Any], *, tolerance: float = 0.0
) -> None:
    """`predict`, given a row by feature name, answers as the model does.

    The rows reach every leaf, sit on both sides of every threshold, and take every category,
    missing and unseen branch. `tolerance` is how far off a regression value may be.
    """
    for row in _witness_rows(model):
        expected = predict_one(model, row)
        try:
            found = predict(dict(row))
        except Exception as error:
            raise AssertionError(f"on {row} the function raised {error!r}") from error
        may_be_near = tolerance and isinstance(expected, float) and not model.schema.classes
        if not (abs(found - expected) <= tolerance if may_be_near else found == expected):
            raise AssertionError(
                f"on {row} the model gives {expected!r} and the function {found!r}"
            )


def _witness_rows(model: Model) -> Iterator[dict[str, Any]]:
    """Each witness as one would type it, then in full if float32 gives it more digits."""
    _, points, schema = with_spellings(model.schema, witnesses(model))
    for point in points.tolist():
        yield (short := user_row(schema, point))
        exact = dict(zip(schema.names, map(user_value, schema.features, point), strict=True))
        if exact != short:
            yield exact


def assert_round_trips(model: Model) -> None:
    """The model comes back equal from JSON, msgpack and pickle, and saves to the same bytes."""
    if pickle.loads(pickle.dumps(model)) != model:
        raise AssertionError("the model came back changed from pickle")
    with TemporaryDirectory() as folder:
        for suffix in (".json", ".msgpack"):
            first, second = (Path(folder, name + suffix) for name in ("first", "second"))
            save(model, first)
            if (loaded := load(first)) != model:
                raise AssertionError(f"the model came back changed from {suffix}")
            save(loaded, second)
            if first.read_bytes() != second.read_bytes():
                raise AssertionError(f"the model saved to other bytes once loaded from {suffix}")


def assert_exports_agree(
    model: Model, suffixes: Iterable[str] = (".py", ".c", ".onnx"), **c_options: Any
) -> None:
    """Each export, run for real, answers as the model does. `c_options` are those of `export`."""
    with TemporaryDirectory() as folder:
        for suffix in [suffixes] if isinstance(suffixes, str) else suffixes:
            path = Path(folder, "model" + suffix)
            export(model, path, **(c_options if format_of(path) == "C" else {}))
            if not (report := verify(model, path)):
                raise AssertionError(str(report))
