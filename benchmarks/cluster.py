"""A forest from a sorted Parquet table of three times a cluster's memory, with a worker killed."""

import os
import signal
import tempfile
import threading
import time
from pathlib import Path

import dask.dataframe as dd
import numpy as np
import pandas as pd
from distributed import Client

import functree as ft

WORKERS, MEMORY, COLUMNS, FILE_ROWS = 2, 10**9, 60, 50_000
LEARNER = ft.Forest(ft.CART(max_depth=12, min_samples_leaf=20), trees=12, max_features=20)


def rows_of(label, count, seed):
    """Each class is a mixture of four Gaussians in twelve of the columns."""
    random = np.random.default_rng([seed, label])
    X = random.standard_normal((count, COLUMNS))
    X[:, :12] += np.random.default_rng(label).normal(size=(4, 12))[random.integers(4, size=count)]
    return pd.DataFrame(X).rename(columns="x{}".format).assign(y=label)


def run(quick):
    files = 6 if quick else -(-3 * WORKERS * MEMORY // (8 * COLUMNS * FILE_ROWS))
    held_out = pd.concat(rows_of(label, 50_000, files) for label in (0, 1))
    with tempfile.TemporaryDirectory() as folder:
        for number in range(files):
            rows = rows_of(2 * number // files, FILE_ROWS, number)
            rows.to_parquet(
                Path(folder, f"{number:04}.parquet"), compression=None, use_dictionary=False
            )
        size = sum(path.stat().st_size for path in Path(folder).iterdir())
        print(f"\n### {files * FILE_ROWS:,} x {COLUMNS}: {size / 1e9:.1f} GB of sorted Parquet\n")
        print("| Forest | Held-out accuracy | Rows at each root | Time |\n|---|---|---|---|")

        def report(name, table):
            start = time.perf_counter()
            model = ft.fit(table, "y", LEARNER)
            seconds, score = time.perf_counter() - start, ft.evaluate(model, held_out).accuracy
            print(
                f"| {name} | {score:.2%} | {model.trees[0].stats.weight:,.0f} | {seconds:.0f} s |",
                flush=True,
            )

        options = {"threads_per_worker": 1, "memory_limit": MEMORY, "dashboard_address": None}
        with Client(n_workers=WORKERS, **options) as client:
            first = client.run(os.getpid)
            killer = threading.Timer(
                1 if quick else 15, os.kill, [min(first.values()), signal.SIGKILL]
            )
            killer.start()
            report(
                f"{WORKERS} workers of {MEMORY // 10**6} MB, one killed", dd.read_parquet(folder)
            )
            assert not killer.is_alive(), "the fit ended before a worker was killed"
        paths = sorted(Path(folder).iterdir())
        report(
            "In memory",
            pd.concat(
                (pd.read_parquet(p).astype("float32") for p in paths), ignore_index=True
            ).astype({"y": int}),
        )
