"""Models that are hard to draw, and a sum small enough to work out by hand."""

import functree as ft
from tests.analysis.by_hand import classifier, leaf, regressor, split

PURPOSES = [f"purpose number {i:02} of the loan" for i in range(10)]
LONG_CLASSES = [f"referred to the credit committee for {why}" for why in ("a", "review", "refusal")]


def fork(feature, mean, first, second):
    children = [leaf(child) if isinstance(child, float) else child for child in (first, second)]
    weight = sum(child.stats.weight for child in children)
    return ft.Split(ft.Threshold(feature, 0), children, 0, ft.Stats(weight, 0.0, mean))


BOOSTED = ft.Model(
    ft.Schema(map(ft.Feature, "abc"), "y", ["no", "yes"]),
    [fork(0, 1.0, -1.0, fork(1, 2.0, 1.5, 2.5)), fork(1, 0.0, 4.0, -4.0)],
    ft.Sum(0.25, "logistic"),
)


def wordy():
    """Ten leaves, five levels and long sets of categories, as a tree of loans has."""
    tree = split(ft.Threshold(1, 47.5), 0, 1)
    for level in range(4):
        side = split(ft.Categories(2 + level, [[0, 1, 2, 3], []]), 1, 2, default=1)
        tree = split(ft.Categories(0, [range(5 + level), []]), tree, side, default=1)
    names = ["purpose", "credit_history", "savings_status", "other_payment_plans", "employment"]
    features = [ft.Feature(name, "category", PURPOSES) for name in names]
    return classifier(tree, features[0], "duration", *features[1:], classes=sorted(LONG_CLASSES))


def crowded():
    """A set of 65 categories, among which is one called "missing"."""
    towns = ft.Feature("town", "category", ["missing", *(f"town {i:03}" for i in range(139))])
    tree = split(ft.Categories(0, [range(65), []]), 1, 2, default=1)
    return classifier(tree, towns, classes=sorted(LONG_CLASSES))


def bushy(leaves):
    def over(start, end):
        if end - start == 1:
            return leaf(start / 6)
        middle = (start + end) // 2
        return split(ft.Threshold(0, middle - 0.5), over(start, middle), over(middle, end))

    return regressor(over(0, leaves))
