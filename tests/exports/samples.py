"""Hand-built models that between them use everything a model can hold."""

import math

import functree as ft
from functree import Categories, Feature, Leaf, Missing, Ranges, Split, Stats, Threshold, Vote
from tests.support import ROOT

GOLDEN = ROOT / "tests" / "exports" / "golden"

FEATURES = (
    Feature("length", whole=False),
    Feature("colour", "category", ("blue", "red", "温"), pooled=("mauve", "teal")),
    Feature("seen", "date", unit="D", epoch="1970-01-01", whole=True),
    Feature("zone", "category", (-3, 7, 2**60 + 1)),
    Feature("wet", "category", (False, True)),
    Feature("dose", "category", (0.1, 2.0, math.inf)),
)


def vote(*counts):
    total = sum(counts)
    return Stats(total, 0.25, Vote([n / total for n in counts], counts.index(max(counts))))


def mean(value):
    return Stats(1.5, 0.0, value)


def every_test(stats):
    """A tree with each kind of test, on each of the features. `stats` gives the leaves' own."""
    leaf = [Leaf(stats[i % len(stats)]) for i in range(11)]
    top = stats[0]
    doses = Split(Categories(5, [[0, 2], [1]]), leaf[0:2], 1, top)
    zones = Split(Categories(3, [[2], [0]]), [doses, leaf[2]], 0, top)
    dates = Split(Ranges(2, [-math.inf, 19000, 19500]), leaf[3:7], 2, top)
    wet = Split(Missing(4), [Split(Categories(4, [[0], [1]]), leaf[7:9], 0, top), leaf[9]], 1, top)
    colours = Split(Categories(1, [[0, 3], [1], []]), [zones, dates, leaf[10]], 2, top)
    return Split(Threshold(0, 2.5), [colours, wet], 0, top)


def classifier():
    return ft.Model(
        ft.Schema(FEATURES, "kind", ("ant", "bee", "cat")),
        [every_test([vote(2, 1, 0), vote(0, 3, 3), vote(0, 0, 1)])],
        learner=ft.Recipe("CART", (("criterion", "my_gini"), ("min_gain", 0.5))),
    )


def regression_forest():
    options = (
        ("learner", ft.Recipe("C45", (("prune", None), ("min_gain", math.inf)))),
        ("class_weight", (("inf", 2.0), (True, 1))),
    )
    stump = Split(Threshold(0, 0.1), [Leaf(mean(-0.0)), Leaf(mean(1e300))], 1, mean(1 / 3))
    return ft.Model(
        ft.Schema(FEATURES, precision="float64", named=False),
        [every_test([mean(0.1), mean(-7.0), mean(1e-310)]), stump, Leaf(mean(2.0))],
        learner=ft.Recipe("Forest", options),
        resolution=255,
        validation=ft.Validation("out-of-bag", 0.75),
    )


def chain(depth, classes=(0, 1), deep_side=1):
    """A tree of that depth on one feature, which gives whole `x` the label `x % 2`."""
    leaves = [Leaf(vote(1, 0)), Leaf(vote(0, 1))]
    order = range(depth, -1, -1) if deep_side else range(depth + 1)
    tree = leaves[order[0] % 2]
    for x in order[1:]:
        pair, cut = ([leaves[x % 2], tree], 0.5) if deep_side else ([tree, leaves[x % 2]], -0.5)
        tree = Split(Threshold(0, x + cut), pair, deep_side, vote(1, 1))
    return ft.Model(ft.Schema([Feature("x")], "y", classes), [tree])
