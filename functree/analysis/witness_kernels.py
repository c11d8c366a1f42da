"""The searches behind `witnesses.py`."""

from __future__ import annotations

import math
from typing import Annotated, Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from functree.analysis.boxes import CONDITION, Box, Forest, enter, narrow, next_code, widen
from functree.runtime.compiled import (
    Floats,
    Grid,
    Ints,
    Record,
    array_of,
    as_float32,
    inlined,
    inner,
    kernel,
)

# How many nodes to try in search of a row that tells two branches apart.
SEARCH_STEPS = 128
# How many to try in another tree for a claim that a row can also test, and how many such trees may
# have none before the row is left as it is.
SHARING_STEPS, SHARING_MISSES = 48, 8

# That `value` takes the branch into `node`, and not that into `rival`.
CLAIM = np.dtype([("value", "f8"), ("node", "i4"), ("rival", "i4")], align=True)
Claims: TypeAlias = Annotated[NDArray[Any], array_of(CLAIM)]
Stack: TypeAlias = Annotated[NDArray[np.int32], array_of(np.int32, 2)]


class Agenda(NamedTuple):
    """Claims to test. A leaf's last is only that it is reached, and has no rival."""

    claims: Claims
    tested: Ints
    first: Ints  # each node's claims are a run, from here to `last`
    last: Ints
    untested: Ints  # in each node's subtree
    answers: Grid  # leaves that differ in the first line are best to tell apart, then in the next
    pin: Annotated[NDArray[Any], array_of(CONDITION)]  # scratch, as are the rest
    stack: Stack
    turn: Ints  # the next tree to offer a row to


@kernel
def list_claims(
    forest: Forest, box: Box, neighbours: Ints, marks: Ints, first: Ints, last: Ints, claims: Claims
) -> int:
    """Write the claims about each reachable branch, as far as there is room, and count them.

    `neighbours` has two entries a node: the rivals for its least and its greatest number.
    """
    count = 0
    for node in range(len(forest.links)):
        links, asked = forest.links[node], forest.conditions[node]
        first[node], last[node], marks[node] = count, count, -1
        if links.parent >= 0 and marks[links.parent] < 0:
            continue
        widen(forest, box, np.int32(marks[links.parent] if links.parent >= 0 else 0))
        if not narrow(forest, box, asked):
            continue
        marks[node], span = box.top[0], box.spans[asked.feature]
        rival = forest.links[links.parent].first if links.parent >= 0 else -1
        other = links.sibling if links.sibling >= 0 else rival
        while rival >= 0 and span.missing:
            if rival != node:
                count = _put(claims, count, math.nan, node, rival)
            rival = forest.links[rival].sibling
        code = span.low
        while links.parent >= 0 and span.codes >= 0 and code <= span.high:
            count = _put(claims, count, code, node, other)
            code = next_code(box, span, code + 1) if asked.sign else math.inf
        if links.parent >= 0 and span.codes < 0 and span.low <= span.high:
            if neighbours[2 * node] >= 0:
                count = _put(claims, count, span.low, node, neighbours[2 * node])
            if neighbours[2 * node + 1] >= 0:
                count = _put(claims, count, span.high, node, neighbours[2 * node + 1])
        if links.first < 0:
            count = _put(claims, count, math.nan, node, -1)
        last[node] = count
    widen(forest, box, np.int32(0))
    return count


@inlined
def _put(claims: Claims, count: int, value: float, node: int, rival: int) -> int:
    if count < len(claims):
        claims[count].value, claims[count].node, claims[count].rival = value, node, rival
    return count + 1


@kernel
def fill_witnesses(
    forest: Forest, box: Box, agenda: Agenda, seeds: Ints, narrower: bool, rows: Grid
) -> int:
    """Make a row for each claim among `seeds` that is still untested, and count them.

    The row also tests what claims it can of other trees, since it must be run through them anyway.
    """
    count, trees = 0, len(forest.roots)
    for seed in seeds:
        if agenda.tested[seed]:
            continue
        node = agenda.claims[seed].node
        enter(forest, box, node)
        _test(forest, box, agenda, seed, True)
        misses = 0
        for _ in range(trees if trees > 1 else 0):
            agenda.turn[0] = (agenda.turn[0] + 1) % trees
            root = forest.roots[agenda.turn[0]]
            if agenda.untested[root] and not root <= node < forest.ends[root]:
                misses += not _share(forest, box, agenda, root)
                if misses == SHARING_MISSES:
                    break
        for old in box.trail[: box.top[0]]:
            rows[count, old.feature] = _example(box.spans[old.feature], narrower)
        widen(forest, box, np.int32(0))
        count += 1
    return count


