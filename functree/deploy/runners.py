"""Running the real file of each format on an input matrix, beside the model's own answers."""

from __future__ import annotations

import datetime as dt
import json
import math
import pickle
import shutil
import subprocess
import sys
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from functree.arrays.flat import Floats
from functree.combine import Sum
from functree.deploy.comparing import (
    Advance,
    Outputs,
    Rows,
    Run,
    as_label,
    as_numbers,
    judged,
    outputs,
    with_spellings,
)
from functree.errors import FunctreeError
from functree.exporters.onnx.feed import matrix_feed, ports
from functree.model import Model

# ONNX gives probabilities in float32, and moves near ties so that the label wins.
ONNX_TOLERANCE = 3e-6
BATCH = 2048

# Each driver prints a marked line of JSON for each batch of rows: a list for each function.
MARK = "functree answers "
PYTHON_DRIVER = f"""
import json, pickle, runpy, sys
batches, module = pickle.load(sys.stdin.buffer), runpy.run_path(sys.argv[1])
functions = [module[name] for name in sys.argv[2:]]
for rows in batches:
    print("\\n{MARK}" + json.dumps([list(map(f, rows)) for f in functions]), flush=True)
"""
# What JSON cannot hold goes as text in an object. Python reads Infinity, NaN and -0.0.
NODE_DRIVER = f"""
import {{ readFileSync }} from "node:fs";
import * as exported from "./exported.mjs";
const revived = (x) => x?.whole ? BigInt(x.whole) : x?.number ? Number(x.number) : x;
const text = (x) =>
  Array.isArray(x) ? `[${{x.map(text)}}]`
  : typeof x === "number" ? (Object.is(x, -0) ? "-0.0" : x.toExponential())
  : typeof x === "bigint" ? String(x) : JSON.stringify(x ?? null);
for (const batch of JSON.parse(readFileSync(0, "utf8"))) {{
  const rows = batch.map((row) => row.map(revived));
  const found = process.argv.slice(2).map((name) => rows.map((row) => exported[name](row)));
  console.log("\\n{MARK}" + text(found));
}}
"""


def require_tools(name: str) -> None:
    if name == "ONNX" and not find_spec("onnxruntime"):
        raise FunctreeError("verifying ONNX needs onnxruntime: pip install 'functree[verify]'")
    if name == "JavaScript" and not shutil.which("node"):
        raise FunctreeError(
            "verifying JavaScript needs Node.js, but there is no `node` on the path"
        )


def run_saved(model: Model, loaded: Model, matrix: Floats) -> Run:
    if loaded.schema != model.schema:
        raise FunctreeError("it holds a model with other features or classes")
    found = outputs(loaded, matrix)
    return judged(model, Rows(matrix, matrix, model.schema), found)


def run_python(model: Model, path: Path, matrix: Floats, advance: Advance) -> Run:
    rows = with_spellings(model.schema, matrix)
    batches = _batches(rows.columns())
    functions = _asked(model, "predict", "predict_proba", "predict_scores")
    # Isolated, and without site-packages, so that only the standard library is there.
    command = [sys.executable, "-I", "-S", "-c", PYTHON_DRIVER, str(path), *functions]
    printed = _printed("Python", command, pickle.dumps(batches), len(batches), advance)
    return judged(model, rows, _gathered(model, printed), "Python")


def run_javascript(model: Model, path: Path, matrix: Floats, advance: Advance) -> Run:
    rows = with_spellings(model.schema, matrix)
    batches = _batches([list(map(_for_json, column)) for column in rows.columns()])
    functions = _asked(model, "predict", "predictProba", "predictScores")
    with TemporaryDirectory() as scratch:
        # Node takes a .js file for a module only if a package.json says so.
        shutil.copyfile(path, Path(scratch, "exported.mjs"))
        (driver := Path(scratch, "driver.mjs")).write_text(NODE_DRIVER)
        command = [shutil.which("node") or "node", str(driver), *functions]
        printed = _printed("Node", command, json.dumps(batches).encode(), len(batches), advance)
        found = _gathered(model, printed)
    labels = [as_label(model.schema, answer) for answer in found.answers]
    return judged(model, rows, found._replace(answers=labels), "Node")


