"""Writes graphs, with rows and the models' own answers, for `replay_graphs.py` to run.

Usage: python -m tests.exports.graph_cases FILE
"""

import pickle
import sys
from pathlib import Path

import numpy as np
from hypothesis import HealthCheck, Phase, given, settings

import functree as ft
from functree import Feature, Leaf, Scores, Split, Stats, Threshold
from functree.analysis.witnesses import interior_rows, witnesses
from functree.deploy.comparing import LINK_ERROR, outputs, with_spellings
from functree.deploy.runners import ONNX_TOLERANCE
from functree.exporters.onnx.feed import matrix_feed, ports
from functree.exporters.onnx.graph import onnx_bytes
from functree.prediction.lowering import lowered
from functree.testing import COMBINES, models
from tests.exports.samples import chain, classifier, regression_forest, vote


def stumps(answers, classes=(), combine=None, decision=None):
    """A tree for each pair of answers, with enough trees for threads to share them out."""
    cuts = np.random.default_rng(0).random(len(answers), np.float32).tolist()
    trees = []
    for cut, pair in zip(cuts, answers, strict=True):
        leaves = [Leaf(x if isinstance(x, Stats) else Stats(1, 0, x)) for x in pair]
        trees.append(Split(Threshold(0, cut), leaves, 0, leaves[0].stats))
    return ft.Model(ft.Schema([Feature("x")], "y", classes), trees, combine, decision)


def large_sums():
    """Totals that float32, or another order of adding, would get wrong."""
    random = np.random.default_rng(0)
    votes = [[vote(*own) for own in pair] for pair in random.integers(1, 9, (200, 2, 3)).tolist()]
    spread = random.normal(size=(201, 2)) * 10 ** random.uniform(-6, 0, (201, 2))
    narrow = spread.astype(np.float32).tolist()
    by_turns = [[Scores(np.eye(3)[i % 3] * x + 0.0) for x in pair] for i, pair in enumerate(narrow)]
    whole = random.integers(-(2**40), 2**40, (200, 2)).astype(float).tolist()
    yield "votes in float32", stumps(votes[:100], "abc")
    yield "votes past 2^24", stumps(votes, "abc", ft.Votes(2**39))
    yield "votes at a cost", stumps(votes, "abc", None, ft.Costs([1, 1.02, 0.99]))
    yield "a mean of proportions", stumps(votes, "abc", ft.Mean())
    yield "a mean of values", stumps(spread.tolist())
    yield "a whole sum", stumps(whole, (), ft.Sum(7, arithmetic="whole", divisor=0.3))
    yield "a float32 sum", stumps(narrow, (0, 1), ft.Sum(0.5, "logistic", "float32", divisor=3))
    yield "a sum by classes", stumps(by_turns, "abc", ft.Sum([1, 0, 0.5], "softmax", "float32"))
    by_turns[0][0] = Scores([0.0] * 3)
    yield "a leaf that adds nothing", stumps(by_turns[:4], "abc", ft.Sum([1, 0, 0.1], "softmax"))
    yield "a divisor near 1", stumps(spread.tolist(), (), ft.Sum(divisor=1 + 2**-40))


def links():
    """Each link, out to where `exp` overflows and underflows."""
    ends = [1e-9, 1, 37, 700, 708.5, 709.5, 709.78, 710, 745, 746, 1e9]
    scores = [0.0, *ends, *(-x for x in ends), *np.random.default_rng(0).normal(0, 9, 200)]
    leaves = [Leaf(Stats(1, 0, float(x))) for x in scores]
    tree = Split(ft.Ranges(0, range(len(scores) - 1)), leaves, 0, leaves[0].stats)
    for link in ("logistic", "exp", "softplus", "square", "step", "isolation"):
        classes = (0, 1) if link in ("step", "isolation") else ()
        yield link, ft.Model(ft.Schema([Feature("x")], "y", classes), [tree], ft.Sum(0, link))


def by_hand():
    leaves = [Leaf(vote(3, 1)), Leaf(vote(0, 2))]
    tree = Split(Threshold(0, 0.5), leaves, 0, vote(3, 3))
    yield "two classes", ft.Model(ft.Schema([Feature("x")], "y", ["no", "yes"]), [tree])
    yield "every input", classifier()
    yield "every input, in float64", regression_forest()
    yield "a deep tree", chain(2000)
    yield from large_sums()
    yield from links()


def drawn(count):
    found = []
    phases, checks = [Phase.generate], list(HealthCheck)

    @settings(
        max_examples=count,
        derandomize=True,
        deadline=None,
        database=None,
        phases=phases,
        suppress_health_check=checks,
    )
    @given(models(combines=COMBINES, decisions=True, max_depth=3))
    def draw(model):
        found.append((f"drawn model {len(found)}", model))

    draw()
    return found


def case(name, model):
    """Plain lists, as the NumPy at the other end may be of another version."""
    schema = model.schema
    rows = with_spellings(schema, np.vstack([witnesses(model), interior_rows(model, 64)]))
    feed = matrix_feed(rows.schema, rows.spelt, ports(schema))
    answers, probabilities, scores = outputs(model, rows.matrix)
    inexact = not schema.classes and lowered(model).link not in ("identity", "square")
    due = [(answers, LINK_ERROR * inexact, 2.0**-1021 * inexact)]
    if probabilities is not None:
        due.append((probabilities.tolist(), ONNX_TOLERANCE, ONNX_TOLERANCE))
    if scores is not None:
        due.append(((scores if model.width else scores[:, 0]).tolist(), 0, 0))
    inputs = {key: (column.tolist(), column.dtype.name) for key, column in feed.items()}
    return name, onnx_bytes(model), inputs, due


def write(path, named_models):
    Path(path).write_bytes(pickle.dumps([case(*pair) for pair in named_models]))


if __name__ == "__main__":
    write(sys.argv[1], [*by_hand(), *drawn(200)])
