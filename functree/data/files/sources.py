"""Getting any source onto disk as UTF-8 text, so that one parser reads them all."""

from __future__ import annotations

import csv
import datetime as dt
import fnmatch
import os
import re
import shutil
import sys
import tempfile
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import islice
from pathlib import Path
from typing import IO, Any, TypeAlias

from functree import limits
from functree.data.notices import notice
from functree.errors import FunctreeError, suggestion

Source: TypeAlias = "str | os.PathLike[str] | IO[bytes] | IO[str]"

# A short list, since every further code page is another way to misread Western text.
_UNICODE = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")
ENCODINGS = (*_UNICODE, "cp1252", "cp1251", "gb18030", "cp932", "cp949")
_BLOCK = 2**20
_SHEET_CELLS = 50_000_000


@contextmanager
def on_disk(source: Source) -> Iterator[tuple[Path, Path]]:
    """The source as a regular file, and a folder for working copies. "-" is standard input."""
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
        yield path, Path(folder)


def _spool(stream: Any, path: Path) -> None:
    with path.open("wb") as copy:
        while block := stream.read(_BLOCK):
            copy.write(block.encode() if isinstance(block, str) else block)


def as_utf8(path: Path, encoding: str | None, folder: Path) -> Path:
    """The file itself if it is UTF-8, and otherwise a copy that is."""
    if encoding is None:
        encoding = _detected_encoding(path)
        if encoding not in _UNICODE:
            notice(f"read the file as {encoding} text: if its letters look wrong, set encoding=")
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
        raise FunctreeError(f"the file is not {encoding} text ({error}): set encoding=") from None
    return copy


def _detected_encoding(path: Path) -> str:
    if not (sample := _beyond_ascii(path)):
        return "utf-8"
    import chardet

    found = chardet.detect(sample, include_encodings=ENCODINGS, compat_names=False)["encoding"]
    if found is None:
        raise FunctreeError(
            "the file is not text, a workbook or Parquet: if it is text, set encoding="
        )
    return found


def _beyond_ascii(path: Path) -> bytes:
    """The part of a file that bears on its encoding; numbers and ASCII only drown it."""
    with path.open("rb") as stream:
        if (head := stream.read(4096)).count(0) > len(head) / 20:
            return head
        stream.seek(0)
        for block in iter(partial(stream.read, _BLOCK), b""):
            if not block.isascii():
                lines = (block + stream.readline(_BLOCK)).splitlines()
                some = b"\n".join(islice((x for x in lines if not x.isascii()), 500))
                return b"\n".join(x for x in re.split(rb"[,;\t\n]", some) if not x.isascii())
    return b""


def as_csv(rows: Iterable[Iterable[object]], path: Path, delimiter: str = ",") -> Path:
    with path.open("w", encoding="utf-8", errors="surrogateescape", newline="") as stream:
        csv.writer(stream, delimiter=delimiter).writerows(rows)
    return path


def workbook_rows(path: Path, sheet: str | int | None) -> Iterator[list[object]]:
    """A sheet's rows from its first, with each cell as a CSV file would spell it."""
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        if zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as archive:
                _require_loadable(archive)
        with path.open("rb") as stream:
            book = CalamineWorkbook.from_filelike(stream)
        chosen = _sheet(book, _sheet_name(book, sheet))
        rows = chosen.to_python(skip_empty_area=False, preserve_errors=True)
    except (CalamineError, zipfile.BadZipFile, zlib.error, RuntimeError) as error:
        raise FunctreeError(f"cannot read the file as a workbook: {error}") from None
    return (list(map(_spelled, row)) if row.count("") < len(row) else [] for row in rows)


def _require_loadable(archive: zipfile.ZipFile) -> None:
    """A sheet loads as a full rectangle, so one stray cell far away could take all the memory."""
    size = sum(member.file_size for member in archive.infolist())
    limits.require_at_most(size, limits.FILE_BYTES, "bytes in a workbook")
    for name in fnmatch.filter(archive.namelist(), "xl/worksheets/*.xml"):
        with archive.open(name) as sheet:
            corner = re.search(rb'dimension ref="\w+:([A-Z]{1,3})(\d{1,9})"', sheet.read(4096))
        if corner:
            width = sum(26**i * (letter - 64) for i, letter in enumerate(reversed(corner[1])))
            what = f"cells, in a sheet that reaches {(corner[1] + corner[2]).decode()},"
            limits.require_at_most(width * int(corner[2]), _SHEET_CELLS, what)


def _sheet(book: Any, name: str) -> Any:
    return book.get_sheet_by_name(name, load_merged_cells=False)


def _sheet_name(book: Any, sheet: str | int | None) -> str:
    names: list[str] = book.sheet_names
    if sheet is None:
        filled = [name for name in names if len(names) == 1 or _sheet(book, name).height]
        if len(filled) > 1:
            listed = ", ".join(map(repr, filled))
            raise FunctreeError(f"the workbook has sheets {listed}: choose one with sheet=")
        return (filled or names)[0]
    if isinstance(sheet, int) and 0 <= sheet < len(names):
        return names[sheet]
    if sheet not in names:
        raise FunctreeError(f"the workbook has no sheet {sheet!r}: {suggestion(sheet, names)}")
    return str(sheet)


def _spelled(cell: Any) -> object:
    match cell:
        case bool():
            return "TRUE" if cell else "FALSE"
        case float() if cell.is_integer() and abs(cell) < 1e16:
            return int(cell)
        case dt.timedelta():
            return cell.total_seconds()
        case _:
            return getattr(cell, "value", cell)  # An error, such as #DIV/0!, has a value.
