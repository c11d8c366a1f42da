"""Rows as a C export takes them, and the answers that its contract then allows."""

from pathlib import Path
from typing import Any

import numpy as np
from attrs import frozen
from numpy.typing import NDArray

from functree.arrays import flat, packing
from functree.arrays.flat import Floats
from functree.errors import FunctreeError
from functree.exporters.c.compiler import exported_interface, header_text
from functree.exporters.c.header import Interface, read_constants
from functree.exporters.c.inputs import Inputs, last_at_most
from functree.exporters.c.names import names_for
from functree.exporters.c.outputs import allowed
from functree.model import Model, trusted_model
from functree.prediction.batch import answers
from functree.prediction.choices import ByLeaf, chosen
from functree.prediction.lowering import lowered
from functree.prediction.totals import totalled
from functree.schema import Precision

# A float forest rounds each leaf, its compensated sum and the quotient.
_FOREST_ERROR = 2 * float(np.finfo(np.float32).eps)


@frozen(eq=False)
class Trial:
    """`rows` in the C input type, and `matrix`, which is what they mean to the model.

    The model answers `expected`. `bounds` has the least and the greatest that each function of a
    row may give, with a line for each row, under what follows the prefix in that function's name.
    """

    api: Interface
    rows: NDArray[Any]
    matrix: Floats
    expected: NDArray[Any]
    bounds: dict[str, tuple[NDArray[Any], NDArray[Any]]]


def trial(model: Model, path: Path, matrix: NDArray[Any]) -> Trial:
    """What to give the export at `path` in place of an input matrix, and what it must answer."""
    api, schema, meaning = exported_interface(path), model.schema, lowered(model)
    _require_same_schema(model, api, path)
    with np.errstate(over="ignore"):
        rows, meant = _c_rows(model, api.inputs, matrix.astype(schema.precision).astype(np.float64))
        totals = totalled(model, meant, lambda totals: totals, None)
        finished, choice = meaning.finished(totals), meaning.choice
        ends = allowed(meaning, api.outputs, finished)
        if choice is None and not api.scores and api.outputs == "float" and meaning.divisor > 1:
            slack = _FOREST_ERROR * answers(_magnitudes(model), meant)[:, None] + 2.0**-149
            ends = finished - slack, finished + slack
        ends = ends[0].astype(api.output_dtype), ends[1].astype(api.output_dtype)
    expected: NDArray[Any]
    bounds: dict[str, Any]
    if choice is None:
        expected, bounds = finished[:, 0], {"predict": ends}
    else:
        expected = answers(model, meant) if isinstance(choice, ByLeaf) else chosen(choice, totals)
        bounds = {"predict": (expected[:, None],) * 2, "predict_proba": ends}
    if api.scores:
        bounds["predict_scores"] = (meaning.scores(totals),) * 2
    if api.totals:
        bounds["predict_totals"] = totals, totals
    return Trial(api, rows, meant, expected, bounds)


def _require_same_schema(model: Model, api: Interface, path: Path) -> None:
    schema = model.schema
    if (api.features, api.classes) != (len(schema.features), len(schema.classes)):
        raise FunctreeError(
            f"{path} has {api.features} features and {api.classes} classes, but the model has "
            f"{len(schema.features)} and {len(schema.classes)}: it is another model's export"
        )
    if api.score_count not in (0, len(lowered(model).base)):
        raise FunctreeError(f"{path} has {api.score_count} scores: it is another model's export")
    declared = read_constants(header_text(path))
    for name, value in names_for(schema, api.prefix).values.items():
        if declared.get(name) != value:
            raise FunctreeError(
                f"the header of {path} lacks {name} = {value}: it is edited, or another model's"
            )


def _magnitudes(model: Model) -> Model:
    trees = (packing.assemble(n._replace(answer=np.abs(n.answer)), 0) for n in model.nodes)
    return trusted_model(model.schema, tuple(trees))


def _c_rows(model: Model, inputs: Inputs, matrix: Floats) -> tuple[NDArray[Any], Floats]:
    """The rows for C and for the model. One with a gap comes twice, the gap spelt two ways."""
    schema, first = model.schema, len(matrix)
    if not inputs.whole or (inputs.missing is not None and schema.has_categories):
        matrix = np.concatenate([matrix, matrix[np.isnan(matrix).any(axis=1)]])
    rows, meant = np.empty(matrix.shape, inputs.dtype), matrix.copy()
    features, cuts = flat.cuts_of(flat.concatenate(model.nodes))
    for index, feature in enumerate(schema.features):
        column, gaps = matrix[:, index], np.isnan(matrix[:, index])
        usual = other = inputs.missing if inputs.whole else np.nan
        if feature.kind == "category":
            other = _unknown_code(feature.code_count, inputs)
        elif not inputs.whole:
            other = -np.nan
        if feature.kind != "category" and inputs.dtype != schema.precision:
            own = np.unique(cuts[features == index])
            column = _same_side(np.where(gaps, 0, column), own, schema.precision, inputs)
        elif inputs.whole:
            column = np.clip(column, *inputs.limits)
        spellings = [gap for gap in (usual, other) if gap is not None]
        if spellings:
            fill = np.where(np.arange(len(column)) < first, spellings[0], spellings[-1])
            rows[:, index] = np.where(gaps, fill, column)
            meant[:, index] = np.where(gaps, np.nan, rows[:, index])
        else:
            meant[:, index] = rows[:, index] = np.nan_to_num(column)
    return rows, meant


def _unknown_code(count: int, inputs: Inputs) -> int | None:
    if not inputs.whole:
        return count
    low, high = inputs.limits
    spare = (code for code in (count, count + 1, -1, -2) if code != inputs.missing)
    return next((code for code in spare if low <= code <= high), None)


def _same_side(values: Floats, cuts: Floats, precision: Precision, inputs: Inputs) -> Floats:
    """The nearest inputs on the same side of each cut. A value that touches a cut still does."""
    edges = last_at_most(cuts, precision, inputs)
    beyond = (
        edges + 1
        if inputs.whole
        else np.nextafter(edges.astype(inputs.dtype), inputs.dtype.type(np.inf))
    )
    beside = np.nextafter(cuts.astype(precision), np.array(np.inf, precision))
    cell = np.searchsorted(cuts, values)
    low, high = np.append(-np.inf, beyond)[cell], np.append(edges, np.inf)[cell]
    moved: Floats = np.select(
        [values == np.append(cuts, np.nan)[cell], values == np.append(np.nan, beside)[cell]],
        [high, low],
        np.clip(np.round(values) if inputs.whole else values, low, high),
    )
    if inputs.whole:
        least, greatest = inputs.limits
        moved = np.clip(moved, least, greatest)
        upwards = (moved < np.minimum(high, greatest)) | (moved == least)
        moved += (moved == inputs.missing) * np.where(upwards, 1, -1)
    return moved
