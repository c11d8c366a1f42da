"""Every way of combining trees, with its link and its decision, as C."""

import warnings

import numpy as np
import pytest
from attrs import evolve
from hypothesis import given, settings
from hypothesis import strategies as st

import functree as ft
from functree.checks.combine import links_for
from functree.deploy.c_runner import run_c
from functree.exporters.c.sizes import export_bytes
from functree.exporters.c.source import c_files
from functree.testing import COMBINES, models
from tests.analysis.by_hand import regressor, split
from tests.embedded.building import CORES, passed, run, run_here, run_on, self_tested, tamper
from tests.embedded.random_models import FEATURES, random_model, random_sum
from tests.support import tool

M0, AVR = CORES["cortex-m0"][0], CORES["atmega328p"][0]
FLOATING = ("__aeabi_f", "__aeabi_d", "sf3", "df3", "2f", "2d")


def sums(arithmetic):
    """Each link, and each way in which trees share out the classes."""
    scale = 30 if arithmetic == "whole" else 1
    for seed, (classes, width) in enumerate([(0, 1), (2, 1), (3, 3)]):
        for link in links_for(classes, width):
            gain = 1 if link in ("identity", "softmax") else 0.7
            combine = ft.Sum(range(width), link, arithmetic, divisor=scale * 1.5, gain=gain)
            yield random_sum(seed, combine, classes=classes, spread=scale, leaves=4)
    softmax = ft.Sum([0, 1, -1], "softmax", arithmetic, divisor=scale)
    for speaks in (lambda tree: [2 - tree % 3], lambda tree: [0, 1 + tree % 2]):
        model = random_sum(5, softmax, classes=3, spread=scale, speaks=speaks, leaves=4)
        yield evolve(model, decision=ft.Costs([1, 3, 0.5]))


