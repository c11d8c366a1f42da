"""The options of the commands that learn a model."""

from argparse import ArgumentParser

from functree.cli.options.common import DATA, Commands, add_output, add_threads, count
from functree.cli.options.reading import add_reading


def add_training(command: ArgumentParser) -> None:
    command.add_argument("data", help=DATA)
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
    add("--groups", metavar="COLUMN", help="marks rows that validation keeps together")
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
    add_threads(command)


def _fit(command: ArgumentParser) -> None:
    add_training(command)
    add_output(command, "where to save the model: .json or .msgpack")
    command.add_argument("--no-score", action="store_true", help="skip the held-out score")
    add = command.add_argument_group("learner").add_argument
    add(
        "--learner",
        type=lambda name: name.lower().replace(".", ""),
        choices=["auto", "cart", "id3", "c45", "compact"],
        help="default: auto; compact with --max-bytes; or cart with any option after --monotone",
    )
    add(
        "--metric",
        choices=["accuracy", "balanced_accuracy", "auc", "log_loss", "brier", "rmse"],
        help="what auto makes best (default: accuracy, or rmse)",
    )
    add(
        "--monotone",
        action="append",
        metavar="SPEC",
        help="COLUMN=increasing,COLUMN=decreasing: how the answer may move",
    )
    add("--criterion", choices=["gini", "entropy", "squared_error"])
    add("--max-depth", type=count, metavar="N")
    add("--max-leaves", type=count, metavar="N", help="grow best first, to this many")
    add(
        "--lookahead",
        action="store_const",
        const=True,
        help="search for the best whole tree of that depth, or with that many leaves",
    )
    add("--min-samples-split", type=float, metavar="WEIGHT", help="under 1, a fraction")
    add("--min-samples-leaf", type=float, metavar="WEIGHT", help="under 1, a fraction")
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
    add("--smoothing", type=float, metavar="ROWS", help="move answers toward their ancestors'")
    add("--jitter", type=float, metavar="X", help="choose tests on blurred copies of the rows")
    add("--bins", type=count, metavar="N", help="ID3's ranges for a number (default 4)")
    add("--trees", type=count, metavar="N", help="grow a random forest")
    add(
        "--max-features",
        metavar="N",
        help="features a forest tries at a split: a count, a fraction, or sqrt",
    )
    add = command.add_argument_group("flash").add_argument
    add("--max-bytes", type=count, metavar="N", help="the most accurate model whose C fits in this")
    add("--inputs", metavar="TYPE", help="the C inputs: float, double, or int8 to uint32")
    add("--missing-input", type=int, metavar="N", help="the integer input that means missing")
    add("--cc", metavar="COMMAND", help="count all flash with this compiler, and not just tables")
    add_reading(command)


def _compare(command: ArgumentParser) -> None:
    add_training(command)
    add_reading(command)


COMMANDS: Commands = {
    "fit": ("learn a tree or a forest from a table", _fit),
    "compare": ("set ID3, C4.5 and CART side by side on a table", _compare),
}
