"""A strategy for the rows that a model is most likely to be got wrong on."""

from __future__ import annotations

import math
from typing import Any

from hypothesis import strategies as st

from functree.analysis.cuts import cuts_by_feature
from functree.analysis.regions import Region
from functree.analysis.spans import Interval, beside, labels_of, rounded, unseen_category
from functree.analysis.where import Where, region_where
from functree.data.inputs import user_value
from functree.model import Model
from functree.schema import Feature, Precision
from functree.testing.tree_strategies import DATE_SPANS, numbers
from functree.tree import Split


def rows(
    model: Model, *, where: Where | None = None, missing: bool = True, unseen: bool = True
) -> st.SearchStrategy[dict[str, Any]]:
    """Rows by feature name, favouring values at and beside thresholds, missing and unseen ones.

    `where` keeps them within a region, as it does for `outcomes`.
    """
    schema = model.schema
    start = region_where(schema, where)
    if not missing:
        start = start.without_missing()
    cuts = [sorted(set(own.tolist())) for own in cuts_by_feature(model)]

    @st.composite
    def model_rows(draw: st.DrawFn) -> dict[str, Any]:
        # Choosing a leaf first reaches small regions that choosing values alone would not.
        region, node = start, draw(st.sampled_from(model.trees))
        while isinstance(node, Split):
            region, node = draw(st.sampled_from(region.branch_regions(node)))
        return {f.name: cell(draw, region, i, f) for i, f in enumerate(schema.features)}

    def cell(draw: st.DrawFn, region: Region, index: int, feature: Feature) -> Any:
        span = region.span(index)
        if span.missing and (not span.has_values or draw(st.integers(0, 5)) == 5):
            may_be_new = unseen and feature.kind == "category" and not feature.pools_unseen
            is_new = may_be_new and draw(st.booleans())
            return unseen_category(feature) if is_new else None
        if isinstance(span, Interval):
            return user_value(feature, _number(draw, feature, schema.precision, span, cuts[index]))
        code = draw(st.sampled_from(sorted(span.codes)))
        labels = labels_of(feature, code)
        if unseen and code == feature.unseen_code and (new := unseen_category(feature)) is not None:
            labels = (*labels, new)
        return draw(st.sampled_from(labels))

    return model_rows()


def _number(
    draw: st.DrawFn, feature: Feature, precision: Precision, span: Interval, cuts: list[float]
) -> float:
    plain = span.example(precision)
    bounds = [x for x in (span.above, span.upto) if x is not None and math.isfinite(x)]
    match draw(st.sampled_from(["plain", "bound", "bound", "cut", "cut", "any"])):
        case "bound" if bounds:
            x = draw(st.sampled_from(_around(draw(st.sampled_from(bounds)), precision)))
        case "cut" if cuts:
            x = draw(st.sampled_from(_around(draw(st.sampled_from(cuts)), precision)))
        case "any":
            x = draw(numbers(precision, unit=feature.unit))
        case _:
            x = plain
    if feature.unit and abs(x) <= DATE_SPANS[feature.unit]:
        x = float(draw(st.sampled_from([math.floor(x), math.ceil(x)])))
    return x if rounded(x, precision) in span else plain


def _around(cut: float, precision: Precision) -> list[float]:
    """A cut, its neighbours, and float64 values that only rounding puts on one side of it."""
    above = beside(cut, math.inf, precision)
    halfway = cut / 2 + above / 2
    nudged = [beside(x, math.inf, "float64") for x in (cut, halfway)]
    return [cut, above, beside(cut, -math.inf, precision), halfway, *nudged]
