"""Reads a policy from a spreadsheet, such as the CSV that `mdpkit solve` writes."""

from typing import Any

import numpy as np

from mdpkit.errors import ModelError
from mdpkit.formats.files import FilePath, naming
from mdpkit.formats.policy_file import Policy, is_policy_file, load_policy
from mdpkit.formats.spreadsheets.columns import Column, as_list, tidy_text
from mdpkit.formats.spreadsheets.headings import NoHeaderError, Wanted, further
from mdpkit.formats.spreadsheets.reader import read_sheet
from mdpkit.formats.spreadsheets.sheets import Sheet
from mdpkit.kernels.table import Array
from mdpkit.models.labels import Labels
from mdpkit.models.mdp import MDP

CHOICES = Wanted(("state", "action"), ("probability",))


def read_policy(path: FilePath, mdp: MDP, encoding: str = "utf-8") -> Any:
    """Each state's action, from the columns state and action; with a column probability, its {action: probability}.

    A file that `solution.save` wrote gives its policy.
    """
    if is_policy_file(path):
        return load_policy(path)
    with naming(path):
        sheet = read_sheet(path, CHOICES, encoding)
        (state,), (action,) = sheet.labels("state"), sheet.labels("action")
        filled = {"state": state.filled() & action.filled(), "action": action.filled()}  # a terminal state has none
        if "probability" in sheet:
            (weights,) = sheet.numbers("probability")
            filled["probability"] = (weights == weights) & action.filled()
        rows = np.flatnonzero(sheet.complete(filled))
        states = _positions(mdp.states, state, rows, sheet)
        actions = mdp.action_labels.array()[_positions(mdp.action_labels, action, rows, sheet)]
        policy = np.full(len(mdp.states), None)
        if "probability" in sheet:
            for position, choice, weight in zip(states, actions, weights[rows], strict=True):
                choices = policy[position] or {}
                policy[position] = choices | {choice: choices.get(choice, 0) + weight}
            return list(policy)
        policy[states] = actions
        if (clashes := policy[states] != actions).any():
            place, label = sheet.place(rows[clashes.argmax()]), mdp.states[states[clashes.argmax()]]
            raise ModelError(f"{place}: state {label!r} has another action too. To mix them, add a column probability.")
        return list(policy)


def read_states(
    path: FilePath, policy: Policy, columns: Any, encoding: str = "utf-8"
) -> tuple[list[Any], dict[str, Array]]:
    """The state in each row, from a column state or one for each of the policy's axes; and the other columns."""
    with naming(path):
        try:
            sheet = read_sheet(path, Wanted(("state",)), encoding, None, columns)
        except NoHeaderError:
            if not policy.axes:
                raise
            sheet = read_sheet(path, Wanted(policy.axes), encoding, None, columns)
        cells = {name: sheet.labels(name)[0] for name in (["state"] if "state" in sheet else policy.axes)}
        rows = np.flatnonzero(sheet.complete({name: column.filled() for name, column in cells.items()}))
        codes = np.column_stack([column.codes[rows] for column in cells.values()])
        _, firsts, distinct = np.unique(codes, axis=0, return_index=True, return_inverse=True)
        states = np.empty(len(firsts), object)
        for at in np.argsort(firsts).tolist():
            parts = [column.cells[code] for column, code in zip(cells.values(), codes[firsts[at]], strict=True)]
            with naming(sheet.place(rows[firsts[at]])):
                typed = parts[0] if "state" in sheet else f"({', '.join(map(str, parts))},)"
                states[at] = policy.states[policy.position(typed)]
        return list(states[distinct.ravel()]), _other_columns(path, sheet, rows, encoding)


def _other_columns(path: FilePath, sheet: Sheet, rows: Array, encoding: str) -> dict[str, Array]:
    """Such as the name of the machine that each state belongs to."""
    headings = [heading for heading in sheet.unused if sheet.unused.count(heading) == 1]
    named = {**sheet.headings, **{further(heading): heading for heading in headings}}
    whole = read_sheet(path, Wanted(tuple(named), named=named), encoding) if headings else sheet
    return {heading: np.fromiter(as_list(whole.cells[further(heading)]), object)[rows] for heading in headings}


def _positions(labels: Labels, column: Column, rows: Array, sheet: Sheet) -> Array:
    """The position of the label that the cell in each of these rows stands for."""
    by_text = {tidy_text(str(label)): position for position, label in enumerate(labels)}
    if len(by_text) < len(labels):
        raise ModelError(f"Two of the model's {labels.kind}s read the same as text, so a file cannot tell them apart.")
    positions, codes = np.array([by_text.get(str(cell), -1) for cell in column.cells], int), column.codes[rows]
    for code in np.unique(codes[positions[codes] < 0]).tolist():
        with naming(sheet.place(column.first_row(code))):
            positions[code] = labels.index(labels.typed(column.cells[code]))
    return np.asarray(positions[codes])
