"""Seeded models with every kind of split, large enough to be stored as tables."""

import numpy as np
from attrs import evolve

import functree as ft

FEATURES = (
    ft.Feature("signed"),
    ft.Feature("count", whole=True),
    ft.Feature("few", "category", tuple("abcde")),
    ft.Feature("many", "category", tuple(range(70))),
)


def random_model(seed, *, leaves=30, trees=1, classes=3, features=FEATURES, precision="float32"):
    """Regression has 0 `classes`."""
    rng = np.random.default_rng(seed)

    def stats():
        if not classes:
            return ft.Stats(1.0, 0.0, float(rng.normal(0, 50)))
        counts = rng.multinomial(rng.integers(1, 4), np.ones(classes) / classes)
        return ft.Stats(1.0, 0.0, ft.Vote((counts / counts.sum()).tolist(), int(counts.argmax())))

    def any_test():
        index = int(rng.integers(len(features)))
        feature, arity = features[index], int(rng.choice([2, 2, 3]))
        if rng.random() < 0.1:
            return ft.Missing(index), 2
        if feature.kind == "category":
            places = rng.integers(arity + 1, size=feature.code_count)
            groups = [np.flatnonzero(places == child).tolist() for child in range(arity)]
            return ft.Categories(index, groups), arity
        cuts = rng.choice(100, 2, replace=False) + 0.5 if feature.whole else rng.normal(0, 30, 2)
        cuts = sorted(cuts.astype(precision).tolist())
        return (ft.Threshold(index, cuts[0]) if arity == 2 else ft.Ranges(index, cuts)), arity

    def step(budget):
        if budget <= 1:
            return ft.Leaf(stats())
        test, arity = any_test()
        default = 1 if isinstance(test, ft.Missing) else int(rng.integers(arity))
        budgets = rng.multinomial(budget, rng.dirichlet([2] * arity))
        return ft.Fork(test, tuple(np.minimum(budgets, budget - 1)), default, stats())

    schema = ft.Schema(features, "y", tuple(range(classes)), precision=precision)
    return ft.Model(schema, [ft.unfold(step, leaves) for _ in range(trees)])


def random_sum(seed, combine, *, classes, trees=4, leaves=8, speaks=None, spread=1.0, **options):
    """Boosted trees. `speaks(tree)` gives the outputs of a tree: by default one, in turn."""
    rng, width = np.random.default_rng(seed), len(combine.base)
    shapes = random_model(seed, leaves=leaves, trees=trees, classes=0, **options)

    def scored(index, tree):
        def stats():
            scores, own = np.zeros(width), speaks(index) if speaks else [index % width]
            scores[own] = rng.normal(0, spread, len(own))
            whole = combine.arithmetic == "whole"
            scores = (scores.round() + 0.0 if whole else scores.astype(combine.arithmetic)).tolist()
            return ft.Stats(1.0, 0.0, ft.Scores(scores) if width > 1 else scores[0])

        return ft.fold(
            tree,
            lambda leaf: ft.Leaf(stats()),
            lambda split, children: ft.Split(split.test, children, split.default, stats()),
        )

    schema = evolve(shapes.schema, classes=tuple(range(classes)), label_type="int64")
    schema = schema if classes else shapes.schema
    return ft.Model(schema, [scored(*each) for each in enumerate(shapes.trees)], combine)


def every_shape(leaves=30):
    """A tree and a forest for two classes, several classes and regression."""
    return [
        random_model(seed, leaves=leaves // trees, trees=trees, classes=classes)
        for seed, (trees, classes) in enumerate((t, c) for t in (1, 3) for c in (2, 5, 0))
    ]
