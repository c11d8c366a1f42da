"""Compiling a C export on this computer, and running rows through it."""

import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from attrs import frozen
from numpy.typing import NDArray

from functree.arrays.flat import Floats
from functree.deploy.c_trial import Trial, trial
from functree.errors import FunctreeError
from functree.exporters.c.compiler import compile_c, export_arguments, exported_interface
from functree.exporters.c.header import Interface
from functree.exporters.files import FilePath
from functree.model import Model
from functree.runtime.threads import thread_count, thread_map

_SECONDS = 600
# Past this many walks of a tree, optimising and running on every core save more than they cost.
_MANY_WALKS = 2_000_000


@frozen(eq=False)
class CRun:
    """The input matrix that really ran, the export's answers, the model's, and where they differ.

    A row is `wrong` if any function's result is not the model's, as near as the contract says.
    """

    matrix: Floats
    answers: NDArray[Any]
    probabilities: Floats | None
    expected: NDArray[Any]
    wrong: NDArray[np.bool_]


def run_c(model: Model, path: FilePath, matrix: NDArray[Any], cc: str | None = None) -> CRun:
    """Compile the export at `path`, whatever its options were, and run an input matrix through it.

    Values that its input type lacks move to ones on the same side of each threshold.
    """
    path = Path(path)
    asked = trial(model, path, matrix)
    many = len(asked.rows) * len(model.trees) > _MANY_WALKS
    with TemporaryDirectory() as scratch:
        harness, program = Path(scratch, "functree_harness.c"), Path(scratch, "harness.exe")
        harness.write_text(f'#include "{path.stem}.h"\n{_harness(asked.api)}', "utf-8")
        arguments = [str(harness), *export_arguments(path), "-o", str(program)]
        compile_c(cc, arguments, ["-O2"] * (many and _is_tables(path)))
        parts = np.array_split(asked.rows, thread_count(None) if many else 1)
        outputs = thread_map(
            lambda i: _run(program, parts[i], i, path), range(len(parts)), len(parts)
        )
    return judge(asked, np.concatenate(outputs))


def _is_tables(path: Path) -> bool:
    """Whether the trees are data. As `if` statements, they take longer to optimise than to run."""
    source = path.with_suffix(".h" if exported_interface(path).single_header else ".c")
    return source.is_file() and b"_tree_1(" not in source.read_bytes()


def judge(asked: Trial, output: Floats) -> CRun:
    """Compare what each function gave for each row with what was asked for."""
    ends = np.cumsum([least.shape[1] for least, _ in asked.bounds.values()])
    if len(output) != len(asked.rows) * ends[-1]:
        raise FunctreeError("the compiled export stopped before it had answered every row")
    found = np.split(output.reshape(-1, ends[-1]), ends[:-1], axis=1)
    wrong = np.zeros(len(asked.rows), np.bool_)
    for results, (least, greatest) in zip(found, asked.bounds.values(), strict=True):
        wrong |= ~((least <= results) & (results <= greatest)).all(axis=1)
    if not asked.api.classes:
        return CRun(asked.matrix, found[0][:, 0], None, asked.expected, wrong)
    return CRun(asked.matrix, found[0][:, 0].astype(np.intp), found[1], asked.expected, wrong)


def _harness(api: Interface) -> str:
    """A program that answers one file in another. Windows would alter binary data in a pipe."""
    others = "".join(
        f"""
        {kind} {name}[{count}];
        @_{name}(x, {name});
        for (int i = 0; i < {count}; i++) line[at++] = (double){name}[i];"""
        for name, (kind, count) in api.vectors.items()
    )
    return api.spell(f"""
#include <stdio.h>

int main(int count, char **files)
{{
    static {api.inputs.c_type} x[$_FEATURE_COUNT];
    static double line[{1 + sum(count for _, count in api.vectors.values())}];
    FILE *rows = fopen(files[count - 2], "rb"), *results = fopen(files[count - 1], "wb");
    if (!rows || !results) return 1;
    while (fread(x, sizeof x, 1, rows) == 1) {{
        int at = 0;
        line[at++] = (double)@_predict(x);{others}
        fwrite(line, sizeof line, 1, results);
    }}
    return fclose(results) != 0;
}}
""")


def _run(program: Path, rows: NDArray[Any], part: int, path: Path) -> Floats:
    given, results = (program.with_name(f"{name}{part}") for name in ("rows", "results"))
    rows.tofile(given)
    results.touch()
    command = [str(program), given.name, results.name]
    try:
        done = subprocess.run(command, cwd=program.parent, capture_output=True, timeout=_SECONDS)
    except OSError as error:
        raise FunctreeError(
            f"{path} compiled, but not for this computer ({error.strerror}): "
            "to check it on another, emit a self-test"
        ) from error
    except subprocess.TimeoutExpired as error:
        raise FunctreeError(f"{path} was still running after {_SECONDS} seconds") from error
    if done.returncode:
        problem = done.stderr.decode(errors="replace")
        raise FunctreeError(f"{path} crashed with status {done.returncode}\n{problem}".strip())
    return np.fromfile(results)
