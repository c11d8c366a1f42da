"""Writing files so that a failure or a kill leaves the old ones whole."""

from __future__ import annotations

import os
import shutil
from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import TypeAlias

from functree.errors import FunctreeError

FilePath: TypeAlias = str | os.PathLike[str]


def write_files(contents: Mapping[Path, bytes]) -> None:
    """Replace files by renaming drafts over them, once every draft is complete and on disk."""
    drafts: dict[Path, Path] = {}
    with ExitStack() as cleanup:
        try:
            for path, data in contents.items():
                # Beside the file that a link points to, so that the link survives.
                draft = drafts[path] = _real(path).with_name(f".{os.urandom(8).hex()}.tmp")
                _write_draft(draft, path, data, cleanup)
            for path, draft in drafts.items():
                draft.replace(_real(path))
        except OSError as error:
            raise FunctreeError(f"cannot write {path}: {error.strerror}") from error


def _real(path: Path) -> Path:
    return Path(os.path.realpath(path))


def _write_draft(draft: Path, path: Path, data: bytes, cleanup: ExitStack) -> None:
    if path.exists() and not (path.is_file() and os.access(path, os.W_OK)):
        raise FunctreeError(f"cannot write {path}: it is read-only, or not a regular file")
    with draft.open("xb") as file:
        cleanup.callback(draft.unlink, missing_ok=True)
        if path.exists():
            shutil.copymode(path, draft)
        file.write(data)
        file.flush()
        os.fsync(file.fileno())
