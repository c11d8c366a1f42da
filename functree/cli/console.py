"""What commands print."""

from __future__ import annotations

import json
import math
import os
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import attrs

from functree.model import Model


@attrs.frozen
class Report:
    """A command's result, for people and for scripts. One that is not `ok` exits with 1."""

    text: str
    facts: Mapping[str, Any]
    ok: bool = True

    def json(self) -> str:
        return json.dumps(jsonable(self.facts), indent=2, ensure_ascii=False, allow_nan=False)


def jsonable(value: Any) -> Any:
    """A value in strict JSON's terms: NaN is null, and infinities, dates and paths are text."""
    match value:
        case float() if not math.isfinite(value):
            return None if math.isnan(value) else str(value)
        case None | str() | int() | float():
            return value
        case Mapping():
            return {str(key): jsonable(item) for key, item in value.items()}
        case list() | tuple():
            return list(map(jsonable, value))
    if attrs.has(type(value)):
        return jsonable(attrs.asdict(value, recurse=False))
    return jsonable(value.tolist()) if hasattr(value, "tolist") else str(value)


def model_facts(model: Model) -> dict[str, Any]:
    from functree.render.outline import tree_depth

    schema = model.schema
    return {
        "task": schema.task,
        "target": schema.target,
        "classes": schema.classes,
        "features": {feature.name: feature.kind for feature in schema.features},
        "precision": schema.precision,
        "learner": model.learner and str(model.learner),
        "trees": len(model.trees),
        "leaves": model.leaf_count,
        "depth": max(map(tree_depth, model.nodes)),
    }


def in_colour() -> bool:
    return (
        sys.stdout.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
    )


def aligned(rows: Sequence[Sequence[str]]) -> str:
    """A table with its first column to the left and the others to the right."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join(
        "  ".join([first.ljust(widths[0]), *map(str.rjust, rest, widths[1:])])
        for first, *rest in rows
    )


def score_text(model: Model, score: float) -> str:
    return f"{score:.1%}" if model.schema.classes else f"{score:.4g}"


def score_name(model: Model) -> str:
    return "accuracy" if model.schema.classes else "RMSE"


@contextmanager
def progress(work: str) -> Iterator[Callable[[int, int | None], None]]:
    """A bar on a terminal, moved by the function given: (done, total). It pulses with no total."""
    if not sys.stderr.isatty():
        yield lambda done, total: None
        return
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(work, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)
