"""A model in Graphviz's DOT language."""

from __future__ import annotations

import textwrap
from collections.abc import Iterator

from functree.analysis.captions import support_text
from functree.analysis.wording import OR_MISSING, label_text
from functree.model import Model
from functree.render.colours import class_colour
from functree.render.outline import Entry, outline, shown_trees
from functree.render.shown import Text
from functree.render.summary import omission, summary
from functree.runtime.collector import collector_paused

STYLE = (
    'graph [fontname="Helvetica", labelloc=t, ordering=out]',
    'node [fontname="Helvetica", fontsize=11, shape=box, style="rounded,filled", fillcolor=white]',
    'edge [fontname="Helvetica", fontsize=10, color="#777777", arrowsize=0.6]',
)


@collector_paused()
def to_dot(
    model: Model,
    *,
    max_depth: int | None = None,
    max_trees: int | None = None,
    show_missing: bool = False,
) -> str:
    """The source of a Graphviz drawing, with a box around each tree of a forest."""
    lines = [*STYLE, f"label={_quoted(summary(model), omission(model, max_trees), width=100)}"]
    for tree in shown_trees(model, max_trees):
        drawn = _statements(model, tree, outline(model, tree, max_depth, show_missing))
        if len(model.trees) > 1:
            lines += [f"subgraph cluster{tree} {{", f'label="Tree {tree}"', *drawn, "}"]
        else:
            lines += drawn
    return Text("digraph {\n" + "".join(f"  {line}\n" for line in lines) + "}\n")


def _statements(model: Model, tree: int, entries: Iterator[Entry]) -> Iterator[str]:
    for entry in entries:
        yield f"t{tree}n{entry.number} [{_node_attributes(model, tree, entry)}]"
        if condition := entry.condition:
            label = _quoted(condition.unnamed, OR_MISSING.strip() * condition.or_missing)
            style = "" if entry.is_reached else ", style=dotted"
            yield f"t{tree}n{entry.parent} -> t{tree}n{entry.number} [label={label}{style}]"


def _node_attributes(model: Model, tree: int, entry: Entry) -> str:
    nodes, number = model.nodes[tree], entry.number
    if entry.is_open:
        name = label_text(model.schema.names[nodes.feature.item(number)])
        rows = support_text(nodes.weight.item(number), nodes.rows.item(number), entry.by_hand)
        return f"label={_quoted(f'[{number}]', name, rows)}"
    hidden = f"… {entry.hidden_leaves:,} leaves" if entry.hidden_leaves else ""
    text = _quoted(f"[{number}]", entry.answer, entry.support, hidden)
    colour = class_colour(entry.label)
    return f'label={text}, color="{colour}", fillcolor="{colour}33"'


def _quoted(*paragraphs: str, width: int = 40) -> str:
    """Graphviz reads backslashes and HTML entities in a label, so both are escaped."""
    lines = (
        line
        for text in filter(None, paragraphs)
        for line in (textwrap.wrap(text, width) if len(text) > width else [text])
    )
    escaped = (
        line.replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;") for line in lines
    )
    return '"' + "\\n".join(escaped) + '"'
