"""Why a row gets its answer."""

from __future__ import annotations

from typing import Any, Literal

from attrs import frozen

from functree.analysis.regions import Region
from functree.analysis.spans import rounded
from functree.analysis.wording import Condition, answer_of, cell_text, label_text, verdict
from functree.data.columns import plain
from functree.data.inputs import input_row, row_values
from functree.errors import FunctreeError
from functree.model import Model
from functree.prediction.one import predict_one
from functree.schema import Label, Schema
from functree.tree import Split, Stats, Tree, branch


@frozen
class Step:
    """One test on a path: the row's value, and the condition of the branch that it took."""

    feature: str
    value: Any
    status: Literal["known", "missing", "unseen"]
    condition: Condition

    def __str__(self) -> str:
        match self.status:
            case "known":
                reason = f"it is {cell_text(self.value)}"
            case "missing":
                reason = "it is missing, and missing values go this way"
            case "unseen":
                reason = f"{cell_text(self.value)} is new to the model, and new values go this way"
        return f"{self.condition.core}: {reason}"


@frozen
class Path:
    """The steps from a tree's root to a leaf, and that leaf's statistics."""

    steps: tuple[Step, ...]
    stats: Stats


@frozen(repr=False)
class Explanation:
    """A row's answer, and its path through each tree."""

    schema: Schema
    answer: Label
    paths: tuple[Path, ...]

    @property
    def steps(self) -> tuple[Step, ...]:
        """The steps of the only path."""
        if len(self.paths) != 1:
            raise FunctreeError(f"this row went through {len(self.paths)} trees: use .paths")
        return self.paths[0].steps

    def __repr__(self) -> str:
        schema, paths = self.schema, self.paths
        if len(paths) == 1:
            return _path_text(schema, paths[0])
        if schema.classes:
            agreeing = sum(answer_of(schema, path.stats) == self.answer for path in paths)
            basis = f"{label_text(self.answer)} ({agreeing:,} of {len(paths):,} trees say so)"
        else:
            basis = f"{cell_text(self.answer)} (the mean of {len(paths):,} trees)"
        each = (f"Tree {index}: {_path_text(schema, path)}" for index, path in enumerate(paths))
        return "\n\n".join([f"{label_text(schema.target)} = {basis}", *each])


def _path_text(schema: Schema, path: Path) -> str:
    return "\n  ".join([verdict(schema, path.stats), *map(str, path.steps)])


def explain(model: Model, row: Any) -> Explanation:
    """The answer for one row with the tests that led to it. Print it, or read its `steps`."""
    schema = model.schema
    values = [plain(value) for value in row_values(schema, row)]
    point = [rounded(x, schema.precision) for x in input_row(schema, row)]
    paths = tuple(_path(schema, tree, values, point) for tree in model.trees)
    return Explanation(schema, predict_one(model, row), paths)


def _path(schema: Schema, node: Tree, values: list[Any], point: list[float]) -> Path:
    steps, region = [], Region(schema)
    while isinstance(node, Split):
        index = node.test.feature
        value, x, name = values[index], point[index], schema.names[index]
        child = branch(node, x)
        condition = region.branch_conditions(node)[child]
        is_new = value is not None and schema.features[index].kind == "category"
        steps.append(
            Step(name, value, "known" if x == x else "unseen" if is_new else "missing", condition)
        )
        region, node = region.divide(node)[child] or region, node.children[child]
    return Path(tuple(steps), node.stats)
