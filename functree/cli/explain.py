"""`functree explain`."""

from __future__ import annotations

import csv
import io
import os
from argparse import Namespace
from typing import Any

from attrs import evolve

import functree as ft
from functree.analysis.explain import Explanation, Step, explain_row
from functree.checks.plain import check_text
from functree.cli.console import Report
from functree.cli.tables import read, reading
from functree.data.files.read import read_whole
from functree.data.inputs import table_row
from functree.errors import FunctreeError


def run(arguments: Namespace) -> Report:
    model = ft.load(arguments.model)
    source, *others = arguments.data
    if others or ("=" in source and not os.path.exists(source)):
        table = _typed_in(model.schema, arguments)
    else:
        table = read(source, arguments)
    if not 1 <= arguments.row <= len(table):
        raise FunctreeError(
            f"there is no row {arguments.row}: the table has rows 1 to {len(table):,}"
        )
    explanation = explain_row(model, table_row(model, table, arguments.row - 1))
    facts = _facts(explanation) if arguments.json else {}
    return Report(explanation.text(arguments.max_trees), facts)


def _facts(explanation: Explanation) -> dict[str, Any]:
    def step(x: Step) -> dict[str, Any]:
        own = {"feature": x.feature, "value": x.value, "status": x.status}
        return own | {"condition": x.condition.core}

    names = ("answer", "probability", "score", "base", "contributions")
    return {name: getattr(explanation, name) for name in names} | {
        "paths": [[*map(step, path.steps)] for path in explanation.paths],
        "nodes": [path.nodes for path in explanation.paths],
    }


def _typed_in(schema: ft.Schema, arguments: Namespace) -> ft.Table:
    """NAME=VALUE words as a one-row file, so that values mean what they would in any other."""
    row = dict.fromkeys(schema.names, "")
    features = ft.Table(dict.fromkeys(schema.names, ()), from_file=True)
    for word in arguments.data:
        check_text(word, "NAME=VALUE")
        if "=" not in word:
            raise FunctreeError(f"expected one file, or NAME=VALUE for each value; got {word!r}")
        # A name may hold the sign itself, as the one-hot column city=Oslo does.
        names = (name for name in schema.names if word.startswith(name + "="))
        name = max(names, key=len, default=word.partition("=")[0])
        row[features.find(name)] = word[len(name) + 1 :]
    if not any(row.values()):
        return ft.Table(dict.fromkeys(schema.names, (None,)))
    text = io.StringIO()
    csv.writer(text).writerows([row.keys(), row.values()])
    text.seek(0)
    return read_whole(
        text, evolve(reading(arguments), encoding="utf-8", delimiter=",", header=True, skip_rows=0)
    )
