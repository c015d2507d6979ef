"""Reads a model from a spreadsheet with a row for each transition."""

from functools import reduce
from itertools import compress
from pathlib import Path

import numpy as np

from mdpkit.errors import ModelError
from mdpkit.formats.files import FilePath
from mdpkit.formats.spreadsheets.delimited import read_delimited
from mdpkit.formats.spreadsheets.sheet_numbers import numbers
from mdpkit.formats.spreadsheets.sheets import Sheet, Wanted
from mdpkit.kernels.table import Array, boundaries
from mdpkit.models.builders.packing import COLUMNS, pack_outcomes
from mdpkit.models.labels import Labels
from mdpkit.models.mdp import MDP
from mdpkit.models.spelling import find_slips

TRANSITIONS = Wanted(COLUMNS[:4], ("reward", "cost"), vague=(("probability",), ("reward", "cost")))


def read_sheet(path: FilePath, wanted: Wanted, encoding: str, sheet: str | int | None = None) -> Sheet:
    """The wanted columns of a workbook or a text file."""
    if Path(path).suffix.lower() != ".xlsx":
        return read_delimited(path, wanted, encoding)
    from mdpkit.formats.spreadsheets.workbook import read_workbook

    return read_workbook(path, wanted, None if sheet is None else str(sheet))


def model_from_sheet(sheet: Sheet) -> MDP:
    payoff = [name for name in TRANSITIONS.optional if name in sheet.columns]
    if len(payoff) != 1:
        raise ModelError(f"The header must have a column reward or a column cost{', not both' * bool(payoff)}.")
    state, action, target = (sheet.column(name) for name in TRANSITIONS.required[:3])
    probabilities, payoffs = numbers(sheet, "probability"), numbers(sheet, payoff[0])
    filled = {name: sheet.column(name).filled() for name in TRANSITIONS.required[:3]}
    filled |= {"probability": probabilities == probabilities, payoff[0]: payoffs == payoffs}
    kept = _transition_rows(sheet, filled)

    rows, alone = sheet.rows[kept], filled["state"] & ~filled["action"]
    sources, actions, targets = state.codes[kept], action.codes[kept], target.codes[kept]
    states, declared = state.labels, state.codes[alone]
    if len(footer := declared[_in_footer(sheet.rows[alone], rows)]):
        is_state = ~np.isin(np.arange(len(states)), footer)
        is_state[sources] = is_state[targets] = True  # the rest of the footer is notes
        states, positions = tuple(compress(states, is_state)), boundaries(is_state)
        sources, targets, declared = positions[sources], positions[targets], positions[declared[is_state[declared]]]

    def origin(state: int, action: int) -> str:
        found = rows[(sources == state) & (actions == action)].tolist()
        return f"Row{'s' * (len(found) > 1)} {Labels(found).listing(range(len(found)))}"

    labels = Labels(states), Labels(action.labels, "action")
    parts = pack_outcomes(*labels, sources, actions, targets, probabilities[kept], payoffs[kept])
    mdp = MDP(parts._replace(origin=origin), minimize=payoff == ["cost"])
    for slip in find_slips(mdp, declared):
        row = rows[((sources == slip.position) | (targets == slip.position)).argmax()]
        raise ModelError(
            f"Row {row}: the {slip}. Correct it or, if it is meant, add a row with just that state filled in."
        )
    return mdp


def _in_footer(lone: Array, transitions: Array) -> Array:
    """Whether each row with just a state lies under the last transition, past an empty row. All go by their numbers."""
    if not len(transitions):
        return np.zeros(len(lone), bool)
    under = lone > transitions[-1]
    return np.asarray(under & (lone - transitions[-1] > np.cumsum(under)))


def _transition_rows(sheet: Sheet, filled: dict[str, Array]) -> Array | slice:
    """The rows that are neither empty nor just a state. Each must be complete."""
    kept = reduce(np.logical_or, [cells for name, cells in filled.items() if name != "state"])
    gaps = kept & ~reduce(np.logical_and, filled.values())
    if gaps.any():
        empty = [name for name, cells in filled.items() if not cells[gaps.argmax()]]
        cause = "missing" if sheet.separator else "missing, or is a formula with no value"
        raise ModelError(f"Row {sheet.rows[gaps.argmax()]}: the {empty[0]} is {cause}.{_advice(empty)}")
    if not kept.any() and not filled["state"].any():
        raise ModelError("There are no rows under the header.")
    return slice(None) if kept.all() else kept


def _advice(empty: list[str]) -> str:
    """What to do about the first of a row's empty cells."""
    if "action" in empty and "next_state" in empty:
        return " If this is a row of totals, delete it."
    if (name := empty[0]) in TRANSITIONS.optional:
        return f" Every outcome needs one: repeat the action's {name} in each of its rows, or write 0 if there is none."
    return " Repeat it in every row that it applies to." * (name in ("state", "action"))
