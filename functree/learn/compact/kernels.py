"""The loops over a rule's rows, which are a set of bits, and over a Hessian."""

from __future__ import annotations

import math
from typing import Annotated, Any, NamedTuple, TypeAlias

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros
from numpy.typing import NDArray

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

Bins: TypeAlias = Annotated[NDArray[np.uint8], array_of(np.uint8, 2)]
RowSet: TypeAlias = Annotated[NDArray[np.uint64], array_of(np.uint64)]
RowSets: TypeAlias = Annotated[NDArray[np.uint64], array_of(np.uint64, 2)]
Table: TypeAlias = Annotated[NDArray[np.float64], array_of(np.float64, 2)]
IntTable: TypeAlias = Annotated[NDArray[np.int32], array_of(np.int32, 2)]

WORD = 64
# Among many classes, one with less than this share of a row gets no curvature from it.
_NEGLIGIBLE_SHARE = 3e-4


class Tests(NamedTuple):
    """Test t holds if a row's bin in `column[t]`, less `low[t]`, wraps to at most `span[t]`."""

    bins: Bins  # a line for each column
    column: Ints
    low: Ints
    span: Ints


@inlined
def first_row(word: int, bits: Any) -> int:
    return unsigned(word * WORD + signed(trailing_zeros(bits)))


@inlined
def without_first(bits: Any) -> Any:
    return bits & (bits - unsigned(1))


@inlined
def holds(tests: Tests, test: int, row: int) -> bool:
    return bool((tests.bins[tests.column[test], row] - tests.low[test]) & 255 <= tests.span[test])


@inner
def narrow(tests: Tests, test: int, among: RowSet, found: RowSet) -> None:
    """The rows among some of which a test holds."""
    bins, low, span = tests.bins[tests.column[test]], tests.low[test], tests.span[test]
    for word in range(len(among)):
        bits, passing = among[word], unsigned(0)
        while bits:
            row = first_row(word, bits)
            passing |= unsigned((bins[row] - low) & 255 <= span) << (row & unsigned(WORD - 1))
            bits = without_first(bits)
        found[word] = passing


@kernel
def cover(tests: Tests, parent: Ints, test: Ints, rules: Ints, rows: RowSets) -> None:
    """Find the rows of these rules from those of their parents."""
    for rule in rules:
        narrow(tests, test[rule], rows[parent[rule]], rows[rule])


class Terms(NamedTuple):
    """Some payments, each by a rule to a line of scores. Lines ascend."""

    rules: Ints
    lines: Ints


@kernel
def pay(rows: RowSets, terms: Terms, amounts: Floats, scores: Table) -> None:
    """Add each amount to the scores of its rule's rows."""
    for term in range(len(amounts)):
        own, line, amount = rows[terms.rules[term]], scores[terms.lines[term]], amounts[term]
        for word in range(len(own)):
            bits = own[word]
            while bits:
                line[first_row(word, bits)] += amount
                bits = without_first(bits)


@kernel
def gather(rows: RowSets, terms: Terms, values: Table, totals: Floats) -> None:
    """The total of `values` over each term's rows."""
    for term in range(len(totals)):
        own, line, total = rows[terms.rules[term]], values[terms.lines[term]], 0.0
        for word in range(len(own)):
            bits = own[word]
            while bits:
                total += line[first_row(word, bits)]
                bits = without_first(bits)
        totals[term] = total


@inner
def _list_terms(
    rows: RowSets, terms: Terms, word: int, among: Any, shares: Table, lists: IntTable
) -> None:
    """For each row of a word, its terms and, last, how many those are."""
    lists[:, -1] = 0
    for term in range(len(terms.rules)):
        bits, line = rows[terms.rules[term], word] & among, shares[terms.lines[term]]
        while bits:
            own = lists[first_row(0, bits)]
            own[unsigned(own[-1])] = term
            own[-1] += len(shares) == 1 or line[first_row(word, bits)] > _NEGLIGIBLE_SHARE
            bits = without_first(bits)


@kernel
def add_hessian(
    rows: RowSets,
    terms: Terms,
    among: RowSet,
    weights: Floats,
    shares: Table,
    coupling: float,
    lists: IntTable,
    found: Table,
) -> None:
    """Add to the lower triangle what the rows `among` give the terms' Hessian.

    A row's Hessian in its scores is its weight times `diag(shares) - coupling * shares * shares'`.
    """
    for word in range(len(among)):
        _list_terms(rows, terms, word, among[word], shares, lists)
        bits = among[word]
        while bits:
            own, row, start = lists[first_row(0, bits)], first_row(word, bits), 0
            for later in range(own[-1]):
                output, line = terms.lines[own[later]], found[unsigned(own[later])]
                while terms.lines[own[start]] != output:
                    start += 1
                mine = weights[row] * shares[output, row]
                for earlier in range(start):
                    term = unsigned(own[unsigned(earlier)])
                    line[term] -= coupling * mine * shares[unsigned(terms.lines[term]), row]
                curve = mine * (1 - coupling * shares[output, row])
                for earlier in range(start, later + 1):
                    line[unsigned(own[unsigned(earlier)])] += curve
            bits = without_first(bits)


@inlined
def _subtract(line: Floats, factor: float, other: Floats, count: int) -> None:
    if factor != 0:
        for at in range(count):
            line[unsigned(at)] -= factor * other[unsigned(at)]


@kernel
def invert(matrix: Table, scratch: Floats) -> None:
    """Invert a positive definite matrix, given its lower triangle, by the sweep operator.

    LAPACK would round differently for each number of threads that it was given.
    """
    size = len(matrix)
    for pivot in range(size):
        for at in range(size):
            scratch[at] = matrix[max(at, pivot), min(at, pivot)]
        scale = 1 / scratch[pivot]
        for at in range(size):
            _subtract(matrix[at], scratch[at] * scale, scratch, at + 1)
        for at in range(size):
            matrix[max(at, pivot), min(at, pivot)] = scratch[at] * scale
        matrix[pivot, pivot] = -scale
    for line in range(size):
        for at in range(line + 1):
            matrix[line, at] = matrix[at, line] = -matrix[line, at]


@kernel
def pin(inverse: Table, amounts: Floats, term: int, value: float) -> None:
    """Fix one amount for good, and move the others to make up for it as well as they can."""
    own, size = inverse[term], len(amounts)
    if own[term] > 0:
        _subtract(amounts, (amounts[term] - value) / own[term], own, size)
        for other in range(size):
            if other != term:
                _subtract(inverse[other], own[other] / own[term], own, size)
    amounts[term] = value
    inverse[term, :] = 0
    inverse[:, term] = 0


@kernel
def losses_without(
    rows: RowSets, terms: Terms, amounts: Floats, all_shares: Table, weights: Floats, found: Floats
) -> None:
    """How much the log loss would rise, past its slope, if each amount alone became zero."""
    for term in range(len(amounts)):
        own, amount, total = rows[terms.rules[term]], amounts[term], 0.0
        shares, factor = all_shares[terms.lines[term]], math.expm1(-amount)
        for word in range(len(own)):
            bits = own[word]
            while bits:
                row = first_row(word, bits)
                change = shares[row] * factor
                grown = change - change * change / 2 if abs(change) < 0.02 else math.log1p(change)
                total += weights[row] * (grown + shares[row] * amount)
                bits = without_first(bits)
        found[term] = total
