"""Compiling a C export on this computer, and running rows through it."""

import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from attrs import frozen
from numpy.typing import NDArray

from functree.arrays.flat import Floats
from functree.deploy.c_compiler import compile_c, export_arguments
from functree.deploy.c_trial import Trial, trial
from functree.errors import FunctreeError
from functree.exporters.c.header import Interface
from functree.exporters.files import FilePath
from functree.model import Model

_SECONDS = 600


@frozen(eq=False)
class CRun:
    """The input matrix that really ran, the export's answers, the model's, and where they differ.

    A row is `wrong` if its answer or its probabilities are not the model's, at their C type.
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
    with TemporaryDirectory() as scratch:
        harness, program = Path(scratch, "functree_harness.c"), Path(scratch, "harness")
        harness.write_text(f'#include "{path.stem}.h"\n{_harness(asked.api)}', "utf-8")
        compile_c(cc, [str(harness), *export_arguments(path), "-o", str(program)])
        output = _run(program, asked.rows.tobytes(), path)
    return judge(asked, np.frombuffer(output, np.float64))


def judge(asked: Trial, output: Floats) -> CRun:
    """Compare each row's answer, which its probabilities follow, with what was asked for."""
    table = output.reshape(len(asked.rows), 1 + asked.api.classes)
    answers, shares = table[:, 0], table[:, 1:]
    wrong = ~((asked.least <= answers) & (answers <= asked.greatest))
    if asked.probabilities is None:
        return CRun(asked.matrix, answers, None, asked.expected, wrong)
    wrong |= (shares != asked.probabilities).any(axis=1)
    return CRun(asked.matrix, answers.astype(np.intp), shares, asked.expected, wrong)


def _harness(api: Interface) -> str:
    shares = f"""
        {api.outputs} probabilities[$_CLASS_COUNT];
        @_predict_proba(x, probabilities);
        for (int i = 0; i < $_CLASS_COUNT; i++) put(probabilities[i]);"""
    return api.spell(f"""
#include <stdio.h>

static void put(double value)
{{
    fwrite(&value, sizeof value, 1, stdout);
}}

int main(void)
{{
    static {api.inputs.c_type} x[$_FEATURE_COUNT];
    while (fread(x, sizeof x, 1, stdin) == 1) {{
        put(@_predict(x));{shares if api.classes else ""}
    }}
    return 0;
}}
""")


def _run(program: Path, rows: bytes, path: Path) -> bytes:
    try:
        done = subprocess.run([program], input=rows, capture_output=True, timeout=_SECONDS)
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
    return done.stdout
