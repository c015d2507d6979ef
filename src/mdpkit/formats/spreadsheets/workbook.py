"""Reads and writes Excel workbooks."""

import io
import re
import traceback
import zipfile
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from mdpkit.errors import ModelError, check_choice
from mdpkit.formats.archive import refusing_damage
from mdpkit.formats.files import FilePath
from mdpkit.formats.spreadsheets.columns import Unreadable
from mdpkit.formats.spreadsheets.headings import Wanted, find_headers, settled
from mdpkit.formats.spreadsheets.sheets import Sheet
from mdpkit.formats.spreadsheets.workbook_xml import cell_name, column_position, find_marks

MAX_UNPACKED = 2**29  # bytes; a full sheet of five columns takes half of this
MAX_CELLS = 20_000_000
MAX_ROWS = 2**20
MAX_TEXT = 32_767  # characters in a cell


class Worksheet(NamedTuple):
    rows: list[list[Any]]  # from the cell A1, all of one length
    hidden: list[int]  # the numbers of the hidden rows


def read_worksheets(path: FilePath, sheet: str | None = None) -> dict[str, Worksheet]:
    """The named sheet, or else every visible one."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    with open(path, "rb") as file, refusing_damage(), zipfile.ZipFile(file) as archive:
        _check_size(archive)
        try:
            with CalamineWorkbook.from_filelike(io.BytesIO(Path(path).read_bytes())) as book:
                names = [each.name for each in book.sheets_metadata if each.visible == SheetVisibleEnum.Visible]
                if sheet is not None:
                    check_choice("sheet", sheet, book.sheet_names)
                    names = [sheet]
                return {name: _worksheet(book, archive, name) for name in names}
        except CalamineError as error:
            raise ModelError(f"The workbook is damaged or too large ({str(error)[:100]}).") from None


def find_table(worksheets: Mapping[str, Worksheet], wanted: Wanted) -> Sheet:
    """The columns of the only sheet that has the header."""
    headers = find_headers({name: worksheet.rows for name, worksheet in worksheets.items()}, wanted)
    if len(headers) > 1:
        raise ModelError(f"The sheets {', '.join(map(repr, headers))} all hold a table. Choose one: --set sheet=NAME.")
    name, header = headers.popitem()
    header, (rows, hidden) = settled(header, wanted), worksheets[name]
    cells = {name: [row[position] for row in rows[header.row :]] for name, position in header.read.items()}
    numbers = range(header.row + 1, len(rows) + 1)
    hidden = [number for number in hidden if number in numbers and set(rows[number - 1]) != {""}]
    return Sheet(cells, numbers, unused=header.unused, hidden=tuple(hidden), headings=header.headings)


def _check_size(archive: zipfile.ZipFile) -> None:
    if sum(entry.file_size for entry in archive.infolist()) > MAX_UNPACKED:
        raise ModelError(f"The workbook unpacks to over {MAX_UNPACKED >> 20} MiB. Save the sheet as CSV.")
    for name in archive.namelist():
        with archive.open(name) as member:
            corner = re.search(r'dimension ref="\w+:([A-Z]{1,3})(\d{1,9})"', member.read(4096).decode("latin-1"))
        if corner:
            _check_reach(int(corner[2]) - 1, column_position(corner[1]))


def _check_reach(row: int, column: int) -> None:
    if (row + 1) * (column + 1) > MAX_CELLS:
        raise ModelError(f"A sheet reaches to cell {cell_name(row, column)}, past the limit of {MAX_CELLS:,} cells.")


def _worksheet(book: Any, archive: zipfile.ZipFile, name: str) -> Worksheet:
    """A cell that is merged down a column is repeated in each of its rows."""
    sheet, marks = book.get_sheet_by_name(name, load_merged_cells=True), find_marks(archive, name)
    rows = _values(sheet)
    _mark_uncalculated(rows, marks.uncalculated)
    for (top, left), (bottom, right) in sheet.merged_cell_ranges:
        if left == right:
            for row in rows[top + 1 : bottom + 1]:
                row[left : left + 1] = rows[top][left : left + 1]
    return Worksheet(rows, marks.hidden)


def _values(sheet: Any) -> list[list[Any]]:
    from python_calamine import CellError

    rows: list[list[Any]] = sheet.to_python(skip_empty_area=False, preserve_errors=True)
    for number, row in enumerate(rows):
        for column, cell in enumerate(row):
            if type(cell) is bool:  # or TRUE and 1 would be one label
                row[column] = str(cell).upper()
            elif type(cell) is CellError:
                row[column] = Unreadable(f"is the error {cell.value}, in cell {cell_name(number, column)}.")
    return rows


def _mark_uncalculated(rows: list[list[Any]], cells: Sequence[tuple[int, int]]) -> None:
    """These cells may lie beyond the last one that has a value."""
    if not cells:
        return
    height = max(len(rows), 1 + max(row for row, _ in cells))
    width = max(len(rows[0]) if rows else 0, 1 + max(column for _, column in cells))
    _check_reach(height - 1, width - 1)
    rows.extend([] for _ in range(height - len(rows)))
    for row in rows:
        row.extend([""] * (width - len(row)))
    for number, column in cells:
        rows[number][column] = Unreadable(
            f"is a formula that was never calculated, in cell {cell_name(number, column)}. Open the workbook in a"
            " spreadsheet program, recalculate it, and save it."
        )


class _AllDigits(float):
    """XlsxWriter prints 16 digits, and a float needs up to 17."""

    def __format__(self, spec: str) -> str:
        return repr(float(self))


def write_workbook(path: Path, header: Sequence[str], rows: Iterable[Sequence[str | float]]) -> None:
    """One sheet, in which text is always text and never a formula."""
    from xlsxwriter.exceptions import FileCreateError

    packed = io.BytesIO()
    try:
        _fill(packed, header, rows)
    except FileCreateError as error:
        traceback.clear_frames(error.args[0].__traceback__)  # closes the half-made zip file now, while it still can be
        raise error.args[0] from None
    path.write_bytes(packed.getbuffer())


def _fill(file: io.BytesIO, header: Sequence[str], rows: Iterable[Sequence[str | float]]) -> None:
    import xlsxwriter

    with xlsxwriter.Workbook(file, {"constant_memory": True}) as book:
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
