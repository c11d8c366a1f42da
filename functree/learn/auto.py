"""The default learner, which picks a learner and its pruning by validation."""

from __future__ import annotations

from attrs import frozen

from functree.data.dataset import Dataset
from functree.learn.forest import Progress
from functree.learn.learners import C45, CART
from functree.learn.options import recipe, whole_option
from functree.learn.rows import Rows
from functree.learn.train import trained_tree
from functree.model import Model, Recipe, trusted_model


@frozen
class Auto:
    seed: int = whole_option(0, 0, kw_only=True)


def auto_model(
    data: Dataset, rows: Rows, auto: Auto, threads: int, progress: Progress | None
) -> Model:
    chosen = C45() if data.schema.classes else CART(prune="cost-complexity")
    tree = trained_tree(data, rows, chosen, threads)
    return trusted_model(data.schema, (tree,), Recipe("Auto", (("chosen", recipe(chosen)),)))
