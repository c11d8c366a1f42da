"""`functree evaluate`."""

from __future__ import annotations

from argparse import Namespace

import attrs

import functree as ft
from functree.analysis.evaluation import ClassificationScores, RegressionScores
from functree.analysis.wording import label_text
from functree.cli.console import Report, aligned, progress
from functree.cli.show import importances_text
from functree.cli.tables import read

# With more classes, a confusion matrix is too wide to read; --json still has it.
MATRIX_CLASSES = 12


def run(arguments: Namespace) -> Report:
    model, table = ft.load(arguments.model), read(arguments.data, arguments)
    scores = ft.evaluate(model, table, arguments.target)
    facts = attrs.asdict(scores)
    parts = _regression(scores) if isinstance(scores, RegressionScores) else _classification(scores)
    if arguments.importances:
        with progress("Shuffling columns"):
            facts["importances"] = ft.importances(model, table, arguments.target)
        parts.append(importances_text(facts["importances"]))
    return Report("\n\n".join(parts), facts)


def _regression(scores: RegressionScores) -> list[str]:
    figures = {"RMSE": scores.rmse, "MAE": scores.mae, "R²": scores.r2}
    return [aligned([("rows", f"{scores.rows:,}"), *((k, f"{v:.4g}") for k, v in figures.items())])]


def _classification(scores: ClassificationScores) -> list[str]:
    overall = [
        ("rows", f"{scores.rows:,}"),
        ("accuracy", f"{scores.accuracy:.1%}"),
        ("balanced accuracy", f"{scores.balanced_accuracy:.1%}"),
    ]
    names = list(map(label_text, scores.classes))
    each = [
        (name, f"{sum(counts):,}", f"{scores.precision[label]:.1%}", f"{scores.recall[label]:.1%}")
        for name, label, counts in zip(names, scores.classes, scores.confusion, strict=True)
    ]
    parts = [aligned(overall), aligned([("class", "rows", "precision", "recall"), *each])]
    if len(names) <= MATRIX_CLASSES:
        rows = zip(names, scores.confusion, strict=True)
        matrix = [(name, *(f"{count:,}" for count in counts)) for name, counts in rows]
        parts.append(aligned([("actual \\ predicted", *names), *matrix]))
    return parts
