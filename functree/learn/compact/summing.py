"""From a table to the sum of rules that validation favours, within a budget."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from itertools import chain, takewhile
from typing import NamedTuple

import numpy as np
from attrs import evolve, frozen
from numpy.typing import NDArray

from functree.arrays.flat import Floats
from functree.exporters.c.sizes import export_bytes
from functree.learn.compact.budget import Budget
from functree.learn.compact.fitting import Fit, Lesson, fit_of, newton_step
from functree.learn.compact.grid import Grid
from functree.learn.compact.growing import Stage, renew, sizes_up_to, stages, trim
from functree.learn.compact.pricing import Format, formats, table_bytes
from functree.learn.compact.rounding import rounded
from functree.learn.compact.rules import averaged
from functree.learn.compact.trees import Units, model_of
from functree.learn.compact.tuning import T
from functree.model import Model
from functree.runtime.threads import thread_map
from functree.schema import Schema

# Formats race up to this many bytes.
_RACE_BYTES = 256
# Growth ends once it has gone this many times past the size that did best.
_PATIENCE = 2.0


@frozen(eq=False)
class Course:
    """The rows to learn from, as `Lesson` has them, and those that each fold holds out."""

    schema: Schema
    grids: Callable[[int], Grid]  # by the marks on a ruler
    wanted: Floats
    units: Units
    weights: Floats  # which average 1
    counts: Floats  # the weights that the model's nodes report
    folds: Sequence[NDArray[np.bool_]]
    seed: int
    threads: int
    advance: Callable[[float], None]  # by a share of the whole

    def lesson(self, form: Format, fold: int | None = None) -> Lesson:
        held_out = self.weights * (0 if fold is None else self.folds[fold])
        grid, squared = self.grids(form.marks), not self.schema.classes
        return Lesson(grid, self.wanted, squared, self.weights - held_out, held_out)

    def model(self, fit: Fit, form: Format) -> Model:
        return model_of(self.schema, fit.lesson.grid, rounded(fit, form), self.units, self.counts)


class Trial(NamedTuple):
    """Each fold's sum at the size that did best, and whether that was short of the room."""

    form: Format
    folds: list[Stage]
    saturated: bool


def room_for_tables(course: Course, budget: Budget) -> float:
    """The budget less the code, as a small sum has it."""
    if budget.cc is None:
        return budget.bytes
    form = formats(len(course.wanted), budget.bytes)[0]
    *_, last = stages(
        course.lesson(form), form, sizes_up_to(64 + len(course.wanted)), course.seed, 1
    )
    probe = course.model(fit_of(course.lesson(form), last.rules, last.ridge), form)
    return budget.bytes - budget.taken(probe) + export_bytes(probe, **budget.options)


def tried(course: Course, room: float) -> Trial:
    """Grow a sum in each fold until the room is full or the held-out loss stops falling."""
    sizes = sizes_up_to(room)
    threads = max(course.threads // len(course.folds), 1)

    def path(form: Format, fold: int) -> Iterator[Stage]:
        return stages(course.lesson(form, fold), form, sizes, course.seed + fold, threads)

    def race(form: Format) -> tuple[float, Format, Iterator[Stage]]:
        rest = path(form, 0)
        first = [next(rest) for _ in takewhile(lambda size: size <= _RACE_BYTES, sizes)]
        course.advance(0.2 / len(entrants))
        return (
            np.mean([stage.loss + stage.strain for stage in first[-2:]]),
            form,
            chain(first, rest),
        )

    entrants = formats(len(course.wanted), room)
    thread_map(course.grids, sorted({form.marks for form in entrants}), course.threads)
    _, form, winner = min(thread_map(race, entrants, course.threads), key=lambda run: run[0])
    paths = [winner, *(path(form, fold) for fold in range(1, len(course.folds)))]
    best, least = list[Stage](), math.inf
    for size in sizes:
        reached = thread_map(next, paths, course.threads)
        course.advance(0.5 * size / sum(sizes))
        if T.verbose:
            print(
                round(size),
                round(sum(stage.loss for stage in reached) / sum(f.sum() for f in course.folds), 4),
                round(reached[0].ridge, 1),
                end=" | ",
            )
        if (loss := sum(stage.loss for stage in reached)) < least * (1 - T.gain):
            best, least = reached, loss
        elif size > _PATIENCE * best[0].bytes + 64:
            break
    return Trial(form, best, best[0].bytes < room / T.slack)


def finished(course: Course, trial: Trial, budget: Budget, room: float) -> Model | None:
    """The trial's sum, improved on all the rows and made to fit. None if nothing does."""
    form, first = trial.form, trial.folds[0]
    lesson, random = course.lesson(form), np.random.default_rng(course.seed)
    ridge = math.exp(np.mean([math.log(stage.ridge) for stage in trial.folds]))
    fit, rounds = fit_of(lesson, first.rules, ridge), T.final
    if trial.saturated and len(trial.folds) > 1 and T.bag:
        # The folds' mean is steadier than any one of them, so that is what is learned.
        fit = fit_of(lesson, averaged([stage.rules for stage in trial.folds]), ridge * T.bag_ridge)
        fit.lesson = evolve(lesson, wanted=fit.answers()[0].copy())
        size = min(room, T.bag * first.bytes)
    else:
        size = first.bytes if trial.saturated else room
        held, trained = (
            float(course.weights[own].sum()) for own in (course.folds[0], ~course.folds[0])
        )
        if first.loss / held < T.gap * first.strain / trained:
            rounds = int(
                np.clip(
                    T.work / (size * len(course.weights) * (len(course.wanted) + 8)),
                    rounds,
                    T.polish,
                )
            )
    newton_step(fit)
    trim(fit, form, size)
    if size == room:
        guessed = table_bytes(lesson.grid, fit.rules, form)
        size = min(budget.bytes - budget.taken(course.model(fit, form)) + guessed, room * 1.1)
    fit = _polished(course, fit, form, size, rounds, random)
    while (over := budget.taken(model := course.model(fit, form)) - budget.bytes) > 0:
        if len(fit.rules) == 1:
            return None
        size = table_bytes(lesson.grid, fit.rules, form)
        trim(fit, form, size - min(over, size / 4))
    return model


def _polished(
    course: Course, fit: Fit, form: Format, size: float, rounds: int, random: np.random.Generator
) -> Fit:
    """The best of some rounds at one size."""
    best, least = fit.rules, math.inf
    for _ in range(rounds):
        renew(fit, form, size, random, course.threads)
        course.advance(0.25 / rounds)
        if (loss := fit.penalised_loss()) < least:
            best, least = fit.rules.copy(), loss
    return fit_of(fit.lesson, best, fit.ridge)
