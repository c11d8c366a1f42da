"""How many bytes a model's C export takes."""

import warnings
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from functree.errors import FunctreeNotice
from functree.exporters.c.compiler import flash_bytes
from functree.exporters.c.source import c_files
from functree.model import Model


def export_bytes(model: Model, cc: str | None = None, **options: Any) -> int:
    """The tables that `predict` reads or, given a compiler command, all the flash that it takes.

    `options` are the export's. `compiler.TooLarge` says that the core has no room for it.
    """
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", FunctreeNotice)  # the real export gives these, once
        source = c_files(model, "model", **options)
    if cc is None:
        return source.table_bytes
    with TemporaryDirectory() as scratch:
        for suffix, text in source.files.items():
            Path(scratch, f"model{suffix}").write_bytes(text.encode())
        return flash_bytes(Path(scratch, "model.h"), cc)