@inner
def _share(forest: Forest, box: Box, agenda: Agenda, root: Any) -> bool:
    """Test one more claim, of this tree, if the box has room for it."""
    stack, start, size = agenda.stack, box.top[0], 1
    stack[0, 0], stack[0, 1] = root, start
    for _ in range(SHARING_STEPS):
        if not size:
            break
        size -= 1
        node, mark = stack[size, 0], stack[size, 1]
        links = forest.links[node]
        if links.sibling >= 0:
            stack[size, 0] = links.sibling
            size += 1
        if not agenda.untested[node]:
            continue
        widen(forest, box, mark)
        if not narrow(forest, box, forest.conditions[node]):
            continue
        span = box.spans[forest.conditions[node].feature]
        for at in range(agenda.first[node], agenda.last[node]):
            claim = agenda.claims[at]
            if not agenda.tested[at] and (claim.rival < 0 or _holds(box, span, claim.value)):
                if _test(forest, box, agenda, np.int32(at), False):
                    return True
                size = 0  # its search has used the stack
                break
        else:
            if links.first >= 0:
                stack[size, 0], stack[size, 1] = links.first, box.top[0]
                size += 1
    widen(forest, box, start)
    return False


@inlined
def _holds(box: Box, span: Record, x: float) -> bool:
    if x != x:
        return bool(span.missing)
    return bool(span.low <= x <= span.high and (span.codes < 0 or next_code(box, span, x) == x))


@inner
def _test(forest: Forest, box: Box, agenda: Agenda, at: Any, anyhow: bool) -> bool:
    """Narrow a box that reaches a claim's node to rows that a wrong branch would answer wrongly.

    Where none is found, the claim counts as tested only if it is to be tested `anyhow`.
    """
    claim, pin = agenda.claims[at], agenda.pin[0]
    if claim.rival >= 0:
        pin.feature, pin.missing = forest.conditions[claim.node].feature, claim.value != claim.value
        pin.low, pin.high = (math.inf, -math.inf) if pin.missing else (claim.value, claim.value)
        narrow(forest, box, pin)
        leaf = -1
        for answers in agenda.answers:
            if leaf < 0:
                leaf = _tell_apart(forest, box, agenda.stack, answers, claim.node, claim.rival)
        if leaf < 0 and not anyhow:
            return False
        leaf = claim.node if leaf < 0 else leaf
        if forest.links[leaf].first < 0:
            _tick(forest, agenda, agenda.last[leaf] - 1)
    _tick(forest, agenda, np.int64(at))
    return True


@inlined
def _tick(forest: Forest, agenda: Agenda, at: Any) -> None:
    node = -1 if agenda.tested[at] else agenda.claims[at].node
    agenda.tested[at] = 1
    while node >= 0:
        agenda.untested[node] -= 1
        node = forest.links[node].parent


@inner
def _tell_apart(forest: Forest, box: Box, stack: Stack, answers: Any, ours: Any, rival: Any) -> int:
    """Narrow the box to where two subtrees answer differently, and give our leaf there, or -1.

    The stack holds a node of each, the trail's length, and which node is still to be entered.
    """
    start, size = box.top[0], 1
    stack[0, 0], stack[0, 1], stack[0, 2], stack[0, 3] = ours, rival, start, -1
    for _ in range(SEARCH_STEPS):
        if not size:
            break
        size -= 1
        a, b, side = stack[size, 0], stack[size, 1], stack[size, 3]
        if side >= 0:
            node = stack[size, side]
            widen(forest, box, stack[size, 2])
            stack[size, side] = forest.links[node].sibling
            size += stack[size, side] >= 0
            if not narrow(forest, box, forest.conditions[node]):
                continue
        side = 0 if forest.links[a].first >= 0 else 1
        if side and forest.links[b].first < 0:
            if answers[a] != answers[b]:
                return int(a)
            continue
        stack[size, 0], stack[size, 1], stack[size, 2], stack[size, 3] = a, b, box.top[0], side
        stack[size, side] = forest.links[stack[size, side]].first
        size += 1
    widen(forest, box, start)
    return -1


@inlined
def _example(span: Record, narrower: bool) -> float:
    """A whole number near a bound, or else a value with few digits, or else NaN."""
    low, high = span.low, span.high
    if low > high:
        return math.nan
    if span.codes >= 0 or low == high:
        return float(low + 0.0)
    if low == -math.inf:
        return float(np.floor(high) + 0.0) if high < math.inf else 0.0
    scale = 1.0
    for _ in range(9):
        x = np.ceil(low * scale) / scale
        x = as_float32(x) if narrower else x
        if low <= x <= high:
            return float(x + 0.0)
        scale *= 10
    return float(low)


@kernel
def move_inside(forest: Forest, box: Box, leaves: Ints, fractions: Floats, rows: Grid) -> None:
    """Bring each row to its leaf. A value outside its span moves to that fraction of the span."""
    for row in range(len(leaves)):
        enter(forest, box, leaves[row])
        for old in box.trail[: box.top[0]]:
            span, x = box.spans[old.feature], rows[row, old.feature]
            if _holds(box, span, x):
                continue
            if span.low > span.high:
                x = math.nan
            elif math.isfinite(span.high - span.low):
                x = min(span.low + fractions[row] * (span.high - span.low), span.high)
            else:
                x = span.high if x > span.high else span.low
            if span.codes >= 0 and x == x:
                x = next_code(box, span, np.ceil(x))
                x = x if x <= span.high else span.low
            rows[row, old.feature] = x
        widen(forest, box, np.int32(0))
