"""Cost-complexity: the alpha at which each split stops paying for its leaves."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from functree.arrays import flat
from functree.arrays.flat import Floats
from functree.learn.kernels.records import TIE
from functree.learn.pruning.subtrees import spared
from functree.learn.pruning.weakest_links import weakest_links


def costs(nodes: flat.Nodes) -> Floats:
    """Each node's impurity, times its share of the root's weight."""
    return nodes.impurity * (nodes.weight / (nodes.weight.max() or 1))


def critical_alphas(nodes: flat.Nodes) -> Floats:
    """For each split, the least alpha whose best subtree lacks it; 0 for a leaf."""
    own = costs(nodes)
    alphas = weakest_links(nodes, np.where(spared(nodes), np.inf, flat.savings(nodes, own)))
    return np.where(alphas > TIE * 1e-3 * abs(own), alphas, 0)


def is_dropped(critical: Floats, alpha: float) -> NDArray[np.bool_]:
    return critical <= alpha * (1 + TIE)


def path_alphas(critical: Floats) -> Floats:
    """The alphas at which the best subtree changes, from 0 up."""
    alphas = np.unique(np.append(critical[critical < np.inf], 0.0))
    return np.append(0.0, alphas[1:][alphas[1:] > alphas[:-1] * (1 + TIE)])


def along_path(
    nodes: flat.Nodes, critical: Floats, amounts: list[Floats], alphas: Floats
) -> Floats:
    """For each of `amounts`, its sum over the best subtree's leaves at each ascending alpha."""
    dropped_at, size = (alphas * (1 + TIE)).searchsorted(critical), len(alphas) + 1
    added = [np.bincount(dropped_at, flat.savings(nodes, own), size)[:-1] for own in amounts]
    unpruned: Floats = np.array([[own[nodes.arity == 0].sum()] for own in amounts])
    return unpruned + np.cumsum(added, axis=1, dtype=np.float64)
