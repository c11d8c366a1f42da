"""`functree show`."""

from __future__ import annotations

from argparse import Namespace
from collections.abc import Mapping
from typing import Any

import functree as ft
from functree.analysis.wording import label_text, printable
from functree.cli.console import Report, aligned, in_colour, model_facts
from functree.cli.paths import check_outputs
from functree.errors import FunctreeError, Option
from functree.exporters.files import write_files
from functree.render.summary import omission

_FORMATS = {
    ".html": "html",
    ".htm": "html",
    ".svg": "svg",
    ".dot": "dot",
    ".gv": "dot",
    ".txt": "text",
}


def run(arguments: Namespace) -> Report:
    output = arguments.output
    check_outputs([output], [arguments.model])
    form = arguments.format or (_FORMATS.get(output.suffix.lower()) if output else "text")
    if form is None:
        raise FunctreeError(
            f"cannot tell a format from {output.name}: use .html, .svg, .dot or ", Option("format")
        )
    model, trees = ft.load(arguments.model), arguments.max_trees
    if trees is None:
        trees = 10 if form == "html" else 3
    text = _shown(model, form, trees, arguments)
    facts = {}
    if arguments.json:
        facts = model_facts(model) | {"importances": ft.importances(model)}
        facts |= {"output": output} if output else {form if form != "importances" else "text": text}
    if output is None:
        return Report(text, facts)
    write_files({output: f"{text}\n".encode()})
    if form != "importances" and (left_out := omission(model, trees)):
        return Report(f"Wrote {output}\n{left_out} --max-trees shows more.", facts)
    return Report(f"Wrote {output}", facts)


def _shown(model: ft.Model, form: str, trees: int, arguments: Namespace) -> str:
    options: dict[str, Any] = {"max_trees": trees, "show_missing": arguments.show_missing}
    if form == "rules":
        return "\n".join(filter(None, [str(ft.rules(model, **options)), omission(model, trees)]))
    options["max_depth"] = arguments.max_depth
    match form:
        case "importances":
            return importances_text(ft.importances(model))
        case "dot":
            return ft.to_dot(model, **options).rstrip("\n")
        case "svg":
            return ft.to_svg(model, **options)
        case "html":
            return ft.to_html(model, title=printable(arguments.model.name), **options)
        case _:
            colour = in_colour() and not (arguments.output or arguments.json)
            return ft.to_text(model, **options, color=colour)


def importances_text(importances: Mapping[str, float]) -> str:
    ranked = sorted(importances.items(), key=lambda pair: -pair[1])
    return aligned([("feature", "importance"), *((label_text(k), f"{v:.4f}") for k, v in ranked)])
