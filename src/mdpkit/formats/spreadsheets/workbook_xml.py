"""What a sheet's XML says and its values do not: which formulas were never calculated, and which rows are hidden."""

import re
from pathlib import PurePosixPath
from typing import NamedTuple
from xml.etree import ElementTree
from zipfile import ZipFile

_TRUE = ("1", "true")
_FORMULA_OR_HIDDEN = re.compile(rb"""[<:]f[\s>/]|hidden=["'][1t]""")


class Marks(NamedTuple):
    uncalculated: list[tuple[int, int]]  # row and column, from 0
    hidden: list[int]  # rows, from 1


def find_marks(archive: ZipFile, sheet: str) -> Marks:
    book = ElementTree.fromstring(archive.read("xl/workbook.xml"))
    part, marks = _part(archive, book, sheet), Marks([], [])
    if not _FORMULA_OR_HIDDEN.search(archive.read(part)):  # far quicker than parsing
        return marks
    # A library that cannot calculate stores 0 for a formula, and asks for a calculation on opening.
    zero_is_placeholder = any(
        settings.get("fullCalcOnLoad") in _TRUE or settings.get("calcOnSave", "1") not in _TRUE
        for settings in book.iterfind("{*}calcPr")
    )
    number = 0
    with archive.open(part) as file:
        for _, row in ElementTree.iterparse(file):
            if row.tag.rpartition("}")[2] != "row":
                continue
            number = int(row.get("r", number + 1))
            if row.get("hidden") in _TRUE:
                marks.hidden.append(number)
            marks.uncalculated.extend((number - 1, column) for column in _uncalculated(row, zero_is_placeholder))
            row.clear()
    return marks


def _part(archive: ZipFile, book: ElementTree.Element, sheet: str) -> str:
    """The name of a sheet's file in the archive."""
    entry = {each.get("name"): each for each in book.iterfind("{*}sheets/{*}sheet")}[sheet]
    link = [value for key, value in entry.items() if key.endswith("}id")][-1]
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    target = {each.get("Id"): each.attrib["Target"] for each in links}[link]
    return str(PurePosixPath("xl", target)).lstrip("/")


def _uncalculated(row: ElementTree.Element, zero_is_placeholder: bool) -> list[int]:
    columns, column = [], -1
    namespace = row.tag.removesuffix("row")
    for cell in row:
        column = column_position(cell.attrib["r"]) if "r" in cell.attrib else column + 1
        if cell.find(f"{namespace}f") is None or cell.find(f"{namespace}is") is not None:
            continue
        saved = cell.findtext(f"{namespace}v")
        is_empty_text = saved == "" and cell.get("t") == "str"  # as =IF(A1, "", 1) gives
        if saved in (None, "", "0", "0.0") if zero_is_placeholder else not (saved or is_empty_text):
            columns.append(column)
    return columns


def column_position(cell: str) -> int:
    """2 for the cell C7."""
    position = 0
    for letter in cell.rstrip("0123456789"):
        position = 26 * position + ord(letter) - ord("A") + 1
    return position - 1


def cell_name(row: int, column: int) -> str:
    """C7 for row 6 and column 2."""
    letters = ""
    while column >= 0:
        letters, column = chr(ord("A") + column % 26) + letters, column // 26 - 1
    return f"{letters}{row + 1}"
