"""Taking a subtree out of a model, and putting another in its place."""

from __future__ import annotations

from numbers import Integral

from functree.analysis.paths import descent
from functree.errors import require
from functree.model import Model
from functree.tree import Leaf, Split, Tree


def subtree(model: Model, node: int, tree: int = 0) -> Tree:
    """The node with this number, counted in preorder from 0, and everything under it."""
    return _descent(model, node, tree)[1]


def replace(model: Model, node: int, new: Tree, tree: int = 0) -> Model:
    """The model with `new` in place of a subtree. It shares everything else.

    It has no score or recipe, since those described the model before.
    """
    require(isinstance(new, Leaf | Split), "new", "a tree, as leaf, split or subtree gives", new)
    path, old = _descent(model, node, tree)
    if new == old:
        return model
    for split, child in reversed(path):
        children = (*split.children[:child], new, *split.children[child + 1 :])
        new = Split(split.test, children, split.default, split.stats)
    trees = (*model.trees[:tree], new, *model.trees[tree + 1 :])
    return Model(model.schema, trees, model.combine, model.decision)


def _descent(model: Model, node: int, tree: int) -> tuple[list[tuple[Split, int]], Tree]:
    require(isinstance(model, Model), "model", "a Model", model)
    _require_index("tree", tree, len(model.trees))
    _require_index("node", node, len(model.nodes[tree].kind))
    return descent(model, node, tree)


def _require_index(what: str, index: int, count: int) -> None:
    known = isinstance(index, Integral) and not isinstance(index, bool) and 0 <= index < count
    require(known, what, f"a number from 0 to {count - 1:,}", index)
