"""Pruning a model until its C export fits a budget."""

import warnings
from bisect import bisect_left
from functools import cache
from numbers import Integral
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from functree.arrays import flat
from functree.deploy.c_compiler import flash_bytes
from functree.errors import FunctreeError, FunctreeNotice
from functree.exporters.c.source import c_files
from functree.exporters.export import export
from functree.learn.learners import CostComplexity
from functree.learn.pruning.models import cost_complexity_path, prune
from functree.model import Model


def shrink(model: Model, bytes: int, *, cc: str | None = None, **options: Any) -> Model:
    """The model, pruned along its cost-complexity path until its C export fits in `bytes`.

    The measure is the export's tables or, given a compiler command `cc`, all the flash that
    `predict` takes. `options` are the export's. A notice says what any pruning cost.
    """
    if isinstance(bytes, bool) or not isinstance(bytes, Integral) or bytes < 1:
        raise FunctreeError(f"bytes must be a whole number above 0, not {bytes!r}")
    if cc is None and options.get("optimize") == "speed":
        raise FunctreeError("optimize='speed' writes code, not tables: give cc to measure its size")
    measure = "tables" if cc is None else "flash"
    if (before := _size(model, cc, options)) <= bytes:
        return model
    alphas = cost_complexity_path(model).alphas

    @cache
    def step(index: int) -> tuple[Model, int]:
        pruned = prune(model, CostComplexity(float(alphas[index])))
        return pruned, _size(pruned, cc, options)

    last = len(alphas) - 1
    pruned, after = step(bisect_left(range(last), True, key=lambda i: step(i)[1] <= bytes))
    if after > bytes:
        raise FunctreeError(
            f"the model cannot fit {bytes:,} bytes of {measure}: with every split pruned it still "
            f"takes {after:,}"
        )
    score = "training accuracy" if model.schema.classes else "training RMSE"
    warnings.warn(
        f"pruned from {model.leaf_count:,} leaves and {before:,} bytes of {measure} to "
        f"{pruned.leaf_count:,} and {after:,}; {'mean tree ' * (len(model.trees) > 1)}{score} went "
        f"from {_training_score(model)} to {_training_score(pruned)}",
        FunctreeNotice,
        stacklevel=2,
    )
    return pruned


def _size(model: Model, cc: str | None, options: dict[str, Any]) -> int:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", FunctreeNotice)  # the real export gives these, once
        if cc is None:
            return c_files(model, "model", **options).table_bytes
        with TemporaryDirectory() as scratch:
            return flash_bytes(export(model, Path(scratch, "model.c"), **options).paths[0], cc)


def _training_score(model: Model) -> str:
    """How well the leaves fit the rows that grew them, from the statistics that they keep."""
    nodes = flat.concatenate(model.nodes)
    weights = np.where(nodes.arity == 0, nodes.weight, 0)
    total = weights.sum() or 1.0
    if not model.schema.classes:
        return f"{np.sqrt(weights @ nodes.impurity / total):.4g}"
    owner = flat.owners(nodes.share_count)
    right = nodes.share * (nodes.share_class == nodes.answer[owner])
    return f"{weights[owner] @ right / total:.1%}"
