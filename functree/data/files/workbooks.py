"""A workbook's sheet as rows of cells."""

from __future__ import annotations

import fnmatch
import re
import zipfile
import zlib
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import ParseError, fromstring

from functree import limits
from functree.data.notices import notice, plural
from functree.errors import FunctreeError, Option, suggestion

_SHEET_CELLS = 50_000_000
# A formula and the value after it. The cell's own tag comes just before.
_FORMULA = re.compile(rb"<(?:\w+:)?f(?:\s[^>]*)?(?:/>|>[^<]*</[\w:]+>)\s*(?:<(?:\w+:)?v>([^<]*))?")


def workbook_rows(path: Path, sheet: str | int | None) -> list[list[Any]]:
    """A sheet's rows from its first. One with nothing in it is an empty list."""
    from python_calamine import CalamineError, CalamineWorkbook, MergedCellsNotSupported

    try:
        if zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as archive:
                _require_loadable(archive)
        with path.open("rb") as stream:
            book = CalamineWorkbook.from_filelike(stream)
        name = _sheet_name(book, sheet)
        if zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as archive:
                _require_calculated(archive, name)
        try:
            chosen = book.get_sheet_by_name(name, load_merged_cells=True)
            merged = chosen.merged_cell_ranges
        except MergedCellsNotSupported:
            _require_unmerged(path)
            chosen, merged = _sheet(book, name), []
        rows = chosen.to_python(skip_empty_area=False, preserve_errors=True)
    except (CalamineError, zipfile.BadZipFile, zlib.error, RuntimeError, ParseError) as error:
        raise FunctreeError(f"cannot read the file as a workbook: {error}") from None
    filled = [row if row.count("") < len(row) else [] for row in rows]
    _repeat_merged(filled, merged)
    return filled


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


def _require_calculated(archive: zipfile.ZipFile, name: str) -> None:
    """Libraries write formulas with no value, or with 0, for a spreadsheet to work out."""
    if not {"xl/workbook.xml", "xl/_rels/workbook.xml.rels"} <= set(archive.namelist()):
        return
    book, links = (
        fromstring(archive.read(f"xl/{x}")) for x in ("workbook.xml", "_rels/workbook.xml.rels")
    )
    keys = [
        v
        for x in book.iterfind(".//{*}sheet")
        if x.get("name") == name
        for k, v in x.items()
        if k.endswith("}id")
    ]
    targets = (link.get("Target", "") for link in links if link.get("Id") in keys)
    members = (x.lstrip("/") if x.startswith("/") else f"xl/{x}" for x in targets)
    data = b"".join(archive.read(member) for member in members if member in archive.namelist())
    if not re.search(rb"[<:]f[\s>/]", data):
        return
    formulas = list(_FORMULA.finditer(data))
    postponed = any(x.get("fullCalcOnLoad") in ("1", "true") for x in book.iterfind("{*}calcPr"))
    only_zeros = postponed and all(formula[1] == b"0" for formula in formulas)
    for formula in formulas:
        if only_zeros or not formula[1]:
            tag = data[data.rfind(b"<", 0, formula.start()) : formula.start()].decode(
                errors="replace"
            )
            if re.match(r"<(\w+:)?c[\s>]", tag) and 't="str"' not in tag:  # Text may be empty.
                place = "".join(re.findall(r' r="(\w+)"', tag))
                raise FunctreeError(
                    f"cell {place} has a formula but no stored value: open the workbook in a "
                    "spreadsheet program and save it again, or write the values themselves"
                )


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
