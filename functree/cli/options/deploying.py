"""The options of the commands that export a model."""

from argparse import ArgumentParser
from pathlib import Path

from functree.cli.options.common import Commands, add_model, add_output, count
from functree.cli.options.reading import add_reading


def _export(command: ArgumentParser) -> None:
    add_model(command)
    add_output(
        command,
        ".c (with its .h), a lone .h, .onnx, .py, .js, .sql, .json or .msgpack",
        required=True,
    )
    add = command.add_argument_group("C").add_argument
    add("--optimize", choices=["size", "speed"], help="default: size")
    add(
        "--inputs",
        metavar="TYPE",
        help="float, double, or int8 to uint32 (default: the model's precision)",
    )
    add("--missing", type=int, metavar="N", help="the integer input that means missing")
    add("--outputs", choices=["float", "double"], help="the type of values and probabilities")
    add("--cc", metavar="COMMAND", help="measure flash with this compiler and its flags")
    add("--max-bytes", type=count, metavar="N", help="shrink the model until its export fits")
    add("--data", metavar="FILE", help="rows for --max-bytes to relearn from and to score on")
    add(
        "--save-model",
        type=Path,
        metavar="FILE",
        help="where to save that smaller model (default: NAME.pruned.json)",
    )
    command.add_argument_group("SQL").add_argument(
        "--probability-of",
        metavar="CLASS",
        help="give the probability of this class in place of the label",
    )


def _verify(command: ArgumentParser) -> None:
    add_model(command)
    add = command.add_argument
    add("export", type=Path, help="the exported file, which is run")
    add("--data", metavar="FILE", help="rows of your own to try as well")
    add("--cc", metavar="COMMAND", help="the C compiler (default: $CC, or cc)")
    add("--emit-test", type=Path, metavar="FILE", help="write a C self-test to run on the board")
    add_reading(command)


COMMANDS: Commands = {
    "export": ("write a model as C, ONNX, Python, JavaScript or SQL", _export),
    "verify": ("check that an export answers as its model does", _verify),
}
