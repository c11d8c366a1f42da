"""The kernel cache, joblib's backends and a clone without links."""

import os
import shutil
import subprocess
import sys

import joblib
import numpy as np
import pytest

import functree as ft
from functree.learn import workers
from tests.support import ROOT

KERNEL = """
from functree.runtime.compiled import kernel
from functree.arrays import (
    flat,
)

@kernel
def added(x: int) -> int:
    return x + flat.MISSING
"""


@pytest.fixture
def run(tmp_path):
    """Runs a small kernel in a copy of the package, and gives the result and if it compiled."""
    skipped = shutil.ignore_patterns("__pycache__")
    shutil.copytree(ROOT / "functree", tmp_path / "functree", ignore=skipped)
    (tmp_path / "functree/small.py").write_text(KERNEL)

    def run(before="", **variables):
        code = f"{before}\nfrom functree.small import added\nprint(added(1))"
        variables = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")} | variables
        done = subprocess.run(
            [sys.executable, "-c", code],
            cwd=tmp_path,
            env=variables,
            capture_output=True,
            text=True,
        )
        return done.stdout.strip() or done.stderr, "compiling" in done.stderr

    return run


def test_a_damaged_or_stale_cache_is_compiled_again(run, tmp_path):
    assert run() == ("5", True)
    for suffix in ("nbc", "nbi"):
        (file,) = tmp_path.glob(f"cache/*/*.{suffix}")
        file.write_bytes(file.read_bytes()[:40])
        assert run() == ("5", True)
    assert run() == ("5", False)
    with (tmp_path / "functree/arrays/flat.py").open("a") as source:
        source.write("MISSING = 7\n")
    assert run() == ("8", True)


def test_a_cache_that_cannot_be_written_stops_nothing(run):
    full_disk = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (64, 64))"
    assert run(full_disk, PYTHONDONTWRITEBYTECODE="1") == ("5", True)


def test_running_without_the_compiler_is_refused_plainly(run):
    assert "FunctreeError: functree's kernels must be compiled" in run(NUMBA_DISABLE_JIT="1")[0]


def test_a_clone_without_links_can_export(tmp_path):
    skipped = shutil.ignore_patterns("__pycache__", "exporters")
    for folder in ("functree", "exporters"):
        shutil.copytree(ROOT / folder, tmp_path / folder, ignore=skipped)
    (tmp_path / "functree/exporters").write_text("../exporters")
    ft.save(ft.fit([[0], [1]], ["a", "b"], ft.CART()), tmp_path / "m.json")
    code = "import functree as ft; ft.export(ft.load('m.json'), 'm.c'); print(ft.export.__code__)"
    done = subprocess.run(
        [sys.executable, "-c", code], cwd=tmp_path, capture_output=True, text=True
    )
    assert str(tmp_path / "exporters") in done.stdout, done.stderr


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_joblibs_multiprocessing_backend_grows_the_same_forest():
    X = np.random.default_rng(0).normal(size=(200, 3))
    expected = ft.fit(X, X[:, 0] > 0, ft.Forest(trees=4))
    with joblib.parallel_config("multiprocessing", n_jobs=2):
        assert ft.fit(X, X[:, 0] > 0, ft.Forest(trees=4)) == expected


def test_one_job_means_this_process_alone():
    data = ft.dataset(np.eye(80), np.arange(80) % 2)
    with joblib.parallel_config("loky", n_jobs=1):
        done = workers.spread(lambda *_: os.getpid(), workers.Shared(data, None, None), range(4), 2)
        assert set(done) == {os.getpid()}
