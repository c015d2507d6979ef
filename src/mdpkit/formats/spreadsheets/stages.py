"""Reads the stage column of a table of transitions."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from mdpkit.errors import ModelError
from mdpkit.formats.spreadsheets.columns import Column
from mdpkit.formats.spreadsheets.sheets import Sheet
from mdpkit.kernels.table import Array

MAX_STAGES = 10_000
_SPAN = re.compile(r"(-?\d{1,9})(?:\.0*)?(?:\s*(?:-|–|—|\.\.|to)\s*(-?\d{1,9}))?")


def read_stages(sheet: Sheet, rows: Array, pairs: Array) -> tuple[Sequence[Any], Iterator[Array]]:
    """The stages, and which of the sheet's `rows` hold in each.

    A cell names a stage or a span such as 40-49. A row with none holds wherever its pair has no rows of its own.
    """
    (column,) = sheet.labels("stage")
    codes = column.codes[rows]
    used = [code for code in np.unique(codes).tolist() if column.cells[code] != ""]
    if not used:
        raise ModelError("The column stage is empty. Fill it in, or remove it.")
    names, members = _stages_of_cells(sheet, column, used)
    general = ~column.filled()[rows]

    def holding(stage: Any) -> Array:
        own = np.isin(codes, [code for code in used if stage in members[code]])
        return np.flatnonzero(own | (general & ~np.isin(pairs, pairs[own])))

    return names, map(holding, names)


def _stages_of_cells(sheet: Sheet, column: Column, used: list[int]) -> tuple[Sequence[Any], dict[int, Sequence[Any]]]:
    """Numbers are put in order. Names, such as those of seasons, come in the order of their first rows."""
    matches = {code: match for code in used if (match := _SPAN.fullmatch(str(column.cells[code])))}
    if not matches:
        return [column.cells[code] for code in used], {code: [column.cells[code]] for code in used}
    spans: dict[int, Sequence[Any]] = {code: range(int(m[1]), int(m[2] or m[1]) + 1) for code, m in matches.items()}
    for code in used:
        if not 0 < len(spans.get(code, ())) <= MAX_STAGES:
            raise ModelError(
                f"{sheet.place(column.first_row(code))}: the stage {column.cells[code]!r} must be a whole number, as"
                f" the others are, or a rising span such as 40-49 of up to {MAX_STAGES:,} stages."
            )
    names = sorted(set[int]().union(*spans.values()))
    if len(names) > MAX_STAGES:
        raise ModelError(f"A table may have up to {MAX_STAGES:,} stages, not {len(names):,}.")
    gaps = np.diff(names)
    if len(gaps) and gaps.max() > gaps.min():
        at = int(gaps.argmax())
        raise ModelError(f"The stages jump from {names[at]} to {names[at + 1]}. They must be evenly spaced.")
    return names, spans
