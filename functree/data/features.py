"""A training column as a feature, and the numbers that trees see of it."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from functree import limits
from functree.data.columns import EXACT_INTEGERS, Coded, Dates, Numbers, Typed
from functree.data.dates import EPOCH, date_numbers, date_unit
from functree.data.objects import require_distinct
from functree.errors import FunctreeError
from functree.schema import Feature

# From this many rows, text that differs in this share of them names rows rather than kinds.
IDENTIFIER_ROWS = 100
IDENTIFIER_SHARE = 0.95


def feature_of(
    name: str, column: Typed, max_categories: int | None
) -> tuple[Feature, NDArray[Any]]:
    match column:
        case Numbers(values):
            if (
                values.dtype.kind != "f"
                and max(-int(values.min()), int(values.max())) > EXACT_INTEGERS
            ):
                require_distinct(name, np.unique(values).tolist())
            return Feature(name, form=column.form, suffix=column.suffix), column.array()
        case Dates(moments, zoned, form):
            unit = date_unit(moments)
            feature = Feature(name, "date", unit=unit, epoch=EPOCH, form=form, zoned=zoned or None)
            return feature, date_numbers(feature, moments)
        case Coded():
            feature = _category_feature(name, column, max_categories)
            return feature, column.recoded(feature.codes)


def _category_feature(name: str, column: Coded, max_categories: int | None) -> Feature:
    counts = column.counts()
    limits.require_at_most(len(counts), limits.CATEGORIES, f"categories in column {name!r}")
    categories = sorted(counts)
    if not categories:
        return Feature(name)
    if isinstance(categories[0], float) and np.isinf([categories[0], categories[-1]]).any():
        raise FunctreeError(f"column {name!r} holds an infinity, which cannot be a category")
    if max_categories is None or len(categories) <= max_categories:
        return Feature(name, "category", tuple(categories))
    # The sort is stable, so of equally common values the first in order are kept.
    common_first = sorted(categories, key=counts.__getitem__, reverse=True)
    kept, pooled = common_first[: max_categories - 1], common_first[max_categories - 1 :]
    return Feature(name, "category", tuple(sorted(kept)), pooled=tuple(sorted(pooled)))


def is_identifier(column: Typed) -> bool:
    """Whether this is text that differs in nearly every row that has any."""
    if not isinstance(column, Coded) or len(column.levels) < IDENTIFIER_SHARE * IDENTIFIER_ROWS:
        return False
    counts = column.counts()
    filled = sum(counts.values())
    return (
        len(column) >= IDENTIFIER_ROWS
        and len(counts) >= IDENTIFIER_SHARE * max(filled, IDENTIFIER_ROWS)
        and isinstance(next(iter(counts)), str)
    )
