"""Finding the tests that new rules should make, and moving the thresholds of old ones."""

from __future__ import annotations

import math
from typing import Annotated, Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from functree.learn.compact.kernels import (
    Bins,
    IntTable,
    RowSet,
    RowSets,
    Table,
    Tests,
    first_row,
    holds,
    narrow,
    without_first,
)
from functree.runtime.compiled import (
    Floats,
    Ints,
    array_of,
    inlined,
    inner,
    kernel,
    signed,
    unsigned,
)

Flags: TypeAlias = Annotated[NDArray[np.bool_], array_of(np.bool_)]
FlagTable: TypeAlias = Annotated[NDArray[np.bool_], array_of(np.bool_, 2)]
# A cell's pull and curve are the parts of a complex number, so that they add in one step.
Histograms: TypeAlias = Annotated[NDArray[np.complex64], array_of(np.complex64, 3)]


class Sample(NamedTuple):
    """The gradients worth a search's time: a ragged list with some outputs for each row."""

    rows: RowSet
    starts: Ints
    outputs: Ints
    pulls: Floats
    curves: Floats


class Search(NamedTuple):
    """What is searched. Column c has the cells from `starts[c]`, one for each of its bins."""

    bins: Bins  # a line for each row
    starts: Ints
    unordered: Flags
    prices: Floats  # of a rule on each cell
    ridge: float
    damping: float
    payments: int


class Finds(NamedTuple):
    """For each rule, then for its other side, the best test of each column and its gain."""

    gains: Table
    tests: IntTable


@inlined
def _gain(pull: Any, curve: Any, all_pull: Any, all_curve: Any, search: Search) -> Any:
    """Twice what an amount gains on some rows, where another moves freely on `all` of them."""
    share = curve / (all_curve + search.ridge)
    left = pull - share * all_pull
    return left * left / (curve - share * curve + search.ridge + search.damping * abs(left))


@inner
def _tally(search: Search, sample: Sample, rows: RowSet, histogram: Any) -> None:
    histogram[:] = 0
    for word in range(len(rows)):
        bits = rows[word] & sample.rows[word]
        while bits:
            row = first_row(word, bits)
            bins = search.bins[row]
            for entry in range(sample.starts[row], sample.starts[row + unsigned(1)]):
                own = histogram[unsigned(sample.outputs[entry])]
                slope = np.complex64(complex(sample.pulls[entry], sample.curves[entry]))
                for column in range(len(bins)):
                    cell = unsigned(search.starts[unsigned(column)] + bins[unsigned(column)])
                    own[cell] += slope
            bits = without_first(bits)


@inlined
def _keep_among_best(best: Table, test: int, gain: float, count: int) -> None:
    for place in range(count):
        held = best[place, unsigned(test)]
        best[place, unsigned(test)], gain = max(held, gain), min(held, gain)


@inner
def _scan(
    search: Search, histogram: Any, free: Flags, best: Table, finds: Finds, line: int
) -> None:
    """Score every test by the outputs that it helps most. The parent pays those that are `free`."""
    best[:] = 0
    starts, alone = search.starts, len(histogram) == 1
    for output in range(len(histogram)):
        own, all_pull, all_curve, stir = histogram[output], 0.0, 0.0, 0.0
        for cell in range(starts[1]):
            all_pull, all_curve = all_pull + own[cell].real, all_curve + own[cell].imag
            stir += abs(own[cell].real)
        if not alone and stir + all_curve < 0.7:
            continue
        parent_curve = all_curve if free[output] else math.inf
        for column in range(len(starts) - 1):
            pull = curve = 0.0
            for cell in range(starts[column], starts[column + 1] - 1):
                if search.unordered[column]:
                    pull = curve = 0.0
                pull, curve = pull + own[unsigned(cell)].real, curve + own[unsigned(cell)].imag
                if search.prices[unsigned(cell)] == math.inf:
                    continue
                rest = max(all_curve - curve, 0.0)
                # With one output the sides say the same, and the lighter is tested less often.
                if not alone or curve <= rest:
                    gain = _gain(pull, max(curve, 0.0), all_pull, parent_curve, search)
                    _keep_among_best(best, 2 * cell, gain, search.payments)
                if not alone or curve > rest:
                    gain = _gain(all_pull - pull, rest, all_pull, parent_curve, search)
                    _keep_among_best(best, 2 * cell + 1, gain, search.payments)
    for column in range(len(starts) - 1):
        for test in range(2 * starts[column], 2 * starts[column + 1] - 2):
            gain = 0.0
            for place in range(search.payments):
                gain += best[place, test]
            if gain > finds.gains[line, column] * search.prices[test >> 1]:
                finds.gains[line, column] = gain / search.prices[test >> 1]
                finds.tests[line, column] = test


