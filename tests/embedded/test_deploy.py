"""The runner and the self-test can fail; shrinking fits its budget; the example firmware runs."""

import re
import sys
from pathlib import Path

import numpy as np
import pytest

import functree as ft
from functree.analysis.witnesses import witnesses
from functree.deploy.c_runner import run_c
from functree.exporters.c.compiler import flash_bytes
from tests.analysis.by_hand import classifier, regressor, split
from tests.embedded.building import CORES, FIRMWARE, passed, run, run_here, self_tested, tamper
from tests.support import tool

TREE = split(ft.Threshold(0, 2.5), 0, split(ft.Threshold(0, 7.5), 1, 2, default=1))


@pytest.mark.parametrize(
    ("options", "old", "new"),
    [
        ({}, "0x40200000", "0x40200001"),
        ({}, "0x40200000", "0x401fffff"),
        ({}, "return 2;", "return 0;"),
        ({}, "M0_ABOVE(x[M0_FEATURE_X], 0x4020", "!M0_AT_MOST(x[M0_FEATURE_X], 0x4020"),
        ({}, "(x)] = 1;", "(x)] = 0.5f;"),
        ({"inputs": "int16"}, "X], 2)", "X], 3)"),
        ({"inputs": "int16"}, "X], 2)", "X], 1)"),
    ],
)
def test_tampering_is_caught_here_and_by_the_self_test(options, old, new, tmp_path):
    model = classifier(TREE)
    main = self_tested(tmp_path, [(model, options)])
    assert not run_c(model, tmp_path / "m0.c", witnesses(model)).wrong.any()
    tamper(tmp_path / "m0.c", old, new)
    assert run_c(model, tmp_path / "m0.c", witnesses(model)).wrong.any()
    assert not passed(run_here(main, "cc"))


def test_a_value_one_step_out_is_caught(tmp_path):
    model = regressor(split(ft.Threshold(0, 2.5), 1.0, 2.0))
    main = self_tested(tmp_path, [(model, {})])
    tamper(tmp_path / "m0.c", "return 0x3f800000u", "return 0x3f800001u")
    assert run_c(model, tmp_path / "m0.c", np.array([[0.0], [3.0]])).wrong.tolist() == [True, False]
    assert not passed(run_here(main, "cc"))


def test_integer_witnesses_sit_on_both_sides_of_each_threshold(tmp_path):
    model = classifier(TREE)
    ft.export(model, tmp_path / "m.h", inputs="uint8", missing=255)
    tried = run_c(model, tmp_path / "m.h", witnesses(model)).matrix
    assert {2, 3, 7, 8} <= set(tried.ravel())
    assert np.isnan(tried).any()


def test_what_stops_a_run_is_named(tmp_path):
    model, path, rows = classifier(TREE), tmp_path / "m.c", np.zeros((1, 1))
    with pytest.raises(ft.FunctreeError, match=r"cannot read .*m\.h"):
        run_c(model, path, rows)
    ft.export(model, path)
    with pytest.raises(ft.FunctreeError, match="cannot run the C compiler 'no-such-cc'"):
        run_c(model, path, rows, "no-such-cc")
    with pytest.raises(ft.FunctreeError, match="another model's export"):
        run_c(classifier(TREE, "x", "z"), path, np.zeros((1, 2)))
    with pytest.raises(ft.FunctreeError, match="lacks M_CLASS_NEVER = 0"):
        run_c(classifier(TREE, classes=("never", "perhaps", "yes")), path, rows)
    tamper(path, "return 2;", "return two;")
    with pytest.raises(ft.FunctreeError, match="two"):
        run_c(model, path, rows)


@pytest.fixture(scope="module")
def noisy():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1500, 5))
    return X, X[:, 0] + X[:, 1] + rng.normal(size=len(X)) > 0


def test_shrink_nearly_fills_the_budget_and_says_what_it_cost(noisy, tmp_path):
    model = ft.fit(*noisy, ft.CART())
    with pytest.warns(ft.FunctreeNotice, match="training accuracy went from") as notices:
        small = ft.shrink(model, bytes=600)
    assert 450 < ft.export(small, tmp_path / "m.c").table_bytes <= 600
    accuracy = np.mean(ft.predict(small, noisy[0]) == noisy[1])
    assert str(notices[0].message).endswith(f"from 100.0% to {accuracy:.1%}")
    assert ft.shrink(small, bytes=600) is small


@pytest.mark.toolchain
def test_shrink_by_real_flash(noisy, tmp_path):
    cc, model = CORES["cortex-m0"][0], ft.fit(*noisy, ft.CART(max_depth=6))
    tool(cc.split()[0])
    with pytest.warns(ft.FunctreeNotice, match="bytes of flash"):
        small = ft.shrink(model, bytes=500, cc=cc, optimize="speed")
    ft.export(small, tmp_path / "m.c", optimize="speed")
    assert 300 < flash_bytes(tmp_path / "m.c", cc) <= 500
    with pytest.raises(ft.FunctreeError, match="with every split pruned"):
        ft.shrink(small, bytes=1, cc=cc)


@pytest.mark.parametrize(
    ("options", "message"),
    [({"bytes": 0}, "above 0"), ({"bytes": 99, "optimize": "speed"}, "give cc")],
)
def test_shrink_refuses_a_budget_it_cannot_measure(options, message):
    with pytest.raises(ft.FunctreeError, match=message):
        ft.shrink(classifier(TREE), **options)


@pytest.mark.toolchain
def test_the_example_firmware_runs_on_every_core(tmp_path):
    for compiler, _, emulator in CORES.values():
        tool(compiler.split()[0])
        tool(emulator.split()[0])
    command = Path(sys.executable).with_name("functree")
    output = run("make -s", f"BUILD={tmp_path}", f"FUNCTREE={command}", cwd=FIRMWARE)
    assert len(re.findall(r"self-test passed.{0,20}Gentoo", output, re.DOTALL)) == len(CORES)
