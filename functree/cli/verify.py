"""`functree verify`."""

from __future__ import annotations

from argparse import Namespace

import attrs

import functree as ft
from functree.analysis.witnesses import witnesses
from functree.cli.console import Report, progress
from functree.cli.paths import check_outputs
from functree.cli.tables import read
from functree.deploy.c_self_test import self_test
from functree.errors import FunctreeError
from functree.exporters.export import format_of
from functree.exporters.files import write_files


def run(arguments: Namespace) -> Report:
    export, test = arguments.export, arguments.emit_test
    if (form := format_of(export)) != "C" and test:
        raise FunctreeError(f"--emit-test is for C, but {export} is {form}")
    check_outputs([test], [arguments.model, arguments.data, export, export.with_suffix(".h")])
    model = ft.load(arguments.model)
    table = read(arguments.data, arguments) if arguments.data else None
    with progress("Verifying") as advance:
        result = ft.verify(model, export, table, arguments.cc, progress=advance)
    text, facts = str(result), {"ok": result.ok, **attrs.asdict(result, recurse=False)}
    if test and result.ok:
        write_files({test: self_test(model, export, witnesses(model)).encode()})
        text, facts = f"{text}\nWrote {test}", facts | {"test": test}
    return Report(text, facts, result.ok)
