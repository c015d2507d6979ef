"""Reads a policy from a spreadsheet, such as the CSV that `mdpkit solve` writes."""

from typing import Any

import numpy as np

from mdpkit.errors import ModelError
from mdpkit.formats.files import FilePath, naming
from mdpkit.formats.spreadsheets.reader import read_sheet
from mdpkit.formats.spreadsheets.sheet_numbers import numbers
from mdpkit.formats.spreadsheets.sheets import Column, Wanted, tidy_text
from mdpkit.kernels.table import Array
from mdpkit.models.labels import Labels
from mdpkit.models.mdp import MDP

CHOICES = Wanted(("state", "action"), ("probability",))


def read_policy(path: FilePath, mdp: MDP, encoding: str = "utf-8") -> list[Any]:
    """Each state's action, from the columns state and action; with a column probability, its {action: probability}."""
    with naming(path):
        sheet = read_sheet(path, CHOICES, encoding)
        chosen = sheet.column("action").filled()
        if (gaps := chosen & ~sheet.column("state").filled()).any():
            raise ModelError(f"Row {sheet.rows[gaps.argmax()]}: the state is missing.")
        rows = sheet.rows[chosen]
        states = _positions(mdp.states, sheet.column("state"), chosen, rows)
        actions = mdp.action_labels.array()[_positions(mdp.action_labels, sheet.column("action"), chosen, rows)]
        policy = np.full(len(mdp.states), None)
        if "probability" in sheet.columns:
            for row, state, action, weight in zip(
                rows, states, actions, numbers(sheet, "probability")[chosen], strict=True
            ):
                if weight != weight:
                    raise ModelError(f"Row {row}: the probability is missing.")
                choices = policy[state] or {}
                policy[state] = choices | {action: choices.get(action, 0) + weight}
            return list(policy)
        policy[states] = actions
        for clash in np.flatnonzero(policy[states] != actions)[:1]:
            state = mdp.states[states[clash]]
            raise ModelError(
                f"Row {rows[clash]}: state {state!r} has another action too. To mix them, add a column probability."
            )
        return list(policy)


def _positions(labels: Labels, column: Column, chosen: Array, rows: Array) -> Array:
    """The position of the label that each chosen row's text stands for."""
    by_text = {tidy_text(str(label)): position for position, label in enumerate(labels)}
    if len(by_text) < len(labels):
        raise ModelError(f"Two of the model's {labels.kind}s read the same as text, so a file cannot tell them apart.")
    positions, codes = np.array([by_text.get(cell, -1) for cell in column.cells], int), column.codes[chosen]
    for code in np.unique(codes[positions[codes] < 0]).tolist():
        try:
            positions[code] = labels.index(labels.typed(column.cells[code]))
        except ModelError as error:
            raise ModelError(f"Row {rows[(codes == code).argmax()]}: {error}") from None
    return np.asarray(positions[codes])
