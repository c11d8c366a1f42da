"""The options of the commands that change a saved model."""

from argparse import ArgumentParser

from functree.cli.options.common import Commands, add_model, add_output, count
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


COMMANDS: Commands = {
    "prune": ("make a saved model smaller", _prune),
}
