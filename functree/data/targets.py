"""What is to be learned: the task, the classes, and each row's target, weight and group."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from functree import limits
from functree.data.columns import Coded, Column, Dates, Numbers, Written, typed
from functree.data.notices import notice, plural
from functree.errors import FunctreeError, Option, suggestion
from functree.schema import Label, Task

TASKS = ("classification", "regression")
# Whole numbers with no more distinct values than this are taken for classes.
FEW_CLASSES = 20
# With more classes than this, and under two rows to a class, the target is an identifier.
MANY_CLASSES = 1_000
_CLASSIFY, _REGRESS = (Option("task", task) for task in TASKS)
_LABEL_TYPES = {str: "str", bool: "bool", int: "int64", float: "float64"}


class Targets(NamedTuple):
    """Each row's class index or value, which is NaN if the row has none."""

    classes: tuple[Label, ...]
    label_type: str
    values: NDArray[np.float64]


def targets_of(name: str, column: Column, task: Task | None) -> Targets:
    """The target column, for the given task or the one that its values suggest."""
    if task is not None and task not in TASKS:
        raise FunctreeError(f"there is no task {task!r}: {suggestion(task, TASKS)}")
    if isinstance(column, Written):
        column = column.labels(task == "classification")
    if isinstance(column, Numbers) and task != "regression":
        if (counted := _small_codes(column, task)) is not None:
            return counted
        if task or _numbers_classify(name, column):
            return _classes(name, column.coded(), column.values.dtype.name)
    elif isinstance(column, Dates) and task is None:
        raise FunctreeError(
            f"the target {name!r} holds dates: turn them into numbers, or use ", _CLASSIFY
        )
    elif task != "regression":
        return _classes(name, column.coded())
    return Targets((), "float64", regression_values(name, column))


def _small_codes(column: Numbers, task: Task | None) -> Targets | None:
    """The commonest target, small integers, by counting instead of sorting."""
    codes = column.values
    if codes.dtype.kind == "f" or column.gaps is not None:
        return None
    # As unsigned, a negative number is a large one.
    indices = codes.astype(np.intp, copy=False)
    if indices.view(np.uintp).max() >= MANY_CLASSES:
        return None
    counts = np.bincount(indices)
    (classes,) = counts.nonzero()
    if task is None and not _few(classes, len(codes)):
        return None
    if len(classes) < len(counts):
        indices = (np.cumsum(counts > 0) - 1)[indices]
    label_type = f"{'u' * (codes.dtype.kind == 'u')}int{8 * codes.itemsize}"  # dtype.name is slow.
    return Targets(tuple(classes.tolist()), label_type, indices.astype(np.float64))


def _numbers_classify(name: str, column: Numbers) -> bool:
    values = column.array()
    if _fractional(values[:64]) or _fractional(values):
        return False
    distinct = np.unique(values[values == values])
    if _few(distinct, int(np.count_nonzero(values == values))):
        return True
    if distinct[0] in (0, 1) and distinct[-1] - distinct[0] == len(distinct) - 1:
        raise FunctreeError(
            f"the target {name!r} holds every whole number from {distinct[0]:.0f} to "
            f"{distinct[-1]:.0f}, which could be classes or amounts: "
            "say ",
            _CLASSIFY,
            " or ",
            _REGRESS,
        )
    return False


def _few(distinct: NDArray[Any], rows: int) -> bool:
    """Whether whole numbers are few, and recur or lie close together, as amounts do not."""
    if not 4 < len(distinct) <= FEW_CLASSES:
        return len(distinct) <= FEW_CLASSES
    return 3 * len(distinct) <= 2 * rows or float(distinct[-1]) - float(distinct[0]) < FEW_CLASSES


def _fractional(values: NDArray[Any]) -> bool:
    return values.dtype.kind == "f" and bool((np.floor(values) < values).any())


def _classes(name: str, column: Coded, label_type: str | None = None) -> Targets:
    counts = column.counts()
    continuous = any(isinstance(label, float) and label % 1 for label in counts)
    sparse = len(counts) > max(FEW_CLASSES if continuous else MANY_CLASSES, len(column) / 2)
    if sparse or len(counts) > limits.CLASSES:
        limit = "" if sparse else f" (the limit is {limits.CLASSES:,})"
        raise FunctreeError(
            f"the target {name!r} has {len(counts):,} different values in {len(column):,} rows, "
            f"too many to be classes{limit}: use ",
            _REGRESS,
            " for amounts, or another target",
        )
    classes = tuple(sorted(counts))
    if any(isinstance(label, float) and np.isinf(label) for label in classes):
        raise FunctreeError(f"the target {name!r} holds an infinity: every target must be finite")
    values = column.recoded({label: index for index, label in enumerate(classes)}, np.float64)
    return Targets(classes, label_type or _LABEL_TYPES[type(next(iter(classes), ""))], values)


def regression_values(name: str, column: Column) -> NDArray[np.float64]:
    values = _floats(f"for regression, the target {name!r}", column)
    if (infinite := np.isinf(values)).any():
        row = infinite.argmax()
        raise FunctreeError(f"the target {name!r} is {values[row]} in row {row}: it must be finite")
    return values


def weights_of(column: Column) -> NDArray[np.float64]:
    """Row weights, checked."""
    weights = _floats("weights", column)
    if not (usable := (weights >= 0) & (weights < np.inf)).all():
        row = usable.argmin()
        raise FunctreeError(
            f"the weight of row {row} is {weights[row]}: it must be 0 or more, and finite"
        )
    return weights


def group_numbers(column: Column, kept: NDArray[np.intp] | None) -> NDArray[np.intp]:
    """The group of each of the `kept` rows, as a number from 0."""
    cells = column.coded() if kept is None else column.coded().take(kept)
    numbers = cells.recoded({x: i for i, x in enumerate(sorted(cells.counts()))}, np.float64)
    if (absent := np.isnan(numbers)).any():
        row = absent.argmax() if kept is None else kept[absent.argmax()]
        raise FunctreeError(Option("groups"), f" has no value in row {row}: give each row a group")
    return numbers.astype(np.intp)


def _floats(what: str, column: Column) -> NDArray[np.float64]:
    column = typed(column)
    if isinstance(column, Coded):
        if text := next((x for x in column.counts() if isinstance(x, str)), None):
            raise FunctreeError(f"{what} must be numbers, not text such as {text!r}")
    elif isinstance(column, Dates):
        raise FunctreeError(f"{what} must be numbers, not dates")
    return column.array().astype(np.float64)


def labelled_rows(name: str, targets: NDArray[np.float64]) -> NDArray[np.intp] | None:
    """The rows that have a target, or None if all do. Any others are counted in a notice."""
    absent = np.isnan(targets)
    if not (count := np.count_nonzero(absent)):
        return None
    if count == len(targets):
        raise FunctreeError(f"no row has a value for the target {name!r}")
    notice(f"left out {plural(int(count), 'row')} with no {name!r}")
    return np.flatnonzero(~absent)


def require_length(what: str, column: Column, rows: int) -> Column:
    if len(column) != rows:
        raise FunctreeError(f"{what} has {len(column):,} values, but X has {rows:,} rows")
    return column
