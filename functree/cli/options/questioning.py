"""The options of the commands that ask exact questions."""

from argparse import ArgumentParser

from functree.cli.options.common import Commands, add_model, count


def _diff(command: ArgumentParser) -> None:
    add_model(command, "first")
    add_model(command, "second")
    add = command.add_argument
    add("--proba", "--probabilities", action="store_true", help="compare probabilities too")
    add("--tolerance", type=float, default=0.0, metavar="X", help="for probabilities and values")
    add("--limit", type=count, default=20, metavar="N", help="differences to list (default 20)")


COMMANDS: Commands = {
    "diff": ("show where two trees answer differently", _diff),
}
