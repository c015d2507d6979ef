"""Finds named columns in the rows of a spreadsheet, as people lay them out."""

import re
from collections.abc import Hashable, Iterable, Mapping, Sequence
from datetime import date, time, timedelta
from itertools import islice
from typing import Any, NamedTuple, cast

import numpy as np

from mdpkit.errors import ModelError
from mdpkit.formats.cells import unguarded
from mdpkit.formats.numerals import format_number
from mdpkit.kernels.table import INDEX, Array

HEADER_ROWS = 100  # the header must stand among this many first rows
BATCH = 20_000

# The headings that each column goes by, best first, in lower case and without spaces or punctuation.
HEADINGS = {
    "state": ("state", "currentstate", "fromstate", "from"),
    "action": ("action",),
    "next_state": ("nextstate", "tostate", "successor", "next", "to"),
    "probability": ("probability", "prob", "p"),
    "reward": ("reward", "rewards"),
    "cost": ("cost", "costs"),
}
NUMERIC = ("probability", "reward", "cost")


class Wanted(NamedTuple):
    required: tuple[str, ...]
    optional: tuple[str, ...] = ()


class Header(NamedTuple):
    row: int  # counted from 1, as a spreadsheet does
    cells: Sequence[Any]
    positions: Mapping[str, int]


class Column(NamedTuple):
    """Row `i` holds `cells[codes[i]]`. Labels are text without stray spaces; an empty cell is ""."""

    cells: list[Any]
    codes: Array

    def filled(self) -> Array:
        return np.not_equal(self.codes, self.cells.index("")) if "" in self.cells else np.ones(len(self.codes), bool)


class Sheet(NamedTuple):
    """The columns under a header. One of plain numbers may come as floats, with NaN for an empty cell."""

    columns: Mapping[str, Column | Array]
    rows: Array  # the number of each row in the file
    separator: str = ""
    sample: Sequence[str] = ()  # some of the numbers that come as floats, as they were written

    def labels(self, name: str) -> Column:
        return cast(Column, self.columns[name])


def find_header(tables: Mapping[str, Iterable[Sequence[Any]]], wanted: Wanted) -> dict[str, Header]:
    """The first row with the required headings, for each table that has one. If none has, says what is missing."""
    found: dict[str, Header] = {}
    closest = Header(0, (), {})
    for key, rows in tables.items():
        for number, cells in enumerate(islice(rows, HEADER_ROWS), 1):
            header = Header(number, cells, _positions(cells, wanted))
            if set(wanted.required) <= set(header.positions):
                found[key] = header
                break
            closest = max(closest, header, key=lambda header: len(header.positions))
    if not found:
        names = ", ".join(wanted.required + wanted.optional[:1])
        if not closest.positions:
            raise ModelError(f"No header among the first {HEADER_ROWS} rows. It must name the columns {names}.")
        missing = " or ".join(name for name in wanted.required if name not in closest.positions)
        raise ModelError(f"Row {closest.row}: the header has no column {missing}. It must name the columns {names}.")
    return found


def _positions(cells: Sequence[Any], wanted: Wanted) -> dict[str, int]:
    headings = _headings(cells)
    return {
        name: headings.index(known[0])
        for name in wanted.required + wanted.optional
        if (known := [heading for heading in HEADINGS[name] if heading in headings])
    }


def _headings(cells: Sequence[Any]) -> list[str]:
    """Without letter case, punctuation, or a unit in brackets."""
    return [re.sub(r"[(\[][^(\[]*[)\]]|[\W_]", "", str(cell)[:100]).casefold() for cell in cells]


def check_header(header: Header) -> None:
    """Refuse a header that names a column twice."""
    headings = _headings(header.cells)
    for name, position in header.positions.items():
        if headings.count(headings[position]) > 1:
            raise ModelError(f"Row {header.row}: the header has more than one column {name}.")


def gather(rows: Iterable[tuple[int, Sequence[Any]]], header: Header, separator: str = "") -> Sheet:
    """The wanted columns of numbered rows, each at least as long as the header."""
    distinct: dict[str, dict[Hashable, int]] = {name: {} for name in header.positions}
    codes: dict[str, list[Array]] = {name: [np.zeros(0, INDEX)] for name in header.positions}
    numbers, rows = [], iter(rows)
    while batch := list(islice(rows, BATCH)):
        numbers += [number for number, _ in batch]
        for name, position in header.positions.items():
            known, cells = distinct[name], (row[position] for _, row in batch)
            cells = cells if separator else (_workbook_cell(cell, name in NUMERIC) for cell in cells)
            codes[name].append(np.array([known.setdefault(cell, len(known)) for cell in cells], INDEX))
    columns = {name: tidy(list(distinct[name]), np.concatenate(codes[name]), bool(separator)) for name in distinct}
    return Sheet(columns, np.array(numbers, int), separator)


def _workbook_cell(cell: Any, numeric: bool) -> Any:
    if isinstance(cell, bool):
        return str(cell).upper()
    if isinstance(cell, date | time | timedelta):
        return cell if numeric else str(cell)
    return cell if numeric or isinstance(cell, str) else format_number(cell)


def tidy(cells: list[Any], codes: Array, from_text: bool) -> Column:
    """A column of distinct cells without their stray spaces or guards, which may make some of them one."""
    if from_text:
        tidied = list(map(str.strip, cells))
        tidied = list(map(unguarded, tidied)) if "'" in "".join(tidied) else tidied
    else:
        tidied = [cell.strip() if isinstance(cell, str) else cell for cell in cells]
    if tidied == cells:
        return Column(cells, codes)
    merged: dict[Hashable, int] = {}
    renumbered = np.array([merged.setdefault(cell, len(merged)) for cell in tidied], INDEX)
    return Column(list(merged), renumbered[codes])
