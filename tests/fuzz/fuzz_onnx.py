"""Fuzzes `from_onnx` with atheris: an edited graph is refused with a FunctreeError, or imported.

pip install atheris
python tests/fuzz/fuzz_onnx.py -max_total_time=600 -rss_limit_mb=4096

The bytes choose edits to the attributes of sound graphs, since raw bytes seldom parse.
"""

import inspect
import sys
import tempfile
import warnings
from pathlib import Path

import atheris
import numpy as np
import onnx
from skl2onnx import to_onnx
from sklearn.ensemble import GradientBoostingRegressor, RandomForestClassifier

import functree as ft
from functree.importers import onnx_models, onnx_trees

VALUES = {
    "ints": [-1, 0, 1, 2, 3, 7, 2**31, 2**62],
    "floats": [0.0, -1.0, 0.5, 3e38, float("inf"), float("nan")],
    "strings": [b"", b"LEAF", b"BRANCH_LT", b"BRANCH_EQ", b"BRANCH_GTE", b"\xff"],
}


def graphs():
    X = np.random.default_rng(0).normal(size=(40, 2)).astype(np.float32)
    forest = RandomForestClassifier(2, max_depth=2, random_state=0).fit(X, X[:, 0].round() % 3 > 0)
    boosted = GradientBoostingRegressor(n_estimators=2, max_depth=2).fit(X, X[:, 1])
    yield to_onnx(forest, X[:1], options={"zipmap": False})
    yield to_onnx(boosted, X[:1])
    with tempfile.TemporaryDirectory() as folder:
        ft.export(ft.from_sklearn(boosted), path := Path(folder, "own.onnx"))
        yield onnx.load(path)


def one_input(data):
    choices, graph = atheris.FuzzedDataProvider(data), onnx.ModelProto()
    graph.CopyFrom(choices.PickValueInList(GRAPHS))
    attributes = [attribute for node in graph.graph.node for attribute in node.attribute]
    for _ in range(choices.ConsumeIntInRange(1, 3)):
        attribute = choices.PickValueInList(attributes)
        for field, values in VALUES.items():
            if entries := getattr(attribute, field):
                place = choices.ConsumeIntInRange(0, len(entries) - 1)
                if choices.ConsumeIntInRange(0, 7):
                    entries[place] = choices.PickValueInList(values)
                else:
                    del entries[place]
        if attribute.type == attribute.INT:
            attribute.i = choices.PickValueInList(VALUES["ints"])
    try:
        model = ft.from_onnx(graph)
    except ft.FunctreeError:
        return
    assert ft.Model(model.schema, model.trees, model.combine, model.decision).leaf_count


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    for module in (onnx_models, onnx_trees):  # not the kernels, which could then not be compiled
        for _, function in inspect.getmembers(module, inspect.isfunction):
            if function.__module__ == module.__name__:
                atheris.instrument_func(function)
    GRAPHS = list(graphs())
    for sound in GRAPHS:
        ft.from_onnx(sound)
    atheris.Setup(sys.argv, one_input)
    atheris.Fuzz()
