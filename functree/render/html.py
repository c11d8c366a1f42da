"""A model as one self-contained page. The wording is done here, and the drawing in the browser."""

from __future__ import annotations

import json
import math
from html import escape
from importlib.resources import files
from string import Template
from typing import Any

import numpy as np

from functree.analysis.importances import importances
from functree.analysis.wording import answer_text, condition, label_text, printable, support_text
from functree.arrays import flat
from functree.data.dates import MICROSECONDS
from functree.model import Model
from functree.render.outline import CLASS_COLOURS, Entry, facts, headline, outline, shown_trees
from functree.render.text import to_text
from functree.schema import Feature, Schema
from functree.tree import Split, Tree, Vote

SCRIPTS = ("page_router.js", "page_cards.js", "page_drawing.js", "page_panel.js")
# A notebook stores its outputs, so a larger model is drawn only in part, and without the form.
NOTEBOOK_LEAVES = 1_000


def to_html(
    model: Model,
    *,
    title: str | None = None,
    max_depth: int | None = None,
    max_trees: int | None = 10,
) -> str:
    """A page with a collapsible drawing, importances, and a form that traces a row's path.

    `max_depth` and `max_trees` limit what is drawn. The form always answers as the whole model.
    """
    return _page(model, title, max_depth, max_trees, with_form=True)


def notebook_html(model: Model) -> str:
    """The page in a frame of its own, and text for viewers that drop frames."""
    is_small = model.leaf_count <= NOTEBOOK_LEAVES
    page = _page(model, None, None if is_small else 6, 3, with_form=is_small)
    text = to_text(model, max_depth=4, max_trees=1)
    return (
        f'<iframe sandbox="allow-scripts" title="{escape(headline(model))}" srcdoc="{escape(page)}"'
        ' style="width: 100%; height: 560px; border: 1px solid #8884; border-radius: 8px"></iframe>'
        f"<details><summary>As text</summary><pre>{escape(text)}</pre></details>"
    )


def _page(
    model: Model, title: str | None, max_depth: int | None, max_trees: int | None, with_form: bool
) -> str:
    schema = model.schema
    used = np.unique(np.concatenate([nodes.feature[nodes.arity > 0] for nodes in model.nodes]))
    importance = importances(model)
    data = {
        "target": label_text(schema.target),
        "classes": [label_text(label) for label in schema.classes],
        "colours": CLASS_COLOURS,
        "precision": schema.precision,
        "resolution": model.resolution,
        "features": [
            _feature(schema.features[index], index, importance[schema.names[index]])
            for index in used.tolist()
        ],
        "drawings": [_drawing(schema, tree, max_depth) for tree in shown_trees(model, max_trees)],
        "trees": [_routes(model, nodes) for nodes in model.nodes] if with_form else [],
    }
    learner = [printable(str(model.learner))] if model.learner else []
    assets = files("functree.render")
    return Template((assets / "page.html").read_text("utf-8")).substitute(
        title=escape(title or headline(model)),
        facts=escape(" · ".join(facts(model) + learner)),
        style=(assets / "page.css").read_text("utf-8"),
        script="\n".join((assets / name).read_text("utf-8") for name in SCRIPTS),
        # With no "<" left, nothing in the data can end its element.
        data=json.dumps(data, separators=(",", ":"), allow_nan=False).replace("<", "\\u003c"),
    )


def _feature(feature: Feature, index: int, importance: float) -> dict[str, Any]:
    return {
        "index": index,
        "name": label_text(feature.name),
        "kind": feature.kind,
        "importance": importance,
        "categories": [(label_text(label), code) for label, code in feature.codes.items()],
        "unit": feature.unit and MICROSECONDS[feature.unit],
        "epoch": feature.epoch and str(np.datetime64(feature.epoch, "us").astype(np.int64)),
    }


def _drawing(schema: Schema, tree: Tree, max_depth: int | None) -> list[dict[str, Any]]:
    tested: dict[int | None, int] = {}
    cards = []
    for entry in outline(schema, tree, max_depth):
        if isinstance(entry.node, Split):
            tested[entry.place] = entry.node.test.feature
        cards.append(_card(schema, entry, tested.get(entry.parent)))
    return cards


def _card(schema: Schema, entry: Entry, tested: int | None) -> dict[str, Any]:
    stats = entry.node.stats
    card: dict[str, Any] = {
        "place": entry.place,
        "weight": stats.weight,
        "answer": answer_text(schema, stats),
        "support": support_text(stats),
    }
    if isinstance(stats.answer, Vote):
        card["label"] = entry.label
        card["shares"] = [(i, round(p, 6)) for i, p in enumerate(stats.answer.proportions) if p]
    else:
        card["mean"] = stats.answer
    if entry.hidden_leaves:
        card["hiddenLeaves"] = entry.hidden_leaves
    if entry.condition and tested is not None:
        card |= {
            "parent": entry.parent,
            "name": entry.condition.name,
            "test": entry.condition.unnamed,
        }
        card["note"] = "or missing" * entry.condition.or_missing if entry.region else "unreachable"
        if entry.region:
            card["merged"] = str(condition(schema, tested, entry.region.span(tested), most=50))
    return card


def _routes(model: Model, nodes: flat.Nodes) -> dict[str, Any]:
    """The flat arrays that prediction needs."""
    names = ["kind", "arity", "feature", "default", "threshold", "answer"]
    names += ["operand_count", "operand", "operand_branch"]
    columns: dict[str, Any] = {name: getattr(nodes, name) for name in names}
    if len(model.trees) > 1 and model.schema.classes:
        votes = flat.vote_shares(nodes.share_count, nodes.share, model.resolution).astype(int)
        columns |= {
            "share_count": nodes.share_count,
            "share_class": nodes.share_class,
            "votes": votes,
        }
    return {name: list(map(_json_number, column.tolist())) for name, column in columns.items()}


def _json_number(x: float) -> float | str:
    """JSON has no infinities, but JavaScript's `Number` reads them from text."""
    return json.dumps(x) if math.isinf(x) else x or 0
