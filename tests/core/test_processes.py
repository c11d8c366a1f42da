"""Threads, forks, interrupts, imports and installs: the library among other things."""

import multiprocessing
import os
import shutil
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import functree as ft
from functree.runtime import threads
from tests.support import ROOT
from tests.warm import warm_up

X = np.random.default_rng(0).normal(size=(40_000, 8))
Y = X[:, 0] * X[:, 1] > 0.1


def fit_and_predict(learner):
    model = ft.fit(X, Y, learner, threads=2)
    return model, ft.predict(model, X, threads=2).tolist()


def python(code, **options):
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr
    return done


def test_many_threads_can_fit_and_predict_at_once():
    learners = [ft.CART(), ft.C45(), ft.Forest(trees=2)] * 3
    with ThreadPoolExecutor(6) as pool:
        assert (
            list(pool.map(fit_and_predict, learners)) == [*map(fit_and_predict, learners[:3])] * 3
        )


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_a_forked_child_can_fit_and_predict():
    learners = [ft.CART(), ft.Forest(trees=2)]
    expected = [*map(fit_and_predict, learners)]
    with multiprocessing.get_context("fork").Pool(2) as pool:
        assert pool.map_async(fit_and_predict, learners).get(60) == expected


@pytest.mark.parametrize("learner", ["CART(), task='regression'", "Forest(trees=5000)", "Auto()"])
def test_ctrl_c_stops_a_long_fit(learner):
    code = f"""
import numpy as np, functree as ft
X = np.random.default_rng(0).random((300_000, 20), np.float32)
y = np.arange(len(X)) % 2
ft.fit(X[:99], y[:99])
print(flush=True)
while True:
    ft.fit(X, y, ft.{learner})
"""
    with subprocess.Popen([sys.executable, "-c", code], stdout=-1, stderr=-1, text=True) as process:
        process.stdout.readline()
        time.sleep(0.7)
        process.send_signal(signal.SIGINT)
        assert "KeyboardInterrupt" in process.communicate(timeout=20)[1]


def test_work_in_a_nested_pool_is_abandoned_with_the_outermost():
    started, deadline = threading.Event(), time.monotonic() + 20

    def fit_once_abandoned():
        flag = threads.abandonment()
        started.set()
        while not flag[0] and time.monotonic() < deadline:
            time.sleep(0.001)
        return ft.fit(X[:50], Y[:50], ft.CART())

    def member():
        with threads.thread_pool(1) as inner:
            return inner.submit(fit_once_abandoned).exception()

    with threads.thread_pool(1) as outer:
        ended = outer.submit(member)
        started.wait()
    assert type(ended.result()).__name__ == "_Abandoned"
    assert ft.fit(X[:50], Y[:50], ft.CART()).leaf_count > 1


def test_loading_showing_exporting_and_one_row_need_no_heavy_import(tmp_path):
    ft.save(ft.fit(X[:50], Y[:50], ft.CART()), tmp_path / "m.json")
    code = """
import sys, functree as ft
model = ft.load("m.json")
ft.to_text(model), ft.to_html(model), ft.predict_one(model, [0] * 8)
ft.export(model, "m.c"), ft.export(model, "m.py"), ft.save(model, "m.msgpack")
print(sorted({"numba", "onnx", "pyarrow", "pandas", "sklearn"} & set(sys.modules)))
"""
    assert python(code, cwd=tmp_path).stdout.strip() == "[]"


EVERY_INPUT = """
import hashlib, pickle, numpy as np, functree as ft
X = np.random.default_rng(0).normal(size=(60, 3)) * 9
for given in (X, X.astype("f4"), np.asfortranarray(X), X[::-1, ::-1], X.astype(int), X.tolist()):
    ft.predict(ft.fit(given, X[:, 0] > 0), given)
model = ft.fit({"c": list("abcabdca") * 9}, list("xyzxyzzy") * 9)
print(hashlib.sha256(pickle.dumps(model)).hexdigest())
"""


def test_a_later_process_compiles_nothing_and_gets_the_same_model():
    warm_up()
    runs = [python(EVERY_INPUT, env=os.environ | {"PYTHONHASHSEED": seed}) for seed in "12"]
    assert [run.stderr for run in runs] == ["", ""]
    assert runs[0].stdout == runs[1].stdout


def test_an_install_with_nowhere_to_write_still_predicts(tmp_path):
    shutil.copytree(
        ROOT / "functree", tmp_path / "functree", ignore=shutil.ignore_patterns("__pycache__")
    )
    for folder in [path for path in tmp_path.rglob("*") if path.is_dir()]:
        (folder / "__pycache__").touch()  # unlike permissions, this stops root too
    ft.save(ft.fit([[0], [1]], [5, 7], ft.CART()), tmp_path / "m.json")
    nowhere = dict.fromkeys(("HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"), "/dev/null/nowhere")
    done = python(
        "import functree as ft; print(ft.predict(ft.load('m.json'), [[1]]))",
        cwd=tmp_path,
        env=os.environ | nowhere,
    )
    assert done.stdout.strip() == "[7]"
    assert "compiling" in done.stderr
