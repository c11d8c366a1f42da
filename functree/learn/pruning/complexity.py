"""Cost-complexity: the alpha at which each split stops paying for its leaves."""

from __future__ import annotations

from heapq import heappop, heappush

import numpy as np
from numpy.typing import NDArray

from functree.arrays import flat
from functree.arrays.flat import Floats
from functree.learn.kernels.records import TIE
from functree.learn.pruning.subtrees import spared


def costs(nodes: flat.Nodes) -> Floats:
    """Each node's impurity, times its share of the root's weight."""
    return nodes.impurity * (nodes.weight / (nodes.weight.max() or 1))


def critical_alphas(nodes: flat.Nodes) -> Floats:
    """For each split, the least alpha whose best subtree lacks it; 0 for a leaf.

    This is weakest-link pruning in one pass from the leaves up. A split goes together with the
    links below it that are stronger than it, so it pools their savings and their leaves.
    """
    splits = np.flatnonzero(nodes.arity)
    above = splits.searchsorted(flat.parents(nodes)[splits]).tolist()
    saved, added = (
        np.where(spared(nodes), np.inf, flat.savings(nodes, costs(nodes)))[splits].tolist(),
        (nodes.arity[splits] - 1).tolist(),
    )
    alphas = [0.0] * len(splits)
    waiting: dict[int, list[tuple[float, int]]] = {}  # the links below a split, strongest first
    for split in reversed(range(len(splits))):
        links, saving, leaves = waiting.pop(split, []), saved[split], added[split]
        while links and links[0][0] * leaves <= -saving:
            weakness, more = heappop(links)
            saving, leaves = saving - weakness * more, leaves + more
        alphas[split] = alpha = saving / leaves
        heappush(links, (-alpha, leaves))
        siblings = waiting.get(above[split], [])
        if len(siblings) > len(links):
            links, siblings = siblings, links
        for link in siblings:
            heappush(links, link)
        waiting[above[split]] = links
    for split, parent in enumerate(above):
        if alphas[parent] < alphas[split]:
            alphas[split] = alphas[parent]
    every = np.zeros(len(nodes.arity))
    every[splits] = alphas
    return np.where(every > TIE * 1e-3 * abs(costs(nodes)), every, 0)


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
