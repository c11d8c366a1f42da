"""Train a model, export it, and answer requests with nothing but onnxruntime and NumPy.

Run it with `python examples/serve_onnx.py`. It writes penguins.onnx in the current folder.
"""

from pathlib import Path

import numpy as np
import onnxruntime

import functree as ft

table = ft.read_table(Path(__file__).with_name("penguins.csv"))
model = ft.fit(table, "species", ft.CART(max_depth=4))
ft.export(model, "penguins.onnx")

# The server's part: it does not need functree.
session = onnxruntime.InferenceSession("penguins.onnx")
TYPES = {
    "tensor(string)": (object, ""),
    "tensor(float)": (np.float32, np.nan),
    "tensor(double)": (np.float64, np.nan),
}


def answer(request):
    """The label for a dict of columns, and its probability. A column left out is missing."""
    feed = {}
    for column in session.get_inputs():
        dtype, missing = TYPES[column.type]
        value = request.get(column.name)
        feed[column.name] = np.array([[missing if value is None else value]], dtype)
    labels, probabilities = session.run(None, feed)
    return labels[0], probabilities.max()


label, probability = answer({"island": "Biscoe", "flipper_length_mm": 221, "bill_depth_mm": 15.0})
print(f"{label} ({probability:.0%})")

# Where functree is installed, `onnx_inputs` builds the feed for a whole table.
labels, _ = session.run(None, ft.onnx_inputs(model, table))
assert labels.tolist() == ft.predict(model, table).tolist()
print(f"onnxruntime agrees with the model on all {len(labels)} penguins")
