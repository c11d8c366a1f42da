"""Applying a chosen test: writing it down, and dealing the node's rows to its children."""

from __future__ import annotations

from typing import Any

from functree.arrays.flat import CATEGORIES, MISSING, RANGES, THRESHOLD
from functree.learn.kernels.records import (
    J48_TIE,
    TIE,
    Entries,
    Job,
    Node,
    Plan,
    Source,
)
from functree.learn.kernels.tally import key_at
from functree.runtime.compiled import (
    Floats,
    Ints,
    Record,
    Sortable,
    inlined,
    inner,
    part,
    signed,
    unsigned,
)


@part
def route(
    job: Job,
    plan: Plan,
    node: Node,
    source: Source,
    rows: Entries,
    members: Ints,
    child_of: Ints,
    taken: Sortable,
    branches: Floats,
) -> None:
    """Note each row's child in `taken` and each child's weight and rows in `branches`."""
    keys, column = source.keys, source.columns[plan.feature]
    by_threshold, by_subset = not (column.categorical or job.binned), not job.multiway
    node.feature, node.arity = plan.feature, 2 if by_threshold or by_subset else column.top
    missing_side = node.arity
    if by_threshold:
        if job.learns_missing:
            missing_side = 1 - plan.missing_left
        _route_by_threshold(plan, node, missing_side, keys, rows, taken, branches)
    else:
        node.kind = CATEGORIES if column.categorical else RANGES
        if by_subset:  # the first category's side comes first
            own = members[plan.first_member : plan.first_member + plan.members]
            for member in own:
                child_of[member >> 1] = (member ^ own[0]) & 1
            missing_side = child_of[0]
        for i in range(len(rows)):
            key = key_at(keys, rows, i, plan.feature)
            child = child_of[key] if by_subset else signed(key) - 1 if key else missing_side
            taken[i] = child
        add_up_children(node, rows, taken, branches)
    learned = plan.missing and job.learns_missing
    node.default = missing_side if learned else heaviest_child(node, branches)


@inner
def add_up_children(node: Record, rows: Any, taken: Any, branches: Floats) -> None:
    """Note in `branches` the weight and rows of each child, and then of the rows with no side."""
    for i in range(2 * node.arity + 2):
        branches[i] = 0.0
    if node.arity != 2:
        for i in range(len(rows)):
            branches[2 * signed(taken[i])] += rows[i].weight
            branches[2 * signed(taken[i]) + 1] += 1
        return
    first_weight = second_weight = 0.0  # in registers, where no row waits long for the one before
    firsts = seconds = 0
    for i in range(len(rows)):
        child = signed(taken[i])
        first, second = (child - 1) >> 63 & 1, child & 1
        first_weight, firsts = first_weight + rows[i].weight * first, firsts + first
        second_weight, seconds = second_weight + rows[i].weight * second, seconds + second
    branches[0], branches[1], branches[2], branches[3] = (
        first_weight,
        firsts,
        second_weight,
        seconds,
    )
    branches[5] = len(rows) - firsts - seconds


@inner
def heaviest_child(node: Record, branches: Floats) -> int:
    heaviest = 0
    for child in range(node.arity):
        if branches[2 * child] > branches[2 * heaviest] * (1 + TIE):
            heaviest = child
    return heaviest


@inlined
def _route_by_threshold(
    plan: Record,
    node: Record,
    missing_side: int,
    keys: Any,
    rows: Any,
    taken: Any,
    branches: Floats,
) -> None:
    cut, none = unsigned(plan.key), unsigned(0xFFFFFFFFFFFFFFFF)
    feature, below, above = plan.feature, unsigned(0), none
    seconds = unknown = unsigned(0)
    for i in range(len(rows)):
        key, index = unsigned(key_at(keys, rows, i, feature)), rows[i].index
        place, second = key << unsigned(32) | unsigned(index), unsigned(key > cut)
        past = unsigned(0) - second  # all ones or none: there is no branch to guess
        below, above = max(below, place & ~past), min(above, place | ~past)
        taken[i], seconds = second, seconds + second
    for i in range(len(rows) * (plan.missing and missing_side > 0)):
        absent = unsigned(keys[rows[i].index, feature] == 0)
        taken[i], unknown = taken[i] + absent * unsigned(missing_side), unknown + absent
    branches[0], branches[2] = plan.left_weight, plan.whole_weight - plan.left_weight
    branches[1], branches[3] = len(rows) - signed(seconds + unknown), seconds
    branches[5] = 0
    branches[2 * missing_side + 1] += unknown
    node.kind, node.below, node.above = THRESHOLD if above != none else MISSING, below, above


