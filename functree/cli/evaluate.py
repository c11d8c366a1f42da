"""`functree evaluate`."""

from __future__ import annotations

from argparse import Namespace

import attrs

import functree as ft
from functree.cli.console import Report, aligned, progress
from functree.cli.show import importances_text
from functree.cli.tables import read


def run(arguments: Namespace) -> Report:
    model, table = ft.load(arguments.model), read(arguments.data, arguments)
    scores = ft.evaluate(model, table, arguments.target)
    facts, parts = attrs.asdict(scores), list(map(aligned, scores.grids()))
    if arguments.importances:
        with progress("Shuffling columns"):
            facts["importances"] = ft.importances(model, table, arguments.target)
        parts.append(importances_text(facts["importances"]))
    return Report("\n\n".join(parts), facts)
