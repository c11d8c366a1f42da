"""`functree show`."""

from __future__ import annotations

from argparse import Namespace
from collections.abc import Mapping

import functree as ft
from functree.analysis.wording import label_text
from functree.cli.console import Report, aligned, in_colour, model_facts
from functree.cli.paths import check_outputs
from functree.errors import FunctreeError
from functree.exporters.files import write_files

_FORMATS = {".html": "html", ".htm": "html", ".dot": "dot", ".gv": "dot", ".txt": "text"}


def run(arguments: Namespace) -> Report:
    output = arguments.output
    check_outputs([output], [arguments.model])
    form = arguments.format or (_FORMATS.get(output.suffix.lower()) if output else "text")
    if form is None:
        raise FunctreeError(f"cannot tell a format from {output.name}: use .html, .dot or --format")
    model = ft.load(arguments.model)
    text = _shown(model, form, arguments)
    facts = {}
    if arguments.json:
        facts = model_facts(model) | {"importances": ft.importances(model)}
        facts |= {"output": output} if output else {form if form != "importances" else "text": text}
    if output is None:
        return Report(text, facts)
    write_files({output: f"{text}\n".encode()})
    return Report(f"Wrote {output}", facts)


def _shown(model: ft.Model, form: str, arguments: Namespace) -> str:
    limits = {"max_depth": arguments.max_depth, "max_trees": arguments.max_trees}
    match form:
        case "rules":
            return str(ft.rules(model))
        case "importances":
            return importances_text(ft.importances(model))
        case "dot":
            return ft.to_dot(model, **limits).rstrip("\n")
        case "html":
            return ft.to_html(model, title=arguments.model.name, max_trees=arguments.max_trees)
        case _:
            colour = in_colour() and not (arguments.output or arguments.json)
            return ft.to_text(model, **limits, color=colour)


def importances_text(importances: Mapping[str, float]) -> str:
    ranked = sorted(importances.items(), key=lambda pair: -pair[1])
    return aligned([("feature", "importance"), *((label_text(k), f"{v:.4f}") for k, v in ranked)])
