"""`functree refit`."""

from __future__ import annotations

from argparse import Namespace

import functree as ft
from functree.cli.console import Report
from functree.cli.edits import given_rows, opened, saved


def run(arguments: Namespace) -> Report:
    model, table = opened(arguments), given_rows(arguments)
    found = ft.refit(model, table, arguments.target, weights=arguments.weights)
    changed = int((ft.predict(found, table) != ft.predict(model, table)).sum())
    return saved(
        found, arguments, [f"Answers changed on these rows: {changed:,}"], {"changed": changed}
    )
