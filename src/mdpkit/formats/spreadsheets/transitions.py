"""Makes a model of a table that has a row for each transition."""

from itertools import compress
from pathlib import Path
from typing import Any

import numpy as np

from mdpkit.errors import ModelError
from mdpkit.formats.files import FilePath
from mdpkit.formats.spreadsheets.headings import NoHeaderError, Wanted
from mdpkit.formats.spreadsheets.matrices import has_matrices, sheet_from_matrices
from mdpkit.formats.spreadsheets.measures import read_amounts
from mdpkit.formats.spreadsheets.reader import read_sheet
from mdpkit.formats.spreadsheets.sheets import Sheet
from mdpkit.formats.spreadsheets.workbook import find_table, read_worksheets
from mdpkit.kernels.table import Array, boundaries
from mdpkit.models.builders.packing import COLUMNS, pack_outcomes
from mdpkit.models.labels import Labels, end_label
from mdpkit.models.mdp import MDP
from mdpkit.models.spelling import find_slips

SETTINGS = ("discount_factor", "start_probability", "step_limit")  # about the whole model, so mostly empty
TRANSITIONS = Wanted(COLUMNS[:4], ("done", *SETTINGS), one_of=("reward", "cost"), measures=True)


def read_table_model(path: FilePath, encoding: str, sheet: str | None, columns: Any) -> MDP:
    """The model in a table of transitions, or in a workbook that has a matrix for each action instead."""
    wanted = TRANSITIONS.naming(columns)
    if Path(path).suffix.lower() != ".xlsx":
        return model_from_sheet(read_sheet(path, wanted, encoding))
    worksheets = read_worksheets(path, sheet)
    try:
        table = find_table(worksheets, wanted)
    except NoHeaderError:
        if not has_matrices(worksheets):
            raise
        table = sheet_from_matrices(worksheets, wanted)
    return model_from_sheet(table)


def model_from_sheet(sheet: Sheet) -> MDP:
    numeric = [name for name in ("probability", *TRANSITIONS.one_of, *SETTINGS) if name in sheet]
    with sheet.numbers_meanwhile(*numeric) as read_numbers:
        (state, target), (action,) = sheet.labels("state", "next_state"), sheet.labels("action")
        numbers = dict(zip(numeric, read_numbers(), strict=True))
    done = sheet.flags("done") if "done" in sheet else np.zeros(len(sheet), bool)

    filled = {"action": action.filled(), "next_state": target.filled() | done}
    filled |= {name: numbers[name] == numbers[name] for name in numeric if name not in SETTINGS}
    alone = state.filled() & ~np.logical_or.reduce(list(filled.values()))  # a row with just a state declares it
    is_transition = sheet.complete({"state": state.filled() & ~alone, **filled}, _advice)
    if not state.filled().any():
        raise ModelError("There are no rows under the header.")
    kept = slice(None) if is_transition.all() else is_transition
    sources, actions, targets = state.codes[kept], action.codes[kept], target.codes[kept]
    start = _start(sheet, state.cells, state.codes, numbers.get("start_probability"))

    # The position after the last label stands for the state "end".
    states = (*state.labels, end_label(state.labels) if done.any() else None)
    if done.any():
        targets = _ended(sources, targets, done[kept], len(states) - 1)
    declared = state.codes[alone & ~_footer(alone, is_transition)]
    is_state = np.zeros(len(states), bool)
    is_state[sources] = is_state[targets] = is_state[declared] = True
    declared = np.append(state.codes[alone], len(states) - 1)
    declared = declared[is_state[declared]]
    if not is_state[:-1].all():
        positions = boundaries(is_state)
        sources, targets, declared = positions[sources], positions[targets], positions[declared]

    def place(matches: Array) -> str:
        return sheet.place(*np.flatnonzero(is_transition)[matches])

    labels = Labels(tuple(compress(states, is_state))), Labels(action.labels, "action")
    amounts = read_amounts(sheet, TRANSITIONS, numbers, kept, (sources, actions))
    parts = pack_outcomes(*labels, sources, actions, targets, numbers["probability"][kept], amounts.payoffs)
    parts = parts._replace(origin=lambda s, a: place((sources == s) & (actions == a)), notes=amounts.notes)
    discount, steps = _setting(sheet, numbers, "discount_factor"), _step_limit(_setting(sheet, numbers, "step_limit"))
    mdp = MDP(parts, discount, start, amounts.minimize, time_limit=steps)
    for slip in find_slips(mdp, declared):
        row = place(np.flatnonzero((sources == slip.position) | (targets == slip.position))[:1])
        raise ModelError(f"{row}: the {slip}. Correct it or, if it is meant, add a row with just that state filled in.")
    return mdp


def _ended(sources: Array, targets: Array, done: Array, end: int) -> Array:
    """The next states, with `end` wherever the episode ends in a state from which it could otherwise go on."""
    has_actions = np.zeros(end + 1, bool)
    has_actions[sources] = True
    return np.where(done & has_actions[targets], end, targets).astype(targets.dtype)


def _footer(alone: Array, is_transition: Array) -> Array:
    """Whether each row lies under the last transition, past an empty row. Text there is a note, not a state."""
    footer = np.zeros(len(alone), bool)
    if is_transition.any():
        under = len(alone) - int(is_transition[::-1].argmax())
        footer[under:] = np.logical_or.accumulate(~alone[under:])
    return footer


def _advice(empty: list[str]) -> str:
    """What to do about the first of a row's empty cells."""
    if "action" in empty and "next_state" in empty:
        return " If this is a row of totals, delete it."
    if (name := empty[0]) in TRANSITIONS.one_of:
        return f" Every outcome needs one: repeat the action's {name} in each of its rows, or write 0 if there is none."
    return " Repeat it in every row that it applies to." if name in ("state", "action") else ""


def _setting(sheet: Sheet, numbers: dict[str, Array], name: str) -> Any:
    """The number in a column that gives one for the whole model, in any of its rows."""
    if name not in numbers or not len(given := np.flatnonzero(numbers[name] == numbers[name])):
        return None
    values = numbers[name][given]
    if (differs := values != values[0]).any():
        raise ModelError(f"{sheet.place(given[0], given[differs.argmax()])}: a model has only one {name}.")
    return values.item(0)


def _step_limit(steps: Any) -> int | None:
    if steps is not None and (steps < 1 or steps % 1):
        raise ModelError(f"The step_limit must be a whole number from 1 up, not {steps}.")
    return None if steps is None else int(steps)


def _start(sheet: Sheet, labels: list[Any], codes: Array, weights: Array | None) -> dict[Any, Any] | None:
    """The probability of starting in each state, from any of that state's rows."""
    if weights is None:
        return None
    start: dict[Any, Any] = {}
    for row in np.flatnonzero(weights == weights).tolist():
        if (state := labels[codes[row]]) == "":
            raise ModelError(f"{sheet.place(row)}: the start_probability has no state.")
        if start.setdefault(state, weights.item(row)) != weights[row]:
            raise ModelError(f"{sheet.place(row)}: state {state!r} has another start_probability in an earlier row.")
    return start or None
