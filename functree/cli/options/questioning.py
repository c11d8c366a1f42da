"""The options of the commands that ask exact questions."""

from argparse import ArgumentParser
from pathlib import Path

from functree.cli.options.common import Commands, add_model, count
from functree.cli.options.reading import add_reading


def _diff(command: ArgumentParser) -> None:
    add_model(command, "first")
    add_model(command, "second")
    add = command.add_argument
    add("--proba", "--probabilities", action="store_true", help="compare probabilities too")
    add("--tolerance", type=float, default=0.0, metavar="X", help="for probabilities and values")
    add("--limit", type=count, default=20, metavar="N", help="differences to list (default 20)")
    add("--data", metavar="FILE", help="say how many of these rows change answer, and where")
    add("--seconds", type=float, metavar="X", help="for ensembles (default 10)")
    add_reading(command)


def _check(command: ArgumentParser) -> None:
    add_model(command)
    command.add_argument("rules", type=Path, help="a TOML file of [[rule]] tables")
    command.add_argument("--seconds", type=float, metavar="X", help="for each rule (default 10)")


COMMANDS: Commands = {
    "check": ("prove or refute properties of a model, for every input", _check),
    "diff": ("show where two models answer differently", _diff),
}
