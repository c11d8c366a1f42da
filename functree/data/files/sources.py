"""Getting any source onto disk as UTF-8 text, so that one parser reads them all."""

from __future__ import annotations

import csv
import gzip
import lzma
import os
import re
import shutil
import sys
import tempfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import islice
from pathlib import Path
from typing import IO, Any, TypeAlias

from functree import limits
from functree.data.notices import notice
from functree.errors import FunctreeError, Option, suggestion

Source: TypeAlias = "str | os.PathLike[str] | IO[bytes] | IO[str]"

# A short list, since every further code page is another way to misread Western text.
_UNICODE = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")
ENCODINGS = (*_UNICODE, "cp1252", "cp1251", "gb18030", "cp932", "cp949")
_BLOCK = 2**20
# Two bytes beyond ASCII together, or one that is among letters or is a cell by itself.
_WORD = re.compile(
    rb"[\x80-\xff]{2}|^[\xc0-\xff]$|[A-Za-z][\xc0-\xff]|[\x81-\x9f\xc0-\xff][A-Za-z]"
)
_PACKINGS: dict[bytes, Any] = {b"\x1f\x8b": gzip.open, b"\xfd7zXZ\0": lzma.open}


@contextmanager
def on_disk(source: Source) -> Iterator[tuple[Path, Path]]:
    """The source as a regular file, unpacked, and a folder for copies. "-" is standard input."""
    with tempfile.TemporaryDirectory(prefix="functree-") as folder:
        path = Path(folder, "input")
        if source == "-":
            _spool(sys.stdin.buffer, path)
        elif hasattr(source, "read"):
            _spool(source, path)
        elif not isinstance(source, str | os.PathLike):
            raise FunctreeError(f"a table is read from a path or a file; got {source!r:.60}")
        else:
            try:
                with open(source, "rb") as stream:
                    if os.path.isfile(source):
                        path = Path(source)
                    else:
                        _spool(stream, path)
            except OSError as error:
                raise FunctreeError(f"cannot read {os.fspath(source)}: {error.strerror}") from None
        yield _unpacked(path, Path(folder, "unpacked")), Path(folder)


def _unpacked(path: Path, copy: Path) -> Path:
    with path.open("rb") as stream:
        magic = stream.read(6)
    unpack = next((own for start, own in _PACKINGS.items() if magic.startswith(start)), None)
    if unpack is None:
        return path
    try:
        with unpack(path) as stream, copy.open("wb") as written:
            while block := stream.read(_BLOCK):
                size = written.tell() + len(block)
                limits.require_at_most(size, limits.FILE_BYTES, "or more bytes in an unpacked file")
                written.write(block)
    except (gzip.BadGzipFile, lzma.LZMAError, zlib.error, EOFError) as error:
        raise FunctreeError(f"cannot unpack the file as {unpack.__module__}: {error}") from None
    return copy


def _spool(stream: Any, path: Path) -> None:
    with path.open("wb") as copy:
        while block := stream.read(_BLOCK):
            copy.write(block.encode() if isinstance(block, str) else block)


def as_utf8(path: Path, encoding: str | None, folder: Path) -> Path:
    """The file itself if it is UTF-8, and otherwise a copy that is."""
    if encoding is None:
        encoding = _detected_encoding(path)
        if encoding not in _UNICODE:
            notice(
                f"read the file as {encoding} text: if its letters look wrong, set ",
                Option("encoding"),
            )
    if encoding.lower() in ("utf-8", "utf-8-sig"):
        return path
    try:
        with (
            path.open(encoding=encoding, newline="") as text,
            (copy := folder / "utf-8").open("w", encoding="utf-8", newline="") as written,
        ):
            shutil.copyfileobj(text, written)
    except LookupError:
        raise FunctreeError(
            f"there is no encoding {encoding!r}: {suggestion(encoding, ENCODINGS)}"
        ) from None
    except UnicodeError as error:
        raise FunctreeError(
            f"the file is not {encoding} text ({error}): set ", Option("encoding")
        ) from None
    return copy


def _detected_encoding(path: Path) -> str:
    if (sample := _beyond_ascii(path)) is None:
        return "utf-8"
    import chardet

    found = chardet.detect(
        sample, include_encodings=ENCODINGS, empty_input_encoding="cp1252", compat_names=False
    )["encoding"]
    if found is None:
        raise FunctreeError(
            "the file is not text, a workbook or Parquet: if it is text, set ", Option("encoding")
        )
    return found


def _beyond_ascii(path: Path) -> bytes | None:
    """The words that bear on a file's encoding. ASCII, and amounts such as £5, only drown them."""
    with path.open("rb") as stream:
        if (head := stream.read(4096)).count(0) > len(head) / 20:
            return head
        stream.seek(0)
        for block in iter(partial(stream.read, _BLOCK), b""):
            if not block.isascii():
                lines = (block + stream.readline(_BLOCK)).splitlines()
                some = b"\n".join(islice((x for x in lines if not x.isascii()), 500))
                cells = dict.fromkeys(re.split(rb"[,;\t\n]", some))
                return b"\n".join(x for x in cells if _WORD.search(x))
    return None


def as_csv(rows: Iterable[Iterable[object]], path: Path, delimiter: str = ",") -> Path:
    with path.open("w", encoding="utf-8", errors="surrogateescape", newline="") as stream:
        csv.writer(stream, delimiter=delimiter).writerows(rows)
    return path
