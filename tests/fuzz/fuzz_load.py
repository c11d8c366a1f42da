"""Fuzzes a loader with atheris: a file is refused with a FunctreeError, or is a sound model.

pip install atheris
cp -r tests/exports/golden corpus
python tests/fuzz/fuzz_load.py json corpus -max_total_time=600 -rss_limit_mb=4096

Under atheris the process grows to 2 or 3 GB in that time, past libFuzzer's default limit.
"""

import json
import math
import random
import sys
import tempfile
from functools import partial
from pathlib import Path

import atheris
import msgpack

with atheris.instrument_imports(include=["functree"]):
    import functree as ft
    from functree.exporters import saving
    from functree.exporters.python import python_source

CODECS = {
    "json": (json.loads, lambda document: json.dumps(document).encode()),
    "msgpack": (msgpack.unpackb, msgpack.packb),
}
ODD_VALUES = [None, True, -1, 0, 1, 2, 3, 4, 0.5, -0.0, 1e308, 2**31, 2**63, "", "inf", [], {}]


def mutated(encoding, data, size, seed):
    """Changed bytes seldom parse, so every other mutation changes a value in the document."""
    chance, (decode, encode) = random.Random(seed), CODECS[encoding]
    if chance.random() < 0.5:
        return atheris.Mutate(data, size)
    try:
        document = decode(data)
        holder, key = chance.choice(places := list(entries(document)))
        other, other_key = chance.choice(places)
        holder[key] = chance.choice([chance.choice(ODD_VALUES), other[other_key]])
        return encode(document)[:size]
    except (ValueError, TypeError, IndexError, RecursionError):
        return atheris.Mutate(data, size)


def entries(holder):
    for key in holder if isinstance(holder, dict) else range(len(holder)):
        yield holder, key
        if isinstance(holder[key], dict | list):
            yield from entries(holder[key])


def load_and_use(path, data):
    path.write_bytes(data)
    try:
        model = saving.load(path)
    except ft.FunctreeError:
        return
    rebuilt = [ft.fold(tree, lambda leaf: leaf, rebuild) for tree in model.trees]
    assert ft.Model(model.schema, rebuilt, model.combine, model.decision).leaf_count
    for value in (None, 0, math.inf):
        ft.predict_one(model, [value] * len(model.schema.features))
    compile(python_source(model), "model.py", "exec")
    saving.save(model, path)
    assert saving.load(path) == model


def rebuild(split, children):
    return ft.Split(split.test, children, split.default, split.stats)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        encoding = sys.argv.pop(1)
        target = partial(load_and_use, Path(folder) / f"model.{encoding}")
        atheris.Setup(sys.argv, target, custom_mutator=partial(mutated, encoding))
        atheris.Fuzz()
