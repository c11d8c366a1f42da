"""`functree import`."""

from __future__ import annotations

from argparse import Namespace

import functree as ft
from functree.cli.console import Report
from functree.cli.edits import saved
from functree.cli.paths import check_model_path, check_outputs
from functree.errors import FunctreeError, Option
from functree.importers.source import read_model

# JSON and its binary form both open with a brace, and ONNX with the tag of its version.
_OPENINGS = {b"{": "xgboost", b"tree": "lightgbm", b"\x08": "onnx"}


def run(arguments: Namespace) -> Report:
    path = arguments.file
    check_model_path(arguments.output)
    check_outputs([arguments.output], [path])
    start = read_model(path).lstrip()[:8]
    library = arguments.library or next(
        (name for opening, name in _OPENINGS.items() if start.startswith(opening)), None
    )
    if library is None:
        raise FunctreeError(
            f"{path} does not start as an XGBoost, LightGBM or ONNX model does: if it is one, say "
            "which with ",
            Option("from"),
        )
    model = getattr(ft, f"from_{library}")(
        path,
        feature_names=arguments.feature_names,
        target=arguments.target,
        classes=arguments.classes,
    )
    schema = model.schema
    facts = {
        "from": library,
        "task": schema.task,
        "features": schema.names,
        "classes": schema.classes,
        "trees": len(model.trees),
    }
    lines = [
        f"{schema.task.capitalize()} from {len(schema.names):,} features, with "
        f"{len(model.trees):,} trees and {model.leaf_count:,} leaves",
        "Checked against its source",
    ]
    return saved(model, arguments, lines, facts)
