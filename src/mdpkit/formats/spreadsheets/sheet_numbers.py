"""Numbers as spreadsheets show them: with decimal commas, grouped thousands, percent and currency signs."""

import re
from collections.abc import Iterable
from fractions import Fraction
from typing import Any

import numpy as np

from mdpkit.errors import ModelError
from mdpkit.formats.numerals import parse_number, shortened
from mdpkit.formats.spreadsheets.sheets import NUMERIC, Column, Sheet
from mdpkit.kernels.table import Array

EXACT_ROWS = 200_000  # in a longer sheet every number is a float

_CURRENCY = re.compile(r"[$€£¥￥₹]")
_DASHES = ("-", "–", "—")
_ENGLISH = re.compile(r"[$£¥￥₹]\s*\(?-?\d")  # money as it is written where a comma groups thousands
_DIGITS = re.compile(r"\d[\d.,'’ \u00a0\u202f]*\d|\d")
_PLAIN = re.compile(r"-?(?:0\.\d+|\d+(?:\.(?:\d{1,2}|\d{4,}))?)")  # as most numbers are: it can mean only one thing
_ALIKE = str.maketrans("23456789", "11111111")
_SPACED = re.compile(r"[1-9]\d{0,2}(?:['’ \u00a0\u202f]\d{3})+(?:[.,]\d*)?")
_GROUPED = {mark: re.compile(rf"[1-9]\d{{0,2}}(?:[{mark}]\d{{3}})+(?:[{point}]\d*)?") for mark, point in (".,", ",.")}
_EITHER = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")  # 1,234 is a thousand and more, or one and a bit


def numbers(sheet: Sheet, name: str) -> Array:
    """A column as floats, with NaN for an empty cell, and with fractions where floats would not be exact."""
    if not isinstance(column := sheet.columns[name], Column):
        return column
    reader, read = _Reader(sheet), []
    for code, cell in enumerate(column.cells):
        try:
            read.append(reader.number(cell))
        except ModelError as error:
            raise ModelError(f"Row {sheet.rows[(column.codes == code).argmax()]}: the {name} {error}") from None
    exact = len(sheet.rows) <= EXACT_ROWS and Fraction in map(type, read)
    return np.array(read, object if exact else float)[column.codes]


class _Reader:
    """Reads a sheet's numbers in the light of how its other numbers are written."""

    def __init__(self, sheet: Sheet) -> None:
        columns = (column for name, column in sheet.columns.items() if name in NUMERIC and isinstance(column, Column))
        texts = [*sheet.sample, *(cell for column in columns for cell in column.cells if isinstance(cell, str))]
        self.points = decimal_marks(texts)
        self.customary = "," if sheet.separator == ";" else "."
        self.free = sheet.separator not in (",", ";")  # whether the separator leaves the decimal mark open

    def number(self, cell: Any) -> float | Fraction:
        if cell == "":
            return np.nan
        if isinstance(cell, float | int):
            return parse_number(repr(cell))
        if not isinstance(cell, str):
            raise ModelError(f"is the date or time {cell}. Excel makes a date of 1/3: type =1/3 instead.")
        text = cell if _PLAIN.fullmatch(cell) else self._undressed(cell)
        try:
            return parse_number(text)
        except ModelError as error:
            raise ModelError(str(error).replace(shortened(text.strip()), shortened(cell), 1)) from None

    def _undressed(self, cell: str) -> str:
        text = _CURRENCY.sub("", cell).strip()
        if text in _DASHES and text != cell:  # an accountant's zero, which has its currency sign
            return "0"
        text = f"-{text[1:-1]}" if text.startswith("(") and text.endswith(")") else text  # as accountants write it
        return _DIGITS.sub(lambda digits: self._plain(digits[0], cell), text).replace(",", ".")

    def _plain(self, digits: str, cell: str) -> str:
        """Without the marks that group thousands."""
        if _SPACED.fullmatch(digits):
            return re.sub(r"[^\d.,]", "", digits)
        if _EITHER.fullmatch(digits):
            mark, bare = digits[-4], digits[:-4] + digits[-3:]
            if self.points == {mark} or (mark == self.customary and self.points in (set(), {mark}, {".", ","})):
                return digits
            if len(self.points) == 1 and (self.free or mark != self.customary):
                return bare
            if (mark, self.customary) == (",", ".") and not self.points and _ENGLISH.search(cell):
                return bare
            raise ModelError(
                f"{shortened(cell)} could mean {bare} or {digits.replace(',', '.')}. Write {bare} or {digits}0."
            )
        return next((digits.replace(mark, "") for mark in _GROUPED if _GROUPED[mark].fullmatch(digits)), digits)


def decimal_marks(texts: Iterable[str]) -> set[str]:
    """The decimal marks that some numbers show beyond doubt."""
    shapes = set("\0".join(texts).translate(_ALIKE).split("\0"))  # far fewer than the numbers
    return {_decimal_mark(digits) for shape in shapes for digits in _DIGITS.findall(shape)} - {""}


def _decimal_mark(digits: str) -> str:
    marks = re.findall("[.,]", digits)
    if not marks or _EITHER.fullmatch(digits):
        return ""
    return {".": ",", ",": "."}[marks[-1]] if marks.count(marks[-1]) > 1 else str(marks[-1])
