"""Checking where a command will write, before it does any work."""

from __future__ import annotations

import os
import stat
from collections.abc import Iterable
from pathlib import Path

from functree.errors import FunctreeError


def check_outputs(outputs: Iterable[Path | None], inputs: Iterable[Path | str | None]) -> None:
    """Refuse to write over an input, by any name or link, or where there is no folder."""
    read = {_identity(0 if source == "-" else source): source for source in inputs if source}
    read.pop(None, None)
    for output in filter(None, outputs):
        if _identity(output) in read:
            raise FunctreeError(f"{output} is an input of this command: write to another file")
        if not output.parent.is_dir():
            raise FunctreeError(f"cannot write {output}: there is no folder {output.parent}")
    if _identity(1) in read:
        raise FunctreeError(f"the output is redirected to the input, {read[_identity(1)]}")


def check_model_path(path: Path | None) -> None:
    if path and path.suffix.lower() not in (".json", ".msgpack"):
        raise FunctreeError(
            f"a model is saved as .json or .msgpack, not {path.name}: "
            "save it first, then use functree export"
        )


def _identity(file: Path | str | int) -> tuple[int, int] | None:
    try:
        status = os.stat(file)
    except OSError:
        return None
    return (status.st_dev, status.st_ino) if stat.S_ISREG(status.st_mode) else None
