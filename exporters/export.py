"""Writing a model in the format that a file's suffix names."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from attrs import frozen

from functree.errors import FunctreeError, require
from functree.exporters.files import FilePath, write_files
from functree.model import Model

FORMATS = {
    ".json": "JSON",
    ".msgpack": "msgpack",
    ".py": "Python",
    ".js": "JavaScript",
    ".mjs": "JavaScript",
    ".onnx": "ONNX",
    ".c": "C",
    ".h": "C",
}


@frozen
class Exported:
    """The files that were written and, for C, the size of the model's tables."""

    paths: tuple[Path, ...]
    table_bytes: int | None = None


def format_of(path: Path) -> str:
    suffix = path.suffix.lower()
    require(suffix in FORMATS, f"the suffix of {path}", f"one of {', '.join(FORMATS)}", path.suffix)
    return FORMATS[suffix]


def export(model: Model, path: FilePath, **options: Any) -> Exported:
    """Write a model as `.py`, `.onnx`, `.c` (with its `.h`), a lone `.h`, `.json` or `.msgpack`.

    Only C takes options, such as `optimize="speed"` and `inputs="int16"`.
    """
    require(isinstance(model, Model), "the model to export", "a Model", model)
    path = Path(path)
    # Each back end is imported on use: onnx alone takes longer to import than a C export to run.
    match format_of(path):
        case "C":
            return _export_c(model, path, options)
        case name if options:
            raise FunctreeError(f"only C takes options, but {name} was given {', '.join(options)}")
        case "Python":
            from functree.exporters.python import python_source

            write_files({path: python_source(model).encode()})
        case "JavaScript":
            from functree.exporters.javascript import javascript_source

            write_files({path: javascript_source(model).encode()})
        case "ONNX":
            from functree.exporters.onnx.graph import onnx_bytes

            write_files({path: onnx_bytes(model)})
        case _:
            from functree.exporters.saving import save

            save(model, path)
    return Exported((path,))


def _export_c(model: Model, path: Path, options: dict[str, Any]) -> Exported:
    from functree.exporters.c.source import c_files

    if path.suffix.lower() == ".h":
        options = options | {"single_header": True}
    source = c_files(model, path.stem, **options)
    contents = {path.with_suffix(suffix): text.encode() for suffix, text in source.files.items()}
    write_files(contents)
    return Exported(tuple(contents), source.table_bytes)