@kernel
def search_under(
    search: Search,
    sample: Sample,
    rows: RowSets,
    rules: Ints,
    depth: Ints,
    paid: FlagTable,
    path: Histograms,
    best: Table,
    finds: Finds,
) -> None:
    """Search under some rules, which come in preorder with their ancestors."""
    for rule in rules:
        own = path[depth[rule]]
        _tally(search, sample, rows[rule], own)
        _scan(search, own, paid[rule], best, finds, 2 * rule)
        if rule:
            above, beside, other = path[depth[rule] - 1], own, path[-1]
            for output in range(len(other)):
                for at in range(other.shape[1]):
                    other[output, at] = above[output, at] - beside[output, at]
            _scan(search, path[-1], paid[rule], best, finds, 2 * rule + 1)


@inlined
def _add_slopes(word: int, bits: Any, slopes: Table, total: Floats) -> None:
    while bits:
        own = slopes[first_row(word, bits)]
        for at in range(len(own)):
            total[unsigned(at)] += own[unsigned(at)]
        bits = without_first(bits)


@kernel
def assess(
    tests: Tests, test: int, among: RowSet, slopes: Table, found: RowSet, totals: Table
) -> None:
    """The rows `among` that pass a test, and the total `slopes` of those that fail and pass."""
    narrow(tests, test, among, found)
    for word in range(len(among)):
        _add_slopes(word, among[word] & ~found[word], slopes, totals[0])
        _add_slopes(word, found[word], slopes, totals[1])


@kernel
def total_slopes(rows: RowSets, slopes: Table, totals: Table) -> None:
    for rule in range(len(rows)):
        for word in range(rows.shape[1]):
            _add_slopes(word, rows[rule, word], slopes, totals[rule])


@kernel
def settle(rows: RowSet, output: int, amount: float, slopes: Table) -> None:
    """Move some rows' pulls as an amount would, to first order. A line has pulls, then curves."""
    curve = output + slopes.shape[1] // 2
    for word in range(len(rows)):
        bits = rows[word]
        while bits:
            row = first_row(word, bits)
            slopes[row, output] -= amount * slopes[row, curve]
            bits = without_first(bits)


class Program(NamedTuple):
    """Rules in preorder, each with the index past its descendants, and its few payments."""

    parent: Ints
    test: Ints
    end: Ints
    outputs: IntTable
    amounts: Table


class Answers(NamedTuple):
    """A line for each output. Under log loss, `norms` is the sum of `exp(scores)` over classes."""

    scores: Table
    wanted: Table
    weights: Floats
    norms: Floats
    squared: bool


@inner
def _flip(
    tests: Tests, program: Program, rule: int, row: int, answers: Answers, change: Floats, do: bool
) -> float:
    """What the loss gains if a row crosses to the other side of a rule's test."""
    sign, at = -1.0 if holds(tests, program.test[rule], row) else 1.0, signed(rule)
    while at < program.end[rule]:
        if at == rule or holds(tests, program.test[at], row):
            for place in range(program.outputs.shape[1]):
                change[program.outputs[at, place]] += sign * program.amounts[at, place]
            at += 1
        else:
            at = signed(program.end[at])
    rise, norm = 0.0, float(answers.norms[row])
    for output in range(len(change)):
        step = change[output]
        if step != 0:
            score, wanted = answers.scores[output, row], answers.wanted[output, row]
            if answers.squared:
                rise += step * (score - wanted + step / 2)
            else:
                rise, norm = rise - wanted * step, norm + math.exp(score + step) - math.exp(score)
            change[output] = 0
            if do:
                answers.scores[output, row] += step
    if not answers.squared:
        norm = max(norm, answers.norms[row] * 1e-12)
        rise += math.log(norm / answers.norms[row])
        if do:
            answers.norms[row] = norm
    return float(-rise * answers.weights[row])


@inner
def _cross(
    tests: Tests,
    program: Program,
    rule: int,
    rows: RowSets,
    answers: Answers,
    change: Floats,
    do: bool,
) -> float:
    """The gain of giving a rule the rows in the last line of `rows`."""
    gain = 0.0
    for word in range(rows.shape[1]):
        bits = rows[rule, word] ^ rows[-1, word]
        while bits:
            row = first_row(word, bits)
            if do or answers.weights[row] > 0:
                gain += _flip(tests, program, rule, row, answers, change, do)
            bits = without_first(bits)
    return gain


@kernel
def move_thresholds(
    tests: Tests,
    program: Program,
    rules: Ints,
    neighbours: IntTable,
    rows: RowSets,
    answers: Answers,
    change: Floats,
) -> None:
    """Give each rule a neighbour of its test, if that lowers the loss. `rows` has a spare line."""
    for rule in rules:
        for to in neighbours[program.test[rule]]:
            if to < 0:
                continue
            narrow(tests, to, rows[program.parent[rule]], rows[-1])
            if _cross(tests, program, rule, rows, answers, change, False) > 1e-9:
                _cross(tests, program, rule, rows, answers, change, True)
                program.test[rule] = to
                for below in range(rule, program.end[rule]):
                    narrow(tests, program.test[below], rows[program.parent[below]], rows[below])
                break
