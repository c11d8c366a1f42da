"""Compiled exports answer as the model does, whatever the options, compiler flags or core."""

from contextlib import nullcontext

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import functree as ft
from functree.data.inputs import input_matrix
from functree.deploy.c_runner import run_c
from functree.exporters.c.inputs import TYPES
from functree.exporters.c.source import c_files
from functree.testing import COMBINES, models, rows
from tests.analysis.by_hand import chain, classifier, regressor, split
from tests.embedded.building import CORES, passed, run_here, run_on, self_tested
from tests.embedded.random_models import FEATURES, every_shape, random_model
from tests.exports import samples

MODES = ("size", "speed")
ANY_MODEL = models(combines=COMBINES, decisions=True)


@st.composite
def options_for(draw, model):
    fractions = any(feature.whole is False for feature in model.schema.features)
    allowed = TYPES[model.schema.precision == "float64" : 2 if fractions else None]
    options = {"inputs": draw(st.sampled_from(allowed)), "single_header": draw(st.booleans())}
    if "int" in options["inputs"]:
        limits = np.iinfo(options["inputs"])
        options["missing"] = draw(st.sampled_from([None, limits.max, limits.min or 100]))
    return options


@pytest.mark.filterwarnings("ignore::functree.FunctreeNotice")
@given(st.data())
def test_any_model_with_any_options(tmp_path_factory, data):
    exports, extra_rows = [], []
    for model in data.draw(st.lists(ANY_MODEL, min_size=2, max_size=2)):
        matrix = input_matrix(
            model.schema, data.draw(st.lists(rows(model), min_size=1, max_size=4))
        )
        for optimize in MODES:
            for options in ({}, data.draw(options_for(model))):
                exports.append((model, options | {"optimize": optimize}))
                extra_rows.append(matrix)
    main = self_tested(tmp_path_factory.mktemp("any"), exports, extra_rows)
    assert passed(run_here(main, "cc -std=c99"))


@pytest.fixture(scope="module")
def assortment(tmp_path_factory):
    """One program of many models, which between them use every option."""
    inputs = [{}, {"inputs": "double"}, {"inputs": "int16", "missing": -1}, {"inputs": "uint32"}]
    exports = [
        (model, {"optimize": optimize, "single_header": i % 3 == 0} | inputs[(i + j) % 4])
        for i, model in enumerate(every_shape(18))
        for j, optimize in enumerate(MODES)
    ]
    exports += [(samples.classifier(), {"outputs": "double"}), (samples.regression_forest(), {})]
    return self_tested(tmp_path_factory.mktemp("assortment"), exports)


@pytest.mark.parametrize(
    "cc",
    [
        "cc -std=c99 -O3 -ffast-math",
        pytest.param("g++ -x c++ -std=c++11", marks=pytest.mark.toolchain),
        pytest.param(
            "gcc -std=c99 -fsanitize=address,undefined -fno-sanitize-recover=all",
            marks=pytest.mark.toolchain,
        ),
    ],
)
def test_clean_and_right_under(cc, assortment):
    assert passed(run_here(assortment, cc))


@pytest.mark.toolchain
@pytest.mark.parametrize("optimize", MODES)
@pytest.mark.parametrize(
    ("core", "flags"), [*((core, "-Os") for core in CORES), ("cortex-m4f", "-O1 -ffast-math")]
)
def test_witnesses_on_emulated_cores(core, flags, optimize, tmp_path):
    numbers = random_model(7, leaves=40, features=FEATURES[:2])
    exports = [(model, {}) for model in [numbers, *every_shape(12)]]
    exports += [(numbers, {"inputs": "int8", "missing": -128}), (samples.classifier(), {})]
    exports.append((random_model(1, leaves=4), {"outputs": "double"}))
    main = self_tested(tmp_path, [(m, options | {"optimize": optimize}) for m, options in exports])
    assert passed(run_on(core, main, flags))


@pytest.mark.parametrize("optimize", MODES)
@pytest.mark.parametrize(("inputs", "missing"), [("int8", -7), ("uint8", None)])
def test_integer_inputs_are_exact_for_every_value(inputs, missing, optimize, tmp_path):
    model = random_model(3, leaves=60, features=FEATURES[::3])
    with (
        pytest.warns(ft.FunctreeNotice, match="'signed' is split at")
        if missing is None
        else nullcontext()
    ):
        ft.export(model, tmp_path / "m.c", inputs=inputs, missing=missing, optimize=optimize)
    values = np.arange(np.iinfo(inputs).min, np.iinfo(inputs).max + 1.0)
    values[values == missing] = np.nan
    grid = np.stack(np.meshgrid(values, values), axis=-1).reshape(-1, 2)
    run = run_c(model, tmp_path / "m.c", grid)
    np.testing.assert_array_equal(run.matrix[: len(grid)], grid)
    assert not run.wrong.any()


