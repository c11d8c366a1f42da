"""Why a row gets its answer."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cached_property
from itertools import pairwise
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from attrs import field, frozen

from functree.analysis.captions import answer_line, bracketed, captions, decision_text, verdict
from functree.analysis.paths import paid, settled, tree_view
from functree.analysis.spans import Span, divide, rounded, whole_span
from functree.analysis.wording import (
    Condition,
    cell_text,
    condition,
    counted,
    label_text,
    percent_text,
    require_count,
    short_text,
    signed_text,
    value_text,
)
from functree.combine import Single, Sum
from functree.data.inputs import input_row
from functree.data.matching import row_values
from functree.data.values import look_up, plain
from functree.errors import FunctreeError
from functree.model import Model
from functree.prediction.lowering import lowered
from functree.schema import Label, Schema
from functree.tree import Stats, branch

if TYPE_CHECKING:
    from functree.analysis.reasons import Explanations

TREES_PRINTED, REASONS_PRINTED = 3, 8


@frozen
class Row:
    """A row's values as they were given, and as the numbers that stand for them."""

    values: tuple[Any, ...]
    numbers: list[float] = field(eq=False)

    def text(self, schema: Schema, index: int) -> str:
        feature, value, x = schema.features[index], self.values[index], self.numbers[index]
        # A day that is not the first would be lost in the form of a month.
        if x == x and (feature.form or feature.suffix) and getattr(value, "day", 1) == 1:
            return value_text(feature, x, "float64")
        return cell_text(value)


@frozen
class Step:
    """A feature that a path tests: the row's value, and all that the tests ask of it."""

    feature: str
    value: Any
    status: Literal["known", "missing", "unseen"]
    condition: Condition
    _text: str = field(repr=False)

    def __str__(self) -> str:
        match self.status:
            case "known":
                reason = f"it is {self._text}"
            case "missing":
                reason = "it is missing, and missing values go this way"
            case "unseen":
                reason = f"{self._text} is new to the model, and new values go this way"
        return f"{self.condition.core}: {reason}"


@frozen
class Path:
    """A row's way through one tree. `nodes` are the numbers that it passes, from 0 to its leaf."""

    tree: int
    nodes: tuple[int, ...]
    _model: Model = field(repr=False)
    _row: Row = field(repr=False)

    @property
    def stats(self) -> Stats:
        """The leaf's statistics."""
        return tree_view(self._model, self.tree).node(self.nodes[-1]).stats

    @cached_property
    def steps(self) -> tuple[Step, ...]:
        """One for each feature, in the order that they are first tested."""
        schema, spans = self._model.schema, dict[int, Span]()
        for split in map(tree_view(self._model, self.tree).split, self.nodes[:-1]):
            index = split.test.feature
            parts = divide(spans.get(index) or whole_span(schema.features[index]), split)
            spans[index] = parts[branch(split, rounded(self._row.numbers[index], schema.precision))]
        return tuple(map(self._step, spans, spans.values()))

    def _step(self, index: int, span: Span) -> Step:
        schema, value, x = self._model.schema, self._row.values[index], self._row.numbers[index]
        feature = schema.features[index]
        is_category = feature.kind == "category" and value is not None
        is_new = is_category and look_up(value, feature.codes, None) is None
        status: Any = "unseen" if is_new else "known" if x == x else "missing"
        asked = condition(schema, index, span, None, x != x)
        return Step(feature.name, value, status, asked, self._row.text(schema, index))

    def __str__(self) -> str:
        leaf = self.nodes[-1]
        (answer,), (support,), _ = captions(self._model, self.tree, [leaf])
        ending = f"{verdict(self._model, answer, support)}, at node {leaf}"
        return "\n  ".join([ending, *map(str, self.steps)])


