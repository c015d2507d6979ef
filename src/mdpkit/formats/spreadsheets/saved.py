"""Knows a table that the first release saved. It opens even if its labels look like slips or errors."""

import numpy as np

from mdpkit.formats.spreadsheets.columns import distinct
from mdpkit.formats.spreadsheets.sheet_numbers import are_printed
from mdpkit.formats.spreadsheets.sheets import Sheet
from mdpkit.models.builders.packing import COLUMNS


def could_be_saved(sheet: Sheet) -> bool:
    """Whether the table is in every detail as `mk.save` wrote it.

    That is: just its five headings in the first row, its line ends and numerals, and each state's rows together.
    Every state has rows, so an end has one of its own.
    """
    names = list(sheet.cells)
    if names[:4] != list(COLUMNS[:4]) or len(names) != 5 or [*sheet.headings.values(), *sheet.unused] != names:
        return False
    if sheet.separator not in ("", ",", "\t") or sheet.has_carriage_returns or list(sheet.rows[:1]) != [2]:
        return False
    states = distinct([sheet.cells["state"], sheet.cells["next_state"]])
    sources = states.codes[: len(sheet)].astype(np.int64)
    if "" in states.cells[: sources[-1] + 1] or (np.diff(sources) < 0).any():
        return False
    if any(cell != "" for cell in states.cells[sources[-1] + 1 :]):
        return False
    return all(are_printed(distinct([sheet.cells[name]]).cells) for name in names[3:])
