"""The options that many commands share."""

from argparse import ArgumentParser
from collections.abc import Callable
from pathlib import Path
from typing import TypeAlias

# For each name, a summary and what declares its options. `functree.cli.<name>.run` does the work.
Commands: TypeAlias = dict[str, tuple[str, Callable[[ArgumentParser], None]]]

DATA = "CSV, TSV, space-separated text, a workbook or Parquet; - is standard input"


def count(text: str) -> int:
    if (number := int(text)) < 0:
        raise ValueError
    return number


def add_model(command: ArgumentParser, name: str = "model") -> None:
    command.add_argument(name, type=Path, help="a saved model: .json or .msgpack")


def add_output(command: ArgumentParser, what: str, required: bool = False) -> None:
    command.add_argument("-o", "--output", type=Path, metavar="FILE", required=required, help=what)


def add_threads(command: ArgumentParser) -> None:
    command.add_argument("--threads", type=count, metavar="N", help="default: every core")
