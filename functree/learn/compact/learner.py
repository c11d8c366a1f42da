"""`Compact`: the most accurate model whose C fits in a number of bytes."""

from __future__ import annotations

from threading import Lock
from typing import cast

import numpy as np
from attrs import NOTHING, evolve, field, fields, frozen

from functree.arrays.flat import Floats
from functree.data.dataset import Dataset
from functree.errors import FunctreeError, Option
from functree.exporters.c.inputs import TYPES
from functree.learn.compact.budget import Budget
from functree.learn.compact.course import course_for, sampled
from functree.learn.compact.finishing import finished, room_for_tables
from functree.learn.compact.lone_tree import grower_for, lone_tree, tree_wins
from functree.learn.compact.trials import tried
from functree.learn.forest import Progress
from functree.learn.learners import CART, ClassWeight
from functree.learn.options import Options, as_pairs, is_whole, option, recipe, whole_option
from functree.learn.rows import Rows
from functree.model import Model, trusted_model

# With fewer rows, more classes or fewer bytes of tables than these, there is only a tree.
FEW_ROWS, MOST_CLASSES, FEW_BYTES = 20, 256, 24
# A sum takes no more than this, which keeps it within the limit on trees.
MOST_BYTES = 16_384
_STEPS = 1000


@frozen(repr=False)
class Compact(Options):
    """The most accurate model whose C export fits in `bytes`: a sum of short rules, or one tree.

    The measure is the export's tables or, given a compiler command `cc`, all the flash that
    `predict` takes. Export it with the same `inputs` and `missing`.
    """

    bytes: int = whole_option(cast(int, NOTHING), 1)
    inputs: str | None = option(
        None, f"one of {', '.join(TYPES)}", TYPES.__contains__, kw_only=True
    )
    missing: int | None = option(None, "a whole number", is_whole, kw_only=True)
    cc: str | None = option(None, "a compiler command", lambda v: isinstance(v, str), kw_only=True)
    class_weight: ClassWeight | None = field(
        default=None,
        kw_only=True,
        converter=as_pairs,
        validator=fields(CART).class_weight.validator,
    )
    seed: int = whole_option(0, 0, kw_only=True)


def compact_model(
    data: Dataset, rows: Rows, learner: Compact, threads: int, progress: Progress | None
) -> Model:
    _check_inputs(data, rows, learner)
    given = {"inputs": learner.inputs, "missing": learner.missing}
    budget = Budget(learner.bytes, learner.cc, {k: v for k, v in given.items() if v is not None})
    if learner.inputs == "double":  # which would otherwise be rounded to float before each test
        data = evolve(data, schema=evolve(data.schema, precision="float64"))
    model = best_within(data, rows, budget, learner, threads, progress)
    return trusted_model(model.schema, model.trees, model.combine, learner=recipe(learner))


def best_within(
    data: Dataset,
    rows: Rows,
    budget: Budget,
    learner: Compact,
    threads: int,
    progress: Progress | None,
    shares: Floats | None = None,
) -> Model:
    """A tree or a sum, whichever does better on held-out rows.

    `shares` may give each row's chance of each class, for a sum to learn in place of its label.
    """
    bar, seed, classes = _Bar(progress), learner.seed, len(data.schema.classes)
    grower = grower_for(data, budget, learner.class_weight)
    model = lone_tree(data, rows, grower, budget, seed, threads)
    bar.advance(0.05)
    if _sum_is_possible(data, rows, budget):
        rows = sampled(data, rows, seed)
        course = course_for(data, rows, learner.class_weight, model, seed, threads)
        if shares is not None:
            course = evolve(course, wanted=shares[rows.indices].T[int(classes == 2) :].copy())
        room = min(room_for_tables(course, budget), MOST_BYTES) if course.grids(16).columns else 0
        if room >= FEW_BYTES:
            trial = tried(course, room, threads, bar.advance)
            if not tree_wins(data, rows, grower, model.leaf_count, course, trial):
                model = finished(course, trial, budget, room, threads, bar.advance) or model
    bar.advance(1)
    return model


def _sum_is_possible(data: Dataset, rows: Rows, budget: Budget) -> bool:
    targets = data.targets[rows.indices]
    learnable = len(targets) >= FEW_ROWS and targets.min() < targets.max()
    as_code = budget.options.get("optimize") == "speed"  # in which rules share nothing
    return learnable and len(data.schema.classes) <= MOST_CLASSES and not as_code


def _check_inputs(data: Dataset, rows: Rows, learner: Compact) -> None:
    """Refuse at once a table that the integer inputs could not spell."""
    if "int" not in (learner.inputs or ""):
        return
    limits = np.iinfo(str(learner.inputs))
    for index, feature in enumerate(data.schema.features):
        values = data.values[rows.indices, index]
        if feature.whole is False:
            fault = "has fractions: scale it to whole numbers"
        elif ((values < limits.min) | (values > limits.max)).any():
            fault = f"has values beyond {limits.min:,} to {limits.max:,}: use a wider type"
        elif learner.missing is not None and (values == learner.missing).any():
            fault = f"has the value {learner.missing}, which C would take for a missing one"
        else:
            continue
        raise FunctreeError(
            Option("inputs", learner.inputs), f" will not do: {feature.name!r} {fault}"
        )


class _Bar:
    """Progress in shares of the whole, from any thread."""

    def __init__(self, progress: Progress | None) -> None:
        self.progress, self.done, self.lock = progress, 0.0, Lock()

    def advance(self, share: float) -> None:
        with self.lock:
            self.done += share
            if self.progress:
                self.progress(min(int(self.done * _STEPS), _STEPS), _STEPS)
