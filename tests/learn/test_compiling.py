"""The sort, and how kernels, their parts and the cache fit together."""

import os
import subprocess
import sys

import numpy as np
import pytest

import functree as ft
from functree import warm
from functree.data.rank_kernels import sort_packed
from functree.learn.kernels.categories import score_groups
from functree.learn.kernels.fused_growth import grow_nodes
from functree.learn.kernels.scoring import sweep
from functree.runtime.compiled import parts_of
from functree.runtime.sorting import COUNTS

PARTS = """
from functree.runtime.compiled import kernel, link, optional_part, part

@part
def doubled(x: float) -> tuple[float, int]:
    return 2 * x, 1

@optional_part
def less_one(x: float) -> float:
    return doubled(x)[0] / 2 - 1

@kernel
def either(x: float, optional: bool) -> float:
    return less_one(x) if optional else doubled(x)[0]
"""
CALLS = """
from small import *
print(either(4.0, False))
try:
    either(4.0, True)
except RuntimeError as error:
    print(error)
link(less_one)
print(either(4.0, True))
"""


@pytest.mark.parametrize("size", [1, 2, 17, 128, 129, 3000, 2**15, 2**15 + 1])
@pytest.mark.parametrize("bits", [0, 3, 12, 13, 24, 25, 32])
def test_the_sort_is_numpys_stable_one(size, bits):
    """The sizes and widths stand on both sides of each change in the way of sorting."""
    random = np.random.default_rng([size, bits])
    keys = random.integers(2**32 - 2**bits, 2**32, size, np.uint64)
    keys[0], keys[-1] = 2**32 - 1, 2**32 - 2**bits
    entries = keys << np.uint64(32) | random.integers(0, 2**32, size, np.uint64)
    expected = entries[np.argsort(keys, kind="stable")]
    sort_packed(entries[None], np.empty(size + COUNTS, np.uint64))
    assert np.array_equal(entries, expected)


def test_parts_are_found_again_from_the_cache_and_an_unlinked_one_is_an_error(tmp_path):
    (tmp_path / "small.py").write_text(PARTS)
    variables = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
    for compiles in (True, False):
        done = subprocess.run(
            [sys.executable, "-c", CALLS], cwd=tmp_path, env=variables, capture_output=True
        )
        assert done.stdout.splitlines() == [b"8.0", b"small.less_one is not linked", b"3.0"]
        assert (b"compiling" in done.stderr) == compiles


def test_growing_needs_categories_only_on_request_and_warming_covers_them():
    assert sweep in parts_of(grow_nodes)
    assert score_groups not in parts_of(grow_nodes)
    assert {grow_nodes, score_groups, sweep, sort_packed} <= set(warm.every_unit())
    assert ft.fit({"c": list("abab")}, [0, 1, 0, 1], ft.CART()).leaf_count == 2
