"""Growing a sum of rules: add too many, fit them together, drop the weakest, move thresholds."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from functree.learn.compact import search_kernels
from functree.learn.compact.adding import add_rules
from functree.learn.compact.dropping import drop_rules
from functree.learn.compact.fitting import Fit, Lesson, fit_of, newton_step, wants_more_ridge
from functree.learn.compact.pricing import Dictionary, Format, table_bytes
from functree.learn.compact.rules import Rules, no_rules
from functree.learn.compact.search_kernels import Answers, Program
from functree.learn.compact.tuning import T


class Stage(NamedTuple):
    """A sum on the way, with the bytes that it was allowed and its losses on held-out and other rows."""

    rules: Rules
    ridge: float
    bytes: float
    loss: float
    strain: float


def trim(fit: Fit, form: Format, room: float, luck=1.0) -> None:
    """Drop rules until the rest fit in `room` bytes."""

    def excess(rules: Rules) -> int:
        taken = table_bytes(fit.lesson.grid, rules, form)
        return max(math.ceil(0.7 * len(rules) * (1 - room / taken)), 0)

    drop_rules(fit, newton_step(fit), form, excess, luck)


def renew(fit: Fit, form: Format, room: float, random: np.random.Generator, threads: int) -> None:
    """One round, after which the rules fit in `room` bytes."""
    each = (table_bytes(fit.lesson.grid, fit.rules, form) + 3) / (len(fit.rules) + 1)
    count = max(room / each - len(fit.rules), 0) + max(T.over * room / each, 4)
    add_rules(fit, form, int(count), random, threads)
    for _ in range(0 if fit.lesson.squared else T.steps):
        newton_step(fit)
    trim(fit, form, room, np.exp(T.kick * random.standard_normal(len(fit.rules))))
    if T.move:
        move_thresholds(fit, form)
    blocks = newton_step(fit)
    if fit.lesson.held_out.any():
        more = wants_more_ridge(fit, blocks)
        fit.ridge = max(fit.ridge * T.adapt ** (1 if more else -1), T.minridge)


def move_thresholds(fit: Fit, form: Format) -> None:
    rules, lesson = fit.rules, fit.lesson
    outputs = np.argsort(~rules.paid, axis=1, kind="stable")[:, : form.payments].astype(
        np.int32, order="C"
    )
    order = np.arange(len(rules), dtype=np.int32)
    program = Program(
        rules.parent,
        rules.test,
        order + rules.sizes,
        outputs,
        np.take_along_axis(rules.amounts, outputs, 1),
    )
    answers = Answers(fit.scores, lesson.wanted, lesson.weights, fit.answers()[1], lesson.squared)
    neighbours = Dictionary(lesson.grid, rules, form).neighbours()
    rows = np.vstack([fit.rows, fit.rows[:1]])
    search_kernels.move_thresholds(
        lesson.grid.tests, program, order[1:], neighbours, rows, answers, np.zeros(len(fit.scores))
    )
    fit.rows = rows[:-1]
    fit.rescore()


def sizes_up_to(room: float) -> list[float]:
    """The same sizes whatever the room, so that a larger budget passes through a smaller's sums."""
    sizes = [24.0]
    while sizes[-1] < room:
        sizes.append(sizes[-1] * T.grow + 4)
    return [*sizes[:-1], room]


def stages(
    lesson: Lesson, form: Format, sizes: list[float], seed: int, threads: int
) -> Iterator[Stage]:
    """A sum of each size, each grown from the last."""
    random = np.random.default_rng(seed)
    fit = fit_of(lesson, no_rules(len(lesson.wanted), form.base), T.ridge0)
    newton_step(fit)
    for size in sizes:
        renew(fit, form, size, random, threads)
        yield Stage(
            fit.rules.copy(), fit.ridge, size, fit.loss(lesson.held_out), fit.loss(lesson.weights)
        )
