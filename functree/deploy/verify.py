"""Checking that an exported file answers as its model does."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from attrs import field, frozen

from functree.analysis.regions import user_row
from functree.analysis.witnesses import interior_rows, reachable_leaves, witnesses
from functree.analysis.wording import counted
from functree.arrays.flat import Floats
from functree.data.inputs import input_matrix
from functree.deploy import identity, runners
from functree.deploy.comparing import Advance, Run, as_numbers
from functree.deploy.identity import Identity
from functree.errors import FunctreeError, Option, require
from functree.exporters.export import format_of
from functree.exporters.files import FilePath
from functree.exporters.saving import load
from functree.model import Model
from functree.prediction.batch import leaf_indices
from functree.prediction.router import router
from functree.runtime.collector import collector_paused

# How many rows to try inside the leaves' regions: so many a leaf, within these bounds.
_INSIDE_A_LEAF, _FEWEST_INSIDE, _MOST_INSIDE, _MOST_CELLS_INSIDE = 16, 512, 2**14, 2**21


@frozen
class Disagreement:
    """A row, with the model's answer and the file's: probabilities or scores, if those agree."""

    row: dict[str, Any]
    expected: Any
    found: Any

    def __str__(self) -> str:
        return f"on {self.row} the model gives {self.expected!r} and the file {self.found!r}"


@frozen
class Verification:
    """What `verify` tried and found. `failure` says why a file could not be run at all.

    `mismatch` says why it is another model, whatever its answers. It is `proved` if reading it back
    showed it to be this one on every input. `largest_difference` is among values or probabilities.
    """

    path: Path
    leaves_reachable: int
    leaves_covered: int = 0
    rows: int = 0
    disagreements: int = 0
    first_disagreement: Disagreement | None = None
    failure: str | None = None
    stamped: bool = field(default=False, kw_only=True)
    proved: bool = field(default=False, kw_only=True)
    mismatch: str | None = field(default=None, kw_only=True)
    largest_difference: float = field(default=0.0, kw_only=True)
    engines: tuple[str, ...] = field(default=(), kw_only=True)

    @property
    def ok(self) -> bool:
        return not self.disagreements and self.failure is None and self.mismatch is None

    def __bool__(self) -> bool:
        return self.ok

    def __str__(self) -> str:
        also = f"\nIt is not this model: {self.mismatch}" if self.mismatch else ""
        if self.failure is not None:
            return f"{self.path} failed: {self.failure}{also}"
        leaves = counted(self.leaves_reachable, "reachable leaf", "reachable leaves")
        tried = f"{counted(self.rows, 'row')}, covering {self.leaves_covered:,} of {leaves}"
        if self.disagreements:
            wrong = f"{self.disagreements:,} of {tried}: {self.first_disagreement}"
            return f"{self.path} disagrees with the model on {wrong}{also}"
        if self.mismatch:
            return f"{self.path} is not this model: {self.mismatch}"
        proof = "every input, as reading it back proves, and when run on " * self.proved
        lines = [f"{self.path} agrees with the model on {proof}{tried}"]
        if self.engines[:1] == ("SQLite",):
            lines.append(f"It ran in {' and '.join(self.engines)}.")
        if self.largest_difference:
            most = f"{self.largest_difference:.2g}"
            lines.append(f"Its numbers are not bit-identical: the largest difference is {most}.")
        if not (self.stamped or self.proved):
            lines.append("It has no fingerprint, so only rows were tried: export it again for one.")
        return "\n".join(lines)


def verify(
    model: Model,
    path: FilePath,
    data: Any = None,
    cc: str | None = None,
    *,
    progress: Callable[[int, int], None] | None = None,
) -> Verification:
    """Check that a file was exported from this model, and run it on rows that take every branch.

    An ONNX graph is also read back, and proved. `data` adds the rows of a table, `cc` names the C
    compiler, and `progress(done, total)` is called along the way. The file's code is executed.
    """
    require(isinstance(model, Model), "the model to verify against", "a Model", model)
    path = Path(path)
    name = format_of(path)
    if not path.is_file():
        raise FunctreeError(f"there is no file {path} to verify: export the model first")
    if cc is not None and name != "C":
        raise FunctreeError(Option("cc"), f" is for C, but {path} is {name}")
    runners.require_tools(name)

    def stage(start: int, end: int) -> Advance:
        return lambda share: (
            progress(round(start + share * (end - start)), 100) if progress else None
        )

    own_rows = [] if data is None else [input_matrix(model, data)]
    leaves = len(reachable_leaves(model))
    inside = min(max(_INSIDE_A_LEAF * leaves, _FEWEST_INSIDE), _MOST_INSIDE)
    inside = min(inside, _MOST_CELLS_INSIDE // len(model.schema.features))
    at_edges = witnesses(model, advance=stage(0, 30))
    matrix = np.concatenate([at_edges, interior_rows(model, inside), *own_rows])
    found = Identity(False)
    if name == "ONNX":
        found = identity.of_graph(model, path)
    elif name in ("C", "Python", "JavaScript", "SQL"):
        found = identity.of_text(model, path, *[path.with_suffix(".h")] * (name == "C"))
    try:
        if name in ("JSON", "msgpack"):
            found = identity.of_saved(model, loaded := load(path))
            run = runners.run_saved(model, loaded, matrix)
        else:
            run = _run(name, model, path, matrix, cc, stage(30, 85))
    except FunctreeError as error:
        return Verification(
            path, leaves, failure=str(error), stamped=found.stamped, mismatch=found.mismatch
        )
    wrong = np.flatnonzero(run.wrong).tolist()
    # The witnesses reach every leaf, unless they were moved to values that the export can take.
    covered = _leaves_covered(model, run.rows.matrix[: len(at_edges)], stage(85, 100))
    if covered < leaves:
        covered = _leaves_covered(model, run.rows.matrix, stage(100, 100))
    return Verification(
        path,
        leaves,
        covered,
        len(run.wrong),
        len(wrong),
        _disagreement(run, wrong[0]) if wrong else None,
        **found._replace(proved=found.proved and not wrong)._asdict(),
        largest_difference=_largest_difference(run),
        engines=run.engines,
    )


@collector_paused()
def _run(
    name: str, model: Model, path: Path, matrix: Floats, cc: str | None, advance: Advance
) -> Run:
    match name:
        case "C":
            return runners.run_compiled(model, path, matrix, cc)
        case "Python":
            return runners.run_python(model, path, matrix, advance)
        case "JavaScript":
            return runners.run_javascript(model, path, matrix, advance)
        case "SQL":
            from functree.deploy.sql_runner import run_sql

            return run_sql(model, path, matrix, advance)
        case _:
            return runners.run_onnx(model, path, matrix, advance)


def _leaves_covered(model: Model, matrix: Floats, advance: Advance) -> int:
    covered = 0
    for index, nodes in enumerate(model.nodes):
        reached = leaf_indices(router([nodes], model.schema.precision), matrix, None)
        covered += int(np.count_nonzero(np.bincount(reached)))
        advance((index + 1) / len(model.nodes))
    return covered


def _disagreement(run: Run, index: int) -> Disagreement:
    row = user_row(run.rows.schema, run.rows.spelt[index].tolist())
    pairs = [(run.expected.answers[index], run.found.answers[index])]
    for ours, theirs in zip(run.expected[1:], run.found[1:], strict=True):
        if ours is not None and theirs is not None:
            pairs.append((ours[index].tolist(), theirs[index].tolist()))
    return Disagreement(row, *next((p for p in pairs if repr(p[0]) != repr(p[1])), pairs[0]))


def _largest_difference(run: Run) -> float:
    """Among probabilities, or else among answers that are numbers and not labels."""
    ours, theirs = run.expected.probabilities, run.found.probabilities
    if ours is None or theirs is None:
        if {type(x) for x in (*run.expected.answers, *run.found.answers)} != {float}:
            return 0.0
        ours, theirs = as_numbers(run.expected.answers), as_numbers(run.found.answers)
    differ = ours != theirs
    with np.errstate(over="ignore"):
        return float(abs(ours[differ] - theirs[differ]).max(initial=0))
