"""Agreeing a schema in one pass. Each partition sends the few rows that show what it holds."""

from __future__ import annotations

from typing import Any

import dask
import numpy as np
import pandas as pd
from attrs import evolve

from functree import limits
from functree.cluster.partitions import each_partition
from functree.data.dataset import encoded
from functree.errors import FunctreeError
from functree.learn.fit import Learner, examples_for
from functree.schema import Precision, Schema

# Beside the telling rows, this many at random show how common each value is.
_SAMPLE = 20_000


def surveyed(
    frame: Any, target: str, learner: Learner, precision: Precision | None, options: dict[str, Any]
) -> tuple[Schema, int]:
    """The schema of the whole table, and its number of rows."""
    size, unused = -(-_SAMPLE // frame.npartitions), _listed(options["ignore"])
    coded = _listed(options["categorical"])
    each = each_partition(_telling_rows, frame, size, target, coded, unused)
    if not (parts := list(filter(None, dask.compute(*each)))):
        raise FunctreeError("the table has no rows to learn from")
    rows = pd.concat([own for own, _ in parts], ignore_index=True)
    data = encoded(examples_for(learner, rows, target, **options), precision, 1)
    schema = data.schema
    # A sample seldom shows the neighbours among large whole numbers that float32 would merge.
    largest = np.nan_to_num(abs(data.values), posinf=0).max(axis=0)
    wide = any(f.whole and top > 2**24 for f, top in zip(schema.features, largest, strict=True))
    schema = evolve(schema, precision="float64") if wide and precision is None else schema
    return schema, sum(count for _, count in parts)


def _listed(names: Any) -> set[Any]:
    return {names} if isinstance(names, str) else set(names or ())


def _telling_rows(
    rows: Any, number: int, size: int, target: str, coded: set[Any], unused: set[Any]
) -> tuple[Any, int]:
    """A row for each category and class, and for each number's extremes, a gap and a fraction."""
    rows = rows.reset_index(drop=True)
    if target in rows and (unlabelled := rows[target].isna()).any():
        rows = rows[~unlabelled].reset_index(drop=True)
    if not len(rows):
        return rows, 0
    chosen = [np.random.default_rng(number).permutation(len(rows))[:size]]
    for name, column in rows.items():
        if name in unused:
            continue
        ordered = column.dtype.kind in "iufmM"
        if name == target or name in coded or not ordered:
            firsts = column.drop_duplicates().index
            most = limits.CLASSES if name == target else limits.CATEGORIES
            # Beyond that many, the target is a regression's or else an error.
            chosen.append(firsts[: (most if len(firsts) <= most or name != target else size) + 1])
        if ordered and column.notna().any():
            chosen.append(np.array([column.idxmin(), column.idxmax(), column.isna().argmax()]))
        if column.dtype.kind == "f":
            values = column.to_numpy(np.float64, na_value=0.0)
            chosen.append(np.array([(values != np.floor(values)).argmax()]))
    return rows.take(np.unique(np.concatenate(chosen))), len(rows)
