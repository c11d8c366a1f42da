"""A workbook's sheet as rows of cells."""

from __future__ import annotations

import datetime as dt
import fnmatch
import re
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from functree import limits
from functree.data.notices import notice, plural
from functree.errors import FunctreeError, Option, suggestion

_SHEET_CELLS = 50_000_000


def workbook_rows(path: Path, sheet: str | int | None) -> Iterator[list[object]]:
    """A sheet's rows from its first, with each cell as a CSV file would spell it."""
    from python_calamine import CalamineError, CalamineWorkbook, MergedCellsNotSupported

    try:
        if zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as archive:
                _require_loadable(archive)
        with path.open("rb") as stream:
            book = CalamineWorkbook.from_filelike(stream)
        name = _sheet_name(book, sheet)
        try:
            chosen = book.get_sheet_by_name(name, load_merged_cells=True)
            merged = chosen.merged_cell_ranges
        except MergedCellsNotSupported:
            _require_unmerged(path)
            chosen, merged = _sheet(book, name), []
        rows = chosen.to_python(skip_empty_area=False, preserve_errors=True)
    except (CalamineError, zipfile.BadZipFile, zlib.error, RuntimeError) as error:
        raise FunctreeError(f"cannot read the file as a workbook: {error}") from None
    filled = [row if row.count("") < len(row) else [] for row in rows]
    _repeat_merged(filled, merged)
    return (list(map(_spelled, row)) for row in filled)


def _repeat_merged(rows: list[list[Any]], merged: list[Any]) -> None:
    """A cell that is merged down several rows belongs to each, but is stored in the first alone."""
    spans = [(top, min(bottom + 1, len(rows)), column) for (top, column), (bottom, _) in merged]
    cells, repeated = sum(max(0, end - top) for top, end, _ in spans), 0
    limits.require_at_most(cells, _SHEET_CELLS, "merged cells")
    for top, end, column in spans:
        if top < end and column < len(rows[top]) and rows[top][column] != "":
            for row in filter(None, rows[top + 1 : end]):
                row[column], repeated = rows[top][column], repeated + 1
    if repeated:
        notice(f"filled {plural(repeated, 'cell')} from the merged cells that cover them")


def _require_unmerged(path: Path) -> None:
    """calamine cannot place an .ods or .xlsb file's merged cells, which would pass for missing."""
    content = zipfile.Path(path, "content.xml")
    if not content.exists() or re.search(rb'rows-spanned="(?!1")', content.read_bytes()):
        raise FunctreeError(
            "this kind of workbook can hide cells merged down rows: save it as xlsx"
        )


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
            raise FunctreeError(
                f"the workbook has sheets {listed}: choose one with ", Option("sheet")
            )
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
