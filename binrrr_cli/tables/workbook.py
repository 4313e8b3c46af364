"""A workbook's sheet as text, which then takes the way of a CSV file and so reads alike."""

import csv
import io
import re
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path, PurePosixPath
from typing import Any
from xml.etree import ElementTree

lazy from python_calamine import CalamineError, CalamineWorkbook, MergedCellsNotSupported

from binrrr_cli.core.errors import InputError
from binrrr_cli.core.limits import require_memory
from binrrr_cli.tables.source import MEMORY_PER_BYTE
from binrrr_cli.tables.spelling import folded, listed, spell

UNCALCULATED = "#UNCALCULATED"  # stands in the cell of a formula whose value is not stored
_MEMORY_PER_CELL = 100
_EXTENT = re.compile(rb'<dimension ref="\w+:([A-Z]{1,3})(\d{1,7})"')
_FORMULA = re.compile(rb'<c r="([A-Z]+)(\d+)"([^>]*)><f[^<]*(?:</f>)?(?:<v>([^<]*))?')
_ODS_MERGED_ROWS = re.compile(rb'number-rows-spanned="(?!1")')


def sheet_text(data: bytes, path: Path, wanted: Sequence[str]) -> tuple[str, str | None]:
    """Separated by tabs; and the sheet's name, if there are several."""
    damage = (CalamineError, zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError)
    try:
        archive = zipfile.ZipFile(io.BytesIO(data)) if data.startswith(b"PK") else None
        if archive:
            _check_archive(archive, path)
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        name = _choose_sheet(book, path, wanted)
        rows, merged = _cells(book, name)
        for row, column in _uncalculated(archive, name) if archive else ():
            if row < len(rows):
                rows[row] += [""] * (column + 1 - len(rows[row]))
                rows[row][column] = UNCALCULATED
    except InputError:
        raise
    except (*damage, ValueError, KeyError, SyntaxError) as error:
        raise InputError(f"{path} does not open as a workbook ({error}); save it again") from None
    _unmerge(rows, merged)
    text = io.StringIO()
    csv.writer(text, delimiter="\t", lineterminator="\n").writerows(
        [_cell_text(cell) for cell in row] for row in rows
    )
    return text.getvalue(), name if len(book.sheet_names) > 1 else None


def _cells(book: Any, name: str) -> tuple[list[list[Any]], Any]:
    try:
        sheet = book.get_sheet_by_name(name, load_merged_cells=True)
    except MergedCellsNotSupported:
        return _sheet(book, name).to_python(skip_empty_area=False), ()
    return sheet.to_python(skip_empty_area=False), sheet.merged_cell_ranges or ()


def _sheet(book: Any, name: str) -> Any:
    return book.get_sheet_by_name(name, load_merged_cells=False)


def _unmerge(rows: list[list[Any]], merged: Any) -> None:
    """A merged value stands in all its rows and, unless it is a title, in all its columns."""
    for (top, left), (bottom, right) in merged:
        if top < len(rows) and left < len(rows[top]):
            right = min(right, len(rows[top]) - 1)
            is_title = not any(rows[top][:left]) or not any(row[right] for row in rows[:top])
            width = 1 if is_title else right + 1 - left
            for row in rows[top : bottom + 1]:
                row[left : left + width] = [rows[top][left]] * width


def _uncalculated(archive: zipfile.ZipFile, sheet: str) -> Iterator[tuple[int, int]]:
    """The formulas that a program wrote and no spreadsheet has worked out. calamine gives them
    as empty cells, or as the 0 that XlsxWriter stores in each."""
    if "xl/workbook.xml" not in archive.namelist():
        return
    index = archive.read("xl/workbook.xml")
    entries = [each.attrib for each in ElementTree.fromstring(index).iterfind("*/{*}sheet")]
    links = {link for entry in entries if entry.get("name") == sheet for link in entry.values()}
    for relation in ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels")):
        if relation.get("Id") in links:
            part = PurePosixPath("/xl", relation.attrib["Target"]).relative_to("/")
            cells = archive.read(str(part))
            formulas = _FORMULA.findall(cells) if b"><f" in cells else []
            zeros = b'fullCalcOnLoad="1"' in index and all(each[3] == b"0" for each in formulas)
            for letters, row, attributes, value in formulas:
                if zeros or not (value or b't="str"' in attributes):
                    yield int(row) - 1, _column_number(letters) - 1


def _column_number(letters: bytes) -> int:
    return sum(26**i * (letter - 64) for i, letter in enumerate(letters[::-1]))


def _cell_text(cell: object) -> str:
    if isinstance(cell, bool):
        return str(cell).upper()
    return spell(cell) if isinstance(cell, float) else str(cell).replace("\r", "")


def _check_archive(archive: zipfile.ZipFile, path: Path) -> None:
    parts = archive.infolist()
    require_memory(MEMORY_PER_BYTE * sum(part.file_size for part in parts), f"reading {path}")
    for part in parts:
        with archive.open(part) as file:
            extent = _EXTENT.search(file.read(4096))
        if extent:
            what = f"{path}, which has cells as far as {b''.join(extent.groups()).decode()},"
            size = _MEMORY_PER_CELL * _column_number(extent[1]) * int(extent[2])
            require_memory(size, what, "delete stray cells")
        if part.filename == "content.xml" and _ODS_MERGED_ROWS.search(archive.read(part)):
            raise InputError(f"{path} has cells merged over rows; to read those, save it as xlsx")


def _choose_sheet(book: Any, path: Path, wanted: Sequence[str]) -> str:
    names: list[str] = book.sheet_names
    if len(names) == 1:
        return names[0]
    if found := [name for name in names if wanted and folded(name) == folded(wanted[0])]:
        return found[0]
    # A sheet that is empty, or has one column of notes, is no rival.
    if len(tables := [name for name in names if _sheet(book, name).width > 1]) == 1:
        return tables[0]
    if wanted:
        raise InputError(f"{path} has no sheet '{wanted[0]}'; it has {listed(names, 20)}")
    raise InputError(f"{path} has the sheets {listed(names, 20)}; choose one with --sheet")
