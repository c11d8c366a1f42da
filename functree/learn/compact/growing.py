"""Growing a sum of rules: add too many, fit them together, drop the weakest, move thresholds."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from functree.arrays.flat import Floats
from functree.learn.compact import search_kernels
from functree.learn.compact.adding import add_rules
from functree.learn.compact.dropping import drop_rules
from functree.learn.compact.fitting import Block, Fit, Lesson, fit_of, newton_step, wants_more_ridge
from functree.learn.compact.pricing import Dictionary, Format, table_bytes
from functree.learn.compact.rules import Rules, no_rules
from functree.learn.compact.search_kernels import Answers, Program

# A round adds this share more rules than it can keep.
_SURPLUS = 0.25
_LEAST_RIDGE = 0.5


class Stage(NamedTuple):
    """A sum on the way, with the bytes that it was allowed and its two losses."""

    rules: Rules
    ridge: float
    bytes: float
    held_out: float
    trained: float


def trim(fit: Fit, form: Format, room: float, luck: Floats | float = 1.0) -> None:
    """Drop rules until the rest fit in `room` bytes."""

    def excess(rules: Rules) -> int:
        taken = table_bytes(fit.lesson.grid, rules, form)
        return max(math.ceil(0.7 * len(rules) * (1 - room / taken)), 0)

    drop_rules(fit, newton_step(fit), form, excess, luck)


def renew(
    fit: Fit, form: Format, room: float, random: np.random.Generator, threads: int
) -> list[Block]:
    """One round, after which the rules fit in `room` bytes."""
    each = (table_bytes(fit.lesson.grid, fit.rules, form) + 3) / (len(fit.rules) + 1)
    count = max(room / each - len(fit.rules), 0) + max(_SURPLUS * room / each, 4)
    add_rules(fit, form, int(count), random, threads)
    # With one output the worths are so exact that, without luck, rounds stop changing anything.
    jitter = 0.3 if len(fit.scores) == 1 else 0.0
    trim(fit, form, room, np.exp(jitter * random.standard_normal(len(fit.rules))))
    move_thresholds(fit, form)
    return newton_step(fit)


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


def stages(
    lesson: Lesson, form: Format, sizes: list[float], seed: Sequence[int], threads: int
) -> Iterator[Stage]:
    """A sum of each size, each grown from the last, with a ridge that follows the held-out loss."""
    random, streak, rising = np.random.default_rng(seed), 0, True
    fit = fit_of(lesson, no_rules(len(lesson.wanted), form.base), 1.0)
    newton_step(fit)
    for size in sizes:
        blocks = renew(fit, form, size, random, threads)
        if lesson.held_out.any():
            more = wants_more_ridge(fit, blocks)
            streak, rising = min(streak + 1, 4) if more == rising else 0, more
            # It falls more slowly than it rises, since too little also spoils the choice of rules.
            fit.ridge = max(
                fit.ridge * (1.15 + 0.08 * streak) ** (1 if more else -0.7), _LEAST_RIDGE
            )
        losses = fit.loss(lesson.held_out), fit.loss(lesson.weights)
        yield Stage(fit.rules.copy(), fit.ridge, size, *losses)
