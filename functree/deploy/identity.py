"""What reading an exported file, without running it, shows of which model it is."""

from __future__ import annotations

from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from functree.errors import FunctreeError
from functree.exporters.fingerprint import fingerprint, stamped
from functree.model import Model

# A stamp is in the comment at the top of a file.
_TOP_BYTES = 2048


class Identity(NamedTuple):
    """Whether a file has a stamp, whether it is proved to be the model, or else why it is not."""

    stamped: bool
    proved: bool = False
    mismatch: str | None = None


def of_saved(model: Model, loaded: Model) -> Identity:
    same = fingerprint(loaded) == fingerprint(model)
    return Identity(True, same, None if same else "it holds another model")


def of_text(model: Model, *paths: Path) -> Identity:
    stamps = []
    for path in filter(Path.is_file, paths):
        with path.open("rb") as file:
            stamps.append(stamped(file.read(_TOP_BYTES).decode(errors="replace")))
    found = [stamp for stamp in stamps if stamp]
    return Identity(bool(found), False, next(filter(None, (_stale(model, x) for x in found)), None))


def of_graph(model: Model, path: Path) -> Identity:
    """A graph with a stamp must be proved. One without may have been made in another way."""
    import onnx
    from google.protobuf.message import DecodeError  # type: ignore[import-untyped]

    from functree.exporters.onnx.reading import prove, tests_differ
    from functree.exporters.onnx.routes import read_trees

    try:
        proto = onnx.load_model(path, "protobuf", load_external_data=False)
    except (DecodeError, OSError):
        return Identity(False)  # running it will say what is wrong
    stamp = stamped(proto.doc_string)
    if stamp and (stale := _stale(model, stamp)):
        return Identity(True, False, stale)
    try:
        prove(model, proto)
    except FunctreeError as error:
        if stamp:
            return Identity(True, False, f"its graph has been changed: {error}")
        with suppress(FunctreeError):
            return Identity(False, False, tests_differ(model, read_trees(proto, model.schema)[0]))
        return Identity(False)
    return Identity(bool(stamp), True)


def _stale(model: Model, stamp: str) -> str | None:
    if stamp == fingerprint(model):
        return None
    return f"it is stale, exported from the model {stamp} and not from {fingerprint(model)}"
