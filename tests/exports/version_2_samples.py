"""Hand-built models with every field that version 1 of the file format lacked."""

from attrs import evolve

import functree as ft
from functree import Feature, Leaf, Split, Stats, Threshold
from functree.combine import Costs, Cutoff, Sum, Votes
from functree.tree import Scores
from tests.exports.samples import vote

FEATURES = (
    Feature("mass", whole=False, had_missing=True, suffix=" kg"),
    Feature("start", form="hh:mm"),
    Feature("seen", "date", unit="D", epoch="1970-01-01", form="yyyy-mm", zoned=False),
    Feature("colour", "category", ("red",), pooled=("teal",), pools_unseen=True),
)


def decided_forest():
    edited = Leaf(evolve(vote(0, 2), rows=7, by_hand=True))
    return ft.Model(
        ft.Schema(
            FEATURES,
            "state",
            ("fault", "sound"),
            ticks=True,
            missing=("-999",),
            decimals=(("mass", ","),),
            day_first=(("seen", True),),
        ),
        [Split(Threshold(0, 2.5), [Leaf(vote(3, 1)), edited], 0, vote(3, 3)), Leaf(vote(1, 3))],
        Votes(255),
        Cutoff(0, 0.05),
        validation=ft.Validation("out-of-bag", 0.75, 0.5, ((0, 0.25),)),
    )


def summed():
    def scores(*amounts):
        return Stats(2, 0.0, Scores(amounts))

    leaves = [Leaf(scores(0, -1.5, 0.25)), Leaf(scores(2, 0, 0))]
    return ft.Model(
        ft.Schema([Feature("x")], "kind", ("ant", "bee", "cat")),
        [Split(Threshold(0, 2.5), leaves, 1, scores(0.1, 0, 0))],
        Sum((0.5, 0, -1), "softmax", "float32", divisor=2, gain=0.1),
        Costs((1, 2.5, 1)),
    )
