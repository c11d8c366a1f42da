"""Learning from a table that no machine holds: grow on shuffled parts, then refit on every row."""

from __future__ import annotations

import math
from contextlib import suppress
from typing import Any

import dask
import dask.dataframe
import numpy as np
import pandas as pd
import pyarrow as pa
from attrs import evolve

from functree.cluster.partitions import each_partition, with_columns
from functree.cluster.scoring import tallied
from functree.cluster.survey import surveyed
from functree.data.dataset import Dataset, encoded, read_only
from functree.data.labelled import weighed_matrix
from functree.data.notices import notice
from functree.data.training import TrainingData
from functree.edit.refitting import with_tallies
from functree.errors import FunctreeError, Option
from functree.learn.fit import Learner, model_from
from functree.learn.forest import Forest, forest_tree
from functree.learn.options import recipe
from functree.learn.rows import Rows, all_rows
from functree.model import Model, trusted_model
from functree.schema import Precision, Schema

# While a part is shuffled, ranked and grown from, each cell is held several times over.
_COPIES_OF_A_CELL, _BYTES_A_ROW = 6, 200
_MEMORY_WITHOUT_A_CLUSTER = 2**31
_IDLE_WORKER = 450 * 10**6  # bytes, with pandas and the kernels loaded


def fitted(
    frame: Any, y: Any, learner: Learner, precision: Precision | None, **options: Any
) -> Model:
    """The options are those of `fit`."""
    if options.pop("groups") is not None:
        raise FunctreeError(
            "a Dask DataFrame is not validated on, so it takes no ", Option("groups")
        )
    frame, (target, weights) = with_columns(frame, y=y, weights=options["weights"])
    if target is None:
        raise FunctreeError("say which column to predict")
    schema, rows = surveyed(frame, target, learner, precision, options | {"weights": weights})
    room, trees = _rows_in_a_part(schema), learner.trees if isinstance(learner, Forest) else 1
    parts = min(math.ceil(rows / room), trees)
    share = min(parts * room / rows, 1)
    shape = pd.DataFrame(np.empty((0, len(schema.features)), schema.precision)).rename(columns=str)
    shape = shape.assign(target=0.0, weight=0.0, place=np.uint64(0))
    seed = getattr(learner, "seed", 0)
    each = each_partition(_drawn, frame, schema, target, weights, share, seed)
    pieces = [dask.delayed(_or_else)(own, shape) for own in each]
    drawn = dask.dataframe.from_delayed(pieces, shape, verify_meta=False)
    drawn = (
        drawn.shuffle("place", npartitions=parts) if parts > 1 else drawn.repartition(npartitions=1)
    )
    grown = list(filter(None, dask.compute(*each_partition(_grown, drawn, schema, learner, parts))))
    if not isinstance(learner, Forest):
        model, size = grown[0]
        if share == 1:
            return model  # type: ignore[no-any-return]
        notice(
            f"{type(learner).__name__} chose its tests on a sample of {size:,} of the {rows:,} rows"
        )
    else:
        members = tuple(tree for own, _ in grown for tree in own.trees)
        model = trusted_model(schema, members, learner=recipe(learner))
    if getattr(getattr(learner, "learner", learner), "monotone", None):
        notice(
            "the answers are those of the rows drawn, since refitting could break ",
            Option("monotone"),
        )
        return model  # type: ignore[no-any-return]
    refitted = with_tallies(model, tallied(model, frame, target, weights))
    return trusted_model(schema, refitted.trees, refitted.combine, learner=model.learner)


def _rows_in_a_part(schema: Schema) -> int:
    """As many as one thread of the smallest worker has the memory for."""
    memory = _MEMORY_WITHOUT_A_CLUSTER
    with suppress(ImportError, ValueError):  # there is no cluster, or it has no limits
        from distributed import get_client

        workers = get_client().scheduler_info(n_workers=-1)["workers"].values()
        memory = min(
            max(limit * 9 // 10 - _IDLE_WORKER, limit // 10) // worker["nthreads"]
            for worker in workers
            if (limit := worker["memory_limit"])
        )
    cells = _COPIES_OF_A_CELL * np.dtype(schema.precision).itemsize * len(schema.features)
    return max(memory // (cells + _BYTES_A_ROW), 1)


def _drawn(
    rows: Any,
    number: int,
    schema: Schema,
    target: str,
    weights: str | None,
    share: float,
    seed: int,
) -> Any:
    """A share of a partition's rows as numbers, each with a random place."""
    random = np.random.default_rng([seed, number])
    rows = rows[(random.random(len(rows)) < share) & rows[target].notna().to_numpy()]
    if not len(rows):
        return None
    matrix, targets, own_weights, _ = weighed_matrix(schema, rows, target, weights)
    with np.errstate(over="ignore"):
        numbers = pd.DataFrame(matrix.astype(schema.precision)).rename(columns=str)
    places = random.integers(2**63, size=len(targets), dtype=np.uint64)
    return numbers.assign(target=targets, weight=own_weights, place=places)


def _or_else(rows: Any, empty: Any) -> Any:
    return empty if rows is None else rows


def _grown(part: Any, number: int, schema: Schema, learner: Any, parts: int) -> tuple[Model, int]:
    """A part's share of the forest, or another learner's model."""
    pa.default_memory_pool().release_unused()  # the shuffle's copies, which Arrow would keep
    data = _dataset(schema, part)
    rows = all_rows(data)
    order = np.argsort(part["place"].to_numpy()[rows.indices])  # a shuffle delivers them anyhow
    rows = Rows(read_only(rows.entries[order]))
    if isinstance(learner, Forest):
        trees, seed = len(range(number, learner.trees, parts)), learner.seed * parts + number
        learner = evolve(learner, trees=trees, seed=seed % 2**62, out_of_bag=False)
        if trees == 1 and parts > 1:  # the part is its sample, of which a bootstrap would lose some
            tree = forest_tree(data, rows.averaging_one()._replace(seed=learner.seed), learner)
            return trusted_model(schema, (tree,)), len(data)
    return model_from(data, rows, learner, 1), len(data)


def _dataset(schema: Schema, rows: Any) -> Dataset:
    weights = rows["weight"].to_numpy()
    given = TrainingData(
        features=schema.features,
        named=True,
        values=rows.iloc[:, : len(schema.features)].to_numpy(),
        target=schema.target,
        classes=schema.classes,
        label_type=schema.label_type,
        targets=rows["target"].to_numpy(),
        weights=None if (weights == 1).all() else weights,
    )
    return evolve(encoded(given, schema.precision, 1), schema=schema)
