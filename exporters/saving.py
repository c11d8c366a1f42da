"""Saving and loading models, as JSON or msgpack."""

from __future__ import annotations

import json
import re
import reprlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import msgpack

from functree import limits
from functree.errors import FunctreeError, located, require
from functree.exporters.document import to_document
from functree.exporters.document_reading import from_document
from functree.exporters.files import FilePath, write_files
from functree.model import Model


def save(model: Model, path: FilePath) -> None:
    """Write a model to a `.json` or `.msgpack` file, from which `load` returns an equal one."""
    require(isinstance(model, Model), "the model to save", "a Model", model)
    path = Path(path)
    with located(f"cannot save {path}"):
        data = _encoding(path).encode(to_document(model))
        limits.require_at_most(len(data), limits.FILE_BYTES, "bytes")
    write_files({path: data})


def load(path: FilePath) -> Model:
    """Read a model from a `.json` or `.msgpack` file. Nothing in it is run, and all is checked."""
    path = Path(path)
    with located(f"cannot load {path}"):
        encoding = _encoding(path)
        try:
            limits.require_at_most(path.stat().st_size, limits.FILE_BYTES, "bytes")
            if not path.is_file():
                raise FunctreeError("it is not a regular file")
            return from_document(encoding.decode(path.read_bytes()))
        except OSError as error:
            raise FunctreeError(error.strerror) from error
        except MemoryError:
            raise FunctreeError("there is not enough memory") from None


def _object(pairs: list[tuple[Any, Any]]) -> dict[Any, Any]:
    fields: dict[Any, Any] = {}
    for name, value in pairs:
        if name in fields:
            raise FunctreeError(f"the field {reprlib.repr(name)} is repeated")
        fields[name] = value
    return fields


def _encode_json(document: dict[str, Any]) -> bytes:
    """One line for each feature and each of a tree's lists: short to store, easy to compare."""
    text = json.JSONEncoder(ensure_ascii=False, allow_nan=False, separators=(",", ":")).encode

    def lines(value: Any, levels: int, indent: str = "\n") -> str:
        inner = indent + " "
        match value:
            case dict() if levels:
                parts = [
                    f"{text(name)}: {lines(item, 0 if name == 'learner' else levels - 1, inner)}"
                    for name, item in value.items()
                ]
                return f"{{{inner}{(',' + inner).join(parts)}{indent}}}"
            case [dict(), *_] if levels:
                parts = [lines(item, levels - 1, inner) for item in value]
                return f"[{inner}{(',' + inner).join(parts)}{indent}]"
            case _:
                return text(value)

    return (lines(document, 3) + "\n").encode()


def _refuse_constant(name: str) -> None:
    raise FunctreeError(f"{name} is not allowed in strict JSON")


def _decode_json(data: bytes) -> object:
    # Counting commas is many times quicker than parsing, so too many nodes are refused at once.
    nodes = end = 0
    while (start := _KINDS.search(data, end)) and (end := data.find(b"]", start.end())) > 0:
        nodes += data.count(b",", start.end(), end) + 1
        limits.require_at_most(nodes, limits.NODES, "nodes")
    try:
        return json.loads(data, object_pairs_hook=_object, parse_constant=_refuse_constant)
    except (ValueError, RecursionError) as error:
        raise FunctreeError(f"it is not valid JSON: {error}") from None


_KINDS = re.compile(rb'"kind"\s*:\s*\[')


def _decode_msgpack(data: bytes) -> object:
    # Unpacking trusts the lengths that lists declare. Skipping proves them, and builds nothing.
    scout = msgpack.Unpacker(max_buffer_size=0)
    scout.feed(data)
    try:
        scout.skip()
        return msgpack.unpackb(data, object_pairs_hook=_object, max_array_len=limits.LIST_ENTRIES)
    except msgpack.OutOfData:
        raise FunctreeError(f"it is cut short after {len(data):,} bytes") from None
    except ValueError as error:
        problem = str(error) or f"byte {scout.tell():,} is out of place"
        raise FunctreeError(f"it is not a model in msgpack: {problem}") from None


class Encoding(NamedTuple):
    encode: Callable[[dict[str, Any]], bytes]
    decode: Callable[[bytes], object]


ENCODINGS = {
    ".json": Encoding(_encode_json, _decode_json),
    ".msgpack": Encoding(msgpack.packb, _decode_msgpack),
}


def _encoding(path: Path) -> Encoding:
    suffix = path.suffix.lower()
    require(suffix in ENCODINGS, "the file's suffix", ".json or .msgpack", path.suffix)
    return ENCODINGS[suffix]