@pytest.mark.parametrize("optimize", MODES)
@pytest.mark.parametrize("inputs", ["double", "int32"])
def test_wider_inputs_are_rounded_as_the_model_rounds_them(inputs, optimize, tmp_path):
    cuts = [-(2.0**26), 2.0**24, 2.0**24 + 6, 2.0**25, 2.0**30, 2.0**30 + 384]
    model = regressor(split(ft.Ranges(0, cuts), *map(float, range(7)), default=3))
    ft.export(model, tmp_path / "m.c", inputs=inputs, optimize=optimize)
    beside = [np.nextafter(np.float32(cut), np.float32(np.inf)) for cut in cuts]
    run = run_c(model, tmp_path / "m.c", np.array([cuts + beside]).T)
    below, above = run.matrix.reshape(2, -1)
    np.testing.assert_array_equal(
        above, np.nextafter(below, np.inf) if inputs == "double" else below + 1
    )
    assert run.answers.tolist() == [0, 1, 2, 3, 4, 5, 1, 2, 3, 4, 5, 6]
    assert run.answers.tolist() == ft.predict(model, run.matrix).tolist()


@pytest.mark.parametrize("optimize", MODES)
def test_a_value_that_is_no_code_is_unseen(optimize, tmp_path):
    groups = ft.Categories(0, [[0], [1], [2], [3], [4], [5], []])
    colour = ft.Feature("colour", "category", tuple("abcdef"))
    model = regressor(split(groups, *map(float, range(7)), default=6), colour)
    ft.export(model, tmp_path / "m.c", optimize=optimize)
    unseen = [0.5, 2.5, 1.0000001, -1, 6, 33, 2.0**32, 1e-45, np.inf, -np.inf, np.nan]
    run = run_c(model, tmp_path / "m.c", np.array([[-0.0, 0, 1, 5, *unseen]]).T)
    assert run.answers[:15].tolist() == [0, 0, 1, 5] + [6] * 11


@pytest.mark.parametrize("optimize", MODES)
def test_a_chain_4999_deep(optimize, tmp_path):
    model = chain(5000)
    ft.export(model, tmp_path / "m.c", optimize=optimize)
    run = run_c(model, tmp_path / "m.c", np.arange(5000.0)[:, None])
    assert run.answers.tolist() == [0, 1] * 2500


@pytest.mark.parametrize("deep_side", [0, 1])
def test_ifs_do_not_nest_with_the_depth(deep_side):
    source = c_files(samples.chain(300, deep_side=deep_side), "m", optimize="speed").files[".c"]
    assert source.count("\n    if (M_") + source.count("\n    if (!M_") == 300


def test_a_forest_beyond_16_bit_indices(tmp_path):
    rng = np.random.default_rng(0)
    tree = random_model(0, leaves=700, features=FEATURES[:2]).tree
    others = random_model(1, leaves=700, trees=3, features=FEATURES[:2])
    model = ft.Model(others.schema, [tree] * 70 + [*others.trees] * 25)
    assert model.leaf_count > 2**16
    ft.export(model, tmp_path / "m.c")
    assert not run_c(model, tmp_path / "m.c", rng.uniform(-60, 100, (300, 2))).wrong.any()


def test_a_column_of_5000_categories_stays_small(tmp_path):
    zips = ft.Feature("zip", "category", tuple(range(5000)))
    test = ft.Categories(0, [[code] for code in range(5000)])
    model = regressor(split(test, *map(float, range(5000))), zips)
    assert ft.export(model, tmp_path / "m.c").table_bytes < 5000 * 8
    run = run_c(model, tmp_path / "m.c", np.arange(5001.0)[:, None])
    assert run.answers.tolist() == [*range(5000), 0]


def test_a_threshold_between_two_decimals(tmp_path):
    model = classifier(split(ft.Threshold(0, float(np.float32(0.3))), 0, 1))
    ft.export(model, tmp_path / "m.c")
    assert run_c(model, tmp_path / "m.c", np.array([[0.3], [0.3000001]])).answers.tolist() == [0, 1]
