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
PROOFS = "tests/analysis/test_proofs.py"

# The file, the right text, the wrong text, and the tests that must notice.
MUTANTS = [
    (
        "functree/analysis/captions.py",
        "    if by_hand:  # Its proportions were never counted.",
        "    if by_hand and not rows:",
        "tests/render/test_wording.py",
    ),
    (
        "functree/analysis/evaluation.py",
        "half_wins[known] - sizes**2",
        "half_wins[known] - sizes",
        "tests/learn/test_scores.py",
    ),
    (
        "functree/analysis/explain.py",
        "unit = (meaning.votes or 1) / meaning.divisor",
        "unit = 1 / meaning.divisor",
        "tests/analysis/test_reasons.py",
    ),
    (
        "functree/analysis/proofs/cells.py",
        "bisect_right(self.tops, value)",
        "bisect_left(self.tops, value)",
        PROOFS,
    ),
    ("functree/analysis/proofs/goals.py", "rival < label,", "rival > label,", PROOFS),
    ("functree/analysis/proofs/program.py", ".tops) - 1):", ".tops)):", PROOFS),
    ("functree/analysis/proofs/program.py", "1 - len(alike))", "len(alike))", PROOFS),
    ("functree/analysis/proofs/program.py", "mask & cells == mask", "mask & cells", PROOFS),
    (
        "functree/analysis/proofs/suspects.py",
        "new[other] > old[leaf]",
        "new[other] < old[leaf]",
        PROOFS,
    ),
    (
        "functree/analysis/proofs/terms.py",
        "math.floor(least) + 1 if",
        "math.floor(least) + 2 if",
        PROOFS,
    ),
    (
        "functree/analysis/wording.py",
        "feature.had_missing is not False",
        "feature.had_missing is not True",
        "tests/render/test_wording.py",
    ),
    (
        "functree/cli/answers.py",
        "moves[rows, feature[rows]] = 0",
        "moves[rows, feature[rows]] *= 1",
        "tests/cli/test_reasons_and_figures.py",
    ),
    (
        "functree/data/files/delimited.py",
        "newlines_in_values=True",
        "newlines_in_values=False",
        "tests/tables/test_formats.py",
    ),
    ("functree/data/files/numerals.py", '("(", "-")', '("(", "")', "tests/tables/test_forms.py"),
    ("functree/data/rank_kernels.py", " + as_float32(0)", "", GROWING),
    (
        "functree/data/remembering.py",
        '"missing": table.missing',
        '"missing": ()',
        "tests/tables/test_remembering.py",
    ),
    (
        "functree/data/values.py",
        "if zoned == (offset is None):",
        "if False:",
        "tests/tables/test_values.py",
    ),
    (
        "functree/deploy/identity.py",
        "if stamp == fingerprint(model):",
        "if stamp:",
        "tests/deploy/test_stale.py",
    ),
    (
        "functree/importers/folding.py",
        "*table.shape) <= table",
        "*table.shape) < table",
        "tests/sklearn_api/test_pipelines.py",
    ),
    (
        "functree/importers/lightgbm_models.py",
        "_NOTHING_MISSING, given >= 0,",
        "_NOTHING_MISSING, given < 0,",
        "tests/importers/test_lightgbm.py",
    ),
    (
        "functree/importers/questions.py",
        'return upper_bounds(narrowed(cuts), "float32")',
        "return narrowed(cuts)",
        "tests/sklearn_api/test_pipelines.py",
    ),
    (
        "functree/importers/self_check.py",
        "if wrong.any():",
        "if False:",
        "tests/sklearn_api/test_convert.py",
    ),
    (
        "functree/importers/sklearn_trees.py",
        "-math.ulp(0)",
        "0.0",
        "tests/sklearn_api/test_convert.py",
    ),
    (
        "functree/learn/copies.py",
        "alike - 1 > SURPRISE * expected",
        "alike > 99",
        "tests/learn/test_groups.py",
    ),
    (
        "functree/learn/forest.py",
        "seen[units] == 0",
        "seen[units] < 3",
        "tests/learn/test_groups.py",
    ),
    ("functree/learn/forest.py", "weights == 0", "weights <= 1", "tests/learn/test_forest.py"),
    (
        f"{KERNELS}/best_first.py",
        "node < fork.index",
        "node > fork.index",
        "tests/learn/test_best_first.py",
    ),
    (
        f"{KERNELS}/binary_columns.py",
        "lane >= line - FLOAT_LANES",
        "lane > line - FLOAT_LANES",
        GROWING,
    ),
    (f"{KERNELS}/categories.py", "job.min_leaf or not orderable", "not orderable", GROWING),
    (
        f"{KERNELS}/error_pruning.py",
        "branches[2 * heaviest] - J48_TIE",
        "branches[2 * heaviest]",
        WEKA,
    ),
    (
        f"{KERNELS}/few_values.py",
        "_BATCH = 15",
        "_BATCH = 16",
        "tests/learn/test_against_oracle.py",
    ),
    (f"{KERNELS}/midpoints.py", "low <= middle < high else", "low <= middle <= high else", GROWING),
    (
        f"{KERNELS}/monotone.py",
        "lower.high = upper.low = middle",
        "lower.high = middle",
        "tests/learn/test_monotone_growth.py",
    ),
    (f"{KERNELS}/partition.py", "heavier != node.default, 0, 0", "False, 0, 0", GROWING),
    (f"{KERNELS}/partition.py", ".weight *= share", ".weight *= 1.0", WEKA),
    (
        f"{KERNELS}/tally.py",
        "max(load(cells, INT_LANES * i), 0)",
        "load(cells, INT_LANES * i)",
        "tests/learn/test_dirty_memory.py",
    ),
    (f"{KERNELS}/scoring.py", "left + right < best - tie", "left + right <= best", GROWING),
    (f"{KERNELS}/scoring.py", "min(own, rows - own)", "own", GROWING),
    (f"{KERNELS}/search.py", " - np.log2(plan.cuts)", "", WEKA),
    (f"{KERNELS}/search.py", "column.top >= job.many_values", "False", WEKA),
    (f"{KERNELS}/shortlist.py", "loss < best - job.tie", "loss <= best", GROWING),
    (f"{KERNELS}/shortlist.py", "min(left_rows, rows - left_rows)", "min(left, right)", GROWING),
    (f"{KERNELS}/shortlist.py", "column.categorical or column.missing", "column.missing", GROWING),
    (
        f"{KERNELS}/tally.py",
        "+ plan.lane] = keys[tile[i].index, plan.feature]",
        "+ plan.lane] = keys[tile[i].index, 0]",
        GROWING,
    ),
    (
        f"{KERNELS}/thresholds.py",
        "((before, after), (after, before))",
        "((before, after),)",
        GROWING,
    ),
    (f"{KERNELS}/thresholds.py", " + swing) / 2", ") / 2", GROWING),
    (f"{KERNELS}/thresholds.py", "min(share, 25.0)", "share", WEKA),
    (
        f"{KERNELS}/thresholds.py",
        "plan.copies = 2 if learns_side else 1",
        "plan.copies = 1",
        GROWING,
    ),
    (
        "functree/learn/lookahead_leaves.py",
        "if loss < least[node, k]",
        "if own == 1",
        "tests/learn/test_lookahead.py",
    ),
    (
        "functree/learn/problem.py",
        "if 0 < m < 1 else m",
        "if False else m",
        "tests/learn/test_weights_and_limits.py",
    ),
    ("functree/learn/pruning/weakest_links.py", "links[parents[node]].alpha", "np.inf", PRUNING),
    ("functree/learn/pruning/weakest_links.py", "arity[node] - 1", "1", PRUNING),
    (
        "functree/learn/pruning/weakest_links.py",
        "links[other].alpha > links[one].alpha",
        "links[other].alpha < links[one].alpha",
        PRUNING,
    ),
    ("functree/learn/pruning/error_based.py", "errors - 1e-3", "errors + 1e-3", WEKA),
    ("functree/learn/pruning/marks.py", "max(gains[node], 0)", "gains[node]", PRUNING),
    (
        "functree/learn/pruning/marks.py",
        "own & ~spared(nodes)",
        "own",
        "tests/edit/test_editing.py",
    ),
    (
        "functree/learn/smoothing_kernels.py",
        "(tree.rows[node] + amount)",
        "(tree.rows[node] + 2 * amount)",
        "tests/learn/test_auto.py",
    ),
    ("functree/prediction/bounds.py", "> thresholds", "> np.inf", "tests/prediction"),
    (
        "functree/prediction/choices.py",
        ">= threshold",
        "> threshold",
        "tests/edit/test_deciding.py",
    ),
    ("functree/prediction/router.py", "(x > step.bound)", "(x >= step.bound)", "tests/prediction"),
    ("functree/prediction/sweep_plan.py", "255 * (kinds % 2)", "255", "tests/prediction"),
    (
        "functree/prediction/walk.py",
        "bisect_left(cuts, x)",
        "bisect_left(cuts, x + 1e-9)",
        "tests/prediction",
    ),
    (
        "functree/render/outline.py",
        "while stack[-1][0] <= number:",
        "while stack[-1][0] < number:",
        "tests/render/test_wording.py",
    ),
    ("functree/runtime/sorting.py", "if passes % 2:", "if False:", "tests/learn/test_compiling.py"),
    ("exporters/c/dense.py", "owed = more;", "owed = 0;", "tests/embedded/test_sums.py"),
    (
        "exporters/c/flash.py",
        "#ifdef __AVR_HAVE_ELPM__",
        "#if 0",
        "tests/embedded/test_platforms.py",
    ),
    ("exporters/c/inputs.py", "np.floor(cuts)", "np.trunc(cuts)", "tests/embedded"),
    (
        "exporters/c/inputs.py",
        "near > cuts, below",
        "near < cuts, below",
        "tests/embedded/test_sums.py",
    ),
    (
        "exporters/c/labels.py",
        "if (totals[i] > totals[best]) best",
        "if (totals[i] >= totals[best]) best",
        "tests/embedded",
    ),
    ("exporters/c/labels.py", "totals[i] < 8u", "totals[i] < 0u", "tests/embedded/test_sums.py"),
    ("exporters/c/packed.py", "bits << 1 <= ", "bits << 1 < ", "tests/embedded"),
    ("exporters/c/reals.py", "m | (k != 0), e", "m, e", "tests/embedded/test_reals.py"),
    (
        "exporters/migration.py",
        '"resolution": votes.resolution',
        '"resolution": 2**17',
        "tests/exports/test_saving.py",
    ),
    ("exporters/onnx/branches.py", "(nodes.default == 0)", "(nodes.default == 1)", "tests/exports"),
    ("exporters/onnx/builder.py", 'b"BRANCH_LEQ"', 'b"BRANCH_LT"', "tests/exports"),
    (
        "exporters/onnx/reading.py",
        "    _require_same_operators(model, proto)",
        "    pass",
        "tests/deploy/test_stale.py",
    ),
    (
        "exporters/onnx/totals.py",
        "bits = FLOAT32_BITS - int(",
        "bits = FLOAT32_BITS + 4 - int(",
        "tests/exports/test_onnx.py",
    ),
    (
        "exporters/python.py",
        "{x} <= {cut(cuts[child])}",
        "{x} < {cut(cuts[child])}",
        "tests/exports",
    ),
    (
        "exporters/sql/conditions.py",
        'f"-{x} < {double(-above)}"',
        'f"{x} > {double(above)}"',
        "tests/exports/test_sql.py",
    ),
    (
        "exporters/c/bit_inputs.py",
        "((digits - 1u) >> shift) + 1",
        "(digits >> shift) + 1",
        "tests/exports/test_bit_layout.py",
    ),
    (
        "exporters/c/bit_layout.py",
        '"    i += skip;"',
        '"    (void)skip;"',
        "tests/exports/test_bit_layout.py",
    ),
    (
        "functree/learn/compact/kernels.py",
        "line[term] -= coupling",
        "line[term] += coupling",
        "tests/learn/test_compact.py",
    ),
    (
        "functree/deploy/cutting.py",
        "at < count or spared(nodes)[0]",
        "at < count",
        "tests/deploy/test_shrink.py",
    ),
]


def is_caught(copy, file, right, wrong, tests):
    source = (copy / file).read_text()
    (copy / file).write_text(source.replace(right, wrong, 1))
    command = [
        sys.executable,
        "-m",
        "pytest",
        "-x",
        "-q",
        "--hypothesis-profile=unshrunk",
        *tests.split(),
    ]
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
