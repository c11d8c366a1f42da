"""What the C export refuses, which types it chooses, and what its files promise."""

import subprocess
import sys

import numpy as np
import pytest

import functree as ft
from functree.deploy.c_runner import run_c
from functree.exporters.c.compiler import flash_bytes
from functree.exporters.c.source import c_files
from tests.analysis.by_hand import classifier, regressor, split
from tests.embedded.building import CORES, STRICT, run
from tests.embedded.random_models import every_shape, random_model
from tests.support import tool

STUMP = split(ft.Threshold(0, 2.5), 0, 1)
COLOUR = ft.Feature("colour", "category", tuple(range(200)))
BY_COLOUR = classifier(split(ft.Categories(0, [[0], [1]]), 0, 1), COLOUR)


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        (classifier(STUMP, "time", precision="float64"), {"inputs": "float"}, "feature 'time'"),
        (classifier(STUMP, ft.Feature("dose", whole=False)), {"inputs": "int16"}, "'dose' was tr"),
        (BY_COLOUR, {"inputs": "int8"}, "200 category codes of feature 'colour'"),
        (BY_COLOUR, {"inputs": "uint8", "missing": 0}, "also a category code of feature 'colour'"),
        (classifier(STUMP), {"inputs": "int8", "missing": 200}, "from -128 to 127"),
        (classifier(STUMP), {"missing": -1}, "is for integer inputs"),
        (classifier(STUMP), {"inputs": "int16_t"}, "did you mean 'int16'"),
        (classifier(STUMP), {"optimize": "sped"}, "did you mean 'speed'"),
        (regressor(split(ft.Missing(0), 0.0, 1e300, default=1)), {"outputs": "float"}, "1e.300"),
    ],
)
def test_a_request_that_cannot_be_exact_is_refused(model, options, message, tmp_path):
    with pytest.raises(ft.FunctreeError, match=message):
        ft.export(model, tmp_path / "m.c", **options)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("learner", [ft.CART(), ft.ID3(), ft.C45(), ft.Forest(trees=2)], ids=str)