@inner
def write_operands(
    job: Record, plan: Record, node: Record, members: Any, branches: Floats, operands: Any
) -> None:
    """List the codes of a test on categories or ranges, ascending, each with its child."""
    count, top = 0, job.branches
    if job.multiway:
        count = node.arity - (node.kind == RANGES)
        for code in range(count):
            operands[code].index, operands[code].value = code, code
    else:
        own = members[plan.first_member : plan.first_member + plan.members - plan.missing]
        heavier = heaviest_child(node, branches)
        # Categories that no row brought here join the heavier child. That goes without saying
        # unless missing values have made the lighter one the default.
        for_all, seen, seconds = heavier != node.default, 0, 0
        for i in range(top if for_all else len(own)):
            code, child = i, heavier
            if seen < len(own) and (not for_all or own[seen] >> 1 == i + 1):
                code, child = (own[seen] >> 1) - 1, (own[seen] ^ own[0]) & 1
                seen += 1
            operands[i].index, operands[i].value = child, code
            count += 1
            seconds += child
        if count == top and not seconds:
            node.kind, count = MISSING, 0
    node.operand_count = count


@inner
def size_children(job: Record, node: Record, branches: Floats) -> int:
    """Add the rows with no side to the children's counts, and give the total.

    C4.5 shares such a row among the children by their weight. ID3 sends it to the heaviest.
    """
    unknown, known_weight, total = branches[2 * node.arity + 1], 0.0, 0
    for child in range(node.arity):
        known_weight += branches[2 * child]
    for child in range(node.arity):
        share = branches[2 * child] / known_weight if known_weight else 1 / node.arity
        share = share if job.shares_missing else 1.0 * (child == node.default)
        if unknown:
            branches[2 * child] = share if share > J48_TIE else 0.0
            branches[2 * child + 1] += unknown if share > J48_TIE else 0
        total += int(branches[2 * child + 1])
    return total


@part
def deal(
    node: Node, rows: Entries, taken: Sortable, branches: Floats, places: Ints, out: Entries
) -> None:
    """Copy the rows to `out`, each child's from its entry in `places` on."""
    if node.arity == 2 and not branches[5]:
        first, second = unsigned(places[0]), unsigned(places[1])
        for i in range(len(rows)):
            child = taken[i]
            out[first ^ (first ^ second) & (unsigned(0) - child)] = rows[i]
            first, second = first + (child ^ unsigned(1)), second + child
        return
    if node.arity == 2 and branches[0] and branches[2]:
        # A row with a side is written twice to the same place, which spares a branch.
        first, second = unsigned(places[0]), unsigned(places[1])
        first_share, second_share = branches[0], branches[2]
        for i in range(len(rows)):
            row, child = rows[i], taken[i]
            goes_first, goes_second = ~child & unsigned(1), unsigned(child > 0)
            shared = 1.0 * (goes_first & goes_second)
            one = second ^ (first ^ second) & (unsigned(0) - goes_first)
            other = first ^ (first ^ second) & (unsigned(0) - goes_second)
            out[one], out[other] = row, row
            out[one].weight = row.weight * max(first_share, 1 - shared)
            out[other].weight = row.weight * max(second_share, 1 - shared)
            first, second = first + goes_first, second + goes_second
        return
    for i in range(len(rows)):
        own = signed(taken[i])
        for child in range(own, own + 1) if own < node.arity else range(signed(node.arity)):
            share = 1.0 if child == own else branches[2 * child]
            if share:
                out[places[child]] = rows[i]
                out[places[child]].weight *= share
                places[child] += 1
