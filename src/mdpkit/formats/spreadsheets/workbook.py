"""Reads and writes Excel workbooks."""

import re
import zipfile
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from mdpkit.errors import ModelError, check_choice
from mdpkit.formats.archive import refusing_damage
from mdpkit.formats.files import FilePath
from mdpkit.formats.spreadsheets.sheets import Sheet, Wanted, check_header, find_header, gather

MAX_UNPACKED = 2**29  # bytes; a full sheet of five columns takes half of this
MAX_CELLS = 20_000_000
MAX_ROWS = 2**20
MAX_TEXT = 32_767  # characters in a cell


def read_workbook(path: FilePath, wanted: Wanted, sheet: str | None = None) -> Sheet:
    """The columns of the named sheet, or else of the only one that has the header."""
    from python_calamine import CalamineError, CalamineWorkbook

    _check_size(path)
    try:
        with open(path, "rb") as file, CalamineWorkbook.from_filelike(file) as book:
            if sheet is not None:
                check_choice("sheet", sheet, book.sheet_names)
            names = book.sheet_names if sheet is None else [sheet]
            tables = {name: _cells(book.get_sheet_by_name(name, load_merged_cells=True)) for name in names}
    except CalamineError as error:
        raise ModelError(f"The workbook is damaged or too large ({str(error)[:100]}).") from None
    headers = find_header(tables, wanted)
    if len(headers) > 1:
        raise ModelError(f"The sheets {', '.join(map(repr, headers))} all hold a table. Choose one: --set sheet=NAME.")
    name, header = headers.popitem()
    check_header(header)
    return gather(enumerate(tables[name][header.row :], header.row + 1), header)


def _check_size(path: FilePath) -> None:
    with open(path, "rb") as file, refusing_damage(), zipfile.ZipFile(file) as archive:
        if sum(entry.file_size for entry in archive.infolist()) > MAX_UNPACKED:
            raise ModelError(f"The workbook unpacks to over {MAX_UNPACKED >> 20} MiB. Save the sheet as CSV.")
        for name in archive.namelist():
            with archive.open(name) as member:
                corner = re.search(rb'dimension ref="\w+:([A-Z]{1,3})(\d{1,9})"', member.read(4096))
            width = sum(26**place * (letter - 64) for place, letter in enumerate(corner[1][::-1])) if corner else 0
            if corner and width * int(corner[2]) > MAX_CELLS:
                cell = (corner[1] + corner[2]).decode()
                raise ModelError(f"A sheet reaches to cell {cell}, past the limit of {MAX_CELLS:,} cells.")


def _cells(sheet: Any) -> list[list[Any]]:
    """A sheet's rows from the first, with a cell that is merged down a column repeated in each of its rows."""
    rows: list[list[Any]] = sheet.to_python(skip_empty_area=False)
    for (top, left), (bottom, right) in sheet.merged_cell_ranges:
        for row in rows[top + 1 : bottom + 1] if left == right else ():
            row[left : left + 1] = rows[top][left : left + 1]
    return rows


class _AllDigits(float):
    """XlsxWriter prints 16 digits, and a float needs up to 17."""

    def __format__(self, spec: str) -> str:
        return repr(float(self))


def write_workbook(path: Path, header: Sequence[str], rows: Iterable[Sequence[str | float]]) -> None:
    """One sheet, in which text is always text and never a formula."""
    import xlsxwriter

    with path.open("wb") as file, xlsxwriter.Workbook(file, {"constant_memory": True}) as book:
        sheet = book.add_worksheet()
        sheet.set_column(0, len(header) - 1, 14)
        sheet.freeze_panes(1, 0)
        sheet.write_row(0, 0, header, book.add_format({"bold": True}))
        for number, row in enumerate(rows, 1):
            for position, cell in enumerate(row):
                if not isinstance(cell, str):
                    sheet.write_number(number, position, _AllDigits(cell))
                elif len(cell) > MAX_TEXT:
                    raise ModelError(f"A cell of a workbook holds at most {MAX_TEXT:,} characters.")
                elif cell:
                    sheet.write_string(number, position, cell)
