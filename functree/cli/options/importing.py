"""The options of the commands that bring in another library's model."""

from argparse import ArgumentParser
from pathlib import Path

from functree.cli.options.common import Commands, add_output


def _import(command: ArgumentParser) -> None:
    add = command.add_argument
    add("file", type=Path, help="XGBoost's .json or .ubj, LightGBM's .txt, or .onnx")
    add_output(command, "where to save the model: .json or .msgpack")
    add(
        "--from",
        dest="library",
        choices=("xgboost", "lightgbm", "onnx"),
        help="default: by how the file starts",
    )
    add("-t", "--target", default="y", metavar="NAME", help="the name of what it predicts")
    add("--feature-names", nargs="+", metavar="NAME", help="default: the file's, or x0, x1, ...")
    add("--classes", nargs="+", metavar="NAME", help="names for the classes 0, 1, ..., sorted")


COMMANDS: Commands = {
    "import": ("bring in an XGBoost, LightGBM or ONNX model", _import),
}
