"""Why each row of a table gets its answer."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property
from itertools import compress
from typing import Any

from functree.analysis.captions import answer_line
from functree.analysis.contributions import contributions, furthest
from functree.analysis.explain import Explanation, explain_row
from functree.analysis.wording import counted, label_text, require_count, short_text, signed_text
from functree.data.inputs import input_matrix, table_row
from functree.data.matching import needed_features
from functree.data.table import Table, as_table
from functree.model import Model

ROWS_PRINTED = 10


class Explanations:
    """Each row's `answers` entry, and a score that is its `base` plus its line of `contributions`.

    That has a column for each feature. Index it for one row's `Explanation`, with the paths.
    """

    def __init__(self, model: Model, X: Any, threads: int | None = None) -> None:
        schema = model.schema
        self._model, self._given = model, X
        found, self.scores, self.base, self.contributions = contributions(
            model, input_matrix(model, X), threads
        )
        self.answers = schema.labels.take(found) if schema.classes else found

    @cached_property
    def _table(self) -> Table:
        schema = self._model.schema
        needed = compress(schema.names, needed_features(self._model)) if schema.named else ()
        return as_table(self._given, tuple(needed) or schema.names)

    def __len__(self) -> int:
        return len(self.answers)

    def __getitem__(self, row: int) -> Explanation:
        one = self._table.take([range(len(self))[row]])
        return explain_row(self._model, table_row(self._model, one, 0))

    def __iter__(self) -> Iterator[Explanation]:
        return map(self.__getitem__, range(len(self)))

    def reasons(self, count: int = 3) -> list[dict[str, float]]:
        """For each row, up to `count` features that moved its score furthest, with how far."""
        require_count("count", count, 1)
        return self._reasons(count, len(self))

    def _reasons(self, count: int, rows: int) -> list[dict[str, float]]:
        names = self._model.schema.names
        features, moves = furthest(self.contributions[:rows], len(names[:count]))
        return [
            {names[index]: move for index, move in zip(*line, strict=True) if move}
            for line in zip(features.tolist(), moves.tolist(), strict=True)
        ]

    def __repr__(self) -> str:
        lines = []
        for row, reasons in enumerate(self._reasons(3, ROWS_PRINTED)):
            answer = answer_line(self._model.schema, self.answers[row])
            score = f"score {short_text(self.scores[row])} from {short_text(self.base[row])}"
            moves = ", ".join(f"{label_text(k)} {signed_text(x)}" for k, x in reasons.items())
            lines.append(f"{row}: {answer}, {score}" + f" by {moves}" * bool(moves))
        left_out = len(self) - len(lines)
        lines += [f"… {counted(left_out, 'more row')}"] * bool(left_out)
        return "\n".join(lines) or "no rows"