@pytest.fixture(scope="module")
def forest():
    """Shallow trees, whose leaves mix many classes."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1500, 4))
    y = np.digitize(X[:, 0] + X[:, 1] + rng.normal(size=len(X)), [-1.5, -0.5, 0.5, 1.5])
    return ft.fit(X, y, ft.Forest(ft.CART(max_depth=4), trees=5))


def combined(model, combine=None, decision=None):
    return ft.Model(model.schema, model.trees, combine or model.combine, decision)


def test_every_link_under_fast_math_and_fused_multiply_adds(tmp_path):
    exports = [
        (model, {"outputs": "double"} if (i + j) % 3 == 0 else {})
        for j, arithmetic in enumerate(["whole", "float32", "float64"])
        for i, model in enumerate(sums(arithmetic))
    ]
    flags = "-O1 -ffast-math -ffp-contract=fast -fexpensive-optimizations -march=native"
    assert passed(run_here(self_tested(tmp_path, exports), f"cc -std=c99 {flags}"))


@pytest.mark.parametrize("arithmetic", ["float32", "float64"])
@pytest.mark.parametrize("link", ["logistic", "exp", "softplus"])
def test_links_are_within_four_units_from_underflow_to_overflow(link, arithmetic, tmp_path):
    reach = 110 if arithmetic == "float32" else 760
    spread = np.random.default_rng(0).uniform(-1, 1, 600) ** 3 * reach
    scores = np.append(spread, [0, -1e5, 1e5]).astype(arithmetic).tolist()
    tree = regressor(split(ft.Ranges(0, range(len(scores) - 1)), *scores))
    model = combined(tree, ft.Sum(0, link, arithmetic))
    outputs = "float" if arithmetic == "float32" else "double"
    ft.export(model, tmp_path / "m.c", outputs=outputs)
    ran = run_c(model, tmp_path / "m.c", np.arange(float(len(scores)))[:, None])
    assert not ran.wrong.any()
    limits = np.finfo(arithmetic)
    with np.errstate(over="ignore"):
        expected = ran.expected.astype(arithmetic)
    np.testing.assert_allclose(ran.answers, expected, 4 * limits.eps, limits.tiny)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("scores)[i] = ", "scores)[i] = 1e-9 + "),
        ("sums)[i] = ", "sums)[i] = 1 + "),
        ("= 1 + small", "= 1.0001f + small"),
    ],
)
def test_a_wrong_score_total_or_link_is_caught(old, new, tmp_path):
    model = random_sum(0, ft.Sum(0, "logistic", "whole", divisor=9), classes=2, spread=9)
    main = self_tested(tmp_path, [(model, {})])
    tamper(tmp_path / "m0.c", old, new)
    assert not ft.verify(model, tmp_path / "m0.c")
    assert not passed(run_here(main, "cc"))


def test_counts_of_rows_stand_in_for_fine_votes_and_for_doubles(forest, tmp_path):
    coarse = export_bytes(combined(forest, ft.Votes(1024)))
    exports = []
    for combine in (forest.combine, ft.Mean()):
        assert export_bytes(combined(forest, combine)) <= coarse
        for decision in (None, ft.Costs([1, 2.7, 1, 0.3, 1])):
            exports.append((combined(forest, combine, decision), {"outputs": "double"}))
    assert passed(run_here(self_tested(tmp_path, exports), "cc"))


def test_a_tables_probabilities_as_doubles(tmp_path):
    model = random_model(0, features=FEATURES[:2])
    assert passed(run_here(self_tested(tmp_path, [(model, {"outputs": "double"})]), "cc"))


def test_a_forest_of_one_class(tmp_path):
    model = random_model(0, leaves=3, trees=2, classes=1)
    assert passed(run_here(self_tested(tmp_path, [(model, {})]), "cc"))


def test_totals_that_only_dividing_makes_equal_are_a_tie(tmp_path):
    def stump(*proportions):
        return ft.Leaf(ft.Stats(1, 0, ft.Vote(proportions, int(np.argmax(proportions)))))

    schema = ft.Schema([ft.Feature("x")], "y", (0, 1, 2))
    shares = np.random.default_rng(0).uniform(0.4, 0.45, 200)
    ties = (
        ft.Model(
            schema,
            [stump(p, p, 1 - 2 * p)] * 3 + [stump(p, q, 1 - p - q)] + [stump(0.1, 0.1, 0.8)],
            ft.Mean(),
        )
        for p, q in zip(shares, shares + 2.0**-52, strict=True)
    )
    model = next(m for m in ties if ft.predict_one(m, [0]) == 0)
    ft.export(model, tmp_path / "m.c")
    assert run_c(model, tmp_path / "m.c", np.zeros((1, 1))).answers.tolist() == [0]


def test_a_tree_that_speaks_for_one_class_stores_no_class():
    shape = {"trees": 12, "leaves": 30, "features": FEATURES[:2]}
    one = random_sum(0, ft.Sum(0, "logistic", "float32"), classes=2, **shape)
    six = random_sum(0, ft.Sum([0] * 6, "softmax", "float32"), classes=6, **shape)
    assert export_bytes(six) == export_bytes(one)


def boosted(arithmetic, trees):
    """Trees that share their tests, as boosted ones do, and one that is a lone leaf."""
    combine = ft.Sum([0, 1, 2], "softmax", arithmetic, divisor=8)
    model = random_sum(0, combine, classes=3, trees=2, leaves=12, spread=40)
    leaf = ft.Leaf(ft.Stats(1.0, 0.0, ft.Scores([0.0, 0.0, 3.0])))
    return ft.Model(model.schema, [*model.trees, leaf] * (trees // 3), combine)


def test_many_shallow_trees_are_stored_densely(tmp_path):
    exports = [(boosted(arithmetic, 120), {}) for arithmetic in ("whole", "float32", "float64")]
    exports.append((exports[0][0], {"inputs": "int16", "missing": -1}))
    main = self_tested(tmp_path, exports)
    assert all("_tree_shape" in path.read_text() for path in tmp_path.glob("m?.c"))
    assert passed(run_here(main, "cc -std=c99"))


def on_avr(model):
    """Whether an export with float inputs and outputs does without doubles."""
    header = c_files(model, "m").files[".h"]
    return "#error" not in header


@pytest.mark.toolchain
@pytest.mark.parametrize("core", CORES)
@settings(max_examples=settings().max_examples // 8)
@given(st.data())
def test_any_model_on_emulated_cores(tmp_path_factory, core, data):
    kinds = COMBINES[:3] if core == "atmega328p" else COMBINES
    exports = []
    for kind in data.draw(st.permutations([*kinds, ft.Sum]))[: 2 if core == "atmega328p" else 5]:
        drawn = (
            models(combines=[kind], decisions=True, max_depth=3, task="classification")
            if kind is ft.Votes
            else models(combines=[kind], decisions=True, max_depth=3)
        )
        model = data.draw(drawn.filter(lambda m: core != "atmega328p" or on_avr(m)))
        exports.append((model, {"optimize": data.draw(st.sampled_from(["size", "speed"]))}))
    assert passed(run_on(core, self_tested(tmp_path_factory.mktemp("core"), exports), "-Os"))


@pytest.mark.toolchain
@pytest.mark.parametrize(
    ("core", "flags"),
    [
        ("cortex-m0", "-Os"),
        ("cortex-m4f", "-O2 -ffast-math -ffp-contract=fast"),
        ("atmega328p", "-Os"),
    ],
)
def test_tables_of_sums_and_means_on_emulated_cores(core, flags, tmp_path):
    chosen = [[*sums("whole")][i] for i in (3, -1)] + [[*sums("float32")][-2]]
    chosen.append(boosted("whole", 120))
    chosen.append(combined(random_model(0, leaves=5, trees=3), ft.Mean(), ft.Costs([1, 2, 0.7])))
    assert passed(run_on(core, self_tested(tmp_path, [(model, {}) for model in chosen]), flags))


@pytest.mark.toolchain
def test_whole_numbers_and_means_link_no_floating_point_arithmetic(forest, tmp_path):
    chosen = [m for m in sums("whole") if m.schema.classes or m.combine.link == "identity"]
    chosen += [forest, combined(forest, ft.Mean(), ft.Costs([1, 2, 3, 4, 5]))]
    for index, model in enumerate(chosen):
        ft.export(model, tmp_path / f"m{index}.h")
    includes = "".join(f'#include "m{i}.h"\n' for i in range(len(chosen)))
    table = ", ".join(f"(void (*)(void))m{i}_predict" for i in range(len(chosen)))
    (tmp_path / "all.c").write_text(f"{includes}void (*const all[])(void) = {{{table}}};\n")
    run(f"{M0} -Os -c all.c", cwd=tmp_path)
    needed = run("arm-none-eabi-nm -u all.o", cwd=tmp_path)
    assert not [name for name in FLOATING if name in needed]


@pytest.mark.toolchain
def test_a_decision_costs_at_most_32_bytes(forest):
    tool(M0.split()[0])
    pair, cutoff = random_model(0, trees=3, classes=2), ft.Cutoff(0, 0.05)
    cases = [
        (pair, cutoff),
        (combined(pair, ft.Mean()), cutoff),
        (forest, ft.Costs([1, 1, 5, 1, 2])),
    ]
    cases.append((random_sum(0, ft.Sum(0, "logistic", "float32"), classes=2), cutoff))
    softmax = ft.Sum([0] * 3, "softmax", "whole", divisor=16)
    cases.append((random_sum(0, softmax, classes=3, spread=30), ft.Costs([1, 4, 2])))
    for model, decision in cases:
        assert export_bytes(combined(model, None, decision), M0) <= export_bytes(model, M0) + 32


@pytest.mark.toolchain
def test_a_board_without_doubles_is_pointed_to_quantize():
    tool(AVR.split()[0])
    model = random_sum(0, ft.Sum(0, "logistic"), classes=2, precision="float64")
    with pytest.raises(ft.FunctreeError, match="functree quantize"):
        export_bytes(model, AVR, inputs="float")
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ft.FunctreeNotice)
        assert export_bytes(ft.quantize(model), AVR, inputs="float") < 2000


@pytest.mark.parametrize("optimize", ["size", "speed"])
def test_float_inputs_are_exact_for_an_imported_float64_model(optimize, tmp_path):
    cuts = [-1e300, -0.1, -1e-35, -5e-324, 0.0, 1e-300, 0.1, 0.1 + 1e-12, 0.5, 2.0**24 + 1, 1e39]
    tree = split(ft.Ranges(0, cuts), *map(float, range(len(cuts) + 1)), default=4)
    model = combined(regressor(tree, precision="float64"), ft.Sum())
    ft.export(model, tmp_path / "m.c", inputs="float", optimize=optimize)
    with np.errstate(over="ignore"):
        near = np.float32(cuts)
    floats = np.concatenate([near, *(np.nextafter(near, np.float32(e)) for e in (-np.inf, np.inf))])
    ran = run_c(model, tmp_path / "m.c", floats.astype(float)[:, None])
    assert set(ran.matrix[:, 0]) >= {*map(float, np.float32([0.1, -0.1])), -np.inf, np.inf}
    assert ran.answers.tolist() == ft.predict(model, ran.matrix).tolist()
    assert ft.verify(model, tmp_path / "m.c")
