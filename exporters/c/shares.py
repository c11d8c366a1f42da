"""Leaves that pay several outputs: each leaf's code is where its list starts in one table."""

from collections.abc import Mapping
from itertools import pairwise
from typing import Any

import numpy as np
from attrs import frozen
from numpy.typing import NDArray

from functree.arrays import flat
from functree.exporters.c.layouts import Job
from functree.exporters.c.tables import Table, fast_type, table


@frozen(eq=False)
class Lists:
    """Where each leaf's list starts, and the table of entries, which is read at `at`."""

    starts: list[int]
    table: Table
    index: str


def stored(counts: flat.Ints, columns: Mapping[str, NDArray[Any]], ended: bool = True) -> Lists:
    """A ragged list with an entry or more a leaf, equal lists being stored once.

    If they are `ended`, the column `last` marks the end of each.
    """
    rows = tuple(zip(*(column.tolist() for column in columns.values()), strict=True))
    lists = [rows[start:end] for start, end in pairwise(flat.offsets(counts).tolist())]
    starts: dict[tuple[tuple[int, ...], ...], int] = {}
    entries: list[tuple[int, ...]] = []
    ends: list[bool] = []
    for own in sorted(dict.fromkeys(lists), key=len):
        starts[own] = len(entries)
        entries += own
        ends += [False] * (len(own) - 1) + [ended]
    kept = dict(zip(columns, zip(*entries, strict=True), strict=True))
    found = table("@_share", "at", {**kept, "last": ends} if ended else kept)
    return Lists([starts[own] for own in lists], found, fast_type(len(entries)))


def leaf_payments(job: Job) -> tuple[flat.Ints, flat.Ints, flat.Floats]:
    """The payments of the leaves alone. One that pays nothing pays a zero."""
    counts, outputs, amounts = job.meaning.payments
    counts = counts[job.nodes.arity == 0]
    empty = flat.offsets(counts)[:-1][counts == 0]
    return np.maximum(counts, 1), np.insert(outputs, empty, 0), np.insert(amounts, empty, 0)


def as_fractions(job: Job) -> tuple[Lists, int] | None:
    """Proportions or votes as counts of rows, which are far shorter, and the most rows of a leaf.

    A list starts with its largest class and the leaf's whole count. The other classes follow with
    their own counts, and the first gets what those leave. Votes are a proportion rounded down,
    plus an `extra` one or none. None says that some leaf is no such fraction.
    """
    counts, outputs, shares = flat.leaf_amounts(job.nodes, vectors=True)
    amounts, votes = job.meaning.payments.amounts, job.meaning.votes
    counts, weights = counts[job.nodes.arity == 0], job.nodes.weight[job.nodes.arity == 0]
    weights = np.where(counts == 1, 1, weights.round())
    if len(shares) != len(amounts) or len(shares) == len(counts):
        return None
    if weights.max() >= 2**23 or (votes and votes & votes - 1):
        return None
    owner, firsts = flat.owners(counts), flat.offsets(counts)[:-1]
    parts = (shares * weights[owner]).round().astype(np.int64)
    if not parts.all():
        return None
    parts //= np.gcd.reduceat(parts, firsts)[owner]
    wholes = np.add.reduceat(parts, firsts)
    extra = amounts - (parts * votes // wholes[owner] if votes else parts / wholes[owner])
    if not np.isin(extra, (0, 1) if votes else 0).all():
        return None
    order = np.lexsort((-parts, owner))
    parts, extra = parts[order], extra[order].astype(np.int64)
    parts[firsts], extra[firsts] = wholes, 0
    lists = stored(counts, {"label": outputs[order], "count": parts, "extra": extra})
    return lists, int(wholes.max())
