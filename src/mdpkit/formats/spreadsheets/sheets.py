"""Finds named columns in the rows of a spreadsheet, as people lay them out."""

import re
from collections.abc import Hashable, Iterable, Mapping, Sequence
from datetime import date, time, timedelta
from itertools import islice
from typing import Any, NamedTuple, cast
from unicodedata import normalize

import numpy as np

from mdpkit.errors import ModelError
from mdpkit.formats.numerals import format_number
from mdpkit.formats.spreadsheets.cells import unguarded
from mdpkit.kernels.table import INDEX, Array

HEADER_ROWS = 100  # the header must stand among this many first rows
BATCH = 20_000

# The headings that each column goes by, best first, in lower case and without spaces or punctuation.
HEADINGS = {
    "state": ("state", "currentstate", "fromstate", "statefrom", "from"),
    "action": ("action", "decision"),
    "next_state": ("nextstate", "tostate", "stateto", "newstate", "successor", "next", "to"),
    "probability": ("probability", "prob", "p"),
    "reward": ("reward", "rewards"),
    "cost": ("cost", "costs"),
}
# Longer headings, such as "Transition probability" or "Running cost per month".
_UNIT = "s?(?:$|per|in|of|eur|usd|gbp)"
MENTIONS = {
    "probability": f"(?:probability|chance){_UNIT}",
    "reward": f"(?:reward|profit|payoff){_UNIT}",
    "cost": f"cost{_UNIT}",
}
STATES = ("state", "next_state")
NUMERIC = ("probability", "reward", "cost")


class Wanted(NamedTuple):
    required: tuple[str, ...]
    optional: tuple[str, ...] = ()
    vague: tuple[tuple[str, ...], ...] = ()  # where none of a group is found, the one heading that mentions it will do


class Header(NamedTuple):
    row: int  # counted from 1, as a spreadsheet does
    cells: Sequence[Any]
    positions: Mapping[str, int]


class Column(NamedTuple):
    """Row `i` holds `cells[codes[i]]`. Labels are tidy text; an empty cell is "", and the last of `cells`."""

    cells: list[Any]
    codes: Array

    @property
    def labels(self) -> tuple[Any, ...]:
        """The cells that are not empty."""
        return tuple(self.cells[:-1] if self.cells[-1:] == [""] else self.cells)

    def filled(self) -> Array:
        return np.less(self.codes, len(self.cells) - (self.cells[-1:] == [""]))


class Sheet(NamedTuple):
    """The columns under a header. One of plain numbers may come as floats, with NaN for an empty cell."""

    columns: Mapping[str, Column | Array]
    rows: Array  # the number of each row in the file
    separator: str = ""
    sample: Sequence[str] = ()  # some of the numbers that come as floats, as they were written

    def column(self, name: str) -> Column:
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
        names = f"{', '.join(wanted.required)} and {'perhaps ' * (not wanted.vague)}{' or '.join(wanted.optional)}"
        if not closest.positions:
            raise ModelError(f"No header among the first {HEADER_ROWS} rows. It must name the columns {names}.")
        missing = " or ".join(name for name in wanted.required if name not in closest.positions)
        raise ModelError(f"Row {closest.row}: the header has no column {missing}. It must name the columns {names}.")
    return found


def _positions(cells: Sequence[Any], wanted: Wanted) -> dict[str, int]:
    headings = _headings(cells)
    positions = {
        name: headings.index(known[0])
        for name in wanted.required + wanted.optional
        if (known := [heading for heading in HEADINGS[name] if heading in headings])
    }
    for group in wanted.vague:
        found = [(name, at) for name in group for at, text in enumerate(headings) if re.search(MENTIONS[name], text)]
        if len(found) == 1 and positions.keys().isdisjoint(group):
            positions.update(found)
    return positions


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
            cells = (row[position] for _, row in batch)
            cells = cells if separator else (_workbook_cell(cell, name in NUMERIC) for cell in cells)
            codes[name].append(_coded(cells, distinct[name]))
    columns: dict[str, Column] = {}
    for group in groups(distinct):
        shared: dict[Hashable, int] = {}
        stacked = np.concatenate([_coded(distinct[name], shared)[np.concatenate(codes[name])] for name in group])
        columns |= tidy(group, list(shared), stacked, from_text=bool(separator))
    return Sheet(columns, np.array(numbers, int), separator)


def groups(names: Iterable[str]) -> list[tuple[str, ...]]:
    """The columns that share one list of cells: states and next states do, so that a code means one state."""
    listed = list(names)
    states = tuple(name for name in STATES if name in listed)
    return [states, *((name,) for name in listed if name not in STATES)]


def _coded(cells: Iterable[Hashable], codes: dict[Hashable, int]) -> Array:
    """Each cell's code. A new one gets the next."""
    return np.array([codes.setdefault(cell, len(codes)) for cell in cells], INDEX)


def _workbook_cell(cell: Any, numeric: bool) -> Any:
    if isinstance(cell, bool):
        return str(cell).upper()
    if isinstance(cell, date | time | timedelta):
        return cell if numeric else str(cell)
    return cell if numeric or isinstance(cell, str) else format_number(cell)


def tidy(names: Sequence[str], cells: list[Any], codes: Array, from_text: bool) -> dict[str, Column]:
    """A group of columns from their codes end to end, with the cells as they were meant, which may make two one."""
    if from_text and (joined := "".join(cells)).isascii() and "'" not in joined:
        tidied = list(map(str.strip, cells))  # the same, but quicker
    else:
        tidied = [tidy_text(cell) if isinstance(cell, str) else cell for cell in cells]
        tidied = list(map(unguarded, tidied)) if from_text else tidied
    if tidied != cells or "" in cells:
        merged: dict[Hashable, int] = {}
        _coded((cell for cell in tidied if cell != ""), merged)  # so that "" comes last
        codes = _coded(tidied, merged)[codes]
        cells = list(merged)
    return {name: Column(cells, part) for name, part in zip(names, np.split(codes, len(names)), strict=True)}


def tidy_text(text: str) -> str:
    """Without the differences that nobody can see: spaces around it, and accents apart from their letters."""
    return text.strip() if text.isascii() else normalize("NFC", text.strip().strip("\u200b\ufeff").strip())
