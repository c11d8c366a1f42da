"""What `class_weight` multiplies each class's rows by, and how to count the rows again."""

from __future__ import annotations

from collections.abc import Sequence
from difflib import SequenceMatcher
from typing import Any

import numpy as np

from functree.arrays import flat
from functree.arrays.flat import Floats
from functree.data.notices import notice
from functree.errors import FunctreeError, Option, suggestion
from functree.schema import Label


def class_factors(classes: Sequence[Label], totals: Floats, class_weight: Any) -> Floats:
    """A factor for each class, whose rows weigh `totals`.

    A label that is no class may be one that these rows lack, as a fold does, so it is refused
    only where it is plainly meant for a class that has been given no weight.
    """
    if class_weight == "balanced":
        fair = float(totals.sum()) / np.count_nonzero(totals)
        return np.asarray(fair / np.where(totals > 0, totals, fair))
    given = dict(class_weight)
    unweighted = [label for label in classes if label not in given]
    for label in [label for label in given if label not in classes] if unweighted else ():
        meant = [other for other in unweighted if _misspells(label, other)]
        if len(meant) == 1 or isinstance(label, str) != isinstance(classes[0], str):
            hint = f"did you mean {meant[0]!r}?" if meant else suggestion(label, classes)
            raise FunctreeError(
                Option("class_weight"), f" names {label!r}, which is not a class: {hint}"
            )
        notice(f"no row has the class {label!r}, so its class weight does nothing")
    return np.array([given.get(label, 1) for label in classes], np.float64)


def _misspells(label: Label, other: Label) -> bool:
    """Whether two labels differ only in type, case or spacing, or by one slip within a word."""
    a, b = (str(text).casefold().strip() for text in (label, other))
    if a == b:
        return True
    # Classes do differ by a prefix, a digit or a grade: "vgood", "type 2", "AAA".
    if not (a + b).isalpha() or a[:1] != b[:1] or min(len(set(a)), len(set(b))) < 3:
        return False
    shared = sum(block.size for block in SequenceMatcher(None, a, b).get_matching_blocks())
    return max(len(a), len(b)) - shared <= 1 and not (len(a) == len(b) and a[:-1] == b[:-1])


def rows_behind(nodes: flat.Nodes, factors: Floats) -> Floats:
    """Each node's weight as it was before its classes were multiplied by `factors`."""
    each = nodes.share / factors[nodes.share_class]
    rows = nodes.weight * np.bincount(flat.owners(nodes.share_count), each, len(nodes.weight))
    return np.where(abs(rows - rows.round()) <= 1e-8 * rows, rows.round(), rows)