@frozen(repr=False)
class Explanation:
    """A row's answer, its path through each tree, and how far each feature moved its score.

    `score` is the answer's own, where each class has one. It is `base` plus the `contributions`.
    """

    answer: Label
    paths: tuple[Path, ...]
    score: float
    probability: float | None  # of the answer
    _model: Model
    _row: Row
    _output: int

    @property
    def schema(self) -> Schema:
        return self._model.schema

    @property
    def steps(self) -> tuple[Step, ...]:
        """The steps of the only path."""
        if len(self.paths) != 1:
            raise FunctreeError(f"this row went through {len(self.paths)} trees: use .paths")
        return self.paths[0].steps

    @property
    def base(self) -> float:
        """The score before any test: what the roots say."""
        return self._moves[0]

    @property
    def contributions(self) -> dict[str, float]:
        """How far the tests on each feature moved the score, furthest first, if they did."""
        ranked = sorted(self._moves[1].items(), key=lambda pair: (-abs(pair[1]), pair[0]))
        return {self.schema.names[index]: move for index, move in ranked if move}

    @cached_property
    def _moves(self) -> tuple[float, dict[int, float]]:
        model, output, meaning = self._model, self._output, lowered(self._model)
        base, moves = meaning.base[output] / meaning.divisor, dict[int, float]()
        unit = (meaning.votes or 1) / meaning.divisor
        for path in self.paths:
            view, (*splits, leaf) = tree_view(model, path.tree), path.nodes
            amounts = [view.amount(split, output) * unit for split in splits]
            amounts.append(dict(paid(model, path.tree, leaf)).get(output, 0.0) / meaning.divisor)
            base += amounts[0]
            for split, (before, after) in zip(splits, pairwise(amounts), strict=True):
                index = view.nodes.feature.item(split)
                moves[index] = moves.get(index, 0.0) + (after - before)
        return base, moves

    def text(self, max_trees: int | None = TREES_PRINTED) -> str:
        """What printing gives, with the paths through up to `max_trees` trees."""
        require_count("max_trees", max_trees, 0)
        decision = [f"The model {text}."] if (text := decision_text(self._model)) else []
        if isinstance(self._model.combine, Single):
            return "\n".join([str(self.paths[0]), *decision])
        parts = ["\n".join([self._headline(), *decision, *self._reason_lines()])]
        parts += [f"Tree {path.tree}: {path}" for path in self.paths[:max_trees]]
        left_out = len(self.paths) + 1 - len(parts)
        return "\n\n".join(parts + [f"… {counted(left_out, 'more tree')}"] * bool(left_out))

    def __repr__(self) -> str:
        return self.text()

    def _headline(self) -> str:
        model, trees = self._model, len(self.paths)
        odds = "" if self.probability is None else f"probability {percent_text(self.probability)}"
        if isinstance(model.combine, Sum):
            basis = f"the sum of {counted(trees, 'tree')}"
        elif self.schema.classes:
            votes = (model.nodes[path.tree].answer[path.nodes[-1]] for path in self.paths)
            basis = f"{sum(vote == self._output for vote in votes):,} of {trees:,} trees say so"
        else:
            basis = f"the mean of {trees:,} trees"
        return answer_line(self.schema, self.answer) + bracketed(odds, basis)

    def _reason_lines(self) -> list[str]:
        """A column of numbers that adds up to the score."""
        schema, moves = self.schema, list(self.contributions.items())
        named = len(moves) if len(moves) <= REASONS_PRINTED + 1 else REASONS_PRINTED
        lines = [(short_text(self.base), "before any test")]
        for name, move in moves[:named]:
            value = self._row.text(schema, schema.names.index(name))
            lines.append((signed_text(move), f"{label_text(name)} is {value}"))
        if rest := [move for _, move in moves[named:]]:
            lines.append((signed_text(sum(rest)), counted(len(rest), "other feature")))
        whose = schema.classes and label_text(
            schema.classes[self._output if self._model.width else 1]
        )
        lines.append((short_text(self.score), f"the score for {whose}" if whose else "the score"))
        width = max(len(number) for number, _ in lines)
        return [f"  {number:>{width}}  {words}" for number, words in lines]


def explain(model: Model, row: Any, *, threads: int | None = None) -> Explanation | Explanations:
    """The answer for one row with the tests and features that led to it, or for each of a table's.

    Print it, or read its `steps` and `contributions`.
    """
    if not _is_table(model.schema, row):
        return explain_row(model, row)
    from functree.analysis.reasons import Explanations  # which brings in numba

    return Explanations(model, row, threads)


def _is_table(schema: Schema, X: Any) -> bool:
    def is_several(cell: Any) -> bool:
        sized = hasattr(cell, "__len__") and getattr(cell, "ndim", 1) != 0
        return sized and not isinstance(cell, str | bytes)

    if isinstance(X, Mapping):
        return any(is_several(X[name]) for name in schema.names if name in X)
    if isinstance(X, list | tuple):
        return any(map(is_several, X[:1]))
    return np.ndim(X) == 2 if hasattr(X, "ndim") else hasattr(X, "columns")


def explain_row(model: Model, row: Any) -> Explanation:
    schema, meaning = model.schema, lowered(model)
    given = Row(tuple(map(plain, row_values(model, row))), input_row(model, row))
    point = [rounded(x, schema.precision) for x in given.numbers]
    paths = tuple(
        Path(tree, tree_view(model, tree).path(point), model, given)
        for tree in range(len(model.trees))
    )
    answer, totals = settled(model, [path.nodes[-1] for path in paths])
    label = schema.classes.index(answer) if schema.classes else 0
    output = label if model.width else 0
    probability = meaning.finished(totals).item(label) if schema.classes else None
    score = meaning.scores(totals).item(output)
    return Explanation(answer, paths, score, probability, model, given, output)
