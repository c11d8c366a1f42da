"""The bit-packed layout answers as the model does, and is small and quick."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import functree as ft
from functree.exporters.c.bit_records import Shape, restarts, tightest
from functree.exporters.c.bit_rulers import Scale, covering
from functree.exporters.c.source import c_files
from tests.embedded.building import CORES, passed, run_here, run_on, self_tested

pytestmark = pytest.mark.filterwarnings("ignore::functree.FunctreeNotice")

INPUTS = [
    {},
    {"inputs": "double"},
    {"inputs": "int8", "missing": -128},
    {"inputs": "uint8"},
    {"inputs": "int16", "missing": 32767},
    {"inputs": "int32", "missing": -7},
    {"inputs": "uint32"},
]


def sum_of_rules(seed, classes, options, count=60, decision=None):
    """A tree for each of some random rules. Spacings run from the tiniest to the widest."""
    random, whole = np.random.default_rng(seed), "int" in options.get("inputs", "")
    outputs = classes if classes > 2 else 1
    features = [ft.Feature(name) for name in "abc"]
    features += [ft.Feature("kind", "category", range(20))] * (seed % 3 > 0)
    exponents = random.choice([0, 0, 1, 3, 12] if whole else [-125, -20, -3, 0, 2, 100], 3)
    firsts = random.choice([-1000, -9, -3, 0, 2, 77], 3)
    amounts = random.choice([-1, 1], 6) * random.integers(1, random.choice([4, 100]), 6)

    def leaf(paid):
        return ft.Leaf(ft.Stats(1, 0, ft.Scores(paid) if outputs > 1 else float(paid[0])))

    def condition():
        at, side = int(random.integers(len(features))), int(random.integers(2))
        if at == 3:
            code = int(random.integers(20))
            groups = [[code], set(range(20)) - {code}]
            return ft.Categories(at, groups[:: 1 - 2 * (code % 2)]), 1 - code % 2, side
        mark = (firsts[at] + random.integers(12)) * 2.0 ** exponents[at]
        return ft.Threshold(at, float(mark)), int(random.random() < at / 2), side

    trees, path, nothing = [], [], leaf(np.zeros(outputs))
    for _ in range(count):
        path = [*path[: random.integers(min(len(path), 4) + 2)], condition()]
        paid = np.zeros(outputs)
        paid[random.integers(outputs, size=1 + seed % 3)] = random.choice(amounts)
        tree = leaf(paid)
        if random.random() < 0.15:
            continue  # a rule that only has children
        for test, default, side in reversed(path if random.random() < 0.97 else []):
            tree = ft.Split(
                test, [nothing, tree] if side else [tree, nothing], default, nothing.stats
            )
        trees.append(tree)
    precision = "float64" if options.get("inputs") == "double" else "float32"
    schema = ft.Schema(features, "y", range(classes), precision=precision)
    link = "softmax" if outputs > 1 else "logistic" if classes else "identity"
    combine = ft.Sum(random.integers(-50, 50, outputs), link, "whole", divisor=16)
    return ft.Model(schema, trees, combine, decision)


def is_bit_packed(model, options):
    return "_bit_rule" in c_files(model, "m", **options).files[".c"]


@st.composite
def cases(draw):
    classes, options = draw(st.sampled_from([0, 2, 3, 7])), draw(st.sampled_from(INPUTS))
    decision = ft.Costs(range(1, classes + 1)) if classes and draw(st.booleans()) else None
    seed, count = draw(st.integers(0, 10**6)), draw(st.integers(20, 50))
    return sum_of_rules(seed, classes, options, count, decision), options


@settings(max_examples=settings().max_examples // 3)
@given(st.lists(cases(), min_size=3, max_size=3))
def test_any_sum_of_rules(tmp_path_factory, exports):
    assert passed(run_here(self_tested(tmp_path_factory.mktemp("bits"), exports), "cc -std=c99"))


@pytest.fixture(scope="module")
def assortment():
    exports = [
        (sum_of_rules(seed, (0, 2, 5)[seed // 2 % 3], options, 24), options)
        for seed, options in enumerate(INPUTS, 1)
    ]
    assert all(is_bit_packed(*export) for export in exports)
    return exports


@pytest.mark.toolchain
@pytest.mark.parametrize(
    "cc",
    [
        "g++ -x c++ -std=c++11 -O2 -ffast-math",
        "gcc -std=c99 -fsanitize=address,undefined -fno-sanitize-recover=all",
    ],
)
def test_clean_and_right_under(cc, assortment, tmp_path):
    assert passed(run_here(self_tested(tmp_path, assortment), cc))


@pytest.mark.toolchain
@pytest.mark.parametrize("core", CORES)
def test_on_emulated_cores(core, assortment, tmp_path):
    exports = [export for export in assortment if export[1].get("inputs") != "double"]
    for some in (exports[:3], exports[3:]):
        assert passed(run_on(core, self_tested(tmp_path, some), "-Os"))


def test_sharing_survives_saving(tmp_path):
    model = sum_of_rules(1, 2, {}, 200)
    ft.save(model, tmp_path / "m.json")
    again = c_files(ft.load(tmp_path / "m.json"), "m")
    assert again == c_files(model, "m")
    assert again.table_bytes < 4 * len(model.trees) < model.leaf_count * 1.5


def test_a_test_that_is_no_condition_takes_another_layout(tmp_path):
    model = sum_of_rules(0, 2, {})
    nothing, one = (ft.Leaf(ft.Stats(1, 0, amount)) for amount in (0.0, 1.0))
    tests = [ft.Missing(0), ft.Threshold(0, np.inf), ft.Threshold(0, 2.0**-140)]
    exports = [
        (ft.Model(model.schema, [*model.trees, tree], model.combine), {})
        for tree in (ft.Split(test, [nothing, one], 1, one.stats) for test in tests)
    ]
    assert not any(is_bit_packed(*export) for export in exports)
    assert passed(run_here(self_tested(tmp_path, exports), "cc -std=c99"))


@given(st.sets(st.integers(-200, 200), min_size=1, max_size=30), st.sampled_from([1, 4, 16]))
def test_rulers_cover_their_values(numbers, marks):
    values = {number / 8 for number in numbers}
    rulers = covering(Scale(0, False, False), values, marks, 30)
    assert values <= {mark for ruler in rulers for mark in ruler.marks(marks)}


def test_a_fine_ruler_is_placed_to_take_coarse_values_too():
    assert len(covering(Scale(0, False, False), [2, 3, 4, 8, 16, 24], 4, 9)) == 2


def test_a_large_family_goes_on_under_copies_of_its_ancestors():
    depths = [0, 1, 2, 2, 2, 1, 0, 1]
    assert restarts(depths, 4) == [4]
    bits, shape = tightest(depths, Shape(3, 8, 1, 1, 16, 1))
    assert (bits, shape.bits) == (8 * 16, 16)
