"""`functree quantize`."""

from __future__ import annotations

from argparse import Namespace

from functree.cli.console import Report
from functree.cli.edits import given_rows, opened, saved
from functree.edit.quantizing import quantization


def run(arguments: Namespace) -> Report:
    found = quantization(opened(arguments), arguments.bits, given_rows(arguments))
    names = ("bits", "bound", *(("rows", "changed", "moved") if found.rows else ()))
    facts = {name: getattr(found, name) for name in names}
    return saved(found.model, arguments, [str(found).capitalize()], facts)
