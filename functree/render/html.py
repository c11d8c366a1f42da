"""A model as one self-contained page. The wording is done here, and the drawing in the browser."""

from __future__ import annotations

import json
from html import escape
from importlib.resources import files
from string import Template
from typing import Any

import numpy as np

from functree.analysis.importances import importances
from functree.analysis.wording import condition, label_text, value_text
from functree.combine import Sum
from functree.data.matching import needed_features
from functree.exporters.javascript import evaluator_script
from functree.model import Model
from functree.render.cards import Key, cards, colour_key
from functree.render.colours import ramp_colour
from functree.render.outline import CATEGORIES_ON_A_BRANCH, as_span, outline, shown_trees
from functree.render.shown import Page
from functree.render.summary import details, headline, omission
from functree.render.svg import NAMESPACE, to_svg
from functree.render.text import to_text
from functree.runtime.collector import collector_paused
from functree.schema import Feature

SCRIPTS = ("page_cards.js", "page_layout.js", "page_view.js", "page_panel.js", "page_print.js")
# A tree of up to so many leaves opens whole, with longer lists of categories on its cards.
SMALL_LEAVES, CATEGORIES_IF_SMALL = 32, 30
# A notebook stores its outputs, so a larger model is drawn only in part, and without the form.
NOTEBOOK_LEAVES = 1_000


@collector_paused()
def to_html(
    model: Model,
    *,
    title: str | None = None,
    max_depth: int | None = None,
    max_trees: int | None = 10,
    show_missing: bool = False,
) -> str:
    """A page with a collapsible drawing, importances, and a form that traces a row's path.

    `max_depth` and `max_trees` limit what is drawn. The form always answers as the whole model.
    """
    return _page(model, title, max_depth, max_trees, show_missing, with_form=True)


def notebook_html(model: Model) -> str:
    """The page in a frame of its own, and text for viewers that drop frames."""
    is_small = model.leaf_count <= NOTEBOOK_LEAVES
    page = _page(model, None, None if is_small else 6, 3, False, with_form=is_small)
    text = escape(to_text(model, max_depth=4, max_trees=1))
    return f"{page._repr_html_()}<details><summary>As text</summary><pre>{text}</pre></details>"


def _page(
    model: Model,
    title: str | None,
    max_depth: int | None,
    max_trees: int | None,
    show_missing: bool,
    with_form: bool,
) -> Page:
    schema, trees = model.schema, shown_trees(model, max_trees)
    used = np.flatnonzero(needed_features(model))
    importance, key = importances(model), colour_key(model, trees)
    data = {
        "target": label_text(schema.target),
        "isSum": isinstance(model.combine, Sum),
        "treeCount": len(model.trees),
        "key": {"title": key.title, "items": key.items},
        "ramp": key.is_scale and [ramp_colour(rank) for rank in (0, 0.5, 1)],
        "smallLeaves": SMALL_LEAVES,
        "features": [
            _feature(schema.features[index], index, importance[schema.names[index]])
            for index in used.tolist()
        ],
        "drawings": [_drawing(model, tree, key, max_depth, show_missing) for tree in trees],
    }
    figure = ""
    if len(model.trees) == 1 and model.leaf_count <= SMALL_LEAVES:
        figure = to_svg(model, title=title, max_depth=max_depth, show_missing=show_missing)
    assets = files("functree.render")
    text = Template((assets / "page.html").read_text("utf-8")).substitute(
        title=escape(title or headline(model)),
        facts=escape(details(model)),
        omission=omission(model, max_trees),
        figure=figure.replace(NAMESPACE, "", 1),
        style=(assets / "page.css").read_text("utf-8"),
        evaluator=evaluator_script(model, "model") if with_form else "const model = null;",
        script="\n".join((assets / name).read_text("utf-8") for name in SCRIPTS),
        # With no "<" left, nothing in the data can end its element.
        data=json.dumps(data, separators=(",", ":"), allow_nan=False).replace("<", "\\u003c"),
    )
    return Page(text)


def _feature(feature: Feature, index: int, importance: float) -> dict[str, Any]:
    others = [("{any other}", feature.unseen_code)] * feature.pools_unseen
    return {
        "index": index,
        "name": label_text(feature.name),
        "kind": feature.kind,
        "importance": importance,
        "example": _example(feature),
        "categories": [(label_text(label), code) for label, code in feature.codes.items()] + others,
    }


def _example(feature: Feature) -> str:
    """A value in the form that the feature's are typed in."""
    if feature.kind != "date":
        return value_text(feature, 600 if feature.form else 12.5, "float64")
    if feature.zoned:
        return "2024-01-31 18:30Z"
    return "2024-01" if feature.form else "2024-01-31" + " 18:30" * (feature.unit != "D")


def _drawing(
    model: Model, tree: int, key: Key, max_depth: int | None, show_missing: bool
) -> list[dict[str, Any]]:
    nodes = model.nodes[tree]
    is_small = np.count_nonzero(nodes.arity == 0) <= SMALL_LEAVES
    most = CATEGORIES_IF_SMALL if is_small else CATEGORIES_ON_A_BRANCH
    entries, found = list(outline(model, tree, max_depth, show_missing, most)), []
    for entry, card in zip(entries, cards(model, tree, entries, key), strict=True):
        own: dict[str, Any] = {
            **card._asdict(),
            "bar": [] if card.shares else card.bar,  # the page can tell it from the shares
            "shares": [(label, float(f"{share:.6g}")) for label, share in card.shares],
            "flow": float(f"{card.flow:.4g}"),
            "answer": entry.answer,
            "support": entry.support,
            "hiddenLeaves": entry.hidden_leaves,
        }
        own = {name: value for name, value in own.items() if value} | {"place": entry.number}
        if key.is_scale:
            own["amount"] = nodes.answer.item(entry.number)
        if entry.known is not None:
            own["parent"], tested = entry.parent, nodes.feature.item(entry.parent)
            merged = condition(model.schema, tested, as_span(entry.known), None, show_missing)
            own["merged"] = str(merged)
        found.append(own)
    return found
