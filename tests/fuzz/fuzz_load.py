"""Fuzzes a loader with atheris: a file is refused with a FunctreeError, or is a sound model.

pip install atheris
mkdir corpus
python tests/fuzz/fuzz_load.py json corpus tests/exports/golden -max_total_time=600
"""

import math
import sys
import tempfile
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["functree"]):
    import functree as ft
    from functree.exporters import saving


def load_and_use(path, data):
    path.write_bytes(data)
    try:
        model = saving.load(path)
    except ft.FunctreeError:
        return
    rebuilt = [ft.fold(tree, lambda leaf: leaf, rebuild) for tree in model.trees]
    assert ft.Model(model.schema, rebuilt, resolution=model.resolution).leaf_count
    for value in (None, 0, math.inf):
        ft.predict_one(model, [value] * len(model.schema.features))
    saving.save(model, path)
    assert saving.load(path) == model


def rebuild(split, children):
    return ft.Split(split.test, children, split.default, split.stats)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / f"model.{sys.argv.pop(1)}"
        atheris.Setup(sys.argv, lambda data: load_and_use(path, data))
        atheris.Fuzz()
