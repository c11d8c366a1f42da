"""`functree export`."""

from __future__ import annotations

from argparse import Namespace
from typing import Any

import functree as ft
from functree.cli.console import Report, progress
from functree.cli.paths import check_model_path, check_outputs
from functree.errors import FunctreeError, Option
from functree.exporters.export import format_of

_OPTIONS = ("optimize", "inputs", "missing", "outputs", "probability_of")


def run(arguments: Namespace) -> Report:
    output, budget, cc = arguments.output, arguments.max_bytes, arguments.cc
    is_c = format_of(output) == "C"
    for name in ("cc", "max_bytes"):
        if not is_c and getattr(arguments, name) is not None:
            raise FunctreeError(Option(name), f" is for C, but {output} is not .c or .h")
    if arguments.save_model and budget is None:
        raise FunctreeError(
            Option("save_model"),
            " saves what ",
            Option("max_bytes"),
            " leaves of the model: add that",
        )
    if arguments.data and budget is None:
        raise FunctreeError(
            Option("data"), " is for ", Option("max_bytes"), " to learn from: add that"
        )
    pruned_path = arguments.save_model or output.with_suffix(".pruned.json")
    check_model_path(pruned_path)
    header = output.with_suffix(".h") if is_c else None
    check_outputs(
        [output, header, None if budget is None else pruned_path], [arguments.model, arguments.data]
    )

    options = {k: v for k in _OPTIONS if (v := getattr(arguments, k)) is not None}
    model = original = ft.load(arguments.model)
    if budget is not None:
        rows = None if arguments.data is None else ft.read_table(arguments.data)
        with progress("Shrinking") as advance:
            model = ft.shrink(original, budget, rows, cc=cc, progress=advance, **options)
    exported = ft.export(model, output, **options)
    lines = [f"Wrote {' and '.join(map(str, exported.paths))}"]
    facts: dict[str, Any] = {"files": exported.paths, "leaves": model.leaf_count}
    if is_c:
        facts["table_bytes"] = size = exported.table_bytes
        lines.append(f"Tables: {size:,} bytes" + (" (the model is written as code)" * (size == 0)))
    if cc:
        from functree.exporters.c.compiler import flash_bytes

        facts["flash_bytes"] = flash = flash_bytes(output, cc)
        lines.append(f"Flash: {flash:,} bytes with {cc}")
    if model != original or arguments.save_model:
        # The export now answers as this model does, so verify and evaluate need it.
        ft.save(model, pruned_path)
        facts["pruned_model"] = pruned_path
        lines.append(f"Saved the model that fits, to verify and evaluate, as {pruned_path}")
    return Report("\n".join(lines), facts)
