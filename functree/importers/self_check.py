"""Comparing an imported model with its source, on rows that sit at the edges of its splits."""

from __future__ import annotations

import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from functree.analysis.witnesses import witnesses
from functree.arrays.flat import Floats
from functree.errors import FunctreeError
from functree.importers.features import spellings
from functree.importers.questions import Questions, Sets, unseen_level
from functree.importers.source import Answers, Source, blamed
from functree.model import Model
from functree.prediction import batch
from functree.prediction.links import linked
from functree.prediction.lowering import lowered
from functree.schema import Feature

# Each row passes through every tree, so a row for each node would take longer than the fit did.
ROWS = 1_000
# A source may apply its link in float32.
LINK_TOLERANCE = 2e-5


def check_against(source: Source, model: Model, asked: Mapping[int, Sequence[Questions]]) -> None:
    """Refuse a model that answers otherwise than its source.

    `asked` has each feature's column in the source, in order, with the questions about it.
    """
    matrix, columns = witnesses(model, ROWS).copy(), list(asked)
    if not source.takes_infinity:  # nor so large a number that a scaler would make it infinite
        matrix = matrix.clip(-1e18, 1e18).astype(model.schema.precision).astype(np.float64)
    has_text = any(isinstance(x, str) for f in model.schema.features for x in f.categories[:1])
    cells = np.zeros((len(matrix), source.columns), object if has_text else np.float64)
    for feature, column, line in zip(model.schema.features, columns, matrix.T, strict=True):
        cells[:, column] = _cells(feature, asked[column], line)
    failure = f"this {source.name} could not be run to check the import"
    with blamed(failure), warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
        theirs = source.ask(cells)
    for what, wrong in _differences(model, matrix, theirs).items():
        if wrong.any():
            row = dict(zip(model.schema.names, cells[wrong.argmax(), columns], strict=True))
            shown = ", ".join(f"{name}={value}" for name, value in row.items())
            raise FunctreeError(
                f"cannot import this {source.name} exactly: its {what} differ from the model's on "
                f"{wrong.sum():,} of {len(wrong):,} rows tried, such as {shown:.200}"
            )


def _cells(feature: Feature, questions: Sequence[Questions], line: Floats) -> NDArray[Any]:
    """A column as the source takes it. What it would refuse is first replaced, in `line` too."""
    if not all(asked.takes_missing for asked in questions):
        line[np.isnan(line)] = 0
    sets = [asked for asked in questions if isinstance(asked, Sets)]
    picky = [asked for asked in sets if not asked.takes_unseen]
    if feature.kind == "number":
        for asked in picky:
            line[~np.isin(line, asked.levels) & ~np.isnan(line)] = asked.levels[0]
        return line
    stranger, known = unseen_level(feature.categories), len(feature.categories)
    places = np.nan_to_num(line, nan=known + 1).astype(np.intp)
    if picky or stranger is None:
        places[places == known] = line[places == known] = 0
    else:
        places[::16], line[::16] = known, feature.unseen_code
    spelt = spellings(sets)
    return np.array([*map(spelt.get, feature.categories), stranger, sets[0].gap], object)[places]


def _differences(model: Model, matrix: Floats, theirs: Answers) -> dict[str, NDArray[np.bool_]]:
    meaning, found = lowered(model), {}
    scores = batch.scores(model, matrix, 1)
    if theirs.scores is not None:
        found["scores"] = (scores != theirs.scores.reshape(scores.shape)).any(axis=1)
    if theirs.linked is not None:
        given = theirs.linked.reshape(len(matrix), -1)
        ours = linked(meaning.link, meaning.gain, scores, meaning.classes)
        ours = ours[:, -given.shape[1] :].astype(given.dtype)
        close = np.isclose(ours, given, LINK_TOLERANCE, LINK_TOLERANCE / 20)
        found["probabilities" if meaning.classes else "values"] = ~close.all(axis=1)
    if theirs.labels is not None:
        labels = batch.answers(model, matrix, 1)
        found["labels"] = labels != theirs.labels
        if theirs.linked is not None and meaning.link != "identity" and scores.shape[1] > 1:
            # Scores that differ can round to one probability, of which a source takes the first.
            found["labels"] &= given[np.arange(len(given)), labels] < given.max(axis=1)
    return found
