"""A model as another library holds it: what each reader makes, and `building.py` takes."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from attrs import evolve, frozen
from numpy.typing import NDArray

from functree import limits
from functree.arrays.flat import Floats
from functree.combine import Combine
from functree.errors import FunctreeError, Option, suggestion
from functree.importers.questions import Index, Questions, is_gap, tabulated


class Skeleton(NamedTuple):
    """The nodes of every tree, in any order, without their tests."""

    roots: Index
    children: Index  # left and right, or -1 at a leaf
    values: Floats  # a line for each node, of which only a leaf's counts
    weight: Floats  # likewise
    rows: Floats  # likewise; zeros if the source counted none
    loss: Floats  # what a split saves of weight times impurity, and what a leaf has left of it
    outputs: Index | None = None  # the score that each tree adds to, if it has one of several


class Answers(NamedTuple):
    """What the source says of some rows. Only `linked` may differ from ours, and only a little."""

    scores: NDArray[Any] | None = None
    labels: NDArray[Any] | None = None  # indices
    linked: NDArray[Any] | None = None  # probabilities or values


@frozen(eq=False, kw_only=True)
class Source:
    """`questions` speak of every column that is read, even if no split tests it."""

    name: str
    skeleton: Skeleton
    questions: list[Questions]
    combine: Combine
    ask: Callable[[Any], Answers]
    columns: int
    names: Sequence[str] | None = None
    classes: NDArray[Any] | None = None
    takes_infinity: bool = False
    # What becomes of its questions when it is given a sparse matrix.
    when_sparse: Callable[[Questions], Questions] = lambda asked: evolve(asked, takes_missing=False)


def joined(left: Index, right: Index, sizes: Index) -> tuple[Index, Index]:
    """Roots and children, from trees laid end to end that each number their nodes from 0."""
    roots = sizes.cumsum() - sizes
    children = np.column_stack([left, right]) + roots.repeat(sizes)[:, None]
    children[left < 0] = -1
    return roots, children


def library(module: str, extra: str) -> Any:
    try:
        return import_module(module)
    except ImportError:
        raise FunctreeError(f"this needs {module}: pip install 'functree[{extra}]'") from None


@contextmanager
def blamed(what: str) -> Iterator[None]:
    """Report another library's error in one line, without its stack trace."""
    try:
        yield
    except (FunctreeError, MemoryError):
        raise
    except Exception as error:
        raise FunctreeError(f"{what}: {str(error).strip().partition(chr(10))[0]:.300}") from error


def by_name(
    categories: Mapping[str, Sequence[Any]] | None, names: Sequence[str]
) -> dict[int, list[Any]]:
    """The user's `categories=`, by the index of each feature."""
    for name in categories or {}:
        if name not in names:
            raise FunctreeError(
                Option("categories"), f" names no feature {name!r}: {suggestion(name, names)}"
            )
    return {names.index(name): list(levels) for name, levels in (categories or {}).items()}


def with_levels(source: Source, levels: Mapping[int, Sequence[Any]], unseen: float) -> Source:
    """A source that reads codes, as one that reads the names that they stand for."""
    if not levels:
        return source

    def named(asked: Questions) -> Questions:
        if (own := levels.get(asked.column)) is None:
            return asked
        return tabulated(asked, asked.column, own, np.array([*range(len(own)), unseen, np.nan]))

    def ask(X: Any) -> Answers:
        cells = np.array(X, object)
        for column, own in levels.items():
            codes = {level: code for code, level in enumerate(own)}
            cells[:, column] = [
                np.nan if is_gap(x) else codes.get(x, unseen) for x in cells[:, column]
            ]
        return source.ask(cells.astype(np.float64))

    return evolve(source, questions=list(map(named, source.questions)), ask=ask)


def read_model(path: Path) -> bytes:
    """The bytes of a file for its library to read, which is never asked to unpickle one."""
    try:
        limits.require_at_most(path.stat().st_size, limits.FILE_BYTES, f"bytes in {path}")
        saved = path.read_bytes()
    except OSError as error:
        raise FunctreeError(f"cannot read {path}: {error.strerror}") from None
    if not saved:
        raise FunctreeError(f"{path} is empty")
    if saved.startswith(b"\x80") or path.suffix in (".pkl", ".pickle", ".joblib"):
        raise FunctreeError(
            f"{path} is a pickle, which runs code when it is loaded. If you trust it, load it in "
            "Python and pass the object to ft.from_sklearn, ft.from_xgboost or ft.from_lightgbm"
        )
    return saved
