"""`read_table` beside `pandas.read_csv`, on a file of mixed columns."""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

import functree as ft
from benchmarks.timing import heading, race, report

ROWS_IN_A_MEGABYTE = 13_500


def mixed_frame(rows: int) -> pd.DataFrame:
    random = np.random.default_rng(0)
    return pd.DataFrame(
        {
            "count": random.integers(1_000_000, size=rows),
            "age": random.integers(18, 90, size=rows),
            "reading": random.normal(size=rows).round(6),
            "price": random.lognormal(4, size=rows).round(2),
            "gaps": np.where(random.random(rows) < 0.2, np.nan, random.random(rows).round(4)),
            "day": np.datetime64("2020-01-01") + random.integers(1500, size=rows),
            "country": random.choice(["France", "Österreich", "Japan", "Brasil"], rows),
            "product": random.choice([f"item {i}" for i in range(2000)], rows),
            "note": random.choice(["late, damaged", "on time", "returned"], rows),
            "label": random.choice(["yes", "no"], rows),
        }
    )


def typed_table(path: Path) -> ft.Table:
    """`read_table` leaves the last of its checks until a column is used, so this uses them all."""
    table = ft.read_table(path)
    for column in table.columns.values():
        column.typed()
    return table


def run(quick: bool) -> None:
    heading("Reading files")
    cores, budget = pa.cpu_count(), 0.3 if quick else 3
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "mixed.csv")
        mixed_frame(ROWS_IN_A_MEGABYTE * (10 if quick else 100)).to_csv(path, index=False)
        megabytes = path.stat().st_size / 1e6
        for threads in sorted({1, min(2, cores)}):
            pa.set_cpu_count(threads)
            with pd.option_context("mode.max_threads", threads):
                (ours, table), (peer, frame), (dated, _) = race(
                    lambda: typed_table(path),
                    lambda: pd.read_csv(path),
                    lambda: pd.read_csv(path, parse_dates=["day"]),
                    budget=budget,
                )
            for name, column in frame.astype({"day": "datetime64[us]"}).items():
                np.testing.assert_array_equal(table[name], column)
            work = f"Mixed CSV, {megabytes:.0f} MB, {threads} thread{'s' * (threads > 1)}"
            report(work, ours, {"pandas": peer})
            report("The same, with the dates parsed by pandas too", ours, {"pandas": dated})
    pa.set_cpu_count(cores)
