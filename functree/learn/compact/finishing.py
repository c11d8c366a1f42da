"""From a trial to a model: improved on all the rows, rounded, and measured until it fits."""

from __future__ import annotations

import math

import numpy as np

from functree.exporters.c.sizes import export_bytes
from functree.learn.compact.budget import Budget
from functree.learn.compact.course import Course
from functree.learn.compact.fitting import Fit, fit_of, newton_step
from functree.learn.compact.growing import Stage, move_thresholds, renew, stages, trim
from functree.learn.compact.pricing import Format, formats, table_bytes
from functree.learn.compact.rounding import rounded
from functree.learn.compact.teaching import taught
from functree.learn.compact.trees import model_of
from functree.learn.compact.trials import Advance, Trial
from functree.model import Model

# A sum that did best with more than this share of the room may as well have it all.
_NEARLY_FULL = 0.77
# A sum whose held-out loss is this many times its training loss overfits.
_OVERFITTING = 1.2
# The fewest and the most rounds, and what bounds bytes times rows times outputs over them all.
_ROUNDS, _WORK = (8, 60), 1e10


def room_for_tables(course: Course, budget: Budget) -> float:
    """The budget less the code, as a small sum has it."""
    if budget.cc is None:
        return budget.bytes
    outputs = len(course.wanted)
    form = formats(outputs, budget.bytes)[0]
    lesson, sizes = course.lesson(form), [size + outputs for size in (32.0, 48.0, 64.0)]
    *_, last = stages(lesson, form, sizes, (course.seed,), 1)
    probe = _model(course, fit_of(lesson, last.rules, last.ridge), form)[1]
    return budget.bytes - budget.taken(probe) + export_bytes(probe, **budget.options)


def finished(
    course: Course, trial: Trial, budget: Budget, room: float, threads: int, advance: Advance
) -> Model | None:
    """None if no rule fits."""
    fit, size = _start(course, trial, room)
    form, grid = trial.form, course.grids(trial.form.marks)
    newton_step(fit)
    trim(fit, form, size)
    if size == room:  # the guess at its size is a few bytes out
        spare = budget.bytes - budget.taken(_model(course, fit, form)[1])
        size = min(max(table_bytes(grid, fit.rules, form) + spare, 0.7 * room), 1.1 * room)
    random, rounds, reached = np.random.default_rng(course.seed), _rounds(course, trial, room), []
    for _ in range(rounds):
        renew(fit, form, size, random, threads)
        advance(0.2 / rounds)
        reached.append((fit.penalised_loss(), fit.rules.copy()))
    # Rounding and the real size cost some sums more than others, so a few go through.
    finalists = sorted(reached, key=lambda pair: pair[0])[: 1 + rounds // 15]
    fitting = (
        _made_to_fit(course, fit_of(fit.lesson, rules, fit.ridge), form, budget)
        for _, rules in finalists
    )
    return min(fitting, key=lambda pair: pair[0])[1]


def _made_to_fit(
    course: Course, fit: Fit, form: Format, budget: Budget
) -> tuple[float, Model | None]:
    while len(fit.rules) > 1:
        loss, model = _model(course, fit, form)
        if (over := budget.taken(model) - budget.bytes) <= 0:
            return loss, model
        size = table_bytes(fit.lesson.grid, fit.rules, form)
        trim(fit, form, size - min(over / 2, size / 4))
    return math.inf, None


def _start(course: Course, trial: Trial, room: float) -> tuple[Fit, float]:
    """The sum to improve, and the bytes that it should have."""
    lesson, first = course.lesson(trial.form), trial.folds[0]
    ridge = math.exp(np.mean([math.log(stage.ridge) for stage in trial.folds]))
    full = first.bytes > _NEARLY_FULL * room
    if len(trial.folds) == 1 or (full and (trial.hungry or not _overfits(course, first))):
        return fit_of(lesson, first.rules, ridge), room if full else first.bytes
    lesson = taught(
        lesson, [stage.rules for stage in trial.folds], np.random.default_rng(course.seed)
    )
    return fit_of(lesson, first.rules, ridge / 2), min(room, 2 * first.bytes)


def _overfits(course: Course, stage: Stage) -> bool:
    held = course.weights[course.folds[0]].sum()
    return bool(stage.held_out / held > _OVERFITTING * stage.trained / (len(course.weights) - held))


def _rounds(course: Course, trial: Trial, room: float) -> int:
    """As many as there is time for, where they would help."""
    (outputs, rows), first = course.wanted.shape, trial.folds[0]
    fewest, most = _ROUNDS
    if (_overfits(course, first) and not trial.hungry) or first.bytes <= _NEARLY_FULL * room:
        return fewest
    affordable = _WORK / ((room + 200) * rows * (outputs + 8))
    return int(np.clip(affordable, fewest, min(most, fewest + rows // 100)))


def _model(course: Course, fit: Fit, form: Format) -> tuple[float, Model]:
    """The loss once rounded, and the model."""
    found = rounded(fit, form)
    settled = fit_of(fit.lesson, found.rules, fit.ridge)
    move_thresholds(settled, form)
    found = found._replace(rules=settled.rules)
    model = model_of(course.schema, course.grids(form.marks), found, course.units, course.counts)
    return settled.penalised_loss(), model
