"""Every answer that a model can give in a region."""

from __future__ import annotations

from typing import Any

from functree.analysis.proofs.answers import avoided_in, search_in, wanted
from functree.analysis.proofs.search import Search
from functree.analysis.proofs.verdicts import OutOfTime
from functree.analysis.where import Where
from functree.errors import Option, Undecided
from functree.model import Model
from functree.prediction.one import predict_one
from functree.schema import Label


def outcomes(
    model: Model, where: Where | None = None, *, seconds: float | None = None
) -> dict[Label, dict[str, Any]]:
    """Each answer possible for rows that meet `where`, in order, with a row that gets it.

    `where` gives some features a value, None for missing, a list of categories, or comparisons:
    `{"age": "< 18", "city": ["Oslo", "Turin"], "since": ">= 2024-01-01, < 2025-01-01"}`.
    If the time runs out it raises `Undecided`, whose `found` has the answers so far.
    """
    search = search_in(model, where, seconds)
    clock = search.space.clock
    found: dict[Any, dict[str, Any]] = {}
    if doubt := (_classes if model.schema.classes else _values)(search, found):
        error = Undecided(f"{clock} {doubt}, or allow more ", Option("seconds"))
        error.found = found
        raise error
    return dict(sorted(found.items()))


def _classes(search: Search, found: dict[Any, dict[str, Any]]) -> str | None:
    model, clock, doubtful = search.space.sides[0].model, search.space.clock, []
    for place, label in enumerate(classes := model.schema.classes):
        search.space.clock = clock.share(min(len(classes) - place, 3))
        verdict = avoided_in(search, wanted(model, [label]))
        doubtful += [repr(label)] * (verdict.status == "undecided")
        if verdict.counterexample is not None:
            found[label] = verdict.counterexample
    return f"whether {', '.join(doubtful)} can be answered: narrow the region" if doubtful else None


def _values(search: Search, found: dict[Any, dict[str, Any]]) -> str | None:
    space, seen = search.space, set()
    try:
        for box, totals in search.every_box([(0, 0)]):
            if totals[0, 0] not in seen:
                seen.add(totals[0, 0])
                (row,) = space.rows_of(box)
                found.setdefault(predict_one(space.sides[0].model, row), row)
    except OutOfTime:
        return f"and {len(found):,} values: ask bounds for their range"
    return None