def test_float_inputs_are_refused_where_any_of_our_learners_needed_float64(learner, tmp_path):
    model = ft.fit({"time": 1_700_000_000 + np.arange(40)}, np.arange(40) // 20, learner)
    with pytest.raises(ft.FunctreeError, match="compares in float64, as feature 'time' needs"):
        ft.export(model, tmp_path / "m.c", inputs="float")


@pytest.mark.parametrize(
    ("values", "kind"),
    [((0.1, 0.2), "float"), ((1e9, 1e9 + 1), "double"), ((0.0, 1e-60), "double")],
)
def test_values_are_double_where_float_would_merge_them(values, kind, tmp_path):
    ft.export(regressor(split(ft.Threshold(0, 0.0), *values)), tmp_path / "m.c")
    assert f"\n{kind} m_predict(const float *x);" in (tmp_path / "m.h").read_text()


def test_a_float_forest_does_not_drift_with_its_size(tmp_path):
    model = random_model(0, leaves=3, trees=1000, classes=0)
    ft.export(model, tmp_path / "m.c", outputs="float")
    rows = np.random.default_rng(0).integers(0, 5, (50, 4)).astype(float)
    assert not run_c(model, tmp_path / "m.c", rows, "cc -O2 -ffast-math").wrong.any()


@pytest.mark.parametrize("cc", ["cc -std=c99", pytest.param("g++", marks=pytest.mark.toolchain)])
@pytest.mark.parametrize("suffix", [".c", ".h"])
def test_awkward_text_stays_text(cc, suffix, tmp_path):
    names = ["R&D", "a b", "a-b", "int", "1st", "温度", "count", "*/ @$ /*", "\\"]
    labels = sorted(["*/", '"', "\\", "??/", "<b>", "\n", "温", "count", "name size", "@$"])
    features = [*map(ft.Feature, names), ft.Feature("kind", "category", labels)]
    schema = ft.Schema(features, "*/\n??/", labels)
    vote = ft.Vote([1.0] + [0.0] * (len(labels) - 1), 0)
    ft.export(ft.Model(schema, [ft.Leaf(ft.Stats(1, 0, vote))]), tmp_path / f"1st try{suffix}")
    (tmp_path / "main.c").write_text(f"""#include <stdio.h>
#include "1st try{suffix}"
int main(void) {{
    char name[MODEL_1ST_TRY_CLASS_NAME_SIZE];
    for (int i = -1; i <= MODEL_1ST_TRY_CLASS_COUNT; i++)
        printf("%s|", model_1st_try_class_name(i, name));
    return MODEL_1ST_TRY_FEATURE_A_B != 1 || MODEL_1ST_TRY_FEATURE_A_B_2 != 2;
}}
""")
    run(f"{cc} {STRICT} main.c -o main", cwd=tmp_path)
    assert run("env ./main", cwd=tmp_path).split("|")[:-1] == ["", *labels, ""]


def test_exporting_imports_nothing_heavy(tmp_path):
    ft.save(random_model(0), tmp_path / "m.json")
    script = (
        "import sys, functree as ft; ft.export(ft.load('m.json'), 'm.c');"
        "assert not {'numba', 'onnx', 'pandas', 'pyarrow', 'sklearn'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)


@pytest.mark.toolchain
@pytest.mark.parametrize("level", ["-Os", "-O3"])
def test_no_libc_and_no_writable_globals(level, tmp_path):
    for index, model in enumerate([*every_shape(), random_model(0, trees=2, classes=40)]):
        ft.export(model, tmp_path / f"m{index}.c")
        with (tmp_path / "all.c").open("a") as file:
            file.write(f'#include "m{index}.c"\n')
    run(f"{CORES['cortex-m4f'][0]} {level} -c all.c", cwd=tmp_path)
    kinds = {line.split()[-2] for line in run("arm-none-eabi-nm", tmp_path / "all.o").splitlines()}
    assert kinds == {"T", "r"} or kinds == {"T", "t", "r"}


@pytest.mark.toolchain
def test_avr_keeps_tables_in_flash_and_refuses_doubles(tmp_path):
    cc, model = CORES["atmega328p"][0], random_model(0)
    ft.export(model, tmp_path / "m.c")
    run(f"{cc} -Os -c m.c", cwd=tmp_path)
    sizes = dict(
        line.split()[:2] for line in run("avr-size -A m.o", cwd=tmp_path).split("\n")[2:-4]
    )
    assert {name for name, size in sizes.items() if int(size)} <= {
        ".text",
        ".progmem.data",
        ".comment",
    }
    ft.export(model, tmp_path / "m.c", inputs="double")
    with pytest.raises(ft.FunctreeError, match="takes 64-bit doubles"):
        flash_bytes(tmp_path / "m.c", cc)


@pytest.mark.toolchain
@pytest.mark.parametrize("core", CORES)
def test_flash_is_the_tables_and_a_little_code_whatever_the_labels(core, tmp_path):
    cc, model = CORES[core][0], random_model(0, leaves=200, features=[ft.Feature("x")])
    tool(cc.split()[0])
    wordy = ft.Model(ft.Schema(model.schema.features, "y", [c * 500 for c in "abc"]), model.trees)
    for name in ("m.c", "single.h"):
        tables = ft.export(wordy, tmp_path / name).table_bytes
        assert tables < flash_bytes(tmp_path / name, cc) < tables + 300


def test_the_header_names_features_categories_and_classes():
    island = ft.Feature("island", "category", ("Biscoe", "Dream"), pooled=("Rock",))
    day = ft.Feature("día", "date", unit="D", epoch="1970-01-01")
    header = c_files(classifier(STUMP, day, island), "birds", inputs="int16", missing=-1).files[
        ".h"
    ]
    for line in [
        "BIRDS_FEATURE_DIA = 0, /* 'día': days since '1970-01-01' */",
        "BIRDS_CATEGORY_ISLAND_DREAM = 1,",
        "BIRDS_CATEGORY_ISLAND_OTHER = 2 /* any of 'Rock' */",
        "BIRDS_CLASS_PERHAPS = 1,",
        "#define BIRDS_MISSING (-1)",
        "int birds_predict(const int16_t *x);",
    ]:
        assert line in header


def test_a_source_does_not_compile_with_a_header_whose_codes_differ(tmp_path):
    old, new = (
        classifier(split(ft.Categories(0, [[0], [1]]), 0, 1), ft.Feature("tint", "category", codes))
        for codes in (("blue", "red"), ("amber", "blue", "red"))
    )
    ft.export(new, tmp_path / "m.c")
    assert ft.verify(new, tmp_path / "m.c").ok
    (tmp_path / "m.h").write_text(c_files(old, "m").files[".h"])
    with pytest.raises(ft.FunctreeError, match="the header is from another export"):
        flash_bytes(tmp_path / "m.c", "cc")
