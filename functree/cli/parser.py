"""The commands and their options. Nothing heavy is imported, so that --help is quick."""

from __future__ import annotations

from argparse import ArgumentParser, BooleanOptionalAction
from collections.abc import Callable
from pathlib import Path
from typing import Any, NoReturn

from functree.errors import FunctreeError, suggestion

_DATA = "CSV, TSV, space-separated text, a workbook or Parquet; - is standard input"


class _Parser(ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise FunctreeError(f"{message} (see {self.prog} --help)")

    def parse_known_args(self, args: Any = None, namespace: Any = None) -> Any:
        arguments, unknown = super().parse_known_args(args, namespace)
        for word in unknown:
            if word.startswith("--"):
                flags = self._option_string_actions
                hint = suggestion(flag := word.partition("=")[0], flags)
                self.error(f"there is no option {flag}" + f": {hint}" * hint.endswith("?"))
        return arguments, unknown


def count(text: str) -> int:
    if (number := int(text)) < 0:
        raise ValueError
    return number


def command_parser() -> ArgumentParser:
    parser = _Parser(
        prog="functree",
        description="Decision trees from tables, with exports that answer as the model does.",
        epilog="Start with: functree fit data.csv --target COLUMN -o model.json",
        allow_abbrev=False,
    )
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, (summary, declare) in COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        declare(command)
        command.add_argument("--json", action="store_true", help="print JSON, for scripts")
    return parser


def _model(command: ArgumentParser, name: str = "model") -> None:
    command.add_argument(name, type=Path, help="a saved model: .json or .msgpack")


def _output(command: ArgumentParser, what: str, required: bool = False) -> None:
    command.add_argument("-o", "--output", type=Path, metavar="FILE", required=required, help=what)


def _threads(command: ArgumentParser) -> None:
    command.add_argument("--threads", type=count, metavar="N", help="default: every core")


def _reading(command: ArgumentParser) -> None:
    add = command.add_argument_group(
        "reading the table (by default, told from the file)"
    ).add_argument
    add(
        "--missing",
        action="append",
        default=[],
        metavar="TEXT",
        help="a cell that means missing; may be repeated",
    )
    add("--encoding", metavar="NAME", help="such as utf-8 or cp1250")
    add("--delimiter", metavar="CHAR", help="a character, or tab, or space")
    add("--sheet", metavar="NAME", help="the sheet of a workbook")
    add("--header", action=BooleanOptionalAction, help="without one, columns are x0, x1, ...")
    add("--skip-rows", type=count, metavar="N", help="lines above the table")
    add("--decimal", choices=".,", metavar="MARK", help="the decimal mark: . or ,")
    add("--day-first", action="store_const", const=True, help="01/02/2024 is in February")
    add(
        "--month-first",
        action="store_const",
        const=False,
        dest="day_first",
        help="01/02/2024 is in January",
    )
    add("--case", choices=["merge", "keep"], help="what to do with Yes, yes and YES in a column")
    add("--format", choices=["coded"], help="the integer-coded teaching format")


def _training(command: ArgumentParser) -> None:
    command.add_argument("data", help=_DATA)
    command.add_argument("-t", "--target", metavar="COLUMN", help="the column to predict")
    add = command.add_argument_group("columns").add_argument
    add("--task", choices=["classification", "regression"], help="default: told from the target")
    add(
        "--categorical",
        action="append",
        default=[],
        metavar="A,B",
        help="columns to take as categories",
    )
    add("--ignore", action="append", default=[], metavar="A,B", help="columns to leave out")
    add("--weights", metavar="COLUMN", help="how many rows each row counts as")
    add("--max-categories", type=count, metavar="N", help="pool each column's rarer values")
    add(
        "--precision",
        choices=["float32", "float64"],
        help="default: float32 unless it loses something",
    )
    command.add_argument(
        "--folds", type=count, default=5, metavar="N", help="for the score (default 5)"
    )
    command.add_argument(
        "--seed", type=count, default=0, metavar="N", help="for folds and forests (default 0)"
    )
    _threads(command)


def _fit(command: ArgumentParser) -> None:
    _training(command)
    _output(command, "where to save the model: .json or .msgpack")
    command.add_argument("--no-score", action="store_true", help="skip the held-out score")
    add = command.add_argument_group("learner").add_argument
    add(
        "--learner",
        type=lambda name: name.lower().replace(".", ""),
        choices=["auto", "cart", "id3", "c45"],
        help="default: auto, or cart if an option below is given",
    )
    add("--criterion", choices=["gini", "entropy", "squared_error"])
    add("--max-depth", type=count, metavar="N")
    add("--max-leaves", type=count, metavar="N", help="grow best first, to this many")
    add("--min-samples-split", type=float, metavar="WEIGHT")
    add("--min-samples-leaf", type=float, metavar="WEIGHT")
    add("--min-gain", type=float, metavar="X")
    add("--min-impurity", type=float, metavar="X", help="stop at nodes this pure")
    add("--class-weight", metavar="SPEC", help="balanced, or LABEL=WEIGHT,LABEL=WEIGHT")
    add("--prune", choices=["none", "cost-complexity", "error-based"])
    add(
        "--alpha",
        type=float,
        metavar="X",
        help="for cost-complexity pruning (default: cross-validated)",
    )
    add("--confidence", type=float, metavar="X", help="for error-based pruning (default 0.25)")
    add("--bins", type=count, metavar="N", help="ID3's ranges for a number (default 4)")
    add("--trees", type=count, metavar="N", help="grow a random forest")
    add(
        "--max-features",
        metavar="N",
        help="features a forest tries at a split: a count, a fraction, or sqrt",
    )
    _reading(command)


def _predict(command: ArgumentParser) -> None:
    _model(command)
    command.add_argument("data", help=_DATA)
    _output(command, "default: standard output")
    add = command.add_argument
    add("--proba", "--probabilities", action="store_true", help="add each class's probability")
    add("--keep", action="store_true", help="put the input's columns first")
    add("--raw", action="store_true", help="do not escape text that a spreadsheet would run")
    _threads(command)
    _reading(command)


def _evaluate(command: ArgumentParser) -> None:
    _model(command)
    command.add_argument("data", help=_DATA)
    command.add_argument("-t", "--target", metavar="COLUMN", help="default: the model's target")
    command.add_argument("--importances", action="store_true", help="add permutation importances")
    _reading(command)


def _compare(command: ArgumentParser) -> None:
    _training(command)
    _reading(command)


def _prune(command: ArgumentParser) -> None:
    _model(command)
    _output(command, "where to save the pruned model")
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
    _reading(command)


def _show(command: ArgumentParser) -> None:
    _model(command)
    _output(command, "a file to write; .html and .dot set the format")
    add = command.add_argument
    add("--format", choices=["text", "rules", "importances", "dot", "html"], help="default: text")
    add("--max-depth", "--depth", type=count, metavar="N", help="levels to show, in text and DOT")
    add("--max-trees", type=count, default=3, metavar="N", help="of a forest (default 3)")


def _explain(command: ArgumentParser) -> None:
    _model(command)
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
    _reading(command)


def _diff(command: ArgumentParser) -> None:
    _model(command, "first")
    _model(command, "second")
    add = command.add_argument
    add("--proba", "--probabilities", action="store_true", help="compare probabilities too")
    add("--tolerance", type=float, default=0.0, metavar="X", help="for probabilities and values")
    add("--limit", type=count, default=20, metavar="N", help="differences to list (default 20)")


def _export(command: ArgumentParser) -> None:
    _model(command)
    _output(command, ".c (with its .h), a lone .h, .onnx, .py, .json or .msgpack", required=True)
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
    add("--max-bytes", type=count, metavar="N", help="prune until the export fits")
    add(
        "--save-model",
        type=Path,
        metavar="FILE",
        help="where to save that pruned model (default: NAME.pruned.json)",
    )


def _verify(command: ArgumentParser) -> None:
    _model(command)
    add = command.add_argument
    add("export", type=Path, help="the exported file, which is run")
    add("--data", metavar="FILE", help="rows of your own to try as well")
    add("--cc", metavar="COMMAND", help="the C compiler (default: $CC, or cc)")
    add("--emit-test", type=Path, metavar="FILE", help="write a C self-test to run on the board")
    _reading(command)


COMMANDS: dict[str, tuple[str, Callable[[ArgumentParser], None]]] = {
    "fit": ("learn a tree or a forest from a table", _fit),
    "predict": ("write a prediction for each row of a table, as CSV", _predict),
    "show": ("show a model as text, rules, DOT or HTML", _show),
    "explain": ("show the path that one row takes", _explain),
    "evaluate": ("score a model on a table", _evaluate),
    "compare": ("set ID3, C4.5 and CART side by side on a table", _compare),
    "prune": ("make a saved model smaller", _prune),
    "diff": ("show where two trees answer differently", _diff),
    "export": ("write a model as C, ONNX or Python", _export),
    "verify": ("check that an export answers as its model does", _verify),
}
