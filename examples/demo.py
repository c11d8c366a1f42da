"""Fit the penguins as a tree and to a budget, write five exports, and check that they agree."""

import sys
from pathlib import Path

import functree as ft

table = ft.read_table(Path(__file__).with_name("penguins.csv"))
held_out = table.take(range(0, len(table), 4))
training = table.take([row for row in range(len(table)) if row % 4])

model = ft.fit(training, "species")
print(ft.to_text(model))
print(f"\nAccuracy on {len(held_out)} held-out rows: {ft.evaluate(model, held_out).accuracy:.1%}\n")

folder = Path("build/demo")
folder.mkdir(parents=True, exist_ok=True)
reports = []
for suffix in (".json", ".msgpack", ".py", ".c", ".onnx"):
    ft.export(model, path := folder / f"penguins{suffix}")
    reports.append(ft.verify(model, path, data=table))
    print(reports[-1])

small = ft.fit(training, "body_mass_g", ft.Compact(bytes=128))
size = ft.export(small, path := folder / "mass.c").table_bytes
print(f"\nBody mass from {size} bytes of tables: RMSE {ft.evaluate(small, held_out).rmse:.0f} g")
reports.append(ft.verify(small, path, data=table))
print(reports[-1])
if not all(report.ok for report in reports):
    sys.exit("An export disagrees with the model.")
