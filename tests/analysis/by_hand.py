"""Small trees written out by hand, and the plainest way to follow one."""

import numpy as np

import functree as ft
from functree.data.inputs import input_row
from functree.tree import branch

CLASSES = ("no", "perhaps", "yes")


def leaf(answer, weight=1.0):
    """An integer is an index into CLASSES, and a float a regression value."""
    if isinstance(answer, int):
        answer = ft.Vote([float(answer == label) for label in range(len(CLASSES))], answer)
    return ft.Leaf(ft.Stats(weight, 0.0, answer))


def split(test, *children, default=0):
    children = [leaf(child) if isinstance(child, int | float) else child for child in children]
    weight = sum(child.stats.weight for child in children)
    return ft.Split(test, children, default, ft.Stats(weight, 0.5, children[0].stats.answer))


def classifier(tree, *features, classes=CLASSES, **options):
    features = [ft.Feature(f) if isinstance(f, str) else f for f in features or ["x"]]
    return ft.Model(ft.Schema(features, "y", classes, **options), [tree])


def regressor(tree, *features, **options):
    return classifier(tree, *features, classes=(), **options)


def chain(leaves):
    tree = leaf((leaves - 1) % 2)
    for x in reversed(range(leaves - 1)):
        tree = split(ft.Threshold(0, x + 0.5), x % 2, tree)
    return classifier(tree)


def leaf_of(model, row):
    with np.errstate(over="ignore"):
        point = np.array(input_row(model.schema, row), model.schema.precision).tolist()
    node = model.tree
    while isinstance(node, ft.Split):
        node = node.children[branch(node, point[node.test.feature])]
    return node


def with_awkward_text():
    """A split on each of some awkward names, and a leaf for each of some awkward labels."""
    names = ["R&D", "a b", "&amp;", "\\N", "1st", "温度", "</script><img src=x>", "<!--<script>"]
    labels = sorted(["*/", '"', "\\", "??/", "<b>", "a\nb", "$title", "&lt;", "\\G"])

    def voting(label):
        return leaf(ft.Vote([float(i == label) for i in range(len(labels))], label))

    tree = voting(len(names))
    for index in reversed(range(len(names))):
        tree = split(ft.Threshold(index, 0), voting(index), tree)
    return classifier(tree, *names, classes=labels)
