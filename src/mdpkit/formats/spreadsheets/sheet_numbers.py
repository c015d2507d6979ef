"""Numbers as spreadsheets show them: with decimal commas, grouped thousands, percent and currency signs."""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from datetime import date, time, timedelta
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from mdpkit.errors import ModelError
from mdpkit.formats.numerals import parse_number, shortened
from mdpkit.formats.spreadsheets.columns import Cells, as_list
from mdpkit.kernels.table import Array

SAMPLE = 30  # cells from each chunk of a long column, which show how its numbers are written
MOST_TYPED = 1000  # different numbers in a column; with more, a program computed them, and its decimals are floats

_CURRENCY = re.compile(r"[$€£¥￥₹₩円元]|EUR|USD|GBP|CHF|JPY|CNY")
_USUAL_MARK = {",": ".", ";": ","}  # the decimal mark that goes with a separator
_DASHES = ("-", "–", "—")
_ENGLISH = re.compile(r"[$£¥￥₹₩]\s*\(?-?\d|[円元]")  # money as it is written where a comma groups thousands
_DIGITS = re.compile(r"\d[\d.,'’ \u00a0\u202f]*\d|\d")
_PLAIN = re.compile(r"-?(?:0\.\d+|\d+(?:\.(?:\d{1,2}|\d{4,}))?)")  # as most numbers are: it can mean only one thing
_PRINTED = re.compile(r"(?:-?\d+(?:\.\d*[1-9])?(?:e[+-]?\d+)?(?:/\d+)?)?")  # as `mk.save` writes a number
_ALIKE = str.maketrans("23456789", "11111111")
_SPACED = re.compile(r"[1-9]\d{0,2}(?:['’ \u00a0\u202f]\d{3})+(?:[.,]\d*)?")
_GROUPED = {
    ".": re.compile(r"[1-9]\d{0,2}(?:\.\d{3})+(?:,\d*)?"),
    ",": re.compile(r"[1-9]\d{0,2}(?:(?:,\d{3})*|(?:,\d{2})+),\d{3}(?:\.\d*)?"),  # India has 1,00,000
}
_EITHER = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")  # 1,234 may be more than a thousand, or less than two


class NumberReader:
    """Reads a table's numbers. Where a mark could be decimal or group thousands, the other numbers must settle it."""

    def __init__(self, columns: Mapping[str, Sequence[Any]], separator: str, exact: bool) -> None:
        self.separator = separator
        self.exact = {name: exact and len(cells) <= MOST_TYPED for name, cells in columns.items()}
        self.shapes = {name: _shapes(cells) for name, cells in columns.items()}
        self.marks = {name: _decimal_marks(shapes, name == "probability") for name, shapes in self.shapes.items()}
        self.all_marks = set().union(*self.marks.values())
        self.as_saved = all(_PRINTED.fullmatch(shape) for shapes in self.shapes.values() for shape in shapes)
        self.has_whole_numbers = {
            name: any(shape and not re.search("[.,]", shape) for shape in shapes)
            for name, shapes in self.shapes.items()
        }

    def number(self, name: str, cell: Any) -> float | Fraction:
        """A cell of the named column. NaN stands for an empty one."""
        if isinstance(cell, date | time | timedelta):
            raise ModelError(f"is the date or time {cell}. Excel makes a date of 1/3: type =1/3 instead.")
        if cell != cell:
            return math.nan
        if not isinstance(cell, str):
            return parse_number(str(cell))
        if not (cell := cell.strip()):
            return math.nan
        is_plain = _PLAIN.fullmatch(cell)
        if is_plain and not self.exact[name]:
            return float(cell)
        text = cell if is_plain else self._bare(name, cell)
        try:
            number = parse_number(text)
        except ModelError as error:
            raise ModelError(str(error).replace(shortened(text.strip()), shortened(cell), 1)) from None
        return number if self.exact[name] or "/" in text else float(number)

    def _bare(self, name: str, cell: str) -> str:
        """Without a currency sign or grouped thousands, and with a decimal point."""
        text = _CURRENCY.sub("", cell).strip()
        if text in _DASHES and text != cell:  # an accountant's zero, which has its currency sign
            return "0"
        text = f"-{text[1:-1]}" if text.startswith("(") and text.endswith(")") else text  # as accountants write it
        return _DIGITS.sub(lambda digits: self._ungrouped(name, digits[0], cell), text).replace(",", ".")

    def _ungrouped(self, name: str, digits: str, cell: str) -> str:
        if _SPACED.fullmatch(digits):
            return re.sub(r"[^\d.,]", "", digits)
        if not _EITHER.fullmatch(digits):
            return next((digits.replace(mark, "") for mark in _GROUPED if _GROUPED[mark].fullmatch(digits)), digits)
        mark, whole = digits[-4], digits[:-4] + digits[-3:]
        if (decimal_mark := self._decimal_mark(name, mark, cell)) is None:
            raise ModelError(
                f"{shortened(cell)} could mean {whole} or {digits.replace(',', '.')}. Write {whole} or {digits}0."
            )
        return digits if mark == decimal_mark else whole

    def _decimal_mark(self, name: str, mark: str, cell: str) -> str | None:
        """The decimal mark that holds for a cell such as 2,500, or `None` if the table does not settle it."""
        if name == "probability" or re.search(r"\d[eE][+-]?\d", cell):
            return mark
        shown = self.marks[name] or self.all_marks
        if len(shown) > 1:
            return None
        if _CURRENCY.search(cell):  # money seldom has three decimals, so only its own column counts as evidence
            if shown == {mark}:
                return mark if self.marks[name] else None
            return next(iter(shown), "." if mark == "," and _ENGLISH.search(cell) else None)
        if self.marks[name]:
            return next(iter(shown))
        if shown and mark not in shown:  # unless the separator says one thing, and the other columns another
            return None if mark == _USUAL_MARK.get(self.separator) else next(iter(shown))
        if cell.rstrip(")").endswith("0") and self.has_whole_numbers[name]:  # 2.500 as a decimal would go with 40.000
            return None
        is_from_a_program = mark == "." and (self.separator == "," or (self.separator == "\t" and self.as_saved))
        return mark if shown or is_from_a_program else None


