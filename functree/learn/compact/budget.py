"""A number of bytes that a model's C must fit in, and pruning a model until it does."""

from __future__ import annotations

import math
from bisect import bisect_left
from collections.abc import Mapping
from functools import cache
from typing import Any

from attrs import frozen

from functree.combine import Decision
from functree.errors import FunctreeError
from functree.exporters.c.compiler import TooLarge
from functree.exporters.c.sizes import export_bytes
from functree.learn.learners import CostComplexity
from functree.learn.pruning.models import cost_complexity_path, prune
from functree.model import Model, trusted_model


@frozen(eq=False)
class Budget:
    """Bytes of tables or, with a compiler command `cc`, of flash. `options` are the export's."""

    bytes: int
    cc: str | None
    options: Mapping[str, Any]
    decision: Decision | None = None  # which every model is measured with

    @property
    def measure(self) -> str:
        return "tables" if self.cc is None else "flash"

    def taken(self, model: Model) -> float:
        """Infinite if the core has no room for the model at all."""
        if self.decision is not None and model.decision is None:
            model = trusted_model(model.schema, model.trees, model.combine, self.decision)
        try:
            return export_bytes(model, self.cc, **self.options)
        except TooLarge:
            return math.inf

    def fits(self, model: Model) -> bool:
        return self.taken(model) <= self.bytes

    def refusal(self, smallest: Model, how: str) -> FunctreeError:
        return FunctreeError(
            f"the model cannot fit {self.bytes:,} bytes of {self.measure}: {how} it still takes "
            f"{self.taken(smallest):,}"
        )


def pruned_to_fit(model: Model, budget: Budget) -> Model:
    """The largest model on the cost-complexity path that fits, or else the smallest."""
    path = cost_complexity_path(model)
    # Splits that change no answer are free, but not so many that far larger models could fit.
    first = int((path.leaves - len(model.trees) > 4 * budget.bytes + 8).sum())

    @cache
    def step(index: int) -> Model:
        return prune(model, CostComplexity(float(path.alphas[index])))

    last = len(path.alphas) - 1
    return step(
        bisect_left(range(last), True, min(first, last), key=lambda i: budget.fits(step(i)))
    )
