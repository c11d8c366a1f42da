"""Writing a model in the format that a file's suffix names."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from attrs import frozen

from functree.errors import FunctreeError, Option, require, suggestion
from functree.exporters.files import FilePath, write_files
from functree.model import Model

FORMATS = {
    ".json": "JSON",
    ".msgpack": "msgpack",
    ".py": "Python",
    ".js": "JavaScript",
    ".mjs": "JavaScript",
    ".sql": "SQL",
    ".onnx": "ONNX",
    ".c": "C",
    ".h": "C",
}
OPTIONS = {
    "C": ("optimize", "inputs", "missing", "outputs", "single_header"),
    "SQL": ("probability_of",),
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
    """Write a model as `.c` (with its `.h`), a lone `.h`, `.onnx`, `.py`, `.js` or `.sql`.

    C takes options such as `optimize="speed"` and `inputs="int16"`, and SQL takes `probability_of`.
    A `.json` or `.msgpack` path saves the model.
    """
    require(isinstance(model, Model), "the model to export", "a Model", model)
    path = Path(path)
    name = format_of(path)
    _check_options(name, path, options)
    # Each back end is imported on use: onnx alone takes longer to import than a C export to run.
    match name:
        case "C":
            return _export_c(model, path, options)
        case "Python":
            from functree.exporters.python import python_source

            write_files({path: python_source(model).encode()})
        case "JavaScript":
            from functree.exporters.javascript import javascript_source

            write_files({path: javascript_source(model).encode()})
        case "SQL":
            from functree.exporters.sql.expression import sql_source

            write_files({path: sql_source(model, **options).encode()})
        case "ONNX":
            from functree.exporters.onnx.graph import onnx_bytes

            write_files({path: onnx_bytes(model)})
        case _:
            from functree.exporters.saving import save

            save(model, path)
    return Exported((path,))


def _check_options(name: str, path: Path, options: dict[str, Any]) -> None:
    own = OPTIONS.get(name, ())
    for option in options:
        if option in own:
            continue
        if other := next((key for key, known in OPTIONS.items() if option in known), None):
            raise FunctreeError(Option(option), f" is for {other}, but {path} is {name}")
        hint = suggestion(option, own) if own else "it takes none"
        raise FunctreeError(f"exporting {name} has no option ", Option(option), f": {hint}")


def _export_c(model: Model, path: Path, options: dict[str, Any]) -> Exported:
    from functree.exporters.c.source import c_files

    if path.suffix.lower() == ".h":
        options = options | {"single_header": True}
    source = c_files(model, path.stem, **options)
    contents = {path.with_suffix(suffix): text.encode() for suffix, text in source.files.items()}
    write_files(contents)
    return Exported(tuple(contents), source.table_bytes)
