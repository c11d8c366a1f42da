"""A model in Graphviz's DOT language."""

from __future__ import annotations

import textwrap
from collections.abc import Iterator

from functree.analysis.wording import OR_MISSING, answer_text, label_text, support_text
from functree.model import Model
from functree.render.outline import CLASS_COLOURS, Entry, outline, shown_trees, summary
from functree.schema import Schema
from functree.tree import Split, Tree

STYLE = (
    'graph [fontname="Helvetica", labelloc=t, ordering=out]',
    'node [fontname="Helvetica", fontsize=11, shape=box, style="rounded,filled", fillcolor=white]',
    'edge [fontname="Helvetica", fontsize=10, color="#777777", arrowsize=0.6]',
)


def to_dot(model: Model, *, max_depth: int | None = None, max_trees: int | None = None) -> str:
    """The source of a Graphviz drawing, with a box around each tree of a forest."""
    lines = [*STYLE, f"label={_quoted(summary(model), width=100)}"]
    for index, tree in enumerate(shown_trees(model, max_trees)):
        drawn = _statements(model.schema, tree, max_depth, f"t{index}n")
        if len(model.trees) > 1:
            lines += [f"subgraph cluster{index} {{", f'label="Tree {index}"', *drawn, "}"]
        else:
            lines += drawn
    return "digraph {\n" + "".join(f"  {line}\n" for line in lines) + "}\n"


def _statements(schema: Schema, tree: Tree, max_depth: int | None, prefix: str) -> Iterator[str]:
    for entry in outline(schema, tree, max_depth):
        yield f"{prefix}{entry.place} [{_node_attributes(schema, entry)}]"
        if condition := entry.condition:
            label = _quoted(condition.unnamed, OR_MISSING.strip() * condition.or_missing)
            style = "" if entry.region else ", style=dotted"
            yield f"{prefix}{entry.parent} -> {prefix}{entry.place} [label={label}{style}]"


def _node_attributes(schema: Schema, entry: Entry) -> str:
    node, stats = entry.node, entry.node.stats
    if isinstance(node, Split) and entry.is_open:
        name = label_text(schema.names[node.test.feature])
        return f"label={_quoted(name, support_text(stats, share=False))}"
    hidden = f"… {entry.hidden_leaves:,} leaves" if entry.hidden_leaves else ""
    colour = CLASS_COLOURS[entry.label % len(CLASS_COLOURS)]
    text = _quoted(answer_text(schema, stats), support_text(stats), hidden)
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
