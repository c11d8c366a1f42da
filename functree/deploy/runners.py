"""Running the real file of each format on an input matrix, beside the model's own answers."""

from __future__ import annotations

import json
import pickle
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from attrs import evolve
from numpy.typing import NDArray

from functree.analysis.spans import unseen_category
from functree.arrays.flat import Floats
from functree.data.inputs import user_value
from functree.errors import FunctreeError
from functree.exporters.onnx.feed import matrix_feed, ports
from functree.exporters.saving import load
from functree.model import Model
from functree.prediction.batch import answers, probabilities
from functree.schema import Feature, Schema

# ONNX gives probabilities in float32, and moves near ties so that the label wins.
ONNX_TOLERANCE = 3e-6
ONNX_BATCH = 8192

PYTHON_DRIVER = """
import json, pickle, runpy, sys
rows, module = pickle.load(sys.stdin.buffer), runpy.run_path(sys.argv[1])
functions = [module[name] for name in sys.argv[2:]]
print("\\n" + json.dumps([list(map(function, rows)) for function in functions]))
"""


class Rows(NamedTuple):
    """An input matrix, and the same rows in a schema that gives every spelling its own code.

    Pooled categories share a code in `matrix`, and an unseen one is NaN there.
    """

    matrix: Floats
    spelt: Floats
    schema: Schema


class Run(NamedTuple):
    """The rows that ran, the file's labels or values and probabilities, and which are wrong."""

    rows: Rows
    answers: list[Any]
    probabilities: Floats | None
    wrong: NDArray[np.bool_]


def with_spellings(schema: Schema, matrix: Floats) -> Rows:
    """The rows, then copies with each pooled category, and with unseen ones for missing ones."""
    features = [_spelt_out(f) if f.kind == "category" else f for f in schema.features]
    plain, spelt, unseen = [matrix], [matrix], matrix.copy()
    for index, (feature, wide) in enumerate(zip(schema.features, features, strict=True)):
        if feature.kind == "category":
            unseen[np.isnan(matrix[:, index]), index] = wide.code_count - 1
            first_pooled = matrix[matrix[:, index] == len(feature.categories)][:1]
            plain.append(np.repeat(first_pooled, len(feature.pooled), axis=0))
            spelt.append(plain[-1].copy())
            spelt[-1][:, index] += np.arange(len(spelt[-1]))
    changed = (np.isnan(matrix) != np.isnan(unseen)).any(axis=1)
    return Rows(
        np.concatenate([*plain, matrix[changed]]),
        np.concatenate([*spelt, unseen[changed]]),
        evolve(schema, features=features),
    )


def _spelt_out(feature: Feature) -> Feature:
    unseen = unseen_category(feature)
    if unseen is None:  # both booleans are known
        unseen = 2
    return evolve(feature, categories=(*feature.categories, *feature.pooled, unseen), pooled=())


def run_saved(model: Model, path: Path, matrix: Floats) -> Run:
    loaded = load(path)
    if loaded.schema != model.schema:
        raise FunctreeError("it holds a model with other features or classes")
    return _judged(model, Rows(matrix, matrix, model.schema), *outputs(loaded, matrix))


def run_python(model: Model, path: Path, matrix: Floats) -> Run:
    rows = with_spellings(model.schema, matrix)
    values = [list(map(user_value, rows.schema.features, row)) for row in rows.spelt.tolist()]
    functions = ["predict", "predict_proba"] if model.schema.classes else ["predict"]
    # Isolated, and without site-packages, so that only the standard library is there.
    command = [sys.executable, "-I", "-S", "-c", PYTHON_DRIVER, str(path), *functions]
    ran = subprocess.run(command, input=pickle.dumps(values), capture_output=True)
    if ran.returncode or not ran.stdout:
        last_line = ran.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise FunctreeError(f"Python could not run it: {last_line or 'it exited early'}")
    return _judged(model, rows, *json.loads(ran.stdout.splitlines()[-1]))


def require_onnxruntime() -> None:
    if not find_spec("onnxruntime"):
        raise FunctreeError("verifying ONNX needs onnxruntime: pip install 'functree[verify]'")


def run_onnx(model: Model, path: Path, matrix: Floats) -> Run:
    import onnxruntime

    rows, inputs = with_spellings(model.schema, matrix), ports(model.schema)
    batches = (rows.spelt[i : i + ONNX_BATCH] for i in range(0, len(rows.spelt), ONNX_BATCH))
    try:
        session = onnxruntime.InferenceSession(str(path), providers=["CPUExecutionProvider"])
        results = [session.run(None, matrix_feed(rows.schema, b, inputs)) for b in batches]
    except Exception as error:  # onnxruntime's errors have no narrower base
        raise FunctreeError(f"onnxruntime could not run it: {error}") from error
    found, *others = map(np.concatenate, zip(*results, strict=True))
    return _judged(model, rows, found.tolist(), *others[:1], tolerance=ONNX_TOLERANCE)


def run_compiled(model: Model, path: Path, matrix: Floats, cc: str | None) -> Run:
    from functree.deploy.c_runner import run_c

    ran, classes = run_c(model, path, matrix, cc), dict(enumerate(model.schema.classes))
    found = [classes.get(answer, answer) for answer in ran.answers.tolist()]
    return Run(Rows(ran.matrix, ran.matrix, model.schema), found, ran.probabilities, ran.wrong)


def outputs(model: Model, matrix: Floats) -> tuple[list[Any], Floats | None]:
    """The model's own labels or values, and probabilities."""
    found = answers(model, matrix)
    if not model.schema.classes:
        return found.tolist(), None
    return model.schema.labels[found].tolist(), probabilities(model, matrix)


def _judged(
    model: Model, rows: Rows, found: list[Any], shares: Any = None, *, tolerance: float = 0.0
) -> Run:
    expected, expected_shares = outputs(model, rows.matrix)
    if len(found) != len(expected) or np.shape(shares) != np.shape(expected_shares):  # type: ignore[arg-type]
        raise FunctreeError("its outputs do not have the shape of the model's")
    # Unlike ==, repr tells 1 from True and 0.0 from -0.0.
    wrong = np.array([repr(a) != repr(b) for a, b in zip(found, expected, strict=True)])
    if expected_shares is not None:
        shares = np.asarray(shares, np.float64)
        wrong |= ~(abs(shares - expected_shares) <= tolerance).all(axis=1)
    return Run(rows, found, shares, wrong)
