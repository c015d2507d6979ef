"""Reads a model from a spreadsheet with a row for each transition."""

from functools import reduce
from pathlib import Path

import numpy as np

from mdpkit.errors import ModelError
from mdpkit.formats.delimited import read_delimited
from mdpkit.formats.files import FilePath
from mdpkit.formats.sheet_numbers import numbers
from mdpkit.formats.sheets import Sheet, Wanted
from mdpkit.formats.terminals import find_misspelt
from mdpkit.kernels.table import Array
from mdpkit.models.labels import Labels
from mdpkit.models.mdp import MDP
from mdpkit.models.packing import pack_outcomes

TRANSITIONS = Wanted(("state", "action", "next_state", "probability"), ("reward", "cost"))


def read_sheet(path: FilePath, wanted: Wanted, encoding: str, sheet: str | None = None) -> Sheet:
    """The wanted columns of a workbook or a text file."""
    if Path(path).suffix.lower() != ".xlsx":
        return read_delimited(path, wanted, encoding)
    from mdpkit.formats.workbook import read_workbook

    return read_workbook(path, wanted, sheet)


def model_from_sheet(sheet: Sheet) -> MDP:
    payoff = [name for name in TRANSITIONS.optional if name in sheet.columns]
    if len(payoff) != 1:
        raise ModelError(f"The header must have a column reward or a column cost{', not both' * bool(payoff)}.")
    state, action, target = (sheet.column(name) for name in TRANSITIONS.required[:3])
    probabilities, payoffs = numbers(sheet, "probability"), numbers(sheet, payoff[0])
    filled = {name: sheet.column(name).filled() for name in TRANSITIONS.required[:3]}
    filled |= {"probability": probabilities == probabilities, payoff[0]: payoffs == payoffs}
    kept = _transition_rows(sheet, filled)

    states, rows = state.labels, sheet.rows[kept]
    sources, actions, targets = state.codes[kept], action.codes[kept], target.codes[kept]
    with_rows = int((state.codes * filled["state"]).max(initial=0)) + 1  # these come first
    if misspelt := find_misspelt(states[with_rows:], states):
        raise ModelError(
            f"Row {rows[(targets == states.index(misspelt[0])).argmax()]}: the next state {misspelt[0]!r} has no rows,"
            f" and differs from {misspelt[1]!r} only by letter case. Correct it or, if it is terminal, add a row"
            " with just that state filled in."
        )

    def origin(state: int, action: int) -> str:
        found = rows[(sources == state) & (actions == action)].tolist()
        return f"Row{'s' * (len(found) > 1)} {Labels(found).listing(range(len(found)))}"

    labels = Labels(states), Labels(action.labels, "action")
    parts = pack_outcomes(*labels, sources, actions, targets, probabilities[kept], payoffs[kept])
    return MDP(parts._replace(origin=origin), minimize=payoff == ["cost"])


def _transition_rows(sheet: Sheet, filled: dict[str, Array]) -> Array | slice:
    """The rows that are neither empty nor just a state. Each must be complete."""
    kept = reduce(np.logical_or, [cells for name, cells in filled.items() if name != "state"])
    gaps = kept & ~reduce(np.logical_and, filled.values())
    if gaps.any():
        name = next(name for name, cells in filled.items() if not cells[gaps.argmax()])
        advice = " Write 0 if there is none." * (name in TRANSITIONS.optional)
        raise ModelError(f"Row {sheet.rows[gaps.argmax()]}: the {name} is missing.{advice}")
    if not kept.any() and not filled["state"].any():
        raise ModelError("There are no rows under the header.")
    return slice(None) if kept.all() else kept
