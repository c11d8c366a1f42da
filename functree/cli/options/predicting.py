"""The options of the commands that answer and score rows."""

from argparse import ArgumentParser

from functree.cli.options.common import DATA, Commands, add_model, add_output, add_threads, count
from functree.cli.options.reading import add_reading


def _predict(command: ArgumentParser) -> None:
    add_model(command)
    command.add_argument("data", help=DATA)
    add_output(command, "default: standard output")
    add = command.add_argument
    add("--proba", "--probabilities", action="store_true", help="add each class's probability")
    add("--scores", action="store_true", help="add the scores, before any link")
    add("--leaf", action="store_true", help="add the node number of the leaf in each tree")
    add("--reasons", type=count, metavar="N", help="add the N features that moved the score most")
    add("--keep", action="store_true", help="put the input's columns first")
    add("--raw", action="store_true", help="do not escape text that a spreadsheet would run")
    add_threads(command)
    add_reading(command)


def _evaluate(command: ArgumentParser) -> None:
    add_model(command)
    command.add_argument("data", help=DATA)
    command.add_argument("-t", "--target", metavar="COLUMN", help="default: the model's target")
    command.add_argument("--importances", action="store_true", help="add permutation importances")
    add_reading(command)


COMMANDS: Commands = {
    "predict": ("write a prediction for each row of a table, as CSV", _predict),
    "evaluate": ("score a model on a table", _evaluate),
}
