"""From a table to a model."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

from functree.data.dataset import Dataset, encoded
from functree.data.training import Names, TrainingData, training_data
from functree.errors import FunctreeError
from functree.learn.auto import Auto, auto_model
from functree.learn.forest import Forest, Progress, forest_model
from functree.learn.learners import CART, TreeLearner
from functree.learn.options import recipe
from functree.learn.rows import Rows, all_rows, chosen_rows
from functree.learn.train import trained_tree
from functree.model import Model, trusted_model
from functree.runtime.partitioned import is_partitioned
from functree.runtime.threads import thread_count
from functree.schema import Precision, Task
from functree.tree import Tree

if TYPE_CHECKING:
    from functree.learn.compact.learner import Compact

Learner: TypeAlias = "TreeLearner | Forest | Auto | Compact"


def fit(
    X: Any,
    y: Any,
    learner: Learner | None = None,
    *,
    task: Task | None = None,
    categorical: Names = (),
    ignore: Names = (),
    weights: Any = None,
    groups: Any = None,
    max_categories: int | None = None,
    precision: Precision | None = None,
    threads: int | None = None,
    progress: Progress | None = None,
) -> Model:
    """Learn `y`, a column's name or the values, from the table `X`. The default learner is `Auto`.

    >>> model = fit({"size": [1, 2, 8, 9]}, ["small", "small", "big", "big"], CART())
    >>> model.tree.test
    Threshold(feature=0, value=5.0)

    `groups`, a column's name or the values, marks rows that validation must keep together.
    `progress(done, total)` is called as a forest, Auto or Compact goes along.
    """
    learner, threads = checked(learner), thread_count(threads)
    options: dict[str, Any] = {
        "task": task,
        "categorical": categorical,
        "ignore": ignore,
        "weights": weights,
        "groups": groups,
        "max_categories": max_categories,
    }
    if is_partitioned(X):
        from functree.cluster.fitting import fitted

        return fitted(X, y, learner, precision, **options)
    given = examples_for(learner, X, y, **options)
    data = encoded(given, precision, threads)
    return model_from(data, all_rows(data), learner, threads, progress)


def grow(
    data: Dataset,
    rows: Sequence[int],
    learner: TreeLearner | None = None,
    *,
    threads: int | None = None,
) -> Tree:
    """The tree that a learner makes of some rows of a dataset. An index may repeat.

    >>> from functree import dataset
    >>> grow(dataset([[1], [2], [8], [9]], [0, 0, 1, 1]), (0, 3), CART()).test
    Threshold(feature=0, value=5.0)
    """
    learner = CART() if learner is None else learner
    if not isinstance(data, Dataset) or not isinstance(learner, TreeLearner):
        raise FunctreeError("grow takes dataset(X, y), a tuple of rows, and CART(), ID3() or C45()")
    return trained_tree(data, chosen_rows(data, rows), learner, thread_count(threads))


def checked(learner: Learner | None) -> Learner:
    if not isinstance(learner, TreeLearner | Forest | Auto | None):
        from functree.learn.compact.learner import Compact  # which brings the C exporter with it

        if not isinstance(learner, Compact):
            raise FunctreeError(
                "learner must be Auto(), CART(), ID3(), C45(), Forest() or Compact(bytes), "
                f"not {learner!r}"
            )
    return learner or Auto()


def examples_for(
    learner: Learner, X: Any, y: Any, task: Task | None = None, **options: Any
) -> TrainingData:
    """The table as this learner sees it: its options may settle the task."""
    base = learner.learner if isinstance(learner, Forest) else learner
    aim = getattr(base, "criterion", None) or getattr(base, "metric", None)
    if task is None and (aim or base.class_weight):
        task = "regression" if aim in ("squared_error", "rmse") else "classification"
    drops = not isinstance(base, TreeLearner)
    return training_data(X, y, task=task, drop_identifiers=drops, **options)


def model_from(
    data: Dataset, rows: Rows, learner: Learner, threads: int, progress: Progress | None = None
) -> Model:
    if isinstance(learner, TreeLearner):
        tree = trained_tree(data, rows, learner, threads)
        return trusted_model(data.schema, (tree,), learner=recipe(learner))
    if isinstance(learner, Auto):
        return auto_model(data, rows, learner, threads, progress)
    if isinstance(learner, Forest):
        return forest_model(data, rows, learner, threads, progress)
    from functree.learn.compact.learner import compact_model

    return compact_model(data, rows, learner, threads, progress)
