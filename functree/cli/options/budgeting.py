"""The options of the commands that weigh accuracy against flash."""

from argparse import ArgumentParser

from functree.cli.options.common import Commands, count
from functree.cli.options.learning import add_training
from functree.cli.options.reading import add_reading


def counts(text: str) -> list[int]:
    return sorted(set(map(count, text.split(","))))


def _budget(command: ArgumentParser) -> None:
    add_training(command)
    command.add_argument("--class-weight", metavar="SPEC", help="balanced, or LABEL=WEIGHT,...")
    add = command.add_argument_group("flash").add_argument
    add(
        "--bytes",
        type=counts,
        metavar="N,N",
        help="the budgets to try (default: from 128 to 4096, for as long as more helps)",
    )
    add("--inputs", metavar="TYPE", help="the C inputs: float, double, or int8 to uint32")
    add("--cc", metavar="COMMAND", help="count all flash with this compiler, and not just tables")
    add_reading(command)


COMMANDS: Commands = {"budget": ("show what score each budget of bytes buys", _budget)}
