"""Flash for XGBoost's and LightGBM's default models on ARM cores, beside m2cgen and TL2cgen."""

import os
import sys
import warnings
from copy import deepcopy
from pathlib import Path
from tempfile import TemporaryDirectory

import lightgbm
import m2cgen
import numpy as np
import pandas as pd
import tl2cgen
import treelite
import xgboost

import functree as ft
from benchmarks.cores import run_arm
from benchmarks.tables import one_hot
from functree.exporters.c.compiler import compile_c, link_alone
from functree.exporters.c.source import c_files
from tests.embedded.building import CORES

TABLES = ("spambase", "adult", "calhousing", "kin8nm", "pendigits", "letter")
REGRESSIONS = ("calhousing", "kin8nm")
ARM = ("cortex-m0", "cortex-m4f")
TREES, ROWS = 100, 20
FLAGS = "-Os -w -ffunction-sections -fdata-sections"


def table(name):
    """The training rows, their target and the test rows, or None if the table is not at hand."""
    folders = (os.environ.get(f"FUNCTREE_{kind}_DATA") for kind in ("BUDGET", "REFERENCE"))
    paths = [path for f in folders if f and (path := Path(f, f"{name}.csv")).is_file()]
    if not paths:
        return None
    frame = pd.read_csv(paths[0])
    X, y = np.asarray(one_hot(frame.iloc[:, :-1]), np.float32), frame.iloc[:, -1].to_numpy()
    if name not in REGRESSIONS:
        y = np.unique(y, return_inverse=True)[1]
    test = np.arange(len(y)) % 4 == 0
    return X[~test], y[~test], X[test]


def fitted(library, X, y, classes):
    """A default model of about `TREES` trees: with many classes, a round has one for each."""
    options = {"n_estimators": round(TREES / classes) if classes > 2 else TREES, "n_jobs": 1}
    if library == "XGBoost":
        return (xgboost.XGBClassifier if classes else xgboost.XGBRegressor)(**options).fit(X, y)
    kind = lightgbm.LGBMClassifier if classes else lightgbm.LGBMRegressor
    return kind(verbose=-1, **options).fit(X, y)


def largest(real, count, filling):
    """An `entry` that fills `out`, and returns the index of its largest number, or its only one."""
    return f"""
int entry({real} *x) {{
    {real} out[{count}] = {{0}};
    int best = 0;
    {filling}
    for (int i = 1; i < {count}; i++) if (out[i] > out[best]) best = i;
    return {"best" if count > 1 else "out[0] > 0"};
}}"""


def peer_sources(library, estimator, classes):
    """Each peer's name, its C, and whether that is to compute in float."""
    single = library == "XGBoost"
    if single:
        trees = treelite.frontend.from_xgboost(estimator.get_booster())
        # m2cgen fails on XGBoost 3 unless these are set. The trees stay the same.
        estimator = deepcopy(estimator).set_params(base_score=0.5, num_parallel_tree=1)
    else:
        trees = treelite.frontend.from_lightgbm(estimator.booster_)
    call = "score(x, out);" if classes else "out[0] = score(x);"
    text = m2cgen.export_to_c(estimator) + largest("double", classes or 1, call)
    floats = text.replace("double", "float").replace("exp(", "expf(")
    yield "m2cgen", floats if single else text, single
    if not single:
        yield "m2cgen in floats", floats, True
    with TemporaryDirectory() as scratch:
        tl2cgen.generate_c_code(trees, scratch, {})
        header, main = (Path(scratch, name).read_text() for name in ("header.h", "main.c"))
    call = "predict((union Entry *)x, 1, out);"
    entry = largest("float" if single else "double", classes if classes > 2 else 1, call)
    yield "TL2cgen", main.replace('#include "header.h"', header) + entry, single


def linked(core, text, flags, folder):
    source, compiled, image = (Path(folder, f"m.{end}") for end in ("c", "o", "elf"))
    source.write_text(text)
    compile_c(f"{CORES[core][0]} {FLAGS} {flags}", ["-c", str(source), "-o", str(compiled)])
    return link_alone("entry", [str(compiled), "-lm"], CORES[core][0], image), image


def peer_bytes(core, text, single):
    with TemporaryDirectory() as scratch:
        return linked(core, text, "-fsingle-precision-constant" * single, scratch)[0]


def ours(core, model, rows, inputs):
    """Flash and instructions, once the emulated core has given the model's answers."""
    text = c_files(model, "m", inputs=inputs, single_header=True).files[".h"]
    result = "int" if model.schema.classes else "float"
    text += f"{result} entry(const {inputs} *x) {{ return m_predict(x); }}"
    with TemporaryDirectory() as scratch:
        flash, image = linked(core, text, "", scratch)
        rows = rows.astype("float32" if inputs == "float" else "float64")
        steps, bits = run_arm(image, rows, core == "cortex-m4f" and result == "float")
    answers = bits if model.schema.classes else bits.view(np.float32)
    assert np.array_equal(answers, ft.predict(model, rows).astype(answers.dtype))
    return flash, steps


def compare(name, library, X, y, rows):
    classes = 0 if name in REGRESSIONS else int(y.max()) + 1
    estimator = fitted(library, X, y, classes)
    model = (ft.from_xgboost if library == "XGBoost" else ft.from_lightgbm)(estimator)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ft.FunctreeNotice)
        small = ft.quantize(model, bits=8)
    sources = list(peer_sources(library, estimator, classes))
    title = f"{name}, {library} ({model.leaf_count:,})"
    for core in ARM:
        exact = ours(core, model, rows[:ROWS], "float" if library == "XGBoost" else "double")
        whole = ours(core, small, rows[:ROWS], "float")
        peers = {peer: peer_bytes(core, *source) for peer, *source in sources}
        best, floats = min(peers["m2cgen"], peers["TL2cgen"]), peers.get("m2cgen in floats")
        cells = [title, core, f"{peers['m2cgen']:,}", f"{peers['TL2cgen']:,}"]
        for flash, steps in (exact, whole):
            cells += [f"{flash:,}", f"{best / flash:.2f}x", f"{steps:,.0f}"]
        cells.append(f"{floats:,}" if floats else "")
        print(f"| {' | '.join(cells)} |", flush=True)
        title = ""


def counts(names):
    print(
        "\n### Boosted trees on microcontrollers\n\n| Model (leaves) | Core | m2cgen | TL2cgen "
        "| Exact bytes | Smaller | Instructions | 8-bit bytes | Smaller | Instructions "
        "| m2cgen in floats |\n" + "|---" * 11 + "|"
    )
    for name in names:
        if (data := table(name)) is None:
            print(f"| {name}: skipped, as FUNCTREE_BUDGET_DATA has no {name}.csv |")
            continue
        for library in ("XGBoost", "LightGBM"):
            compare(name, library, *data)


def run(quick: bool) -> None:
    counts(TABLES[:1] if quick else TABLES)


if __name__ == "__main__":
    counts(sys.argv[1:] or TABLES)
