"""Where a model's trees cut each feature."""

from __future__ import annotations

import numpy as np

from functree.arrays import flat
from functree.model import Model


def cuts_by_feature(model: Model) -> list[flat.Floats]:
    """Each feature's thresholds and cuts, ascending, and repeated as often as they are used."""
    return model.derived(_cuts)


def _cuts(model: Model) -> list[flat.Floats]:
    features, cuts = flat.cuts_of(flat.concatenate(model.nodes))
    order = np.lexsort((cuts, features))
    starts = features[order].searchsorted(np.arange(1, len(model.schema.features)))
    return np.split(cuts[order], starts)
