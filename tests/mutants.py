"""Plant realistic bugs one at a time, in a copy of the project, and see that a test catches each.

Usage: python -m tests.mutants [part of a file's path]
"""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.support import ROOT

KERNELS = "functree/learn/kernels"
GROWING = "tests/learn/test_cart.py tests/learn/test_against_oracle.py tests/learn/test_laws.py"
WEKA = "tests/learn/test_against_weka.py"
PRUNING = (
    "tests/learn/test_pruning.py tests/learn/test_against_cart_peers.py tests/learn/test_laws.py"
)

# The file, the right text, the wrong text, and the tests that must notice.
MUTANTS = [
    (f"{KERNELS}/scoring.py", "left + right < best - tie", "left + right <= best", GROWING),
    (
        f"{KERNELS}/binary_columns.py",
        "lane >= line - FLOAT_LANES",
        "lane > line - FLOAT_LANES",
        GROWING,
    ),
    (f"{KERNELS}/scoring.py", "min(own, rows - own)", "own", GROWING),
    (
        f"{KERNELS}/thresholds.py",
        "((before, after), (after, before))",
        "((before, after),)",
        GROWING,
    ),
    (f"{KERNELS}/thresholds.py", " + swing) / 2", ") / 2", GROWING),
    (f"{KERNELS}/thresholds.py", "plan.sides = 2 if learns_side else 1", "plan.sides = 1", GROWING),
    (f"{KERNELS}/thresholds.py", "min(share, 25.0)", "share", WEKA),
    (f"{KERNELS}/shortlist.py", "loss < best - job.tie", "loss <= best", GROWING),
    (f"{KERNELS}/shortlist.py", "min(left_rows, rows - left_rows)", "min(left, right)", GROWING),
    (f"{KERNELS}/shortlist.py", "column.categorical or column.missing", "column.missing", GROWING),
    (f"{KERNELS}/tally.py", "= keys[row, first + lane]", "= keys[row, lane]", GROWING),
    (f"{KERNELS}/categories.py", "job.min_leaf or not orderable", "not orderable", GROWING),
    (f"{KERNELS}/partition.py", "heavier != node.default, 0, 0", "False, 0, 0", GROWING),
    (f"{KERNELS}/partition.py", ".weight *= share", ".weight *= 1.0", GROWING),
    (f"{KERNELS}/search.py", " - np.log2(plan.cuts)", "", WEKA),
    (f"{KERNELS}/search.py", "column.top >= job.many_values", "False", WEKA),
    (
        f"{KERNELS}/error_pruning.py",
        "branches[2 * heaviest] - J48_TIE",
        "branches[2 * heaviest]",
        WEKA,
    ),
    (f"{KERNELS}/midpoints.py", "low <= middle < high else", "low <= middle <= high else", GROWING),
    ("functree/data/rank_kernels.py", " + as_float32(0)", "", GROWING),
    ("functree/learn/pruning/complexity.py", "alphas[parent] < alphas[split]", "False", PRUNING),
    (
        "functree/learn/pruning/complexity.py",
        "(nodes.arity[splits] - 1)",
        "(nodes.arity[splits] * 0 + 1)",
        PRUNING,
    ),
    ("functree/learn/pruning/models.py", "max(gains[node], 0)", "gains[node]", PRUNING),
    ("functree/learn/pruning/error_based.py", "errors - 1e-3", "errors + 1e-3", WEKA),
    ("functree/learn/forest.py", "counts == 0", "counts <= 1", "tests/learn/test_forest.py"),
    ("functree/prediction/router.py", "(x > step.bound)", "(x >= step.bound)", "tests/prediction"),
    (
        "functree/runtime/sorting.py",
        "size if passes % 2 else 0",
        "0",
        "tests/tables/test_training.py",
    ),
    ("functree/prediction/bounds.py", "> thresholds", "> np.inf", "tests/prediction"),
    (
        "functree/prediction/one.py",
        "bisect_left(cuts, x)",
        "bisect_left(cuts, x + 1e-9)",
        "tests/prediction",
    ),
    (
        "exporters/python.py",
        "{x} <= {cut(cuts[child])}",
        "{x} < {cut(cuts[child])}",
        "tests/exports",
    ),
    ("exporters/onnx/branches.py", "(nodes.default == 0)", "(nodes.default == 1)", "tests/exports"),
    ("exporters/onnx/graph.py", 'b"BRANCH_LEQ"', 'b"BRANCH_LT"', "tests/exports"),
    ("exporters/c/inputs.py", "np.floor(cuts)", "np.trunc(cuts)", "tests/embedded"),
    (
        "exporters/c/answers.py",
        "votes[i] > votes[best]",
        "votes[i] >= votes[best]",
        "tests/embedded",
    ),
    ("exporters/c/packed.py", "bits << 1 <= ", "bits << 1 < ", "tests/embedded"),
]


def is_caught(copy, file, right, wrong, tests):
    source = (copy / file).read_text()
    (copy / file).write_text(source.replace(right, wrong, 1))
    command = [sys.executable, "-m", "pytest", "-x", "-q", *tests.split()]
    status = subprocess.run(command, cwd=copy, capture_output=True).returncode
    (copy / file).write_text(source)
    return status == 1 or status < 0  # a test failed, or the bug crashed it


if __name__ == "__main__":
    survivors = 0
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder, "project")
        shutil.copytree(ROOT, copy, symlinks=True, ignore=shutil.ignore_patterns(".*", "build"))
        for mutant in MUTANTS:
            if all(part in mutant[0] for part in sys.argv[1:]):
                survivors += not (caught := is_caught(copy, *mutant))
                print("caught  " if caught else "SURVIVED", *mutant[:3], sep="  |  ", flush=True)
    sys.exit(survivors)
