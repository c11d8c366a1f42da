"""`functree prune`."""

from __future__ import annotations

from argparse import Namespace

import functree as ft
from functree.cli.console import Report, aligned
from functree.cli.edits import given_rows, opened, saved
from functree.errors import FunctreeError


def run(arguments: Namespace) -> Report:
    model = opened(arguments)
    if (pruned := _pruned(model, arguments)) is None:
        if arguments.output:
            raise FunctreeError("say how to prune: --alpha, --max-leaves, --data or --simplify")
        return _path(model)
    said = f"Leaves: {model.leaf_count:,} before, {pruned.leaf_count:,} after"
    facts = {"leaves_before": model.leaf_count, "leaves": pruned.leaf_count}
    return saved(pruned, arguments, [said], facts)


def _pruned(model: ft.Model, arguments: Namespace) -> ft.Model | None:
    if arguments.data:
        return ft.prune(model, ft.ReducedError(given_rows(arguments), arguments.target))
    if arguments.alpha is not None:
        return ft.prune(model, ft.CostComplexity(arguments.alpha))
    if arguments.max_leaves is not None:
        path = ft.cost_complexity_path(model)
        if not (fits := path.leaves <= arguments.max_leaves).any():
            raise FunctreeError(
                f"--max-leaves must be at least {path.leaves[-1]}: each tree and edit keeps some"
            )
        return ft.prune(model, ft.CostComplexity(float(path.alphas[fits.argmax()])))
    return ft.simplify(model) if arguments.simplify else None


def _path(model: ft.Model) -> Report:
    path = ft.cost_complexity_path(model)
    steps = list(
        zip(path.alphas.tolist(), path.leaves.tolist(), path.impurities.tolist(), strict=True)
    )
    # Alphas are shown in full, since a rounded one could select the step before.
    rows = [(repr(alpha), f"{leaves:,}", f"{impurity:.4g}") for alpha, leaves, impurity in steps]
    titles = ("alpha", "leaves", "impurity")
    facts = {"path": [dict(zip(titles, step, strict=True)) for step in steps]}
    return Report(aligned([titles, *rows]), facts)