def are_printed(cells: Iterable[Any]) -> bool:
    """Whether the numbers that are text are all as `mk.save` writes them."""
    return all(map(_PRINTED.fullmatch, _shapes(cells)))


def _shapes(cells: Iterable[Any]) -> set[str]:
    """The cells that are text, with every digit but 0 made 1. There are far fewer shapes than numbers."""
    texts = "\0".join([cell.strip() for cell in cells if isinstance(cell, str)])
    return set(texts.translate(_ALIKE).split("\0"))


def _decimal_marks(shapes: Iterable[str], below_thousand: bool = False) -> set[str]:
    """The decimal marks that some numbers show beyond doubt."""
    found = set()
    for digits in (digits for shape in shapes for digits in _DIGITS.findall(shape)):
        if (marks := re.findall("[.,]", digits)) and (below_thousand or not _EITHER.fullmatch(digits)):
            is_repeated = marks.count(marks[-1]) > 1  # then it groups, and the other mark is the decimal one
            found.add({".": ",", ",": "."}[marks[-1]] if is_repeated else marks[-1])
    return found


class Plain(NamedTuple):
    floats: Array
    sample: list[str]  # some cells, which show the column's decimal mark if it has one


def plain_floats(cells: Cells, exact: bool) -> Plain | None:
    """A column in one step, if Arrow holds it as numbers, or as text of which no cell could mean anything else."""
    if isinstance(cells, list) or not len(cells):
        return None
    import pyarrow
    from pyarrow import compute

    if pyarrow.types.is_floating(cells.type) or (pyarrow.types.is_integer(cells.type) and not exact):
        return Plain(_floats(cells), [])
    if exact or cells.type not in (pyarrow.string(), pyarrow.large_string()):
        return None
    sample = [cell for chunk in cells.chunks for cell in as_list(chunk[:SAMPLE])]
    marks = _decimal_marks(_shapes(sample))
    if marks != {"."} and compute.any(compute.match_substring(cells, ".")).as_py():
        return None
    cells = compute.replace_substring(cells, ",", ".") if marks == {","} else cells
    try:
        floats = _floats(cells)
    except pyarrow.ArrowInvalid:
        return None
    spelt_out = np.count_nonzero(~np.isfinite(floats)) > cells.null_count  # Arrow also reads "nan" and "inf"
    return None if spelt_out else Plain(floats, sample)


def _floats(cells: Cells) -> Array:
    # Only `to_numpy` turns empty cells into NaN, but it imports pandas, which takes a while.
    chunks = cells.cast("float64", safe=False).chunks
    return np.concatenate([chunk.to_numpy(False) if chunk.null_count else np.from_dlpack(chunk) for chunk in chunks])
