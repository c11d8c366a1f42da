"""`functree predict`, a batch of rows at a time."""

from __future__ import annotations

import json
import shutil
import sys
import tempfile
from argparse import Namespace
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager, nullcontext
from pathlib import Path
from typing import TextIO

import numpy as np

import functree as ft
from functree.analysis.wording import require_count
from functree.cli.answers import answer_columns
from functree.cli.console import jsonable, progress
from functree.cli.csv_output import write_csv
from functree.cli.paths import check_outputs
from functree.cli.tables import reading
from functree.data.columns import Coded
from functree.data.files.cells import Cells
from functree.data.files.read import read_batches
from functree.data.inputs import Unseen, report_unseen, table_matrix
from functree.errors import FunctreeError, Option
from functree.runtime.threads import one_ahead, thread_count


def run(arguments: Namespace) -> None:
    check_outputs([arguments.output], [arguments.model, arguments.data])
    model = ft.load(arguments.model)
    if arguments.proba and not model.schema.classes:
        raise FunctreeError("a regression model has no probabilities: drop ", Option("proba"))
    require_count("reasons", arguments.reasons, 1)
    # A bar would be drawn over rows that go to the same terminal.
    bar = progress("Predicting") if arguments.output or not sys.stdout.isatty() else nullcontext()
    with (
        bar,
        _opened(arguments.output) as stream,
        closing(read_batches(arguments.data, reading(arguments))) as batches,
        closing(one_ahead(batches, thread_count(arguments.threads))) as tables,
    ):
        results = _results(model, tables, arguments)
        if arguments.json:
            _write_json(results, stream)
        else:
            write_csv(results, stream, escape=not arguments.raw)


def _results(
    model: ft.Model, tables: Iterable[ft.Table], arguments: Namespace
) -> Iterator[dict[str, Coded]]:
    unseen: Unseen = Counter()
    for table in tables:
        matrix, new = table_matrix(model, table)
        _add_unseen(unseen, new)
        kept = table.columns if arguments.keep else {}
        columns = {k: v.raw if isinstance(v, Cells) else v.coded() for k, v in kept.items()}
        for name, column in answer_columns(model, matrix, arguments):
            while name in columns:
                name = f"predicted_{name}"
            columns[name] = column
        yield columns
    report_unseen(unseen)


def _add_unseen(unseen: Unseen, new: Unseen) -> None:
    """Count every cell but not every value, which could take memory without end."""
    for (name, value), count in new.most_common():
        remembered = len(unseen) < 1000 or (name, value) in unseen
        unseen[name, value if remembered else "..."] += count


def _write_json(results: Iterable[dict[str, Coded]], stream: TextIO) -> None:
    """An array with an object for each row."""
    before = "[\n"
    for columns in results:
        cells = (np.array(jsonable(list(c.levels)), object)[c.codes] for c in columns.values())
        for row in zip(*cells, strict=True):
            stream.write(
                before + json.dumps(dict(zip(columns, row, strict=True)), ensure_ascii=False)
            )
            before = ",\n"
    stream.write("\n]\n" if before == ",\n" else "[]\n")


@contextmanager
def _opened(path: Path | None) -> Iterator[TextIO]:
    """A stream that replaces the file only once all is written."""
    if path is None:
        yield sys.stdout
        return
    real = path.resolve()
    if real.exists() and not real.is_file():
        raise FunctreeError(f"cannot write {path}: it is not a regular file")
    with tempfile.TemporaryDirectory(dir=real.parent, prefix=".functree-") as folder:
        with (draft := Path(folder, real.name)).open("w", encoding="utf-8", newline="") as stream:
            yield stream
        if real.exists():
            shutil.copymode(real, draft)
        draft.replace(real)
