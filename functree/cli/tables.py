"""From a command's options to its table, and to what `fit` needs to know of the columns."""

from __future__ import annotations

import os
from argparse import Namespace
from typing import Any

import attrs
import pyarrow as pa

from functree.cli.console import progress
from functree.cli.lists import listed_names
from functree.data.files.coded import CLASS
from functree.data.files.options import Reading
from functree.data.files.read import read_whole
from functree.data.table import Table
from functree.errors import FunctreeError, suggestion

_DELIMITERS = {"tab": "\t", "\\t": "\t", "space": " "}


def reading(arguments: Namespace) -> Reading:
    options = {field.name: getattr(arguments, field.name) for field in attrs.fields(Reading)}
    options["delimiter"] = _DELIMITERS.get(arguments.delimiter, arguments.delimiter)
    return Reading(**options)


def read(source: str, arguments: Namespace) -> Table:
    if threads := getattr(arguments, "threads", None):
        pa.set_cpu_count(min(threads, os.cpu_count() or 1))
    with progress("Reading"):
        return read_whole(source, reading(arguments))


def target_name(table: Table, arguments: Namespace) -> str:
    if arguments.target is None and arguments.format != "coded":
        raise FunctreeError(
            f"say which column to predict with --target: {suggestion('', table.names)}"
        )
    return table.find(arguments.target or CLASS)


def fit_options(table: Table, arguments: Namespace) -> dict[str, Any]:
    passed = ("task", "weights", "groups", "max_categories", "precision", "threads")
    return {name: getattr(arguments, name) for name in passed if name in arguments} | {
        "categorical": listed_names(arguments.categorical, table),
        "ignore": listed_names(arguments.ignore, table),
    }
