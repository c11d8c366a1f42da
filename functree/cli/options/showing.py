"""The options of the commands that show a model and its reasons."""

from argparse import ArgumentParser

from functree.cli.options.common import Commands, add_model, add_output, count
from functree.cli.options.reading import add_reading


def _show(command: ArgumentParser) -> None:
    add_model(command)
    add_output(command, "a file to write; .html, .svg and .dot set the format")
    add, formats = command.add_argument, ["text", "rules", "importances", "dot", "svg", "html"]
    add("--format", choices=formats, help="default: text")
    add("--max-depth", "--depth", type=count, metavar="N", help="levels to show")
    add("--max-trees", type=count, metavar="N", help="trees to show (default 3, and 10 in HTML)")
    add("--show-missing", action="store_true", help="say where missing values go at every test")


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
    command.add_argument(
        "--max-trees", type=count, default=3, metavar="N", help="paths to print (default 3)"
    )
    add_reading(command)


COMMANDS: Commands = {
    "show": ("show a model as text, rules, DOT, SVG or HTML", _show),
    "explain": ("show why one row gets its answer", _explain),
}
