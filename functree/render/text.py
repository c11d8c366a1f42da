"""A model as indented text."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import chain

from functree.analysis.wording import OR_MISSING, counted
from functree.model import Model
from functree.render.outline import Entry, outline, shown_trees
from functree.render.shown import Text
from functree.render.summary import summary
from functree.runtime.collector import collector_paused

BOLD, DIM, PLAIN = "\x1b[1m", "\x1b[2m", "\x1b[0m"
ANSWER_STYLES = tuple(f"\x1b[1;{colour}m" for colour in (34, 33, 32, 35, 31, 36))
# Deeper levels continue in a new part. Indenting them all would take space quadratic in depth.
LEVELS_IN_A_PART = 24


def to_text(
    model: Model,
    *,
    max_depth: int | None = None,
    max_trees: int | None = None,
    show_missing: bool = False,
    color: bool = False,
) -> str:
    """A summary line, then a line for each branch. `color` adds ANSI escapes for a terminal."""
    bold, dim, plain = (BOLD, DIM, PLAIN) if color else ("", "", "")
    lines, trees = [bold + summary(model) + plain], shown_trees(model, max_trees)
    for tree in trees:
        if len(model.trees) > 1:
            lines += ["", f"{bold}Tree {tree}{plain}"]
        with collector_paused():
            lines += _tree_lines(outline(model, tree, max_depth, show_missing), color)
    if left_out := len(model.trees) - len(trees):
        lines += ["", f"{dim}… {counted(left_out, 'more tree')}{plain}"]
    return Text("\n".join(lines))


def _tree_lines(entries: Iterator[Entry], color: bool) -> list[str]:
    bold, dim, plain, styles = (BOLD, DIM, PLAIN, ANSWER_STYLES) if color else ("", "", "", [""])
    or_missing, unreachable = dim + OR_MISSING + plain, f"{dim} (unreachable){plain}"
    parts: list[list[str]] = [[]]
    # For each depth, the part that its lines go to and the guides to their left.
    margins = {1: (parts[0], dim)}
    for (
        number,
        _,
        depth,
        is_last,
        is_open,
        hidden,
        by_hand,
        reached,
        test,
        _,
        answer,
        support,
        label,
    ) in entries:
        if is_open:
            ending = f" {dim}(split by hand){plain}" if by_hand else ""
        else:
            remarks = f" ({support})" if support else ""
            remarks = f"{remarks} … {hidden:,} leaves" if hidden else remarks
            ending = f" → {styles[label % len(styles)]}{answer}{plain}{dim}{remarks}{plain}"
        if test is None:
            parts[0] += [f"{dim}[0]{plain}{ending}"] if ending else []
            continue
        part, margin = margins[depth]
        if is_open and depth % LEVELS_IN_A_PART:
            margins[depth + 1] = (part, margin + ("   " if is_last else "│  "))
        elif is_open:
            ending += f" {dim}… continued below{plain}"
            parts.append(["", f"{bold}[{number}], at depth {depth:,}{plain}"])
            margins[depth + 1] = (parts[-1], dim)
        note = unreachable if not reached else or_missing if test.or_missing else ""
        guide = "└─ [" if is_last else "├─ ["
        part.append(f"{margin}{guide}{number}]{plain} {test.core}{note}{ending}")
    return [*chain.from_iterable(parts)]
