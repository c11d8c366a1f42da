"""How the three learners differ, in the terms that the kernels read."""

from __future__ import annotations

from typing import NamedTuple

from functree.learn.kernels.records import J48_TIE
from functree.learn.learners import C45, CART, ID3


class Policies(NamedTuple):
    """Rows with a value missing join the heaviest child, unless a policy says otherwise."""

    multiway: bool = False  # a branch for each category, and not a subset against the rest
    binned: bool = False  # numbers are cut into ranges beforehand, and tested as categories are
    learns_missing: bool = False  # such rows are tried on each side of a test
    shares_missing: bool = False  # they enter every child, with a share of their weight
    by_ratio: bool = False  # the best gain ratio wins, and a number pays for its choice of cuts
    needs_gain: bool = False  # a node is a leaf if no test gains anything
    two_large_suffice: bool = False  # only two children need `min_samples_leaf`
    scales_minimum: bool = False  # a cut in a larger node must leave more on each side
    tolerance: float = 0.0  # the absolute difference of a tie; at 0, ties are relative


POLICIES = {
    CART: Policies(learns_missing=True),
    ID3: Policies(multiway=True, binned=True, needs_gain=True),
    C45: Policies(
        multiway=True,
        shares_missing=True,
        by_ratio=True,
        needs_gain=True,
        two_large_suffice=True,
        scales_minimum=True,
        tolerance=J48_TIE,
    ),
}
