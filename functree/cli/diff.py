"""`functree diff`."""

from __future__ import annotations

import sys
from argparse import Namespace
from itertools import islice
from typing import Any

import functree as ft
from functree.analysis.equivalence import Difference, are_lone, differences
from functree.analysis.wording import cell_text, counted, row_text
from functree.cli.console import Report
from functree.cli.edits import given_rows


def run(arguments: Namespace) -> Report:
    first, second = ft.load(arguments.first), ft.load(arguments.second)
    options = {"probabilities": arguments.proba, "tolerance": arguments.tolerance}
    lines: list[str] = []
    facts: dict[str, Any] = {}
    if (table := given_rows(arguments)) is not None:
        lines, facts["rows"] = _changed_rows(first, second, table, arguments)
    if are_lone(first, second):
        every, undecided = differences(first, second, **options), None
    else:  # ensembles part in too many places to list
        verdict = ft.equivalent(first, second, seconds=arguments.seconds, **options)
        every, undecided = filter(None, [verdict.difference]), verdict.undecided
    listed = list(islice(every, min(arguments.limit, sys.maxsize)))
    more = next(every, None) is not None
    differ = listed or more or facts.get("rows", {}).get("changed")
    status = "fails" if differ else "undecided" if undecided else "holds"
    lines += [_text(difference, are_lone(first, second)) for difference in listed]
    lines += ["… and more: raise --limit to see them"] * more
    lines += {
        "holds": ["The models answer alike on every input"],
        "undecided": [f"Whether they ever differ is {undecided}"],
    }.get(status, [])
    facts |= {
        "equivalent": None if status == "undecided" else not differ,
        "status": status,
        "differences": [
            {"where": str(x.region), "answers": x.answers, "example": x.row} for x in listed
        ],
        "more": more,
    }
    return Report("\n".join(lines), facts, ok=status == "holds")


def _text(difference: Difference, with_region: bool) -> str:
    example = row_text(difference.shown)
    return (
        f"{difference}\n  for example {example}"
        if with_region
        else f"at {example}, {difference.parting}"
    )


def _changed_rows(first: ft.Model, second: ft.Model, table: Any, arguments: Namespace) -> Any:
    from functree.analysis.changed_rows import changed_rows  # which brings in numba

    found = changed_rows(first, second, table, arguments.proba, arguments.tolerance)
    lines = [f"Answers change on {len(found.changed):,} of {counted(found.rows, 'row')}"]
    for group in found.groups[: arguments.limit]:
        numbers = ", ".join(str(row + 1) for row in group.rows[:5]) + ", …" * (len(group.rows) > 5)
        old, new = map(cell_text, group.answers)
        place = f" where {where}" if (where := group.where()) else ""
        lines.append(f"  {len(group.rows):,} from {old} to {new}{place} (row {numbers})")
    lines += [f"  … and {len(found.groups) - arguments.limit:,} more places"] * (
        len(found.groups) > arguments.limit
    )
    groups = [
        {"answers": g.answers, "where": g.where(), "rows": [row + 1 for row in g.rows]}
        for g in (found.groups if arguments.json else ())
    ]
    return lines, {"total": found.rows, "changed": len(found.changed), "places": groups}
