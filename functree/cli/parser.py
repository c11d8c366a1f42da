"""The parser of every command. Nothing heavy is imported, so that --help is quick."""

from __future__ import annotations

from argparse import ArgumentParser
from typing import Any, NoReturn

from functree.cli.options import (
    budgeting,
    deploying,
    editing,
    importing,
    learning,
    predicting,
    questioning,
    showing,
)
from functree.errors import FunctreeError, suggestion

_AREAS = (learning, importing, budgeting, predicting, showing, editing, questioning, deploying)
COMMANDS = {name: command for area in _AREAS for name, command in area.COMMANDS.items()}


class _Parser(ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise FunctreeError(f"{message} (see {self.prog} --help)")

    def parse_known_args(self, args: Any = None, namespace: Any = None) -> Any:
        arguments, unknown = super().parse_known_args(args, namespace)
        for word in unknown:
            if word.startswith("--"):
                flags = self._option_string_actions
                hint = suggestion(flag := word.partition("=")[0], flags)
                self.error(f"there is no option {flag}" + f": {hint}" * hint.endswith("?"))
        return arguments, unknown


def command_parser() -> ArgumentParser:
    parser = _Parser(
        prog="functree",
        description="Decision trees from tables, with exports that answer as the model does.",
        epilog="Start with: functree fit data.csv --target COLUMN -o model.json",
        allow_abbrev=False,
    )
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, (summary, declare) in COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        declare(command)
        command.add_argument("--json", action="store_true", help="print JSON, for scripts")
    return parser
