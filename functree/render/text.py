"""A model as indented text."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import TypeAlias

from functree.analysis.wording import OR_MISSING, answer_text, counted, support_text
from functree.model import Model
from functree.render.outline import Entry, outline, shown_trees, summary
from functree.schema import Schema
from functree.tree import Tree

Paint: TypeAlias = Callable[[str, str], str]

BOLD, DIM = "1", "2"
ANSWER_STYLES = tuple(f"1;{colour}" for colour in (34, 33, 32, 35, 31, 36))
# Deeper levels continue in a new part. Indenting them all would take space quadratic in depth.
LEVELS_IN_A_PART = 24


def to_text(
    model: Model, *, max_depth: int | None = None, max_trees: int | None = None, color: bool = False
) -> str:
    """A summary line, then a line for each branch. `color` adds ANSI escapes for a terminal."""
    paint: Paint = _ansi if color else lambda style, text: text
    lines, trees = [paint(BOLD, summary(model))], shown_trees(model, max_trees)
    for index, tree in enumerate(trees):
        if len(model.trees) > 1:
            lines += ["", paint(BOLD, f"Tree {index}")]
        lines += _tree_lines(model.schema, tree, max_depth, paint)
    if left_out := len(model.trees) - len(trees):
        lines += ["", paint(DIM, f"… {counted(left_out, 'more tree')}")]
    return "\n".join(lines)


def _ansi(style: str, text: str) -> str:
    return f"\x1b[{style}m{text}\x1b[0m" if text else ""


def _tree_lines(schema: Schema, tree: Tree, max_depth: int | None, paint: Paint) -> Iterator[str]:
    parts: list[list[str]] = [[]]
    # For each depth, the part that its lines go to and the guides to their left.
    margins = {1: (parts[0], "")}
    for entry in outline(schema, tree, max_depth):
        ending = "" if entry.is_open else _outcome(schema, entry, paint)
        if entry.condition is None:
            parts[0] += [ending.lstrip()] if ending else []
            continue
        part, margin = margins[entry.depth]
        margins[entry.depth + 1] = (part, margin + ("   " if entry.is_last else "│  "))
        if entry.is_open and entry.depth % LEVELS_IN_A_PART == 0:
            ending = paint(DIM, f" … continued at [{len(parts)}]")
            parts.append(["", paint(BOLD, f"[{len(parts)}], at depth {entry.depth:,}")])
            margins[entry.depth + 1] = (parts[-1], "")
        guides = paint(DIM, margin + ("└─ " if entry.is_last else "├─ "))
        note = OR_MISSING * entry.condition.or_missing if entry.region else " (unreachable)"
        part.append(guides + entry.condition.core + paint(DIM, note) + ending)
    return (line for part in parts for line in part)


def _outcome(schema: Schema, entry: Entry, paint: Paint) -> str:
    stats = entry.node.stats
    answer = paint(ANSWER_STYLES[entry.label % len(ANSWER_STYLES)], answer_text(schema, stats))
    hidden = f" … {entry.hidden_leaves:,} leaves" if entry.hidden_leaves else ""
    return f" → {answer} " + paint(DIM, f"({support_text(stats)}){hidden}")