def _for_json(value: Any) -> Any:
    if type(value) is float:
        return value if math.isfinite(value) else {"number": json.dumps(value)}
    if type(value) is int and abs(value) >= 2**53:
        return {"whole": str(value)}
    return value.isoformat() if isinstance(value, dt.date) else value


def _batches(columns: list[list[Any]]) -> list[list[list[Any]]]:
    rows = list(map(list, zip(*columns, strict=True)))
    return [rows[start : start + BATCH] for start in range(0, len(rows), BATCH)]


def _has(model: Model) -> tuple[bool, bool, bool]:
    """Which of the `Outputs` a model has."""
    return True, bool(model.schema.classes), isinstance(model.combine, Sum)


def _asked(model: Model, *names: str) -> list[str]:
    return [name for name, has in zip(names, _has(model), strict=True) if has]


def _gathered(model: Model, batches: Any) -> Outputs:
    """The outputs, from batches that each have a list for every output that the model has."""
    parts = [[x for batch in part for x in batch] for part in zip(*batches, strict=True)]
    if len(parts) != sum(_has(model)):
        raise FunctreeError("its outputs do not have the shape of the model's")
    others = iter(parts[1:])
    return Outputs(
        parts[0], *(as_numbers(next(others)) if has else None for has in _has(model)[1:])
    )


def _printed(
    engine: str, command: list[str], given: bytes, count: int, advance: Advance
) -> Iterator[Any]:
    """What a driver prints for each of `count` batches."""
    with TemporaryDirectory() as scratch:
        Path(scratch, "rows").write_bytes(given)
        done, log = 0, Path(scratch, "errors")
        with (
            Path(scratch, "rows").open("rb") as rows,
            log.open("wb") as errors,
            subprocess.Popen(command, stdin=rows, stdout=subprocess.PIPE, stderr=errors) as ran,
        ):
            for line in ran.stdout or ():
                if line.startswith(MARK.encode()):
                    advance((done := done + 1) / count)
                    yield json.loads(line[len(MARK) :])
        if ran.returncode or done != count:
            lines = log.read_text("utf-8", "replace").strip().splitlines() or ["it exited early"]
            problem = next(
                (x for x in reversed(lines) if "Error" in x.partition(":")[0]), lines[-1]
            )
            raise FunctreeError(f"{engine} could not run it: {problem:.300}")


def run_onnx(model: Model, path: Path, matrix: Floats, advance: Advance) -> Run:
    import onnxruntime

    rows, inputs, results = with_spellings(model.schema, matrix), ports(model.schema), []
    try:
        session = onnxruntime.InferenceSession(str(path), providers=["CPUExecutionProvider"])
        for start in range(0, len(rows.spelt), BATCH):
            advance(start / len(rows.spelt))
            feed = matrix_feed(rows.schema, rows.spelt[start : start + BATCH], inputs)
            results.append([output.tolist() for output in session.run(None, feed)])
    except Exception as error:  # onnxruntime's errors have no narrower base
        raise FunctreeError(f"onnxruntime could not run it: {error}") from error
    return judged(model, rows, _gathered(model, results), "onnxruntime", tolerance=ONNX_TOLERANCE)


def run_compiled(model: Model, path: Path, matrix: Floats, cc: str | None) -> Run:
    from functree.deploy.c_runner import run_c

    ran, classes = run_c(model, path, matrix, cc), dict(enumerate(model.schema.classes))
    found = Outputs([classes.get(x, x) for x in ran.answers.tolist()], ran.probabilities)
    rows = Rows(ran.matrix, ran.matrix, model.schema)
    return Run(rows, outputs(model, ran.matrix), found, ran.wrong, ("C",))
