"""What a model records of how it was made. None of it affects an answer."""

from __future__ import annotations

from typing import TypeAlias

from attrs import frozen

from functree.schema import Label

Plain: TypeAlias = "Label | Recipe | tuple[Plain, ...] | None"


@frozen
class Recipe:
    """A learner as plain data: its name, and the options that differ from its defaults."""

    name: str
    options: tuple[tuple[str, Plain], ...] = ()

    def __str__(self) -> str:
        shown = (f"{k}={v if isinstance(v, Recipe) else repr(v)}" for k, v in self.options)
        return f"{self.name}({', '.join(shown)})"


@frozen
class Validation:
    """A score on rows kept out of training: accuracy, or RMSE for regression.

    `baseline` is the score of the best constant answer on the same rows, if it is known.
    `recall` has the index and the recall of each of a few rare classes.
    """

    method: str
    score: float
    baseline: float | None = None
    recall: tuple[tuple[int, float], ...] = ()
