"""Smaller versions of a model that keep its own splits: fewer trees, coarser leaves, pruning."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
from attrs import evolve

from functree.arrays import flat
from functree.combine import Single, Sum, Votes
from functree.edit.quantizing import quantization
from functree.errors import FunctreeError
from functree.learn.compact.budget import Budget, pruned_to_fit
from functree.learn.pruning.models import cost_complexity_path
from functree.learn.pruning.subtrees import spared
from functree.model import Model, trusted_model

# A tree with fewer bytes than this to itself is not worth trying.
_LEAST_TREE_BYTES = 64


def has_hand_made(model: Model) -> bool:
    return any(nodes.by_hand.any() for nodes in model.nodes)


def cut_versions(model: Model, budget: Budget) -> Iterator[list[Model]]:
    """For more and more of the trees, each way to cut those down. Some may still be too large."""
    count, total = 1, len(model.trees)
    while True:
        fewer = _with_first(model, count)
        yield [_pruned(coarse, model, budget) for coarse in _coarsened(fewer)]
        count = min(2 * count + 1, total)
        if len(fewer.trees) == total or count * _LEAST_TREE_BYTES > budget.bytes:
            return


def _pruned(model: Model, original: Model, budget: Budget) -> Model:
    """Pruned to fit, if it records what its splits gain, as some imported models do not."""
    parts = model.schema, model.trees, model.combine, model.decision
    model = trusted_model(*parts, learner=original.learner)
    try:
        cost_complexity_path(model)
    except FunctreeError:
        return model
    return pruned_to_fit(model, budget)


def _with_first(model: Model, count: int) -> Model:
    """The first trees, and any with a hand-made node. A sum's base takes the others' means."""
    kept = [at < count or spared(nodes)[0] for at, nodes in enumerate(model.nodes)]
    if all(kept):
        return model
    combine = model.combine
    if isinstance(combine, Sum):
        means = sum(
            flat.proportions(nodes, model.width)[0] if model.width else nodes.answer[:1]
            for nodes, stays in zip(model.nodes, kept, strict=True)
            if not stays
        )
        base = np.add(combine.base, means)
        whole = combine.arithmetic == "whole"
        combine = evolve(combine, base=base.round() if whole else base.astype(combine.arithmetic))
    trees = tuple(tree for tree, stays in zip(model.trees, kept, strict=True) if stays)
    return trusted_model(model.schema, trees, combine, model.decision)


def _coarsened(model: Model) -> list[Model]:
    """The model with leaves that take fewer bits. A hand-made value is never rounded."""
    if isinstance(model.combine, Single) or (has_hand_made(model) and not _votes(model)):
        return [model]
    if _votes(model):
        return [trusted_model(model.schema, model.trees, Votes(n), model.decision) for n in (1, 15)]
    return [quantization(model, 8).model]


def _votes(model: Model) -> bool:
    return bool(model.schema.classes) and not isinstance(model.combine, Sum)
