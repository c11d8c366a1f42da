"""Checking that an exported file answers as its model does."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import numpy as np
from attrs import frozen

from functree.analysis.regions import Region, reachable, user_row
from functree.analysis.wording import counted
from functree.arrays.flat import Floats
from functree.data.inputs import input_matrix
from functree.deploy import runners
from functree.analysis.witnesses import witnesses
from functree.errors import FunctreeError
from functree.exporters.export import format_of
from functree.exporters.files import FilePath
from functree.model import Model
from functree.prediction.batch import leaf_indices
from functree.prediction.router import router
from functree.tree import Leaf


@frozen
class Disagreement:
    """A row, with the model's answer and the file's: probabilities, if the labels are alike."""

    row: dict[str, Any]
    expected: Any
    found: Any

    def __str__(self) -> str:
        return f"on {self.row} the model gives {self.expected!r} and the file {self.found!r}"


@frozen
class Verification:
    """What `verify` tried and found. `failure` says why a file could not be run at all."""

    path: Path
    leaves_reachable: int
    leaves_covered: int = 0
    rows: int = 0
    disagreements: int = 0
    first_disagreement: Disagreement | None = None
    failure: str | None = None

    @property
    def ok(self) -> bool:
        return not self.disagreements and self.failure is None

    def __bool__(self) -> bool:
        return self.ok

    def __str__(self) -> str:
        if self.failure is not None:
            return f"{self.path} failed: {self.failure}"
        leaves = counted(self.leaves_reachable, "reachable leaf", "reachable leaves")
        tried = f"{counted(self.rows, 'row')}, covering {self.leaves_covered:,} of {leaves}"
        if self.ok:
            return f"{self.path} agrees with the model on {tried}"
        return (
            f"{self.path} disagrees with the model on {self.disagreements:,} of {tried}: "
            f"{self.first_disagreement}"
        )


def verify(model: Model, path: FilePath, data: Any = None, cc: str | None = None) -> Verification:
    """Run an exported file on rows that take every branch, and compare it with the model.

    `data` adds the rows of a table, and `cc` names the C compiler. Python and C files are executed.
    """
    path = Path(path)
    name = format_of(path)
    if not path.is_file():
        raise FunctreeError(f"there is no file {path} to verify: export the model first")
    if cc is not None and name != "C":
        raise FunctreeError(f"cc is for C, but {path} is {name}")
    if name == "ONNX":
        runners.require_onnxruntime()
    own_rows = [] if data is None else [input_matrix(model.schema, data)]
    matrix = np.concatenate([witnesses(model), *own_rows])
    visits = (visit for tree in model.trees for visit in reachable(tree, Region(model.schema)))
    leaves = sum(isinstance(visit.node, Leaf) for visit in visits)
    try:
        run = _run(name, model, path, matrix, cc)
    except FunctreeError as error:
        return Verification(path, leaves, failure=str(error))
    wrong = np.flatnonzero(run.wrong).tolist()
    first = _disagreement(model, run, wrong[0]) if wrong else None
    covered = _leaves_covered(model, run.rows.matrix)
    return Verification(path, leaves, covered, len(run.answers), len(wrong), first)


def _run(name: str, model: Model, path: Path, matrix: Floats, cc: str | None) -> runners.Run:
    match name:
        case "C":
            return runners.run_compiled(model, path, matrix, cc)
        case "Python":
            return runners.run_python(model, path, matrix)
        case "ONNX":
            return runners.run_onnx(model, path, matrix)
        case _:
            return runners.run_saved(model, path, matrix)


def _leaves_covered(model: Model, matrix: Floats) -> int:
    routers = (router([nodes], model.schema.precision) for nodes in model.nodes)
    return sum(len(np.unique(leaf_indices(paths, matrix))) for paths in routers)


def _disagreement(model: Model, run: runners.Run, index: int) -> Disagreement:
    row = user_row(run.rows.schema, run.rows.spelt[index].tolist())
    (expected,), shares = runners.outputs(model, run.rows.matrix[[index]])
    if shares is None or run.probabilities is None or repr(expected) != repr(run.answers[index]):
        return Disagreement(row, expected, run.answers[index])
    return Disagreement(row, shares[0].tolist(), run.probabilities[index].tolist())
