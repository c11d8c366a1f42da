"""What a tree in the making loses on some rows of its table, in the kernels' units."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from functree.arrays import flat
from functree.arrays.flat import Floats
from functree.data.dataset import Dataset
from functree.learn.problem import Problem
from functree.learn.pruning.subtrees import losses_as_leaves
from functree.learn.rows import Rows
from functree.prediction.batch import leaf_indices
from functree.prediction.router import router


def leaves_reached(data: Dataset, nodes: flat.Nodes, rows: Rows) -> NDArray[np.intp]:
    if not nodes.arity[0]:
        return np.zeros(len(rows.entries), np.intp)
    return leaf_indices(router([nodes], data.schema.precision), data.values[rows.indices])


def node_losses(posed: Problem, nodes: flat.Nodes, rows: Rows) -> Floats:
    """What each node would lose on these rows as a leaf."""
    scaled = nodes._replace(answer=nodes.answer * posed.scale)
    reached = leaves_reached(posed.data, nodes, rows)
    return losses_as_leaves(scaled, reached, posed.source.targets[rows.indices], rows.weights)


def row_losses(posed: Problem, nodes: flat.Nodes, rows: Rows) -> Floats:
    """Each row's weight if it is misclassified, or its weighted squared error."""
    answers = nodes.answer[leaves_reached(posed.data, nodes, rows)] * posed.scale
    errors = answers - posed.source.targets[rows.indices]
    return rows.weights * (errors != 0 if posed.data.schema.classes else errors**2)
