"""What the commands that change a saved model have in common."""

from __future__ import annotations

from argparse import Namespace
from typing import Any

import functree as ft
from functree.cli.console import Report
from functree.cli.paths import check_model_path, check_outputs


def opened(arguments: Namespace) -> ft.Model:
    check_model_path(arguments.output)
    check_outputs([arguments.output], [arguments.model, arguments.data])
    return ft.load(arguments.model)


def given_rows(arguments: Namespace) -> Any:
    if arguments.data is None:
        return None
    from functree.cli.tables import read  # which brings in Arrow

    return read(arguments.data, arguments)


def saved(model: ft.Model, arguments: Namespace, lines: list[str], facts: dict[str, Any]) -> Report:
    if output := arguments.output:
        ft.save(model, output)
    last = f"Saved {output}" if output else "Not saved: add -o changed.json"
    return Report("\n".join([*lines, last]), facts | {"output": output})
