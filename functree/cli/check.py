"""`functree check`."""

from __future__ import annotations

from argparse import Namespace
from collections import Counter

import functree as ft
from functree.analysis.proofs.properties import read_properties
from functree.analysis.wording import printable
from functree.cli.console import Report, progress
from functree.errors import located


def run(arguments: Namespace) -> Report:
    rules = read_properties(arguments.rules, ft.load(arguments.model), ft.load)
    override = {} if arguments.seconds is None else {"seconds": arguments.seconds}
    lines, results = [], []
    with progress("Checking") as advance:
        for number, (name, ask) in enumerate(rules, 1):
            with located(f"{arguments.rules}: rule {number}"):
                verdict = ask(**override)
            lines.append(f"{verdict.status:9}  {printable(name)}")
            lines += [f"{'':11}{line}" for line in repr(verdict).splitlines()] * (
                verdict.status != "holds"
            )
            example = getattr(verdict, "counterexample", None)
            results.append({"name": name, "status": verdict.status, "counterexample": example})
            advance(number, len(rules))
    counts = Counter(result["status"] for result in results)
    status = next(own for own in ("fails", "undecided", "holds") if counts[own])
    lines.append(
        f"{counts['holds']} held, {counts['fails']} failed, {counts['undecided']} undecided"
    )
    return Report("\n".join(lines), {"status": status, "rules": results}, ok=status == "holds")
