"""The options of the commands that show a model and its reasons."""

from argparse import ArgumentParser

from functree.cli.options.common import Commands, add_model, add_output, count
from functree.cli.options.reading import add_reading


def _show(command: ArgumentParser) -> None:
    add_model(command)
    add_output(command, "a file to write; .html and .dot set the format")
    add = command.add_argument
    add("--format", choices=["text", "rules", "importances", "dot", "html"], help="default: text")
    add("--max-depth", "--depth", type=count, metavar="N", help="levels to show, in text and DOT")
    add("--max-trees", type=count, default=3, metavar="N", help="of a forest (default 3)")


def _explain(command: ArgumentParser) -> None:
    add_model(command)
    command.add_argument(
        "data", nargs="+", metavar="FILE | NAME=VALUE", help="a table, or one row's values"
    )
    command.add_argument(
        "--row",
        type=count,
        default=1,
        metavar="N",
        help="1 (the default) is the first under the header",
    )
    add_reading(command)


COMMANDS: Commands = {
    "show": ("show a model as text, rules, DOT or HTML", _show),
    "explain": ("show the path that one row takes", _explain),
}
