"""Fit the penguins, print the tree, write all five exports, and check that they agree."""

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
if not all(report.ok for report in reports):
    sys.exit("An export disagrees with the model.")
