"""Two models' trees restated over one schema, so that their regions can be compared."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from itertools import chain
from math import gcd
from typing import Any, NamedTuple

import numpy as np
from attrs import evolve

from functree.analysis.spans import labels_of, unseen_category
from functree.data.dates import MICROSECONDS
from functree.errors import FunctreeError
from functree.model import Model, trusted_model
from functree.prediction.bounds import upper_bounds
from functree.runtime.collector import collector_paused
from functree.schema import Feature, Precision, Schema
from functree.tree import Categories, Missing, Ranges, Split, Test, Threshold, Tree, fold


class Restated(NamedTuple):
    """A `model` that answers as the user's `source`, whose features have these `names` in it."""

    model: Model
    source: Model
    names: Sequence[str]

    def own(self, row: Mapping[str, Any]) -> list[Any]:
        """A row of the joint features as one of the source's."""
        return [row[name] for name in self.names]


def as_it_is(model: Model) -> Restated:
    return Restated(model, model, model.schema.names)


@collector_paused()
def aligned(a: Model, b: Model) -> list[Restated]:
    """Each model over the features and categories of both. Its nodes keep their numbers."""
    dated = any(feature.kind == "date" for feature in a.schema.features)  # whose cuts are rounded
    same = a.schema.features == b.schema.features and a.schema.precision == b.schema.precision
    if same and not dated:
        return [as_it_is(a), as_it_is(b)]
    names = _matched_names(a.schema, b.schema)
    ours = dict(zip(names[0], a.schema.features, strict=True))
    theirs = dict(zip(names[1], b.schema.features, strict=True))
    features = [
        evolve(_joint(ours.get(name, other), other), name=name)
        for name, other in (ours | theirs).items()
    ]
    alike = a.schema.precision == b.schema.precision and all(
        _scale(ours[name]) == _scale(theirs[name]) for name in ours.keys() & theirs.keys()
    )
    schema = Schema(features, precision=a.schema.precision if alike else "float64")
    return [_restated(a, names[0], schema), _restated(b, names[1], schema)]


def _matched_names(a: Schema, b: Schema) -> tuple[Sequence[str], Sequence[str]]:
    if a.named and b.named:
        return a.names, b.names
    if len(a.names) != len(b.names):
        raise FunctreeError(
            "features without names are matched by position, but one model has "
            f"{len(a.names)} and the other {len(b.names)}"
        )
    names = a.names if a.named else b.names
    return names, names


def _scale(feature: Feature) -> tuple[int, int]:
    """A date's unit and epoch, both in microseconds."""
    if not (feature.unit and feature.epoch):
        return 1, 0
    return MICROSECONDS[feature.unit], int(np.datetime64(feature.epoch, "us").astype(np.int64))


def _joint(a: Feature, b: Feature) -> Feature:
    if a.kind != b.kind:
        raise FunctreeError(
            f"{a.name!r} is a {a.kind} in one model and a {b.kind} in the other, so no row suits "
            "both: fit them with the same column types"
        )
    if a.kind == "category":
        joint = Feature(a.name, "category", tuple(a.codes | b.codes))
        # Where an unseen value is not a missing one, one more category stands for them all.
        other = unseen_category(joint) if a.pools_unseen or b.pools_unseen else None
        return joint if other is None else evolve(joint, categories=(*joint.categories, other))
    if a.kind == "date":
        (a_unit, a_epoch), (b_unit, b_epoch) = _scale(a), _scale(b)
        step = gcd(a_unit, b_unit, a_epoch - b_epoch)
        return evolve(a, unit=next(unit for unit, size in MICROSECONDS.items() if not step % size))
    return a


def _restated(model: Model, names: Sequence[str], schema: Schema) -> Restated:
    places = {name: place for place, name in enumerate(schema.names)}

    def restate(split: Split, children: tuple[Tree, ...]) -> Tree:
        own, place = model.schema.features[split.test.feature], places[names[split.test.feature]]
        joint, precisions = schema.features[place], (model.schema.precision, schema.precision)
        test: Test
        match split.test:
            case Threshold(_, value):
                test = Ranges(place, _joint_cuts([value], own, joint, *precisions))
            case Ranges(_, cuts):
                test = Ranges(place, _joint_cuts(cuts, own, joint, *precisions))
            case Categories(_, groups):
                test = Categories(place, [_joint_codes(group, own, joint) for group in groups])
            case Missing() if own.kind == "category":
                # A category that only the other model knows is missing to this one.
                test = Categories(place, [_joint_codes(range(own.code_count), own, joint), []])
            case Missing():
                test = Missing(place)
        return Split(test, children, split.default, split.stats)

    trees = tuple(fold(tree, lambda leaf: leaf, restate) for tree in model.trees)
    own = evolve(model.schema, features=schema.features, precision=schema.precision, named=True)
    return Restated(trusted_model(own, trees, model.combine, model.decision), model, names)


def _joint_codes(codes: Sequence[int], own: Feature, joint: Feature) -> list[int]:
    unseen = joint.codes.keys() - own.codes.keys() if own.unseen_code in codes else ()
    return [joint.codes[label] for label in chain(unseen, *(labels_of(own, c) for c in codes))]


def _joint_cuts(
    cuts: Sequence[float],
    own: Feature,
    joint: Feature,
    precision: Precision,
    joint_precision: Precision,
) -> list[float]:
    """For each cut, the largest joint value that the model puts at or below it."""
    if precision != joint_precision:
        cuts = upper_bounds(np.array(cuts), precision).tolist()
    if own.kind != "date":
        return list(cuts)
    (unit, epoch), (joint_unit, joint_epoch) = _scale(own), _scale(joint)
    last = (epoch - joint_epoch + unit) // joint_unit - 1
    return [float(np.floor(cut)) * (unit // joint_unit) + last for cut in cuts]
