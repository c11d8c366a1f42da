"""`functree diff`."""

from __future__ import annotations

from argparse import Namespace
from itertools import islice

import functree as ft
from functree.analysis.equivalence import differences
from functree.analysis.wording import row_text
from functree.cli.console import Report


def run(arguments: Namespace) -> Report:
    first, second = ft.load(arguments.first), ft.load(arguments.second)
    every = differences(first, second, probabilities=arguments.proba, tolerance=arguments.tolerance)
    listed, more = list(islice(every, arguments.limit)), next(every, None) is not None
    same = not listed and not more
    lines = [f"{difference}\n  for example {row_text(difference.row)}" for difference in listed]
    lines += ["… and more: raise --limit to see them"] * more
    facts = {
        "equivalent": same,
        "differences": [
            {"where": str(x.region), "answers": x.answers, "example": x.row} for x in listed
        ],
        "more": more,
    }
    return Report("\n".join(lines) or "The models answer alike on every input", facts, ok=same)
