"""Running exports as a user would, without `ft.verify`."""

import json
import runpy
import shutil
import subprocess

import numpy as np
import onnx
import onnxruntime
import pytest

import functree as ft
from functree.data.inputs import input_row


def as_table(model, rows):
    """Rows with their dates as numbers, since one column may not hold both."""
    features = model.schema.features
    table = []
    for row in rows:
        values = [row[f.name] for f in features] if isinstance(row, dict) else row
        cells = zip(features, values, input_row(model.schema, row), strict=True)
        table.append({f.name: number if f.unit else value for f, value, number in cells})
    return table


def python_module(model, folder):
    ft.export(model, folder / "m.py")
    return runpy.run_path(str(folder / "m.py"))


def onnx_session(model, folder, threads=1):
    ft.export(model, path := folder / "m.onnx")
    onnx.checker.check_model(path, full_check=True)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    return onnxruntime.InferenceSession(path, options)


def assert_onnx_outputs(model, X, outputs):
    """Labels are identical and of the same type, and regression values are so bit for bit."""
    expected = ft.predict(model, X)
    assert outputs[0].dtype == expected.dtype
    assert repr(outputs[0].tolist()) == repr(expected.tolist())
    if model.schema.classes:
        np.testing.assert_allclose(outputs[1], ft.predict_proba(model, X), rtol=0, atol=3e-6)


needs_node = pytest.mark.skipif(not shutil.which("node"), reason="needs Node.js")


def in_node(model, folder, expression):
    """The value of an expression in which `m` is the model's module, by way of JSON."""
    ft.export(model, folder / "m.mjs")
    script = f'import * as m from "./m.mjs"; console.log(JSON.stringify({expression}))'
    command = ["node", "--input-type=module", "-e", script]
    return json.loads(subprocess.check_output(command, cwd=folder))
