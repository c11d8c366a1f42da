"""The options of the commands that change a saved model."""

from argparse import ArgumentParser

from functree.cli.options.common import DATA, Commands, add_model, add_output, count
from functree.cli.options.reading import add_reading


def _prune(command: ArgumentParser) -> None:
    add_model(command)
    add_output(command, "where to save the pruned model")
    add = (
        command.add_argument_group("how (with none, list the alphas to choose from)")
        .add_mutually_exclusive_group()
        .add_argument
    )
    add("--alpha", type=float, metavar="X", help="cost-complexity pruning")
    add("--max-leaves", type=count, metavar="N", help="the least alpha that leaves this many")
    add("--data", metavar="FILE", help="reduced-error pruning on these validation rows")
    add("--simplify", action="store_true", help="merge splits whose children give one label")
    command.add_argument("-t", "--target", metavar="COLUMN", help="in --data; default: the model's")
    add_reading(command)


def _decide(command: ArgumentParser) -> None:
    add_model(command)
    add_output(command, "where to save the model with its decision")
    command.add_argument(
        "--class",
        "--label",
        dest="label",
        metavar="CLASS",
        help="the class that a threshold is for",
    )
    add = command.add_argument_group("how").add_mutually_exclusive_group(required=True).add_argument
    add("--threshold", type=float, metavar="P", help="the least probability that gets --class")
    add("--recall", type=float, metavar="X", help="find the threshold for this, on --data")
    add("--precision", type=float, metavar="X", help="find the threshold for this, on --data")
    add("--costs", action="append", metavar="CLASS=COST,...", help="of missing a class (default 1)")
    command.add_argument("--data", metavar="FILE", help="rows kept out of training")
    command.add_argument("-t", "--target", metavar="COLUMN", help="in --data; default: the model's")
    add_reading(command)


def _refit(command: ArgumentParser) -> None:
    add_model(command)
    command.add_argument("data", help=DATA)
    add_output(command, "where to save the refitted model")
    command.add_argument("-t", "--target", metavar="COLUMN", help="default: the model's target")
    command.add_argument("--weights", metavar="COLUMN", help="how many rows each row counts as")
    add_reading(command)


def _quantize(command: ArgumentParser) -> None:
    add_model(command)
    add_output(command, "where to save the quantized model")
    command.add_argument("--bits", type=count, default=8, metavar="N", help="a leaf's (default 8)")
    command.add_argument("--data", metavar="FILE", help="rows on which to count changed answers")
    add_reading(command)


COMMANDS: Commands = {
    "decide": ("put a threshold or class costs into a model", _decide),
    "refit": ("keep a model's tests, and take its answers from other rows", _refit),
    "quantize": ("round a model's leaves to whole numbers", _quantize),
    "prune": ("make a saved model smaller", _prune),
}
