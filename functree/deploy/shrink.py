"""The model that is most like a given one, among those whose C export fits a budget."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from functree.combine import Single
from functree.data.inputs import input_matrix
from functree.data.labelled import labelled_matrix
from functree.data.notices import notice
from functree.data.table import as_table
from functree.deploy import shrink_report
from functree.deploy.cutting import cut_versions, has_hand_made
from functree.deploy.imagined import imagined_rows
from functree.deploy.relearning import Examples, relearned
from functree.errors import FunctreeError, Option, require
from functree.history import Plain, Recipe
from functree.learn.compact.budget import Budget, pruned_to_fit
from functree.learn.compact.teaching import nudged_rows
from functree.learn.forest import Progress
from functree.learn.options import is_whole
from functree.model import Model
from functree.prediction.batch import answers
from functree.runtime.threads import thread_count

# With fewer rows than `_ENOUGH_ROWS`, imagined ones are added, up to this many cells.
_ENOUGH_ROWS, _IMAGINED_ROWS, _IMAGINED_CELLS = 1_000, 16_000, 2**20
_TEST_ROWS = 5_000
# A model that keeps its own splits is preferred, unless it disagrees this many times as often.
_LOYALTY = 1.05


def shrink(
    model: Model,
    bytes: int,
    X: Any = None,
    y: Any = None,
    *,
    cc: str | None = None,
    threads: int | None = None,
    progress: Progress | None = None,
    **options: Any,
) -> Model:
    """A model as like this one as can be, whose C export fits in `bytes`.

    The measure is the export's tables or, given a compiler command `cc`, all the flash that
    `predict` takes. `options` are the export's. Rows `X`, with or without their targets `y`, give
    a better model. A notice says what was done and what it cost.
    """
    require(isinstance(model, Model), "model", "a Model", model)
    require(is_whole(bytes) and bytes > 0, Option("bytes"), "a whole number above 0", bytes)
    require(X is not None or y is None, "y", "None unless there are rows, X", y)
    if cc is None and options.get("optimize") == "speed":
        raise FunctreeError(
            Option("optimize", "speed"),
            " writes code, not tables: give ",
            Option("cc"),
            " to measure its size",
        )
    budget, threads = Budget(int(bytes), cc, options, model.decision), thread_count(threads)
    given = None if X is None else _examples(model, X, y)
    if (before := budget.taken(model)) <= bytes:
        return model
    if given is None and isinstance(model.combine, Single):
        small, how = _required(pruned_to_fit(model, budget), budget), "pruned"
        cost = shrink_report.training_scores(model, small)
    else:
        small, how, cost = _most_alike(model, given, budget, threads, progress)
    was = shrink_report.size_text(model, before, budget)
    notice(
        f"{how} from {was} to {shrink_report.size_text(small, budget.taken(small), budget)}; {cost}"
    )
    return small


def _examples(model: Model, X: Any, y: Any) -> Examples:
    """The rows, with their targets if those are given or the table has the model's target."""
    schema = model.schema
    if y is None and not (schema.named and schema.target in as_table(X)):
        matrix, targets = input_matrix(schema, X), np.empty(0)
    else:
        matrix, targets, extra = labelled_matrix(schema, X, y)
        if extra:
            raise FunctreeError(
                f"the model has no class {extra[0]!r}: to learn a new class, fit again"
            )
    if not len(matrix):
        raise FunctreeError("the table has no rows")
    return Examples(matrix, targets)


def _required(smallest: Model, budget: Budget) -> Model:
    if budget.fits(smallest):
        return smallest
    spared = ", but for the hand-made nodes," * has_hand_made(smallest)
    raise budget.refusal(smallest, f"with every split pruned{spared}")


@np.errstate(over="ignore", invalid="ignore")  # a link can make an answer infinite
def _most_alike(
    model: Model, given: Examples | None, budget: Budget, threads: int, progress: Progress | None
) -> tuple[Model, str, str]:
    """The better of the model cut down and one relearned, how it was made, and what that cost."""
    lessons, test = _lessons_and_test(model, given)
    wanted = answers(model, test, threads)
    small, least, how = None, np.inf, "cut"
    for versions in cut_versions(model, budget):
        tried = [(_distance(one, test, wanted), one) for one in versions if budget.fits(one)]
        distance, best = min(tried, key=lambda pair: pair[0], default=(np.inf, versions[0]))
        if small is None or distance < least:
            small, least = best, distance
    assert small is not None
    # Relearning would lose hand-made nodes, and a promise that answers move only one way.
    if not has_hand_made(model) and not _is_monotone(model.learner) and least > 0:
        fresh = relearned(model, lessons, budget, threads, progress)
        # A lone tree's own answers are a poor judge beside the truth.
        trusted = isinstance(model.combine, Single) and len(lessons.targets) >= _ENOUGH_ROWS
        if trusted or _distance(fresh, test, wanted) * _LOYALTY < least:
            small, how = fresh, "relearned"
    small = _required(small, budget)
    if given is None:
        cost = shrink_report.agreement(model, small, test, "rows imagined from its splits")
    elif len(given.targets):
        cost = shrink_report.true_scores(model, small, *given)
    else:
        cost = shrink_report.agreement(model, small, given.matrix, "rows")
    return small, how, cost


def _is_monotone(learner: Plain) -> bool:
    """Whether a learner, or one inside it, was given `monotone`."""
    options = learner.options if isinstance(learner, Recipe) else ()
    return any(name == "monotone" or _is_monotone(value) for name, value in options)


def _lessons_and_test(model: Model, given: Examples | None) -> tuple[Examples, NDArray[Any]]:
    """Rows to relearn from, and others that neither the model nor a relearned one has seen."""
    random, width = np.random.default_rng(0), len(model.schema.features)
    if given is not None and len(given.matrix) >= _ENOUGH_ROWS:
        some = given.matrix[random.permutation(len(given.matrix))[:_TEST_ROWS]]
        return given, nudged_rows(some, np.arange(width), answers(model, some), random)
    count = min(max(_IMAGINED_CELLS // width, _ENOUGH_ROWS), _IMAGINED_ROWS)
    test, rest = np.split(imagined_rows(model, count, random), [count // 5])
    if given is None:
        return Examples(rest, np.empty(0)), test
    return Examples(np.vstack([given.matrix, rest]), given.targets), test


def _distance(model: Model, matrix: NDArray[Any], wanted: NDArray[Any]) -> float:
    """How far a model is from some answers. Half of it counts each class equally."""
    said = answers(model, matrix)
    if not model.schema.classes:
        said, wanted = np.nan_to_num(said), np.nan_to_num(wanted)
        return float(np.square((said - wanted) / (abs(wanted).max() or 1)).mean())
    labels, wrong = wanted.astype(np.intp), said != wanted
    counts = np.bincount(labels)
    by_class = (wrong / counts[labels]).sum()
    return float(wrong.mean() + by_class / np.count_nonzero(counts))
